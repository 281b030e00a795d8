"""Heads as torch classifiers: their batches, their loss, and their predictions."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from framebank.errors import UsageError
from framebank.models.heads import HeadSpec
from framebank.models.heads.network import Standardise, build_head
from framebank.models.training.examples import Array, Labelled, in_order
from framebank.models.training.loop import Task, fit
from framebank.models.training.runtime import computing_in, load_weights, seeded, weights_of
from framebank.models.training.settings import Epoch, Precision, TrainSettings


def load_head(spec: HeadSpec, weights: Mapping[str, Array]) -> nn.Module:
    with seeded(0):
        head = build_head(spec)
    load_weights(head, weights)
    return head.eval().requires_grad_(False)


def by_length(function: Callable[[Tensor, list[int]], Tensor], clips: Sequence[Array], device: str) -> Tensor:
    """Call `function(batch, positions)` on each set of equally long clips, and join its rows in order.

    Nothing is padded, so no head needs a mask and no clip's answer depends on its neighbours.
    """
    sets = defaultdict(list)
    for position, clip in enumerate(clips):
        sets[len(clip)].append(position)
    results = [
        function(
            torch.from_numpy(np.stack([clips[position] for position in positions])).to(device), positions
        )
        for positions in sets.values()
    ]
    return torch.cat(results)[np.argsort(np.concatenate(list(sets.values())))]


@torch.no_grad()
def predict(head: nn.Module, clips: Sequence[Array], device: str, precision: Precision) -> Array:
    with computing_in(precision, device):
        return by_length(lambda batch, _: head(batch), clips, device).float().cpu().numpy()


def descend(
    spec: HeadSpec,
    settings: TrainSettings,
    training: Labelled,
    validation: Labelled | None,
    device: str,
    checkpoint: Path | None,
    on_epoch: Callable[[Epoch], None],
) -> tuple[dict[str, Array], list[Epoch]]:
    with seeded(settings.seed):
        head = build_head(spec)
    if isinstance(head.scaling, Standardise):
        head.scaling.fit(clip for clips in in_order(training.examples, most=64) for clip in clips)
    head.to(device)
    history = fit(
        head,
        settings,
        training=_task(head, spec, settings, training, device),
        validation=_task(head, spec, settings, validation, device) if validation else None,
        device=device,
        checkpoint=checkpoint,
        on_epoch=on_epoch,
    )
    return weights_of(head), history


def _task(head: nn.Module, spec: HeadSpec, settings: TrainSettings, part: Labelled, device: str) -> Task:
    labels = torch.tensor(part.labels, dtype=torch.int64, device=device)
    weights = 1 / labels.bincount()[labels] if settings.class_weights else torch.ones_like(labels).float()
    weights /= weights.mean()

    def forward(batch: Tensor, _: list[int]) -> Tensor:
        if head.training and settings.augment and spec.settings.inputs == ("pixels",):
            from framebank.models.training.augment import augment

            batch = torch.stack([augment(clip, mirror=settings.mirror) for clip in batch])
        logits = head(batch)
        if not isinstance(logits, Tensor) or logits.shape != (len(batch), spec.class_count):
            found = list(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise UsageError(
                f"head.kind {spec.settings.kind!r} must return logits "
                f"of shape [{len(batch)}, {spec.class_count}], not {found}"
            )
        return logits

    def attempt(indices: Sequence[int], clips: list[Array]) -> tuple[Tensor, Tensor]:
        logits, truth = by_length(forward, clips, device).float(), labels[indices]
        losses = nn.functional.cross_entropy(logits, truth, reduction="none")
        return losses * weights[indices], logits.argmax(1) == truth

    return Task(part.examples, attempt)
