"""The head of `dilated-convlstm`.

Its layers have too few channels for the library's convolutions to run well. So maps are laid out
[channels, height, width, batch], which makes a step one matrix product over 3×3 patches and keeps
each gate contiguous, and the backward pass is written out.
"""

from itertools import pairwise, product
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from framebank.models.heads.cell import advance, retreat
from framebank.models.heads.convolutional import pooled_area
from framebank.models.heads.settings import ConvLstmOptions

_CHANNELS = (3, 4, 8, 14, 16)


def _matrix(like: Tensor, rows: int, columns: int) -> Tensor:
    """Rows that lie a power of two apart compete for the same cache lines, so these lie a little further."""
    return like.new_empty(rows, columns + 16)[:, :columns]


class _Patches:
    """Maps inside a border of zeros, and the matrix of their dilated 3×3 patches."""

    def __init__(self, like: Tensor, channels: int, dilation: int) -> None:
        height, width, batch = like.shape[-3:]
        self._padded = like.new_zeros(channels, height + 2 * dilation, width + 2 * dilation, batch)
        self._windows = self._padded.unfold(1, height, dilation).unfold(2, width, dilation).movedim(3, -1)
        self.maps = self._windows[:, 1, 1]
        self.matrix = _matrix(like, 9 * channels, height * width * batch)
        self._taps = self.matrix.view(self._windows.shape)

    def gather(self, frame: Tensor, state: Tensor, mask: Tensor) -> Tensor:
        self.maps[: len(frame)] = frame
        torch.mul(state, mask, out=self.maps[len(frame) :])
        self._taps.copy_(self._windows)
        return self.matrix

    def scatter(self) -> Tensor:
        """The transpose of gathering: add each entry of the matrix to the place that it stands for."""
        self._padded.zero_()
        for row, column in product(range(3), repeat=2):
            self._windows[:, row, column].add_(self._taps[:, row, column])
        return self.maps


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, frames: Tensor, weight: Tensor, bias: Tensor, mask: Tensor, dilation: int
    ) -> Tensor:
        patches = _Patches(frames, weight.shape[1], dilation)
        states = frames.new_empty(len(frames), *mask.shape)
        state = cell = torch.zeros_like(mask)
        ctx.steps, ctx.dilation = [], dilation
        for step, frame in enumerate(frames):
            gates = _matrix(frames, len(weight), mask[0].numel())
            torch.addmm(bias[:, None], weight.flatten(1), patches.gather(frame, state, mask), out=gates)
            active, earlier = gates.view(4, *mask.shape), cell
            cell, squashed = advance(active, earlier)
            state = torch.mul(active[3], squashed, out=states[step])
            if any(ctx.needs_input_grad):
                ctx.steps.append((active, earlier, squashed))
        ctx.save_for_backward(frames, weight, mask, states)
        return states

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        frames, weight, mask, states = ctx.saved_tensors
        # The first layer reads pixels, whose gradient nobody needs in training.
        skipped = 0 if ctx.needs_input_grad[0] else frames.shape[1]
        d_frames = torch.empty_like(frames[:, skipped:])
        patches = _Patches(frames, weight.shape[1], ctx.dilation)
        d_patches = _Patches(frames, weight.shape[1] - skipped, ctx.dilation)
        d_gates = _matrix(frames, len(weight), mask[0].numel())
        d_weights, d_biases = [], []
        nothing = d_cell = d_carried = torch.zeros_like(mask)
        for step in reversed(range(len(frames))):
            d_output = torch.addcmul(d_states[step], d_carried, mask)
            d_cell = retreat(
                *ctx.steps[step], d_output=d_output, d_cell=d_cell, d_gates=d_gates.view(4, *mask.shape)
            )
            matrix = patches.gather(frames[step], states[step - 1] if step else nothing, mask)
            d_weights.append(matrix @ d_gates.T)
            d_biases.append(d_gates.sum(1))
            torch.mm(weight[:, skipped:].flatten(1).T, d_gates, out=d_patches.matrix)
            d_frames[step], d_carried = d_patches.scatter().tensor_split([-len(mask)])
        # One sum over all steps rounds once, which matters in bfloat16.
        d_weight, d_bias = torch.stack(d_weights).sum(0), torch.stack(d_biases).sum(0)
        return None if skipped else d_frames, d_weight.T.reshape(weight.shape), d_bias, None, None


class ConvLstmLayer(nn.Module):
    """[frames, channels, height, width, batch] to every step's state, laid out likewise."""

    def __init__(self, channels: int, filters: int, *, dilation: int) -> None:
        super().__init__()
        self.gates = nn.Conv2d(channels + filters, 4 * filters, 3, padding=dilation, dilation=dilation)
        self.recurrent_dropout = nn.Dropout(0.2)
        # From PyTorch's default weights, four layers shrink a clip to less than the noise of their dropout.
        # These keep its scale, and answer to edges rather than to a flat background.
        for_frames = self.gates.weight.detach()[:, :channels].normal_(std=2 / (9 * channels) ** 0.5)
        for_frames -= for_frames.mean((2, 3), keepdim=True)
        self.gates.bias = nn.Parameter(torch.zeros(4 * filters))

    def forward(self, frames: Tensor) -> Tensor:
        gates = self.gates
        mask = self.recurrent_dropout(frames.new_ones(gates.out_channels // 4, *frames.shape[2:]))
        weight, bias = gates.weight.to(frames.dtype), gates.bias.to(frames.dtype)  # type: ignore[union-attr]
        states: Tensor = _Recurrence.apply(frames, weight, bias, mask, gates.dilation[0])
        return states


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
        # Moving maps costs as much as multiplying them, so mixed precision halves the maps too.
        if torch.is_autocast_enabled(clips.device.type):
            clips = clips.to(torch.get_autocast_dtype(clips.device.type))
        maps = clips.permute(1, 4, 2, 3, 0).contiguous()
        for layer in self.layers:
            # Pooling takes the batch for its channels, and so runs vectorised along it.
            states = layer(maps).flatten(0, 1).movedim(-1, 1)
            pooled = nn.functional.max_pool2d(states, 2, ceil_mode=True).movedim(1, -1)
            maps = self.dropout(pooled).unflatten(0, (len(maps), -1))
        logits: Tensor = self.classify(maps.flatten(0, -2).T)
        return logits
