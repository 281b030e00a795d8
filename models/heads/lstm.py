"""The LSTM that every recurrent head uses."""

from torch import Tensor, nn


class Lstm(nn.Module):
    """[batch, frames, width] to the top layer's state at every frame, from zero states."""

    def __init__(
        self, width: int, hidden: int, *, layers: int = 1, dropout: float = 0.0, bidirectional: bool = False
    ) -> None:
        super().__init__()
        self.stack = nn.LSTM(
            width,
            hidden,
            layers,
            batch_first=True,
            dropout=dropout * (layers > 1),
            bidirectional=bidirectional,
        )

    def forward(self, clips: Tensor) -> Tensor:
        return self.stack(clips)[0]
