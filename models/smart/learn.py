"""Training SMART's two selectors together."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from framebank.models.smart import SmartSettings
from framebank.models.smart.network import Selector, draw_partners
from framebank.models.training.classify import by_length
from framebank.models.training.examples import Array, Examples
from framebank.models.training.loop import Task, fit
from framebank.models.training.settings import TrainSettings


def learn(
    selector: Selector,
    settings: SmartSettings,
    *,
    light: Examples,
    labels: NDArray[np.int64],
    targets: Sequence[Tensor],
    seed: int,
    device: str,
) -> None:
    def attempt(indices: Sequence[int], clips: list[Array]) -> tuple[Tensor, Tensor]:
        def losses_and_hits(batch: Tensor, positions: list[int]) -> Tensor:
            chosen = [indices[position] for position in positions]
            truth = torch.tensor(labels[chosen], dtype=torch.int64, device=device)
            oracle = torch.stack([targets[index] for index in chosen])
            single, _, logits = selector(batch, draw_partners(*batch.shape[:2]).to(device))
            losses = functional.binary_cross_entropy_with_logits(single, oracle, reduction="none").mean(1)
            losses = losses + functional.cross_entropy(logits, truth, reduction="none")
            return torch.stack([losses, logits.argmax(1) == truth], 1)

        losses, hits = by_length(losses_and_hits, clips, device).unbind(1)
        return losses, hits.detach()

    train = TrainSettings(
        settings.epochs, seed, settings.batch, "adamw", settings.learning_rate, settings.weight_decay
    )
    fit(selector.to(device), train, training=Task(light, attempt), device=device)
