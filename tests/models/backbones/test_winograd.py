import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from framebank.models.backbones.runtime import ops, ov
from framebank.models.backbones.winograd import rewrite_convolutions


def block(shape, kernel, bias, *, stride=1):
    """relu(convolution + bias + shortcut), as in a ResNet."""
    maps = ops.parameter(shape, np.float32)
    convolved = ops.convolution(maps, kernel, [stride] * 2, [1, 1], [1, 1], [1, 1])
    shortcut = ops.slice(maps, [0, 0], shape[2:], [stride] * 2, [2, 3])
    return ov.Model([ops.relu(ops.add(ops.add(convolved, bias), shortcut))], [maps])


@settings(max_examples=10)
@given(st.sampled_from([7, 8, 12, 13, 14, 20]), st.sampled_from([7, 11, 14, 16, 21]))
def test_a_rewritten_block_agrees_with_torch(height, width):
    random = np.random.default_rng(0)
    maps = random.standard_normal((5, 256, height, width), np.float32)
    kernel = random.standard_normal((256, 256, 3, 3), np.float32) / 48
    bias = random.standard_normal((1, 256, 1, 1), np.float32)
    model = block(maps.shape, kernel, bias)
    rewrite_convolutions(model)

    assert "Convolution" not in {node.get_type_name() for node in model.get_ops()}
    result = ov.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(maps)[0]
    convolved = torch.conv2d(torch.tensor(maps), torch.tensor(kernel), padding=1).numpy()
    np.testing.assert_allclose(result, np.maximum(convolved + bias + maps, 0), atol=5e-3)


@pytest.mark.parametrize(("channels", "stride"), [(8, 1), (128, 2)])
def test_thin_and_strided_convolutions_are_left_alone(channels, stride):
    kernel, bias = np.ones((channels, channels, 3, 3), np.float32), np.ones((1, channels, 1, 1), np.float32)
    with pytest.raises(RuntimeError, match="no convolution gains"):
        rewrite_convolutions(block((5, channels, 28, 28), kernel, bias, stride=stride))
