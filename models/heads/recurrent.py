"""The heads that classify an LSTM's final state."""

import torch
from torch import Tensor, nn

from framebank.models.heads.lstm import Lstm
from framebank.models.heads.settings import BiLstmOptions, LstmOptions, RbmLstmOptions


class FinalState(nn.Module):
    """Each direction's state once it has read the whole clip, side by side."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden

    def forward(self, states: Tensor) -> Tensor:
        return torch.cat([states[:, -1, : self.hidden], states[:, 0, self.hidden :]], 1)


class LastStep(nn.Sequential):
    """The head of `efficientnet-lstm`."""

    def __init__(self, input_shape: tuple[int, ...], class_count: int, options: LstmOptions) -> None:
        hidden, dropout = options.hidden, options.dropout
        super().__init__(
            Lstm(input_shape[-1], hidden, layers=options.layers, dropout=dropout),
            FinalState(hidden),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden, class_count),
        )


class BothEnds(nn.Sequential):
    """The head of `mobilenetv2-bilstm`."""

    def __init__(self, input_shape: tuple[int, ...], class_count: int, options: BiLstmOptions) -> None:
        hidden, dropout = options.hidden, options.dropout
        super().__init__(
            Lstm(input_shape[-1], hidden, layers=options.layers, dropout=dropout, bidirectional=True),
            FinalState(hidden),
            nn.Dropout(dropout),
            nn.Linear(2 * hidden, hidden),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden, class_count),
        )


class LinearLastStep(nn.Sequential):
    """The head of `convrbm-lstm`."""

    def __init__(self, input_shape: tuple[int, ...], class_count: int, options: RbmLstmOptions) -> None:
        hidden, dropout = options.hidden, options.dropout
        super().__init__(
            Lstm(input_shape[-1], hidden, layers=options.layers, dropout=dropout),
            FinalState(hidden),
            nn.Dropout(dropout),
            nn.Linear(hidden, class_count),
        )
