"""Clips as arrays, read a batch at a time so that a data set need not fit in memory."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_BATCH_VALUES = 2**24


class Examples(Protocol):
    """`read` may be called from another thread, one call at a time. Its arrays are never written to."""

    def __len__(self) -> int: ...

    def read(self, indices: Sequence[int]) -> list[Array]: ...


class Labelled(NamedTuple):
    examples: Examples
    labels: NDArray[np.int64]


class InMemory:
    def __init__(self, clips: Sequence[Array] | Array) -> None:
        self._clips = clips

    def __len__(self) -> int:
        return len(self._clips)

    def read(self, indices: Sequence[int]) -> list[Array]:
        return [self._clips[index] for index in indices]


def in_order(examples: Examples, *, most: int) -> Iterator[list[Array]]:
    """Every clip, `most` at a time, or fewer once the clips have proved to be large."""
    start, size, largest = 0, min(most, 8), 1
    while start < len(examples):
        clips = examples.read(range(start, min(start + size, len(examples))))
        yield clips
        start += len(clips)
        largest = max(largest, *(clip.size for clip in clips))
        size = min(most, max(_BATCH_VALUES // largest, 1))


def read_ahead(examples: Examples, batches: Sequence[Sequence[int]]) -> Iterator[list[Array]]:
    """Each batch's clips; the next batch is read while this one is in use."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(examples.read, batches[0])
        for batch in batches[1:]:
            clips, coming = coming.result(), reader.submit(examples.read, batch)
            yield clips
        yield coming.result()
