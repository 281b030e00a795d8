"""A head's inputs, read from the bank clip by clip."""

from collections.abc import Iterator, Sequence

import numpy as np

from framebank.features.bank import Bank
from framebank.features.extraction.records import Placed
from framebank.features.tracks import Values
from framebank.models.training import Examples, InMemory
from framebank.orchestration.model.feed import Feed, flow_around, side_by_side
from framebank.orchestration.workspace.batches import batches_of


class BankExamples:
    """`want` is the place of the feed's want among those that the clips were placed for."""

    def __init__(self, bank: Bank, feed: Feed, clips: Sequence[Placed], want: int = 0) -> None:
        self._bank, self._clips, self._want = bank, clips, want
        self._tracks = [(track.kind == "flow", track.key) for track in feed.tracks]

    def __len__(self) -> int:
        return len(self._clips)

    def read(self, indices: Sequence[int]) -> list[Values]:
        return [side_by_side(parts) for parts in zip(*self._by_track(indices), strict=True)]

    def widths(self) -> tuple[int, ...]:
        return tuple(values.shape[-1] for (values,) in self._by_track([0]))

    def held_if_under(self, limit_bytes: float) -> tuple[Examples, int]:
        """The same clips in memory if they fit, and how much memory that takes."""
        (first,) = self.read([0])
        size = first[0].nbytes * sum(len(clip.picks[self._want]) for clip in self._clips)
        return (InMemory(self.read(range(len(self)))), size) if size < limit_bytes else (self, 0)

    def _by_track(self, indices: Sequence[int]) -> list[list[Values]]:
        clips = [self._clips[index] for index in indices]
        return [
            list(self._flow(clips, key))
            if is_flow
            else self._bank.read([(clip.video, key, clip.picks[self._want]) for clip in clips])
            for is_flow, key in self._tracks
        ]

    def _flow(self, clips: Sequence[Placed], key: str) -> Iterator[Values]:
        """It is read for every frame of a clip, and so for few long clips at a time."""
        for batch in batches_of(clips, [clip.span.stop - clip.span.first for clip in clips]):
            flows = self._bank.read([(c.video, key, np.arange(c.span.first, c.span.stop)) for c in batch])
            for clip, flow in zip(batch, flows, strict=True):
                yield flow_around(flow, clip.picks[self._want] - clip.span.first)


class Subset:
    def __init__(self, examples: Examples, indices: Sequence[int]) -> None:
        self._examples, self._indices = examples, indices

    def __len__(self) -> int:
        return len(self._indices)

    def read(self, indices: Sequence[int]) -> list[Values]:
        return self._examples.read([self._indices[index] for index in indices])
