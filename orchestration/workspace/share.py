"""Splits a job among the tasks of an array scheduler."""

import os
import re

import msgspec
import xxhash

from framebank.errors import UsageError
from framebank.features.extraction.plan import remembered_path
from framebank.orchestration.datasets import Dataset
from framebank.storage import Location, locate


def share_of(dataset: Dataset, source: Location, index: int, count: int) -> Dataset:
    """By a hash of the path, not by place in the listing, which may change between tasks."""
    if not 0 <= index < count:
        raise UsageError(f"--shard is {index}/{count}; I runs from 0 to N - 1, as in 0/4 to 3/4")
    root = _folder_of(source)

    def is_ours(path: str) -> bool:
        # From the source's folder down, so that tasks agree however they spell or mount it.
        name = os.path.relpath(remembered_path(path), root)
        return xxhash.xxh3_64_intdigest(os.fsencode(name)) % count == index

    kept = dataset.subset([number for number, clip in enumerate(dataset.clips) if is_ours(clip.path)])
    return msgspec.structs.replace(kept, missing=tuple(filter(is_ours, dataset.missing)))


def _folder_of(source: Location) -> str:
    """The source if it is a folder; else the folder of a table, or of a glob's fixed part."""
    filesystem, path = locate(source)
    name = os.fspath(source)
    if filesystem.isdir(path):
        return remembered_path(name)
    return remembered_path(os.path.dirname(name if filesystem.exists(path) else re.split(r"[*?[]", name)[0]))
