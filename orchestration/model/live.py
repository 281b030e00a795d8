"""Classifies frames that are held in memory, with no bank and no Beam."""

from collections.abc import Sequence

import numpy as np
import xxhash

from framebank.errors import UsageError
from framebank.features.extraction.decoding import measure_frames
from framebank.features.extraction.needs import Encoder, Needs
from framebank.features.extraction.score_frames import BLOCK_FRAMES
from framebank.features.select import select_frames, video_seed
from framebank.features.tracks import Values
from framebank.features.video.frame import Frame
from framebank.features.views import Pixels
from framebank.machine import usable_cores
from framebank.models.devices import resolve_device
from framebank.models.training import InMemory
from framebank.orchestration.model.feed import Feed, flow_around, side_by_side
from framebank.orchestration.model.model import Model
from framebank.orchestration.model.wanted import model_from
from framebank.storage import Location


def classify(
    model: Model | Location, frames: Sequence[Pixels] | Pixels, *, device: str = "auto"
) -> dict[str, float]:
    """Each class's probability, likeliest first, for one clip of height × width × 3 RGB bytes a frame."""
    if not len(frames) or any(f.dtype != np.uint8 or f.ndim != 3 or f.shape[2] != 3 for f in frames):
        raise UsageError("frames must be one or more uint8 arrays of height × width × 3, in RGB order")
    model, device = model_from(model, None, trust_code=False), resolve_device(device)
    clip = _Clip(frames, Needs(tuple(feed.want for feed in model.feeds)), device)
    (probabilities,) = model.probabilities(
        [InMemory([clip.input_for(feed)]) for feed in model.feeds], device=device
    )
    return {model.classes[index]: float(probabilities[index]) for index in np.argsort(-probabilities)}


class _Clip:
    def __init__(self, pixels: Sequence[Pixels] | Pixels, needs: Needs, device: str) -> None:
        self._frames = [Frame.from_rgb(frame, number) for number, frame in enumerate(pixels)]
        self._hash = xxhash.xxh3_128_hexdigest(pixels[0].tobytes())  # seeds what a file's hash would
        self._measured, _ = measure_frames(self._frames, needs, [])
        self._encoded: dict[tuple[str, int], Values] = {}
        self._device = device

    def input_for(self, feed: Feed) -> Values:
        want, numbers = feed.want, np.arange(len(self._frames))
        if scorer := want.scorer:
            blocks = np.split(numbers, numbers[BLOCK_FRAMES::BLOCK_FRAMES])
            seed = video_seed(self._hash)
            scores = np.concatenate(
                [scorer.score(self._encode(scorer.encoder, b), seed=seed) for b in blocks]
            )
        else:
            scores = self._measured[want.scores_track] if want.scores_track else numbers
        picks = select_frames(want.select, scores, video=self._hash)
        return side_by_side(
            [
                flow_around(self._measured[track], picks)
                if name == "flow"
                else self._encode(feed.encoders[name], picks)
                for name, track in zip(feed.recipe.head.inputs, feed.tracks, strict=True)
            ]
        )

    def _encode(self, encoder: Encoder, numbers: Values) -> Values:
        keys = [(encoder.track.key, number) for number in numbers.tolist()]
        if new := sorted(set(keys) - self._encoded.keys()):
            pixels = np.stack([self._frames[number].render(encoder.view) for _, number in new])
            values, _ = encoder.encode(pixels, device=self._device, cores=usable_cores())
            self._encoded |= zip(new, values, strict=True)
        return np.stack([self._encoded[key] for key in keys])
