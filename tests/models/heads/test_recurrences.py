"""The written-out passes against PyTorch's own layers and autograd."""

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional

from framebank.models.heads.convlstm import ConvLstm, ConvLstmLayer
from framebank.models.heads.lstm import Lstm
from framebank.models.heads.settings import ConvLstmOptions

few = st.integers(1, 4)


def assert_same_with_gradients(ours, expected, inputs, **tolerance):
    torch.testing.assert_close(ours, expected, **tolerance)
    probe = torch.randn_like(expected)
    gradients = [
        torch.autograd.grad(result, inputs, probe, materialize_grads=True) for result in (ours, expected)
    ]
    torch.testing.assert_close(*gradients, **tolerance)


@given(batch=few, length=few, hidden=few, layers=st.integers(1, 3), both=st.booleans())
def test_lstm_is_pytorchs(batch, length, hidden, layers, both):
    torch.manual_seed(0)
    lstm = Lstm(3, hidden, layers=layers, dropout=0.5, bidirectional=both).double().eval()
    clips = torch.randn(batch, length, 3, dtype=torch.double, requires_grad=True)
    assert_same_with_gradients(lstm(clips), lstm.stack(clips)[0], [clips, *lstm.parameters()])


def test_lstm_under_mixed_precision_stays_close():
    torch.manual_seed(0)
    lstm, clips = Lstm(8, 8, layers=2, bidirectional=True), torch.randn(3, 6, 8)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = lstm(clips)
    assert_same_with_gradients(mixed, lstm.stack(clips)[0], list(lstm.parameters()), atol=0.03, rtol=0.03)


def test_lstm_drops_out_between_layers_only():
    clips = torch.randn(3, 6, 8)
    one, two = Lstm(8, 8, dropout=0.5), Lstm(8, 8, layers=2, dropout=0.5)
    assert torch.equal(one(clips), one(clips))
    assert not torch.equal(two(clips), two(clips))
    assert two(clips).all()


def plain_convlstm(frames, layer, dilation, mask=1):
    """The published equations on [frames, batch, channels, height, width]."""
    weight, bias = layer.gates.weight, layer.gates.bias
    h = c = frames.new_zeros(frames.shape[1], len(bias) // 4, *frames.shape[3:])
    states = []
    for x in frames:
        gates = functional.conv2d(
            torch.cat([x, h * mask], 1), weight, bias, padding=dilation, dilation=dilation
        )
        i, f, g, o = gates.chunk(4, 1)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        states.append(h)
    return torch.stack(states)


@given(batch=few, length=few, height=few, filters=few, dilation=few, frames_learn=st.booleans())
def test_convlstm_cell_follows_its_equations(batch, length, height, filters, dilation, frames_learn):
    layer = ConvLstmLayer(2, filters, dilation=dilation).double()
    frames = torch.randn(length, batch, 2, height, 7, dtype=torch.double, requires_grad=frames_learn)
    torch.manual_seed(0)
    mask = functional.dropout(frames.new_ones(filters, height, 7, batch), 0.2).movedim(-1, 0)
    torch.manual_seed(0)
    ours = layer(frames.movedim(1, -1)).movedim(-1, 1)
    inputs = [*layer.parameters(), *[frames] * frames_learn]
    assert_same_with_gradients(ours, plain_convlstm(frames, layer, dilation, mask), inputs)


def test_convlstm_head_pools_in_space_only_and_flattens_every_step():
    head = ConvLstm((3, 32, 16, 3), 5, ConvLstmOptions()).double().eval()
    clips = torch.rand(2, 3, 32, 16, 3, dtype=torch.double)
    maps = clips.permute(1, 0, 4, 2, 3)
    for layer in head.layers:
        maps = nn.MaxPool3d((1, 2, 2))(plain_convlstm(maps, layer, dilation=2))
    expected = head.classify(maps.transpose(0, 1).flatten(1))
    assert_same_with_gradients(head(clips), expected, list(head.parameters()))
