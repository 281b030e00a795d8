"""What a head is fed: a recipe's selection and tracks, bound to the exact weights that make them."""

from collections.abc import Sequence
from functools import cached_property

import msgspec
import numpy as np

from framebank.features.extraction.needs import Encoder, Want
from framebank.features.motion import flow_track
from framebank.features.select import SelectSettings
from framebank.features.tracks import FrameNumbers, Track, Values
from framebank.features.views import View
from framebank.models.backbones import BackboneSettings, BackboneSpec, describe_backbone
from framebank.models.rbm import TrainedRbm
from framebank.models.smart import LIGHT_BACKBONE, TrainedSelector
from framebank.orchestration.model.encoders import BackboneEncoder, RbmEncoder, SmartScorer, pixel_encoder
from framebank.orchestration.model.learnt import Learnt
from framebank.orchestration.recipes import Recipe


class Feed(msgspec.Struct, frozen=True, dict=True):
    """`light` is SMART's own backbone. `selector` and `rbm` are None until they have been trained."""

    recipe: Recipe
    backbone: BackboneSpec | None = None
    light: BackboneSpec | None = None
    selector: TrainedSelector | None = None
    rbm: TrainedRbm | None = None
    inherited: Learnt = Learnt()  # what a selector that is reused has learnt from

    @classmethod
    def of(cls, recipe: Recipe) -> Feed:
        backbone = describe_backbone(recipe.backbone) if "embedding" in recipe.head.inputs else None
        return cls(
            recipe, backbone, describe_backbone(LIGHT_BACKBONE) if recipe.select.reads == "smart" else None
        )

    @property
    def lacks_selector(self) -> bool:
        return self.light is not None and self.selector is None

    @property
    def lacks_rbm(self) -> bool:
        return "rbm" in self.recipe.head.inputs and self.rbm is None

    @cached_property
    def encoders(self) -> dict[str, Encoder]:
        """By input name. Before the RBM is trained, its input is the grey pixels that it learns from."""
        size, inputs = self.recipe.pixels.size, self.recipe.head.inputs
        encoders: dict[str, Encoder] = {}
        if self.backbone:
            encoders["embedding"] = BackboneEncoder.of(self.backbone)
        if "pixels" in inputs:
            encoders["pixels"] = pixel_encoder(View(size, size))
        if "rbm" in inputs:
            grey = View(size, size, grey=True)
            encoders["rbm"] = RbmEncoder.of(self.rbm, grey) if self.rbm else pixel_encoder(grey)
        return encoders

    @cached_property
    def tracks(self) -> list[Track]:
        """One for each of the head's inputs."""
        flow = flow_track(self.recipe.motion)
        return [flow if name == "flow" else self.encoders[name].track for name in self.recipe.head.inputs]

    @cached_property
    def want(self) -> Want:
        recipe, scorer = self.recipe, None
        if self.light:
            assert self.selector
            scorer = SmartScorer.of(self.selector, BackboneEncoder.of(self.light), recipe.smart.score)
        flow = "flow" in recipe.head.inputs
        return Want(recipe.select, tuple(self.encoders.values()), recipe.motion, flow, scorer)

    @cached_property
    def keys(self) -> list[str]:
        """The keys of every track that decides what the head sees."""
        return [track.key for track in (self.want.scores_track, *self.tracks) if track]

    @property
    def features(self) -> str:
        recipe = self.recipe
        return " + ".join(
            recipe.backbone.name if name == "embedding" else name for name in recipe.head.inputs
        )

    @property
    def title(self) -> str:
        options = "; ".join(f"{name}: {_in_words(value)}" for name, value in self.recipe.head.options.items())
        return f"{self.recipe.head.kind} head{f' ({options})' if options else ''} on {self.features}"

    def selector_feeds(self) -> tuple[Feed, Feed]:
        """The same uniform frames through SMART's backbone and through its oracle's."""
        recipe = Recipe(select=SelectSettings("uniform", self.recipe.smart.frames))
        return Feed(recipe, self.light), Feed(recipe, self.backbone or describe_backbone(BackboneSettings()))

    def wants_so_far(self) -> list[Want]:
        """All that can be extracted before anything more is trained."""
        if not self.lacks_selector:
            return [self.want]
        light, oracle = self.selector_feeds()
        return [Want(SelectSettings("all"), light.want.encoders), oracle.want]


def _in_words(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def flow_around(histograms: Values, picks: FrameNumbers) -> Values:
    """For each pick, the mean flow of the clip's frames that are nearest to it."""
    edges = np.concatenate([[0], (picks[:-1] + picks[1:] + 1) // 2, [len(histograms)]])
    firsts, stops = np.minimum(edges[:-1], picks), np.maximum(edges[1:], picks + 1)
    sums = np.concatenate([np.zeros_like(histograms[:1], np.float64), histograms.cumsum(0, np.float64)])
    means: Values = ((sums[stops] - sums[firsts]) / (stops - firsts)[:, None]).astype(np.float32)
    return means


def side_by_side(parts: Sequence[Values]) -> Values:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
