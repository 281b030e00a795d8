"""Test predictions, and all that a result or a report says about them."""

from dataclasses import dataclass

import msgspec

from framebank.features.extraction.records import Placed
from framebank.features.tracks import Values
from framebank.models.training import Epoch
from framebank.orchestration.model import Member


@dataclass(frozen=True)  # of which pandas makes a table row
class Standing:
    """A candidate, averaged over the splits. Its test accuracy had no part in any choice."""

    name: str
    validation_accuracy: float
    validation_loss: float
    test_accuracy: float
    share: float  # of the winners' weight
    frames: int | None  # a clip; None for all of them
    features: str
    parameters: int
    training_seconds: float
    head: str
    selection: str


class Curves(msgspec.Struct, frozen=True):
    """How one head's training went. `rbm_errors` has an RBM's reconstruction error for each epoch."""

    title: str
    epochs: list[Epoch]
    rbm_errors: list[float]


def curves_of(title: str, member: Member) -> Curves:
    return Curves(title, member.head.history, member.feed.rbm.errors if member.feed.rbm else [])


class Assessment(msgspec.Struct, frozen=True):
    """`clips`, `groups`, `splits`, `labels` and `probabilities` have a row for each tested clip."""

    protocol: str
    group_origin: str
    classes: tuple[str, ...]
    clips: list[Placed]
    groups: list[str]
    splits: list[str]
    labels: Values
    probabilities: Values
    notes: list[str]
    curves: list[Curves]
    ranking: list[Standing] = []
    left_out: int = 0
