"""The errors that users are meant to read."""

import importlib.util
from collections.abc import Mapping


class FramebankError(Exception):
    """The job failed, for the reason that the message gives."""


class UsageError(FramebankError):
    """The request cannot work as written: a wrong path, option, recipe or table."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the job; what was finished is in the bank."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number


class BadVideo(FramebankError):
    """One video cannot be used; the others go on.

    `reason` is a short, stable word such as `no_video_stream`. A `passing` fault lies in the
    circumstances and not in the content, so it is never remembered against the video.
    """

    def __init__(self, reason: str, message: str, passing: bool = False) -> None:
        super().__init__(reason, message, passing)
        self.reason, self.message, self.passing = reason, message, passing

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"


def choose[Member](setting: str, name: str, family: Mapping[str, Member]) -> Member:
    """Look `name` up in a family's table, or refuse it with the valid choices."""
    if name not in family:
        raise UsageError(f"{setting} is {name!r}; choose from {', '.join(family)}")
    return family[name]


def require_extra(module: str, *, extra: str, purpose: str) -> None:
    """Refuse with the install command when an optional dependency is absent."""
    if importlib.util.find_spec(module) is None:
        raise UsageError(f"{purpose} needs {module}; in framebank's checkout, run: pip install '.[{extra}]'")
