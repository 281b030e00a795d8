"""Progress: a bar on a terminal, and an occasional log line anywhere else."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("framebank")

_LINE_SECONDS = 10.0
_COUNTS = "{n:.0f}/{total} [{elapsed}, {rate_noinv_fmt}, {remaining} left]"


@contextmanager
def progress(title: str, total: int, unit: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes how much more has been done."""
    from tqdm import tqdm

    if sys.stderr is not None and sys.stderr.isatty():
        bar_format = "{desc} {percentage:3.0f}%|{bar}| " + _COUNTS
        with tqdm(
            desc=title, total=total, unit=f" {unit}", bar_format=bar_format, leave=False, smoothing=0.05
        ) as bar:
            yield lambda amount: bar.update(min(amount, total - bar.n))
        return
    started = time.monotonic()
    done, logged = 0.0, started

    def advance(amount: float) -> None:
        nonlocal done, logged
        done = min(done + amount, total)
        if (now := time.monotonic()) - logged >= _LINE_SECONDS:
            logged = now
            log.info(
                tqdm.format_meter(
                    done, total, now - started, unit=f" {unit}", prefix=title, bar_format="{desc}: " + _COUNTS
                )
            )

    yield advance
