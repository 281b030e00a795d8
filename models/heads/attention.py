"""The head of `resnet18-bilstm-mha`: a BiLSTM, then one block of self-attention."""

from torch import Tensor, nn

from framebank.models.heads.lstm import Lstm
from framebank.models.heads.settings import AttentionOptions


class BiLstmAttention(nn.Module):
    def __init__(self, input_shape: tuple[int, ...], class_count: int, options: AttentionOptions) -> None:
        super().__init__()
        width, dropout = 2 * options.hidden, options.dropout
        self.encode = nn.Sequential(
            Lstm(input_shape[-1], options.hidden, layers=options.layers, dropout=dropout, bidirectional=True),
            nn.LayerNorm(width),
        )
        self.attend = nn.MultiheadAttention(width, options.heads, dropout)
        self.norm = nn.LayerNorm(width)
        self.classify = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, class_count))

    def forward(self, clips: Tensor) -> Tensor:
        states = self._states(clips)
        attended, _ = self.attend(states, states, states, need_weights=False)
        logits: Tensor = self.classify(self.norm(states + attended).mean(0))
        return logits

    def attention(self, clips: Tensor) -> Tensor:
        """The weight that each frame receives, averaged over heads and queries."""
        states = self._states(clips)
        weights: Tensor = self.attend(states, states, states)[1]
        return weights.mean(1)

    def _states(self, clips: Tensor) -> Tensor:
        """[frames, batch, width]. Given a transposed view, attention copies its weights for every frame."""
        states: Tensor = self.encode(clips)
        return states.transpose(0, 1).contiguous()
