"""The convolutional RBM: learnt without labels, then frozen and used as a backbone. Light to import."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from framebank.models.training.examples import Array, Examples
from framebank.models.training.settings import Count, Rate
from framebank.settings import Positive, Settings


class RbmSettings(Settings, frozen=True):
    filters: Positive = 64
    epochs: Positive = 100
    batch: Positive = 32  # frames
    learning_rate: Rate = 1e-3
    patience: Count = 5  # Stop once this many epochs cut the reconstruction error by under 5% (0: never).


@dataclass(frozen=True)
class TrainedRbm:
    """`errors` holds each epoch's squared reconstruction error, summed over a frame."""

    weights: dict[str, Array]
    errors: list[float]

    def embed(self, frames: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Grey [n, size, size, 1] to P(H|V) after 2×2 max pooling: [n, filters × (size / 2)²]."""
        from framebank.models.rbm.machine import pooled_features

        return pooled_features(self.weights, frames)


def train_rbm(settings: RbmSettings, clips: Examples, *, seed: int, device: str = "cpu") -> TrainedRbm:
    """Learn from every frame of `clips`, which are grey bytes: [frames, size, size, 1]."""
    from framebank.models.rbm.learn import learn

    return TrainedRbm(*learn(settings, clips, seed=seed, device=device))
