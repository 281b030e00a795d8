"""A head with its weights, and the one call that makes one."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from framebank.errors import UsageError
from framebank.models.heads import HeadSpec
from framebank.models.heads.pooled import fit_pooled_stream, pool, pooled_logits
from framebank.models.training.examples import Array, Examples, Labelled, in_order
from framebank.models.training.settings import Epoch, Precision, TrainSettings

if TYPE_CHECKING:
    from torch import nn

_BUILDING = threading.Lock()


class TrainedHead:
    def __init__(self, spec: HeadSpec, weights: dict[str, Array], history: list[Epoch]) -> None:
        self.spec, self.weights, self.history = spec, weights, history
        self._modules: dict[str, nn.Module] = {}

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Workers are sent the weights alone, and build their own modules."""
        return TrainedHead, (self.spec, self.weights, self.history)

    def module(self, device: str = "cpu") -> nn.Module:
        """The head in eval mode, from [batch, frames, ...] as the bank holds them to logits."""
        from framebank.models.training.classify import load_head

        with _BUILDING:
            if device not in self._modules:
                self._modules[device] = load_head(self.spec, self.weights).to(device)
            return self._modules[device]

    def logits(
        self, examples: Examples, *, device: str = "cpu", precision: Precision = "fp32"
    ) -> NDArray[np.float32]:
        if self.spec.settings.kind == "pooled":
            batches = in_order(examples, most=2048)
            parts = [pooled_logits(self.weights, pool(self.spec, clips)) for clips in batches]
        else:
            from framebank.models.training.classify import predict

            batches = in_order(examples, most=64)
            parts = [predict(self.module(device), clips, device, precision) for clips in batches]
        return np.concatenate([np.empty((0, self.spec.class_count), np.float32), *parts])


def train_head(
    spec: HeadSpec,
    train: TrainSettings,
    *,
    training: Labelled,
    validation: Labelled | None,
    device: str = "cpu",
    checkpoint: Path | None = None,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
) -> TrainedHead:
    """Train a head and keep its best epoch; without validation clips, its last.

    Training resumes from `checkpoint` if that file exists, and removes it when done.
    """
    if not len(training.labels):
        raise UsageError("there are no clips to train on; give a source with labelled videos")
    if validation is not None and not len(validation.labels):
        validation = None
    if spec.settings.kind == "pooled":
        head = _solve_pooled(spec, train, training, validation)
        on_epoch(head.history[0])
        return head

    from framebank.models.training.classify import descend

    return TrainedHead(spec, *descend(spec, train, training, validation, device, checkpoint, on_epoch))


def _solve_pooled(
    spec: HeadSpec, train: TrainSettings, training: Labelled, validation: Labelled | None
) -> TrainedHead:
    started = time.perf_counter()
    rows = (pool(spec, clips) for clips in in_order(training.examples, most=2048))
    weights = fit_pooled_stream(spec, rows, training.labels, class_weights=train.class_weights)
    head = TrainedHead(spec, weights, [])
    fitted = _loss_and_accuracy(head, training)
    loss, accuracy = _loss_and_accuracy(head, validation) if validation else (None, None)
    head.history.append(Epoch(1, *fitted, loss, accuracy, time.perf_counter() - started))
    return head


def _loss_and_accuracy(head: TrainedHead, clips: Labelled) -> tuple[float, float]:
    logits = head.logits(clips.examples)
    losses = np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(logits)), clips.labels]
    return float(losses.mean()), float((logits.argmax(1) == clips.labels).mean())
