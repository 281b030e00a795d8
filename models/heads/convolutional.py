"""The baselines that the dilated ConvLSTM is compared with. Clips are [batch, frames, height, width, 3]."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from framebank.models.heads.lstm import Lstm
from framebank.models.heads.recurrent import FinalState
from framebank.models.heads.settings import NoOptions

_CHANNELS = (3, 16, 32, 64, 64)


def pooled_area(input_shape: tuple[int, ...]) -> int:
    """The positions that four 2×2 poolings leave of a frame. Odd sides round up, so any size works."""
    return math.ceil(input_shape[1] / 16) * math.ceil(input_shape[2] / 16)


def _blocks(convolution: type[nn.Conv2d | nn.Conv3d], pool: type[nn.MaxPool2d | nn.MaxPool3d]) -> nn.Module:
    # ReLU commutes with the maximum, and after it has a fraction of the values to visit.
    return nn.Sequential(
        *(
            nn.Sequential(convolution(before, after, 3, padding=1), pool(2, ceil_mode=True), nn.ReLU())
            for before, after in pairwise(_CHANNELS)
        )
    )


class _FrameFeatures(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = _blocks(nn.Conv2d, nn.MaxPool2d)

    def forward(self, clips: Tensor) -> Tensor:
        maps: Tensor = self.blocks(clips.flatten(0, 1).movedim(-1, 1))
        return maps.reshape(*clips.shape[:2], -1)


class Lrcn(nn.Sequential):
    def __init__(self, input_shape: tuple[int, ...], class_count: int, options: NoOptions) -> None:
        super().__init__(
            _FrameFeatures(),
            Lstm(_CHANNELS[-1] * pooled_area(input_shape), 128),
            FinalState(128),
            nn.Linear(128, class_count),
        )


class FrameVote(nn.Module):
    """Each frame is classified alone, and the logits are averaged."""

    def __init__(self, input_shape: tuple[int, ...], class_count: int, options: NoOptions) -> None:
        super().__init__()
        self.features = _FrameFeatures()
        self.classify = nn.Linear(_CHANNELS[-1] * pooled_area(input_shape), class_count)

    def forward(self, clips: Tensor) -> Tensor:
        logits: Tensor = self.classify(self.features(clips))
        return logits.mean(1)


class SlowFusion(nn.Module):
    def __init__(self, input_shape: tuple[int, ...], class_count: int, options: NoOptions) -> None:
        super().__init__()
        self.blocks = _blocks(nn.Conv3d, nn.MaxPool3d)
        self.classify = nn.Linear(_CHANNELS[-1], class_count)

    def forward(self, clips: Tensor) -> Tensor:
        # In bfloat16, the CPU's 3D convolution gets its weights' gradient wrong for two frames.
        with torch.autocast("cpu", enabled=False):
            logits: Tensor = self.classify(self.blocks(clips.movedim(-1, 1)).mean((2, 3, 4)))
        return logits
