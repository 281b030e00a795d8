"""A model: one or more heads, whose weighted logits are added."""

from collections.abc import Sequence
from functools import cached_property

import msgspec
import numpy as np

from framebank.features.tracks import Values
from framebank.models.calibration import probabilities
from framebank.models.training import Examples, TrainedHead
from framebank.orchestration.model.feed import Feed
from framebank.orchestration.model.learnt import Learnt
from framebank.orchestration.model.weights import hash_weights
from framebank.settings import fingerprint


class Member(msgspec.Struct, frozen=True):
    """`weight` multiplies the head's logits: it calibrates them, and sets their share in a fusion."""

    feed: Feed
    head: TrainedHead
    weight: float = 1.0


class Model(msgspec.Struct, frozen=True, dict=True):
    classes: tuple[str, ...]
    members: tuple[Member, ...]
    learnt: Learnt

    @cached_property
    def id(self) -> str:
        """Follows everything that decides the model's answers."""
        members = [
            (
                each.feed.keys,
                each.feed.recipe.select,
                each.head.spec,
                hash_weights(each.head.weights),
                each.weight,
            )
            for each in self.members
        ]
        return fingerprint((self.classes, members))

    @property
    def feeds(self) -> list[Feed]:
        return [member.feed for member in self.members]

    def probabilities(self, inputs: Sequence[Examples], *, device: str = "cpu") -> Values:
        """Clips × classes, from each member's inputs for the same clips."""
        pairs = zip(self.members, inputs, strict=True)
        logits = [
            member.head.logits(examples, device=device, precision=member.feed.recipe.train.precision)
            for member, examples in pairs
        ]
        return probabilities(np.tensordot([member.weight for member in self.members], logits, 1), 1.0)
