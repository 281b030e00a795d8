"""Splits a job among the tasks of an array scheduler."""

import os

import msgspec
import xxhash

from framebank.errors import UsageError
from framebank.orchestration.datasets import Dataset
from framebank.storage import Location, redact


def share_of(dataset: Dataset, source: Location, index: int, count: int) -> Dataset:
    """By a hash of the path, not by place in the listing, which may change between tasks."""
    if not 0 <= index < count:
        raise UsageError(f"--shard is {index}/{count}; I runs from 0 to N - 1, as in 0/4 to 3/4")

    def is_ours(path: str) -> bool:
        # From the source down, so that tasks agree however they spell or mount it.
        name = redact(path).removeprefix(os.fspath(source)).lstrip("/")
        return xxhash.xxh3_64_intdigest(os.fsencode(name)) % count == index

    kept = dataset.subset([number for number, clip in enumerate(dataset.clips) if is_ours(clip.path)])
    return msgspec.structs.replace(kept, missing=tuple(filter(is_ours, dataset.missing)))
