"""Batches of videos that are small enough to hold whole tracks of, however long the videos are."""

from collections.abc import Iterator, Sequence

BATCH_FRAMES = 100_000


def batches_of[Item](items: Sequence[Item], frame_counts: Sequence[int]) -> Iterator[Sequence[Item]]:
    first = frames = 0
    for index, count in enumerate(frame_counts):
        if frames and frames + count > BATCH_FRAMES:
            yield items[first:index]
            first, frames = index, 0
        frames += count
    yield items[first:]
