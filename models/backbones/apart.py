"""Run one function of this package in a fresh interpreter.

The memory, threads and chatter of torch, timm and NNCF end with that process. multiprocessing would not do:
daemonic workers may not use it, and it runs a script that has no `__main__` guard a second time.
"""

import inspect
import os
import pkgutil
import subprocess
import sys

import msgspec

from framebank.errors import FramebankError, UsageError
from framebank.settings import Settings

_REFUSED = 64


def run_apart[Result](function: str, argument: Settings, shape: type[Result]) -> Result:
    """Call `function`, named as `module:attribute`, and pass on its result or its refusal."""
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__, function],
        input=msgspec.msgpack.encode(argument),
        capture_output=True,
    )
    if child.returncode == _REFUSED:
        raise UsageError(msgspec.msgpack.decode(child.stdout, type=str))
    if child.returncode < 0:
        raise FramebankError(f"signal {-child.returncode} ended the backbone's preparation; is memory short?")
    if child.returncode:
        last_line = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise FramebankError(f"the backbone could not be prepared: {last_line}")
    return msgspec.msgpack.decode(child.stdout, type=shape)


def _serve(name: str) -> int:
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # What libraries print must not mix with the answer.
        function = pkgutil.resolve_name(f"{__package__}.{name}")
        (parameter,) = inspect.signature(function).parameters.values()
        try:
            result = function(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=parameter.annotation))
        except UsageError as refusal:
            answer.write(msgspec.msgpack.encode(str(refusal)))
            return _REFUSED
        answer.write(msgspec.msgpack.encode(result))
        return 0


if __name__ == "__main__":
    os._exit(_serve(sys.argv[1]))  # An orderly exit spends a second on taking torch apart.
