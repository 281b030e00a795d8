"""The stage that puts picked frames through the backbones."""

from collections.abc import Iterator

import numpy as np

from framebank.errors import BadVideo
from framebank.features.extraction.needs import pixels_track
from framebank.features.extraction.plan import NO_FRAMES, lacking
from framebank.features.extraction.records import KeptFrames, Outcome, Piece, Record
from framebank.features.extraction.stage import Context, store
from framebank.features.tracks import FrameNumbers
from framebank.features.views import View

# Few enough that a slow backbone still commits, and stops, within seconds.
_CALL_BYTES = 5_000_000


def embed_frames(piece: Piece, context: Context) -> Iterator[Record]:
    video, station = piece.video, context.station
    pixels, frames_decoded = _pixels_for(piece, context)
    path, total = video.source.path, sum(map(len, piece.frames.values()))
    yield Outcome(path, video.hash, frames_decoded=frames_decoded, worked=True)
    for key, frames in piece.frames.items():
        encoder = context.needs.encoders[key]
        length = max(1, _CALL_BYTES // encoder.view.size_bytes)
        for offset in range(0, len(frames), length):
            if station.stopping:
                raise BadVideo("interrupted", "the job was stopped", passing=True)
            numbers = frames[offset : offset + length]
            batch = np.stack([pixels[encoder.view][number] for number in numbers.tolist()])
            values, engine = encoder.encode(batch, device=station.next_device(), cores=station.cores)
            yield store(video, encoder.track, numbers, values, engine)
            share = piece.share * len(numbers) / total
            yield Outcome(path, video.hash, share, frames_embedded=len(numbers) if engine else 0)


def _pixels_for(piece: Piece, context: Context) -> tuple[KeptFrames, int]:
    """Take each frame from where it is cheapest: already rendered, in the bank, or in the video."""
    video = piece.video
    wanted: dict[View, FrameNumbers] = {}
    for key, frames in piece.frames.items():
        view = context.needs.encoders[key].view
        wanted[view] = np.union1d(wanted.get(view, NO_FRAMES), frames)
    pixels = {view: dict(video.kept.get(view, {})) for view in wanted}
    to_decode = {}
    for view, frames in wanted.items():
        if not len(frames := np.setdiff1d(frames, list(pixels[view]), assume_unique=True)):
            continue
        if len(lacking(video, track := pixels_track(view), frames)):
            to_decode[view] = frames
        else:
            (stored,) = context.station.bank.read([(video.hash, track.key, frames)])
            pixels[view] |= zip(frames.tolist(), stored, strict=True)
    if not to_decode:
        return pixels, 0
    decoded = context.station.decode("render", video, to_decode)
    return {view: pixels[view] | decoded.kept.get(view, {}) for view in pixels}, decoded.frames_decoded
