import numpy as np
import pytest
import torch

from framebank.errors import FramebankError
from framebank.models.backbones.network import describe_network
from framebank.models.backbones.torch_engine import load_torch, start_torch
from tests.models.backbones.references import least_cosine, timm_features

CPU = torch.device("cpu")
pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("overflowing", "engine"),
    [((), "fp16"), ((torch.float16,), "bf16"), ((torch.float16, torch.bfloat16), "fp32")],
)
def test_half_precision_is_used_only_where_it_holds(tiny, frames, overflowing, engine):
    settings, model = tiny(size=16)
    spec, network = describe_network(settings)
    network.model.conv1.register_forward_hook(
        lambda _, __, maps: maps / 0 if maps.dtype in overflowing else maps
    )
    backbone = start_torch(network, spec, device=CPU, halves=(torch.float16, torch.bfloat16))
    frames = frames[:, ::4, ::4]
    assert backbone.engine == f"torch-cpu-{engine}"
    assert least_cosine(backbone.embed(frames), timm_features(model, frames)) >= 0.995


def cramped(tiny, *, room):
    """An engine whose device holds `room` frames, its reference model, and the batches that were tried."""
    settings, model = tiny()
    spec, network = describe_network(settings)
    tried = []

    def allocate(_, inputs):
        tried.append(len(inputs[0]))
        assert inputs[0].is_contiguous(memory_format=torch.channels_last)
        if tried[-1] > room:
            raise torch.OutOfMemoryError

    network.model.register_forward_pre_hook(allocate)
    return start_torch(network, spec, device=CPU, halves=()), model, tried


def test_the_batch_shrinks_after_running_out_of_memory_and_stays_small(tiny, frames):
    backbone, model, tried = cramped(tiny, room=3)
    for _ in range(2):
        np.testing.assert_allclose(backbone.embed(frames), timm_features(model, frames), atol=1e-4)
    assert tried == [7, 3, 3, 1, 3, 3, 1]


def test_no_room_for_one_frame_is_a_clear_error(tiny, frames):
    with pytest.raises(FramebankError, match="too little free memory"):
        cramped(tiny, room=0)[0].embed(frames)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_cuda_agrees_with_the_cpu(tiny, frames):
    settings, model = tiny()
    backbone = load_torch(describe_network(settings)[0], device="cuda:0", cores=1)
    many = np.tile(frames, (100, 1, 1, 1))
    assert least_cosine(backbone.embed(many), timm_features(model, many)) >= 0.995
