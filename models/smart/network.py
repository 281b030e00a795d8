"""SMART's light features, its single-frame selector and its global selector."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from framebank.models.heads.lstm import Lstm
from framebank.models.training.examples import Array
from framebank.models.training.runtime import load_weights

_HIDDEN = 256
_EPSILON = 1e-6


def draw_partners(count: int, length: int, generator: torch.Generator | None = None) -> Tensor:
    """For each frame of `count` clips, one of the frames after it; the last pairs with itself."""
    following = torch.arange(1, length + 1)
    offsets = torch.rand(count, length, generator=generator) * (length - following)
    return (following + offsets.long()).clamp(max=length - 1)


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return weights.mT @ values / (weights.sum(1, keepdim=True) + _EPSILON)


def _relation(layer: nn.Linear, each: Tensor, whole: Tensor) -> Tensor:
    """The sigmoid of layer([each : whole]), without copying `whole` beside every frame."""
    own, shared = layer.weight.chunk(2, 1)
    return (each @ own.T + whole @ shared.T + layer.bias).sigmoid()


def _perceptron(width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, outputs))


class GlobalSelector(nn.Module):
    def __init__(self, width: int, class_count: int) -> None:
        super().__init__()
        self.self_attention = nn.Linear(2 * width, 1)  # U
        self.relation = nn.Linear(4 * width, 1)  # Θ₁
        self.lstm = Lstm(2 * width, _HIDDEN)
        self.temporal_attention = nn.Linear(_HIDDEN, 1)  # V
        self.relation_in_time = nn.Linear(4 * width, 1)  # Θ₂
        self.classify = _perceptron(_HIDDEN, class_count)

    def forward(self, features: Tensor, partners: Tensor) -> tuple[Tensor, Tensor]:
        """Scores, [batch, frames], and the class logits that train them. Names are the paper's."""
        pairs = torch.cat([features, features[torch.arange(len(features))[:, None], partners]], 2)
        alpha = self.self_attention(pairs).sigmoid()
        beta = _relation(self.relation, pairs, _weighted_mean(pairs, alpha))
        omega = (beta * pairs).cumsum(1) / (beta.cumsum(1) + _EPSILON)
        states = self.lstm(omega)
        summary = self.temporal_attention(states).softmax(1).mT @ omega
        gamma = _relation(self.relation_in_time, omega, summary)
        return gamma[..., 0], self.classify(_weighted_mean(states, gamma)[:, 0])


class Selector(nn.Module):
    imagenet_weight: Tensor
    imagenet_bias: Tensor
    words: Tensor

    def __init__(self, classifier: tuple[Array, Array], words: Array, class_count: int) -> None:
        super().__init__()
        self.register_buffer("imagenet_weight", torch.tensor(classifier[0], dtype=torch.float32))
        self.register_buffer("imagenet_bias", torch.tensor(classifier[1], dtype=torch.float32))
        self.register_buffer("words", torch.tensor(words, dtype=torch.float32))
        width = classifier[0].shape[1] + words.shape[1]
        self.single = _perceptron(width, 1)
        self.whole = GlobalSelector(width, class_count)

    @classmethod
    def from_weights(cls, weights: Mapping[str, Array]) -> Selector:
        classifier = weights["imagenet_weight"], weights["imagenet_bias"]
        with torch.device("meta"):
            selector = cls(classifier, weights["words"], len(weights["whole.classify.2.bias"]))
        load_weights(selector, weights)
        return selector.eval()

    def with_words(self, light: Tensor) -> Tensor:
        """Join each frame's features to the mean word vector of its ten likeliest ImageNet classes."""
        if not self.words.numel():
            return light
        logits = nn.functional.linear(light.flatten(0, 1), self.imagenet_weight, self.imagenet_bias)
        meanings = nn.functional.embedding_bag(logits.topk(10).indices, self.words, mode="mean")
        return torch.cat([light, meanings.view(*light.shape[:2], -1)], 2)

    def forward(self, light: Tensor, partners: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The single-frame scores before their sigmoid, the global scores, and the class logits."""
        features = self.with_words(light)
        gamma, logits = self.whole(features, partners)
        return self.single(features)[..., 0], gamma, logits

    @torch.no_grad()
    def scores(self, light: NDArray[np.float32], *, seed: int) -> NDArray[np.float32]:
        partners = draw_partners(1, len(light), torch.Generator().manual_seed(seed % 2**64))
        single, gamma, _ = self(torch.tensor(light, dtype=torch.float32)[None], partners)
        return torch.stack([single[0].sigmoid(), gamma[0]], 1).numpy()
