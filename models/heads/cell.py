"""One LSTM step and its derivative, shared by the LSTM and the ConvLSTM.

Gates are stacked along the first axis in PyTorch's order: input, forget, candidate, output.
"""

import torch
from torch import Tensor


def advance(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """Activate `gates` in place; return the next cell state and its tanh, for the output gate to scale."""
    admit, keep, candidate, emit = gates
    gates[:2].sigmoid_()
    candidate.tanh_()
    emit.sigmoid_()
    cell = (keep * cell).addcmul_(admit, candidate)
    return cell, cell.tanh()


def retreat(
    gates: Tensor, cell: Tensor, squashed: Tensor, *, d_output: Tensor, d_cell: Tensor, d_gates: Tensor
) -> Tensor:
    """Undo `advance`, given the gates it activated, the cell it was given and the tanh it returned.

    Fills `d_gates`, the gradient before activation, and returns the gradient of the earlier cell.
    """
    admit, keep, candidate, emit = gates
    through_sigmoid, through_tanh = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward
    d_cell = through_tanh(d_output * emit, squashed).add_(d_cell)
    through_sigmoid.grad_input(d_cell * candidate, admit, grad_input=d_gates[0])
    through_sigmoid.grad_input(d_cell * cell, keep, grad_input=d_gates[1])
    through_tanh.grad_input(d_cell * admit, candidate, grad_input=d_gates[2])
    through_sigmoid.grad_input(d_output * squashed, emit, grad_input=d_gates[3])
    d_earlier: Tensor = d_cell.mul_(keep)
    return d_earlier
