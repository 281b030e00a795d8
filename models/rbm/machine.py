"""The Conv-RBM's conditionals and its contrastive-divergence gradients.

With one input channel, a convolution is a thin matrix product over each pixel's 3×3 patch. A tenth
row of ones carries the filters' biases, so their gradient comes out of the same product.
"""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from framebank.models.training.examples import Array


def patches_of(visible: Tensor) -> Tensor:
    """[n, height, width] to [n, 10, pixels]."""
    count, height, width = visible.shape
    windows = functional.pad(visible, (1, 1, 1, 1)).unfold(1, height, 1).unfold(2, width, 1)
    patches = visible.new_empty(count, 10, height, width)
    patches[:, :9].view_as(windows).copy_(windows)
    patches[:, 9] = 1
    return patches.flatten(2)


def _overlap(shares: Tensor) -> Tensor:
    """The transpose of taking patches: [n, 9, height, width] to [n, height, width]."""
    count, _, height, width = shares.shape
    padded = shares.new_zeros(count, height + 2, width + 2)
    for tap in range(9):
        row, column = divmod(tap, 3)
        padded[:, row : row + height, column : column + width] += shares[:, tap]
    return padded[:, 1:-1, 1:-1]


class ConvRbm(nn.Module):
    """Visible units are [n, height, width] in [0, 1]; hidden units are [n, filters, pixels]."""

    def __init__(self, filters: int, height: int, width: int) -> None:
        super().__init__()
        self.filters = nn.Parameter(0.01 * torch.randn(filters, 1, 3, 3))
        self.filter_bias = nn.Parameter(torch.zeros(filters))
        self.pixel_bias = nn.Parameter(torch.zeros(height, width))
        self.requires_grad_(False)

    def hidden_given(self, patches: Tensor) -> Tensor:
        kernel = torch.cat([self.filters.flatten(1), self.filter_bias[:, None]], 1)
        return torch.bmm(kernel.expand(len(patches), -1, -1), patches).sigmoid_()

    def visible_given(self, hidden: Tensor) -> Tensor:
        shares = torch.bmm(self.filters.flatten(1).T.expand(len(hidden), -1, -1), hidden)
        return (_overlap(shares.view(-1, 9, *self.pixel_bias.shape)) + self.pixel_bias).sigmoid_()

    def contrast(self, visible: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """One step of contrastive divergence; `noise` is uniform in [0, 1), one for each hidden unit.

        Returns V ⋆ P − V' ⋆ P' summed over frames and positions, [filters, 10], and V − V'.
        """
        patches = patches_of(visible)
        hidden = self.hidden_given(patches)
        statistics = torch.bmm(hidden, patches.mT)
        reconstruction = self.visible_given(hidden.gt_(noise))
        patches = patches_of(reconstruction)
        statistics.baddbmm_(self.hidden_given(patches), patches.mT, alpha=-1)
        return statistics.sum(0), visible - reconstruction


def pooled_features(weights: Mapping[str, Array], frames: NDArray[np.uint8]) -> NDArray[np.float32]:
    filters, bias = torch.tensor(weights["filters"]), torch.tensor(weights["filter_bias"])
    features = []
    for few in torch.split(torch.tensor(frames).movedim(-1, 1), 4):
        maps = functional.conv2d(few / 255, filters.to(memory_format=torch.channels_last), bias, padding=1)
        # The sigmoid rises, so it can follow the pooling and visit a quarter of the values.
        features.append(functional.max_pool2d(maps, 2, ceil_mode=True).sigmoid_().flatten(1))
    return torch.cat(features).numpy()
