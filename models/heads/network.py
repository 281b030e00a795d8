"""Any head as a torch module that takes clips just as the bank holds them."""

import pkgutil
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from framebank.errors import UsageError
from framebank.models.heads.family import HEADS, custom_class, is_custom, options_of
from framebank.models.heads.pooled import balancing_scale, pool_over_time
from framebank.models.heads.settings import HeadSpec, PooledOptions


class Standardise(nn.Module):
    """Brings flow and Conv-RBM features to a scale that trains, by statistics of the training frames."""

    mean: Tensor
    scale: Tensor

    def __init__(self, spec: HeadSpec) -> None:
        super().__init__()
        self.spec = spec
        self.register_buffer("mean", torch.zeros(spec.input_shape[-1]))
        self.register_buffer("scale", torch.ones(spec.input_shape[-1]))

    def fit(self, clips: Iterable[NDArray[Any]]) -> None:
        count, (total, squares) = 0, np.zeros((2, len(self.mean)))
        for clip in clips:
            count += len(clip)
            total += clip.sum(0, np.float64)
            squares += np.einsum("ij,ij->j", clip, clip, dtype=np.float64)
        mean = total / count
        scale: NDArray[np.floating]
        variance = (squares / count - mean**2).clip(0)
        if "rbm" in self.spec.settings.inputs:
            scale = 1 / (16 * (np.sqrt(variance) + 1e-6))
        else:
            scale = balancing_scale(variance, self.spec.input_widths)
        self.mean.copy_(torch.from_numpy(mean))
        self.scale.copy_(torch.from_numpy(scale))

    def forward(self, clips: Tensor) -> Tensor:
        return (clips - self.mean).mul_(self.scale)


class UnitPixels(nn.Module):
    def forward(self, clips: Tensor) -> Tensor:
        return clips / 255


class Head(nn.Module):
    """[batch, frames, ...] to logits: the scaling that the inputs need, then the network."""

    def __init__(self, spec: HeadSpec, network: nn.Module) -> None:
        super().__init__()
        self.scaling: nn.Module = nn.Identity()
        if spec.settings.inputs == ("pixels",):
            self.scaling = UnitPixels()
        elif spec.settings.inputs != ("embedding",):
            self.scaling = Standardise(spec)
        self.network: Any = network

    def forward(self, clips: Tensor) -> Tensor:
        logits: Tensor = self.network(self.scaling(clips))
        return logits


class AttendingHead(Head):
    def attention(self, clips: Tensor) -> Tensor:
        """The weight that each frame receives: [batch, frames]."""
        weights: Tensor = self.network.attention(self.scaling(clips))
        return weights


class Pooled(nn.Module):
    """The fitted pooled head, for gradients with respect to its frames."""

    centre: Tensor

    def __init__(self, input_shape: tuple[int, ...], class_count: int, options: PooledOptions) -> None:
        super().__init__()
        self.statistics = options.statistics
        width = len(self.statistics) * input_shape[-1]
        self.register_buffer("centre", torch.zeros(width))
        self.weight = nn.Parameter(torch.zeros(class_count, width))
        self.bias = nn.Parameter(torch.zeros(class_count))

    def forward(self, clips: Tensor) -> Tensor:
        rows = torch.cat(pool_over_time(clips, self.statistics), -1)
        return nn.functional.linear(rows - self.centre, self.weight, self.bias)


def build_head(spec: HeadSpec) -> nn.Module:
    """A head with fresh weights, drawn from torch's global generator."""
    if is_custom(spec.settings):
        network = _build_custom(spec)
    else:
        options = options_of(spec.settings)
        network_class = pkgutil.resolve_name(f"{__package__}.{HEADS[spec.settings.kind].network}")
        network = network_class(spec.input_shape, spec.class_count, options)
    if isinstance(network, Pooled):
        return network
    attends = hasattr(type(network), "attention")
    return (AttendingHead if attends else Head)(spec, network)


def _build_custom(spec: HeadSpec) -> nn.Module:
    settings = spec.settings
    try:
        network: nn.Module = custom_class(settings)(
            input_shape=spec.input_shape, class_count=spec.class_count, **settings.options
        )
    except TypeError as error:
        raise UsageError(
            f"head.kind {settings.kind!r} must take input_shape, class_count "
            f"and the other keys of [head]: {error}"
        ) from error
    return network
