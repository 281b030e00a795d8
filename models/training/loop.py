"""The one loop that trains every gradient-trained head, and SMART."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from framebank.errors import FramebankError, UsageError
from framebank.models.training.checkpoint import Checkpoint, Progress
from framebank.models.training.examples import Array, Examples, read_ahead
from framebank.models.training.runtime import computing_in, seeded
from framebank.models.training.settings import (
    Epoch,
    TrainSettings,
    best_epoch,
    is_finished,
    next_learning_rate,
)

_OPTIMIZERS = {"adamw": torch.optim.AdamW, "adam": torch.optim.Adam}


class Task(NamedTuple):
    """`attempt(indices, clips)` gives each clip's loss, and whether it was classified rightly."""

    examples: Examples
    attempt: Callable[[Sequence[int], list[Array]], tuple[Tensor, Tensor]]


def fit(
    module: nn.Module,
    settings: TrainSettings,
    *,
    training: Task,
    validation: Task | None = None,
    device: str,
    checkpoint: Path | None = None,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
) -> list[Epoch]:
    """Train `module`, which is on `device`, and leave it with the weights of its best epoch."""
    optimizer = _OPTIMIZERS[settings.optimizer](
        module.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    progress = Progress(module, optimizer)
    saver = checkpoint and Checkpoint(checkpoint, progress)
    if saver:
        saver.resume()
    history = progress.history
    while not is_finished(settings, history):
        history.append(_run_epoch(progress, settings, training, validation, device))
        if validation and best_epoch(history) is history[-1]:
            progress.best = {name: tensor.clone() for name, tensor in module.state_dict().items()}
        if saver and not is_finished(settings, history):
            saver.save_if_due()
        on_epoch(history[-1])
    if progress.best:
        module.load_state_dict(progress.best)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return history


def _run_epoch(
    progress: Progress, settings: TrainSettings, training: Task, validation: Task | None, device: str
) -> Epoch:
    started, number = time.perf_counter(), len(progress.history) + 1
    module, optimizer = progress.module, progress.optimizer
    optimizer.param_groups[0]["lr"] = next_learning_rate(settings, progress.history)

    def run(task: Task, batches: list[list[int]]) -> tuple[float, float]:
        totals = torch.zeros(2, device=device)  # Summed on the device, so that no step waits for it.
        for indices, clips in zip(batches, read_ahead(task.examples, batches), strict=True):
            with computing_in(settings.precision, device):
                losses, right = task.attempt(indices, clips)
            if module.training:
                torch.autograd.backward(losses.mean())
                optimizer.step()
                optimizer.zero_grad()
            losses = losses.detach()  # Lets go of this step's graph before the next is built.
            totals += torch.stack([losses.sum(), right.sum()])
        loss, accuracy = (total / sum(map(len, batches)) for total in totals.tolist())
        if not math.isfinite(loss):
            raise FramebankError(
                f"training diverged: the loss is {loss} in epoch {number}; "
                f"lower the learning rate from {settings.learning_rate:g}, or set train.precision=fp32"
            )
        return loss, accuracy

    # Each epoch has its own seed, so a resumed run draws what an unbroken one would have drawn.
    with seeded(settings.seed, number, device=device), torch.enable_grad():
        module.train()
        fitted = run(training, _training_batches(module, len(training.examples), settings.batch))
        module.eval()
        validated: tuple[float | None, float | None] = None, None
        if validation:
            with torch.no_grad():
                validated = run(validation, _split(torch.arange(len(validation.examples)), settings.batch))
    return Epoch(number, *fitted, *validated, time.perf_counter() - started)


def _split(order: Tensor, size: int) -> list[list[int]]:
    return [batch.tolist() for batch in torch.split(order, size)]


def _training_batches(module: nn.Module, count: int, size: int) -> list[list[int]]:
    batches = _split(torch.randperm(count), size)
    if any(isinstance(layer, nn.BatchNorm1d) for layer in module.modules()):
        batches = [batch for batch in batches if len(batch) > 1]
    if not batches:
        raise UsageError(
            "this head has batch norm, so it needs a train.batch and training clips of 2 or more"
        )
    return batches
