"""The single-frame selector's target: how well each frame alone gives its clip's class."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from framebank.models.heads import HeadSettings, HeadSpec
from framebank.models.heads.network import Standardise
from framebank.models.training.examples import Array, Examples, in_order
from framebank.models.training.loop import Task, fit
from framebank.models.training.settings import TrainSettings

_FOLDS = 5
_BATCH = 16
_LEAST_STEPS = 150


def deal_folds(labels: NDArray[np.int64], groups: Sequence[str]) -> NDArray[np.int64]:
    """Each clip's fold. Whole groups are dealt out class by class; a lone group is dealt by clips."""
    _, first, group_of = np.unique(np.array(groups, object), return_index=True, return_inverse=True)
    if len(first) == 1:
        first = group_of = np.arange(len(labels))
    turn = labels[first].argsort(kind="stable").argsort()
    return turn[group_of] % _FOLDS


def oracle_targets(
    costly: Examples,
    labels: NDArray[np.int64],
    groups: Sequence[str],
    *,
    class_count: int,
    seed: int,
    device: str,
) -> list[Tensor]:
    """For each frame, the true class's probability under a linear classifier that never saw its group.

    All folds' classifiers learn side by side, so the clips are read once an epoch.
    """
    folds = deal_folds(labels, groups).tolist()
    shape = costly.read([0])[0].shape
    standardise = Standardise(HeadSpec(HeadSettings(), shape, shape[-1:], class_count))
    standardise.fit(clip for clips in in_order(costly, most=64) for clip in clips)
    linear = nn.Linear(shape[-1], _FOLDS * class_count, device="meta").to_empty(device=device)
    for parameter in linear.parameters():
        nn.init.zeros_(parameter)
    model = nn.Sequential(standardise, linear, nn.Unflatten(1, (_FOLDS, class_count))).to(device)

    def log_probabilities(indices: Sequence[int], clips: list[Array]) -> list[Tensor]:
        """Of each clip's own class: [frames, folds]."""
        logs = model(torch.from_numpy(np.concatenate(clips)).to(device)).float().log_softmax(2)
        parts = logs.split([len(clip) for clip in clips])
        return [part[..., labels[index]] for index, part in zip(indices, parts, strict=True)]

    def attempt(indices: Sequence[int], clips: list[Array]) -> tuple[Tensor, Tensor]:
        means = torch.stack([part.mean(0) for part in log_probabilities(indices, clips)])
        unseen = torch.eye(_FOLDS, device=device)[[folds[index] for index in indices]]
        return -(means * (1 - unseen)).sum(1), (means * unseen).sum(1).exp() > 0.5

    epochs = max(3, math.ceil(_LEAST_STEPS / math.ceil(len(labels) / _BATCH)))
    # Adam moves every weight at much the same pace, so wider features need a lower rate.
    rate = 0.5 / max(shape[-1], 16)
    settings = TrainSettings(epochs, seed, _BATCH, "adam", learning_rate=rate, weight_decay=1e-2)
    fit(model, settings, training=Task(costly, attempt), device=device)

    targets: list[Tensor] = []
    with torch.no_grad():
        for clips in in_order(costly, most=64):
            indices = range(len(targets), len(targets) + len(clips))
            parts = zip(indices, log_probabilities(indices, clips), strict=True)
            targets += [part[:, folds[index]].exp() for index, part in parts]
    return targets
