"""What a job reports of its extraction, and the record that it leaves in the bank."""

import importlib.metadata
import platform
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from framebank.features.clips import Clip
from framebank.features.extraction.records import Outcome, Video
from framebank.storage import join, replacing, shown

_PACKAGES = ("framebank", "apache-beam", "av", "opencv-python-headless", "openvino", "timm", "torch")


class Problem(msgspec.Struct, frozen=True):
    path: str
    reason: str
    message: str


class Extraction(msgspec.Struct, frozen=True, kw_only=True):
    """In a finished job, `videos` is `cached` + `extracted` + `failed`. Damaged ones are still used."""

    videos: int
    cached: int
    extracted: int
    failed: int
    frames_decoded: int
    frames_embedded: int
    seconds: float
    rejected: list[Problem]
    damaged: list[Problem]


class Tally:
    """Counts by path, so that a video which takes several passes is counted once."""

    def __init__(self) -> None:
        self.started = datetime.now(UTC)
        self._clock = time.monotonic()
        self.paths: set[str] = set()
        self.rejected: dict[str, Problem] = {}
        self._damaged: dict[str, Problem] = {}
        self._ready: set[str] = set()
        self._extracted: set[str] = set()
        self._frames_decoded = self._frames_embedded = 0

    def count(self, path: str, outcome: Outcome) -> None:
        self._frames_decoded += outcome.frames_decoded
        self._frames_embedded += outcome.frames_embedded
        if outcome.worked:
            self._extracted.add(path)

    def reject(self, path: str, reason: str, message: str) -> None:
        self.paths.add(path)
        self.rejected.setdefault(path, Problem(shown(path), reason, shown(message)))

    def accept(self, video: Video, outside: Sequence[Clip]) -> None:
        """The bank holds all that is needed of the video, but for the clips that lie `outside` it."""
        assert video.timeline
        facts, path = video.timeline.facts, video.source.path
        self._ready.add(path)
        if facts.damage:
            self._damaged[path] = Problem(shown(path), "damaged", facts.damage)
        for clip in outside:
            message = f"a clip starts at {clip.start} s, but the video ends at {facts.duration_seconds:g} s"
            self.reject(path, "clip_outside_video", message)

    def counts(self) -> dict[str, Any]:
        """The fields of `Extraction`, which every job's result begins with."""
        extracted, failed = len(self._extracted - self.rejected.keys()), len(self.rejected)
        return {
            "videos": len(self.paths),
            "cached": len(self._ready - self._extracted - self.rejected.keys()),
            "extracted": extracted,
            "failed": failed,
            "frames_decoded": self._frames_decoded,
            "frames_embedded": self._frames_embedded,
            "seconds": round(time.monotonic() - self._clock, 3),
            "rejected": [self.rejected[path] for path in sorted(self.rejected)],
            "damaged": [self._damaged[path] for path in sorted(self._damaged)],
        }


def write_run_record(bank: str, run_id: str, tally: Tally, details: Mapping[str, object]) -> None:
    versions = {"python": platform.python_version()} | {name: _version(name) for name in _PACKAGES}
    record = {"started": tally.started, **details, "versions": versions, **tally.counts()}
    with replacing(join(bank, f"runs/{tally.started:%Y%m%dT%H%M%S}Z-{run_id[:8]}.json")) as file:
        file.write(msgspec.json.format(msgspec.json.encode(record)))


def _version(package: str) -> str | None:
    return next((found.version for found in importlib.metadata.distributions(name=package)), None)
