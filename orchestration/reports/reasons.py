"""What a model makes of one clip: its answer, and the numbers that say why."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np
import torch

from framebank.features.bank import Bank
from framebank.features.extraction.records import Placed
from framebank.features.select import segment_edges
from framebank.features.tracks import FrameNumbers, Values
from framebank.models.gradcam import logit_slopes
from framebank.orchestration.model import Member, Model
from framebank.orchestration.model.encoders import BackboneEncoder
from framebank.orchestration.reports.page import spread
from framebank.orchestration.workspace import BankExamples

_TOP_CLASSES = 3
_MOST_STEPS = 24
# Of a model that reads every frame. Attention's memory grows with the square of their number.
_MOST_FRAMES = 256


class Reasons:
    """`probabilities` and `top` are the model's real answer. The rest may rest on a sample of its frames."""

    def __init__(self, model: Model, bank: Bank, clip: Placed, *, device: str) -> None:
        self.model, self.clip, self._device = model, clip, device
        (self.probabilities,) = model.probabilities(self._examples(bank, clip), device=device)
        self.top: list[int] = np.argsort(-self.probabilities, kind="stable")[:_TOP_CLASSES].tolist()
        self.picks = tuple(
            picks if feed.recipe.select.frame_count else spread(picks, _MOST_FRAMES)
            for feed, picks in zip(model.feeds, clip.picks, strict=True)
        )
        sample = self._examples(bank, msgspec.structs.replace(clip, picks=self.picks))
        self._inputs = [examples.read([0])[0] for examples in sample]

    def confidence(self) -> tuple[FrameNumbers, Values]:
        """Some of the chosen frames, and each class's probability had the choice ended with that frame."""
        ends = spread(np.unique(np.concatenate(self.picks)), _MOST_STEPS)
        openings = [
            _Openings(values, picks.searchsorted(ends, "right").clip(1))
            for values, picks in zip(self._inputs, self.picks, strict=True)
        ]
        return ends, self.model.probabilities(openings, device=self._device)

    def attention(self) -> list[tuple[Member, FrameNumbers, Values]]:
        """For each head that attends: its frames, and the share of attention that each receives."""
        found = []
        for member, picks, values in zip(self.model.members, self.picks, self._inputs, strict=True):
            if callable(attention := getattr(member.head.module(), "attention", None)):
                with torch.no_grad():
                    weights = attention(torch.tensor(values)[None])[0].numpy()
                frames, places = np.unique(picks, return_inverse=True)  # a short video repeats its frames
                found.append((member, frames, np.bincount(places, weights)))
        return found

    def slopes(self) -> dict[BackboneEncoder, dict[int, Values]]:
        """The gradient of the winning logit along each backbone's features of each frame, over all heads."""
        slopes: dict[BackboneEncoder, dict[int, Values]] = defaultdict(dict)
        for member, picks, values in zip(self.model.members, self.picks, self._inputs, strict=True):
            if not member.feed.backbone:
                continue
            spec, by_frame = member.head.spec, slopes[BackboneEncoder.of(member.feed.backbone)]
            gradient = member.weight * logit_slopes(member.head.module(), values, self.top[0])
            by_input = np.split(gradient, np.cumsum(spec.input_widths)[:-1], axis=1)
            for frame, slope in zip(picks, by_input[spec.settings.inputs.index("embedding")], strict=True):
                by_frame[int(frame)] = by_frame.get(frame, 0) + slope
        return slopes

    def _examples(self, bank: Bank, clip: Placed) -> list[BankExamples]:
        return [BankExamples(bank, feed, [clip], want) for want, feed in enumerate(self.model.feeds)]


class _Openings:
    """A clip's first frames, repeated to its full length just as a short video's are."""

    def __init__(self, values: Values, lengths: FrameNumbers) -> None:
        self._values, self._lengths = values, lengths

    def __len__(self) -> int:
        return len(self._lengths)

    def read(self, indices: Sequence[int]) -> list[Values]:
        return [self._values[segment_edges(self._lengths[i], len(self._values))[:-1]] for i in indices]
