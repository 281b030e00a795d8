"""A backbone as a recipe asks for it, as it turns out to be, and as it runs."""

from typing import Literal, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from framebank.settings import Positive, Settings

Precision = Literal["auto", "fp32", "int8"]
Output = Literal["pooled", "logits"]
Frames = NDArray[np.uint8]
Features = NDArray[np.float32]

# Raise it when the calibration images or the quantisation change: both decide int8 features.
INT8_VERSION = 1


class BackboneSettings(Settings, frozen=True):
    """`name` is timm's, or `torchvision:NAME`. By default `weights` and `size` are the published ones."""

    name: str = "resnet18.tv_in1k"
    precision: Precision = "auto"
    weights: str | None = None
    size: Positive | None = None
    output: Output = "pooled"


class BackboneSpec(Settings, frozen=True):
    """A backbone with nothing left open. `weights` is a local file, or None for the published one."""

    name: str
    precision: Precision
    output: Output
    weights: str | None
    weights_hash: str
    size: int
    interpolation: Literal["bilinear", "bicubic"]
    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    width: int

    def identity(self) -> dict[str, object]:
        """Everything that decides the features, and nothing else."""
        identity = msgspec.structs.asdict(self)
        del identity["weights"]
        return identity | {"int8_version": INT8_VERSION} if self.precision == "int8" else identity


class Backbone(Protocol):
    engine: str

    def embed(self, frames: Frames) -> Features:
        """Turn [n, size, size, 3] RGB bytes into [n, width]. Several threads may call at once."""
