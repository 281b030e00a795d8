"""Grad-CAM through a head and a frozen backbone.

The chain rule lets the two be taken apart: the head gives the slope of a logit along each frame's
features, and the backbone carries that slope back to its last maps, one frame at a time.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Floats = NDArray[np.float32]


def logit_slopes(head: nn.Module, clip: Floats, label: int) -> Floats:
    """The gradient of one class's logit with respect to a clip of [frames, width]."""
    with torch.enable_grad():
        features = torch.tensor(clip, requires_grad=True)
        return _gradient(head(features[None])[0, label], features).numpy()


def grad_cam(backbone: nn.Module, frames: NDArray[np.uint8], slopes: Floats) -> Floats | None:
    """ReLU(Σ w·A) for each frame, as [frames, side, side]; None if no layer has a place for each region.

    `slopes` has a row for each frame. A is the last convolutional maps, or the last patch tokens
    that still bear on the output: a class token reads them for the last time within the final block.
    """
    shape = _last_spatial_shape(backbone, torch.tensor(frames[:1]))
    if shape is None:
        return None
    pairs = zip(torch.tensor(frames), torch.tensor(slopes), strict=True)
    return np.stack([_heat(backbone, frame, slope, shape).numpy() for frame, slope in pairs])


def _last_spatial_shape(backbone: nn.Module, frames: Tensor) -> torch.Size | None:
    shapes = []

    def note(output: Tensor) -> None:
        if _as_maps(output).numel():
            shapes.append(output.shape)

    with torch.no_grad(), _watching(backbone, note):
        backbone(frames)
    return shapes[-1] if shapes else None


def _heat(backbone: nn.Module, frame: Tensor, slope: Tensor, shape: torch.Size) -> Tensor:
    layers: list[Tensor] = []

    def tap(output: Tensor) -> Tensor:
        # The graph starts at the first of these layers, so the large early ones are not kept.
        if output.shape == shape:
            layers.append(output := output + torch.zeros((), requires_grad=True))
        return output

    with torch.enable_grad(), _watching(backbone, tap):
        logit = backbone(frame[None])[0] @ slope
    for layer in reversed(layers):
        gradient = _as_maps(_gradient(logit, layer))
        if gradient.any() or not slope.any():
            break
    return (gradient.mean((1, 2), keepdim=True) * _as_maps(layer.detach())).sum(0).relu()


def _as_maps(output: Tensor) -> Tensor:
    """One frame's activations as [channels, side, side], or nothing if they are not laid out in space."""
    match tuple(output.shape):
        case (1, _, height, width) if height == width > 1:
            return output[0]
        case (1, height, width, _) if height == width > 1:
            return output[0].movedim(-1, 0)
        case (1, tokens, _) if (side := math.isqrt(tokens)) > 1:
            return output[0, -side * side :].T.reshape(-1, side, side)  # class and register tokens lead
    return torch.empty(0)


def _gradient(value: Tensor, source: Tensor) -> Tensor:
    if not value.requires_grad:  # a head of the user's own may cut the graph
        return torch.zeros_like(source)
    return torch.autograd.grad(value, source, retain_graph=True, materialize_grads=True)[0]


@contextmanager
def _watching(network: nn.Module, watch: Callable[[Tensor], Tensor | None]) -> Iterator[None]:
    """Pass every layer's output to `watch`, which may return another in its place."""

    def hook(layer: nn.Module, inputs: object, output: object) -> Tensor | None:
        return watch(output) if isinstance(output, Tensor) else None

    with ExitStack() as stack:
        for layer in network.modules():
            stack.enter_context(layer.register_forward_hook(hook))
        yield
