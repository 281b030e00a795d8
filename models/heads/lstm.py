"""The LSTM that every recurrent head uses: PyTorch's parameters, and a quicker training pass on the CPU.

PyTorch's own CPU pass lays its weights out afresh on every call, and works out a gradient for its
input even when that is a frozen backbone's. Here each weight's gradient is one product over all steps.
"""

from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from framebank.models.heads.cell import advance, retreat

# Without gradients PyTorch's pass is the quicker one, unless its weights are too many to lay out.
_WIDEST_FOR_PYTORCH = 8192


def _by_gate(rows: Tensor) -> Tensor:
    return rows.view(len(rows), 4, -1).transpose(0, 1)


class _Recurrence(torch.autograd.Function):
    """Projected inputs, [frames, batch, 4 × hidden], to states.

    Products run in the precision of `weight`; gates and cells stay in that of `projected`.
    """

    @staticmethod
    def forward(ctx: Any, projected: Tensor, weight: Tensor) -> Tensor:
        gates = projected.clone(memory_format=torch.contiguous_format)
        states = gates.new_empty(*gates.shape[:2], weight.shape[1])
        cell, ctx.steps = torch.zeros_like(states[0]), []
        for step, rows in enumerate(gates):
            if step:
                rows += states[step - 1].to(weight.dtype) @ weight.T
            active, earlier = _by_gate(rows), cell
            cell, squashed = advance(active, earlier)
            torch.mul(active[3], squashed, out=states[step])
            ctx.steps.append((active, earlier, squashed))
        ctx.save_for_backward(weight, states)
        return states

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor]:
        weight, states = ctx.saved_tensors
        d_gates = states.new_empty(*states.shape[:2], len(weight))
        d_cell, d_carried = torch.zeros_like(states[:1]).expand(2, -1, -1)
        for step in reversed(range(len(states))):
            d_output = d_states[step] + d_carried
            d_cell = retreat(
                *ctx.steps[step], d_output=d_output, d_cell=d_cell, d_gates=_by_gate(d_gates[step])
            )
            if step:
                d_carried = d_gates[step].to(weight.dtype) @ weight
        later, earlier = (rows.flatten(0, 1).to(weight.dtype) for rows in (d_gates[1:], states[:-1]))
        return d_gates, later.T @ earlier


class Lstm(nn.Module):
    """[batch, frames, width] to the top layer's state at every frame, from zero states."""

    def __init__(
        self, width: int, hidden: int, *, layers: int = 1, dropout: float = 0.0, bidirectional: bool = False
    ) -> None:
        super().__init__()
        between = dropout if layers > 1 else 0.0
        self.stack = nn.LSTM(
            width, hidden, layers, batch_first=True, dropout=between, bidirectional=bidirectional
        )

    def forward(self, clips: Tensor) -> Tensor:
        if not clips.is_cpu:
            # cuDNN's pass is the quick one here. In float32 it uses tensor cores and copies no weights.
            with torch.autocast(clips.device.type, enabled=False):
                return cast(Tensor, self.stack(clips.float())[0])
        if not torch.is_grad_enabled() and self.stack.input_size <= _WIDEST_FOR_PYTORCH:
            return cast(Tensor, self.stack(clips)[0])
        weights = iter(self.stack.all_weights)
        for layer in range(self.stack.num_layers):
            if layer:
                clips = nn.functional.dropout(clips, self.stack.dropout, self.training)
            directions = range(1 + self.stack.bidirectional)
            clips = torch.cat([_read(clips, next(weights), backwards=bool(back)) for back in directions], 2)
        return clips


def _read(clips: Tensor, weights: list[nn.Parameter], *, backwards: bool) -> Tensor:
    input_weight, state_weight, input_bias, state_bias = weights
    projected = nn.functional.linear(clips, input_weight, input_bias + state_bias).transpose(0, 1)
    order = [0] if backwards else []
    # Under mixed precision the projection comes out in bfloat16, and the recurrent weight follows it.
    states: Tensor = _Recurrence.apply(
        projected.flip(order).to(state_weight.dtype), state_weight.to(projected.dtype)
    )
    return states.flip(order).transpose(0, 1)
