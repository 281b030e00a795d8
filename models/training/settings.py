"""A recipe's [train] section, and what it makes of the epochs so far."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from framebank.settings import Positive, Settings, Share

Count = Annotated[int, msgspec.Meta(ge=0)]
Precision = Literal["auto", "fp32"]  # auto: bfloat16 where the device has it.
Rate = Annotated[float, msgspec.Meta(gt=0, le=1e6)]


class TrainSettings(Settings, frozen=True):
    """The pooled head is solved exactly, and reads only `class_weights`."""

    epochs: Positive = 50
    seed: Count = 0
    batch: Positive = 8
    optimizer: Literal["adamw", "adam"] = "adamw"
    learning_rate: Rate = 2e-4
    weight_decay: Share = 1e-4
    # After this many epochs without a better validation loss (0: never)...
    decay_patience: Count = 10  # the learning rate falls to a tenth;
    patience: Count = 15  # training stops.
    class_weights: bool = False  # Every class weighs the same, however few clips it has.
    augment: bool = False  # Crop, mirror and rotate the clips of a head that reads pixels.
    mirror: bool = True
    precision: Precision = "auto"
    validation_share: Share = 0.2


class Epoch(msgspec.Struct, frozen=True):
    """`number` counts from 1."""

    number: int
    train_loss: float
    train_accuracy: float
    validation_loss: float | None
    validation_accuracy: float | None
    seconds: float


def best_epoch(history: Sequence[Epoch]) -> Epoch:
    """The epoch whose weights are kept: by validation accuracy, then validation loss, then the latest."""
    return max(
        history,
        key=lambda epoch: (epoch.validation_accuracy or 0, -(epoch.validation_loss or 0), epoch.number),
    )


def _stale_counts(history: Sequence[Epoch]) -> list[int]:
    """After each validated epoch, how many have passed since the lowest validation loss."""
    counts: list[int] = []
    lowest = float("inf")
    for loss in (epoch.validation_loss for epoch in history if epoch.validation_loss is not None):
        counts.append(0 if loss < lowest else counts[-1] + 1)
        lowest = min(lowest, loss)
    return counts


# Both follow from the history alone, so a resumed run needs no scheduler's state.
def next_learning_rate(settings: TrainSettings, history: Sequence[Epoch]) -> float:
    wait = settings.decay_patience
    decays = sum(count > 0 and count % wait == 0 for count in _stale_counts(history)) if wait else 0
    return settings.learning_rate * 0.1**decays


def is_finished(settings: TrainSettings, history: Sequence[Epoch]) -> bool:
    return len(history) >= settings.epochs or 0 < settings.patience <= max(_stale_counts(history), default=0)
