"""Backbones, the RBM and SMART, in the form in which extraction takes them."""

from functools import lru_cache

import msgspec
import numpy as np

from framebank.features.extraction.needs import PixelEncoder, pixels_track
from framebank.features.extraction.score_frames import BLOCK_FRAMES
from framebank.features.tracks import Track, Values
from framebank.features.video.timeline import DECODER_VERSION
from framebank.features.views import Pixels, View
from framebank.models.backbones import BackboneSpec, load_backbone
from framebank.models.rbm import TrainedRbm
from framebank.models.smart import TrainedSelector
from framebank.orchestration.model.weights import hash_weights, read_weights, write_weights
from framebank.storage import join

_SCORE_COLUMNS = {"product": [0, 1], "single": [0], "global": [1]}


def pixel_encoder(view: View) -> PixelEncoder:
    return PixelEncoder(pixels_track(view), view)


class BackboneEncoder(msgspec.Struct, frozen=True):
    track: Track
    view: View
    spec: BackboneSpec

    @classmethod
    def of(cls, spec: BackboneSpec) -> BackboneEncoder:
        track = Track.of("embedding", **spec.identity(), decoder=DECODER_VERSION)
        return cls(track, View(spec.size, spec.size, interpolation=spec.interpolation), spec)

    @property
    def frame_bytes(self) -> int:
        return 4 * self.spec.width

    def encode(self, frames: Pixels, *, device: str, cores: int) -> tuple[Values, str]:
        backbone = load_backbone(self.spec, device=device, cores=cores)
        return backbone.embed(frames), backbone.engine


class RbmEncoder(msgspec.Struct, frozen=True):
    track: Track
    view: View
    rbm: TrainedRbm

    @classmethod
    def of(cls, rbm: TrainedRbm, view: View) -> RbmEncoder:
        weights_hash = hash_weights(rbm.weights)
        track = Track.of(
            "embedding", name="conv-rbm", weights_hash=weights_hash, pixels=pixels_track(view).key
        )
        return cls(track, view, rbm)

    @property
    def frame_bytes(self) -> int:
        return self.rbm.embed(np.zeros((1, self.view.height, self.view.width, 1), np.uint8)).nbytes

    def encode(self, frames: Pixels, *, device: str, cores: int) -> tuple[Values, str]:
        return self.rbm.embed(frames), "torch-fp32"


class SmartScorer(msgspec.Struct, frozen=True):
    track: Track
    encoder: BackboneEncoder
    selector: TrainedSelector | str  # or the file that holds its weights
    combination: str

    @classmethod
    def of(cls, selector: TrainedSelector, light: BackboneEncoder, combination: str) -> SmartScorer:
        track = Track.of(
            "smart",
            weights_hash=hash_weights(selector.weights),
            light=light.track.key,
            score=combination,
            block_frames=BLOCK_FRAMES,
        )
        return cls(track, light, selector, combination)

    def score(self, encoded: Values, *, seed: int) -> Values:
        selector = _selector_in(self.selector) if isinstance(self.selector, str) else self.selector
        scores: Values = selector.scores(encoded, seed=seed)[:, _SCORE_COLUMNS[self.combination]].prod(1)
        return scores

    def stowed(self, folder: str) -> SmartScorer:
        if isinstance(self.selector, str):
            return self
        write_weights(path := join(folder, f"{self.track.key}.safetensors"), self.selector.weights)
        return msgspec.structs.replace(self, selector=path)


@lru_cache(maxsize=16)
def _selector_in(path: str) -> TrainedSelector:
    return TrainedSelector(read_weights(path))
