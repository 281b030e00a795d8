"""Runs a command, and turns whatever stops it into one line and an exit status."""

import atexit
import gc
import json
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from framebank.errors import FramebankError, Interrupted, UsageError
from framebank.orchestration.cli.commands import framebank_command

FAILED, WRONG_USAGE = 1, 2


def main() -> NoReturn:
    handler = logging.StreamHandler()
    logging.getLogger("framebank").addHandler(handler)
    logging.getLogger("framebank").setLevel(logging.INFO)
    logging.getLogger("framebank").propagate = False
    if not os.environ.get("FRAMEBANK_DEBUG"):
        logging.root.addHandler(logging.NullHandler())
        warnings.simplefilter("ignore")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    # Importing Beam or torch makes many lasting objects, which the collector would visit again and again.
    gc.set_threshold(100_000)
    status = FAILED
    # Registered first, it follows the libraries' own exit handlers. Taking them apart is slow and noisy.
    atexit.register(lambda: _end(status))
    status = run_command(sys.argv[1:])
    sys.exit(status)


def _end(status: int) -> NoReturn:
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)


def run_command(words: Sequence[str]) -> int:
    cut = words.index("--") if "--" in words else len(words)
    ours, for_beam = list(words[:cut]), tuple(words[cut + 1 :])
    try:
        with framebank_command.make_context("framebank", ours or ["--help"], obj=for_beam) as context:
            return int(framebank_command.invoke(context) or 0)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.UsageError as error:
        status, message = WRONG_USAGE, _with_choices(error)
    except UsageError as error:
        status, message = WRONG_USAGE, str(error)
    except Interrupted as stop:
        status, message = (
            128 + stop.signal_number,
            "stopped; what was finished is kept, so run it again to go on",
        )
    except (FramebankError, OSError) as error:
        if os.environ.get("FRAMEBANK_DEBUG"):
            raise
        status, message = FAILED, str(error)
    except Exception as error:
        if os.environ.get("FRAMEBANK_DEBUG"):
            raise
        status, message = FAILED, f"{type(error).__name__}: {error} (set FRAMEBANK_DEBUG=1 for a traceback)"
    from framebank.storage import shown

    message = shown(" ".join(message.splitlines()))
    click.echo(f"framebank: {message}", err=True)
    if "--json" in ours:
        click.echo(json.dumps({"error": message, "status": status}))
    return status


def _interrupt(number: int, frame: object) -> NoReturn:
    raise Interrupted(number)


def _with_choices(error: click.UsageError) -> str:
    if not error.ctx:
        return error.format_message()
    if isinstance(error, click.NoSuchOption):
        names = [name for param in error.ctx.command.params for name in param.opts if name.startswith("--")]
        return f"{error.ctx.command.name} has no option {error.option_name}; choose from {', '.join(names)}"
    if error.ctx.parent is None:
        return f"{error.message} Choose from {', '.join(framebank_command.commands)}"
    return f"{error.format_message()} See framebank {error.ctx.command.name} --help"
