"""The head of `dilated-convlstm`."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from framebank.models.heads.convolutional import pooled_area
from framebank.models.heads.settings import ConvLstmOptions

_CHANNELS = (3, 4, 8, 14, 16)


class ConvLstmLayer(nn.Module):
    def __init__(self, channels: int, filters: int, *, dilation: int) -> None:
        super().__init__()
        self.filters = filters
        self.gates = nn.Conv2d(channels + filters, 4 * filters, 3, padding=dilation, dilation=dilation)

    def forward(self, frames: Tensor) -> Tensor:
        h = c = frames.new_zeros(frames.shape[1], self.filters, *frames.shape[3:])
        mask = nn.functional.dropout(torch.ones_like(h), 0.2, self.training)
        states = []
        for x in frames:
            i, f, g, o = self.gates(torch.cat([x, h * mask], 1)).chunk(4, 1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
            states.append(h)
        return torch.stack(states)


class ConvLstm(nn.Module):
    def __init__(self, input_shape: tuple[int, ...], class_count: int, options: ConvLstmOptions) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            ConvLstmLayer(before, after, dilation=options.dilation) for before, after in pairwise(_CHANNELS)
        )
        self.dropout = nn.Dropout(0.2)
        self.classify = nn.Sequential(
            nn.Linear(input_shape[0] * _CHANNELS[-1] * pooled_area(input_shape), 128),
            nn.ReLU(),
            nn.Dropout(0.3),
            nn.BatchNorm1d(128),
            nn.Linear(128, class_count),
        )

    def forward(self, clips: Tensor) -> Tensor:
        maps = clips.permute(1, 0, 4, 2, 3)
        for layer in self.layers:
            pooled = nn.functional.max_pool2d(layer(maps).flatten(0, 1), 2, ceil_mode=True)
            maps = self.dropout(pooled).unflatten(0, maps.shape[:2])
        logits: Tensor = self.classify(maps.transpose(0, 1).flatten(1))
        return logits
