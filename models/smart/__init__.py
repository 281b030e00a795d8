"""SMART frame selection: a cheap network scores every frame, so that the costly one sees few."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from framebank.models.backbones import BackboneSettings
from framebank.models.training.examples import Array, Examples
from framebank.models.training.settings import Rate
from framebank.settings import Positive, Settings, Share

if TYPE_CHECKING:
    from framebank.models.smart.network import Selector

LIGHT_BACKBONE = BackboneSettings(name="mobilenetv2_100.ra_in1k")

_BUILDING = threading.Lock()


class SmartSettings(Settings, frozen=True):
    words: str = "minilm"  # Or "none", or the path of a GloVe text file.
    score: Literal["product", "single", "global"] = "product"  # Both selectors, or one alone.
    frames: Positive = 64  # Uniform frames of each training clip.
    epochs: Positive = 30
    batch: Positive = 16
    learning_rate: Rate = 1e-3
    weight_decay: Share = 1e-4


class TrainedSelector:
    """`weights` include the word vectors and MobileNet's classifier, so scoring needs nothing else."""

    def __init__(self, weights: dict[str, Array]) -> None:
        self.weights = weights
        self._network: Selector | None = None

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return TrainedSelector, (self.weights,)

    def scores(self, light: NDArray[np.float32], *, seed: int) -> NDArray[np.float32]:
        """Single-frame and global scores, [frames, 2], from MobileNet's features. `seed` draws the pairs."""
        from framebank.models.smart.network import Selector

        with _BUILDING:
            self._network = self._network or Selector.from_weights(self.weights)
        return self._network.scores(light, seed=seed)


def train_selector(
    settings: SmartSettings,
    *,
    light: Examples,
    costly: Examples,
    labels: NDArray[np.int64],
    groups: Sequence[str],
    class_count: int,
    classifier: tuple[Array, Array],
    seed: int,
    device: str = "cpu",
) -> TrainedSelector:
    """Train on the same frames as MobileNet sees them (`light`) and as the recipe's backbone does."""
    from framebank.models.smart.learn import learn
    from framebank.models.smart.network import Selector
    from framebank.models.smart.oracle import oracle_targets
    from framebank.models.smart.words import word_vectors
    from framebank.models.training.runtime import seeded, weights_of

    labels, words = np.asarray(labels), word_vectors(settings.words)
    targets = oracle_targets(costly, labels, groups, class_count=class_count, seed=seed, device=device)
    with seeded(seed):
        selector = Selector(classifier, words, class_count)
    learn(selector, settings, light=light, labels=labels, targets=targets, seed=seed, device=device)
    return TrainedSelector(weights_of(selector))
