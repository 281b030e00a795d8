"""A decoder process: runs the tasks that arrive on standard input, and ends with its parent."""

import os
import pickle
import queue
import signal
import sys
import threading
import time
import traceback

from framebank.features.extraction.decoders import HEARTBEAT, Task
from framebank.features.extraction.decoding import Decoding

_HEARTBEAT_SECONDS = 0.2


class _Parent:
    def __init__(self) -> None:
        # Answers get a descriptor of their own, so that nothing a library prints can mix with them.
        self._answers = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._last_beat = 0.0
        self.tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        # In a thread, so that a task that hangs cannot keep an orphan alive.
        try:
            while True:
                self.tasks.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    def send(self, message: object) -> None:
        pickle.dump(message, self._answers, protocol=5)
        self._answers.flush()

    def beat(self) -> None:
        if (now := time.monotonic()) - self._last_beat > _HEARTBEAT_SECONDS:
            self._last_beat = now
            self.send(HEARTBEAT)


def main() -> None:
    # Signals reach the whole process group; the parent decides what is still to be finished.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    parent = _Parent()
    decoding = Decoding(on_progress=parent.beat)
    parent.send(HEARTBEAT)
    while True:
        name, arguments = parent.tasks.get()
        try:
            parent.send(getattr(decoding, name)(*arguments))
        except Exception as error:
            error.add_note(traceback.format_exc())
            parent.send(error)


if __name__ == "__main__":
    main()
