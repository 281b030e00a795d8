"""The stage that picks frames, and cuts those that the bank lacks into bounded pieces of work."""

from collections.abc import Iterator

import msgspec
import numpy as np

from framebank.features.extraction.needs import Needs
from framebank.features.extraction.plan import frames_to_encode
from framebank.features.extraction.records import PIECE_BYTES, Outcome, Piece, Record, Video
from framebank.features.extraction.stage import Context
from framebank.features.tracks import FrameNumbers

_MOST_PIECE_FRAMES = 1024
# A piece is decoded from the keyframe before it. Picks this far apart repay that in a fraction of the memory.
_SPARSE_GAP_FRAMES = 16
_SPARSE_PIECE_BYTES = 5_000_000


def select_missing_frames(video: Video, context: Context) -> Iterator[Record]:
    if missing := frames_to_encode(video, context.needs):
        yield from pieces_of(video, missing, context.needs, share=1.0)
    else:
        yield Outcome(video.source.path, video.hash, 1.0)


def pieces_of(
    video: Video, missing: dict[str, FrameNumbers], needs: Needs, *, share: float
) -> Iterator[Piece]:
    frame_bytes = sum(view.size_bytes for view in {needs.encoders[key].view for key in missing})
    everything = np.unique(np.concatenate([*missing.values()]))
    is_sparse = np.diff(everything).sum() > _SPARSE_GAP_FRAMES * len(everything)
    most_bytes = _SPARSE_PIECE_BYTES if is_sparse else PIECE_BYTES
    length = min(_MOST_PIECE_FRAMES, max(1, most_bytes // frame_bytes))
    for offset in range(0, len(everything), length):
        numbers = everything[offset : offset + length]
        first, last = numbers[0], numbers[-1]
        frames = {key: its[slice(*its.searchsorted((first, last + 1)))] for key, its in missing.items()}
        kept = {
            view: {n: p for n, p in held.items() if first <= n <= last} for view, held in video.kept.items()
        }
        yield Piece(msgspec.structs.replace(video, kept=kept), frames, share * len(numbers) / len(everything))
