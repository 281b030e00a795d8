import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
from msgspec.structs import replace

from framebank.errors import UsageError
from framebank.models.backbones import BackboneSettings
from framebank.models.backbones.network import build_network, classifier_of, describe_network
from tests.models.backbones.references import normalised, timm_features


def run(network, frames):
    return network(torch.from_numpy(frames)).numpy()


@pytest.mark.parametrize(("output", "classes"), [("pooled", 1000), ("pooled", 0), ("logits", 7)])
def test_local_timm_weights_with_any_classifier(tiny, frames, output, classes):
    settings, model = tiny(output=output, classes=classes)
    spec, network = describe_network(settings)
    expected = timm_features(model, frames, pooled=output == "pooled")
    assert spec.width == expected.shape[1]
    np.testing.assert_allclose(run(network, frames), expected, atol=1e-4)


def test_dinov2_at_another_size_than_its_own(frames):
    name = "vit_small_patch14_dinov2.lvd142m"
    frames = frames[:2, :56, :56]
    spec, network = describe_network(BackboneSettings(name=name, size=56))
    expected = timm_features(timm.create_model(name, pretrained=True, img_size=56).eval(), frames)
    assert (spec.width, spec.interpolation) == (384, "bicubic")
    np.testing.assert_allclose(run(network, frames), expected, atol=1e-3)


@pytest.mark.parametrize("name", ["shufflenet_v2_x0_5", "squeezenet1_1"])
def test_torchvision_from_a_local_file(tmp_path, frames, name):
    model = torchvision.models.get_model(name).eval().requires_grad_(False)
    torch.save(model.state_dict(), tmp_path / "weights.pth")
    settings = BackboneSettings(name=f"torchvision:{name}", weights=str(tmp_path / "weights.pth"), size=64)
    preset = torchvision.models.get_model_weights(name).DEFAULT.transforms()
    _, network = describe_network(replace(settings, output="logits"))
    np.testing.assert_allclose(
        run(network, frames), model(normalised(frames, preset.mean, preset.std)), atol=1e-4
    )
    assert describe_network(settings)[0].width in (512, 1024)


def test_the_classifier_turns_pooled_features_into_logits(tiny, frames):
    settings, model = tiny()
    spec, network = describe_network(settings)
    weight, bias = classifier_of(spec)
    logits = run(network, frames) @ weight.T + bias
    np.testing.assert_allclose(logits, timm_features(model, frames, pooled=False), atol=1e-4)


def test_gradients_reach_the_frames_and_the_seed_is_left_alone(tiny, frames):
    spec, _ = describe_network(tiny()[0])
    state = torch.get_rng_state()
    pixels = torch.from_numpy(frames).float().requires_grad_()
    build_network(spec)(pixels).sum().backward()
    assert pixels.grad.abs().sum() > 0
    assert torch.equal(torch.get_rng_state(), state)


def test_other_weights_than_the_specs_are_refused(tiny):
    spec, _ = describe_network(tiny(seed=0)[0])
    tiny(seed=1)
    with pytest.raises(UsageError, match="no longer holds the weights"):
        build_network(spec)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "resnet81"}, "closest are .*resnet18"),
        ({"name": "resnet18.tv_in2k"}, "closest are resnet18.tv_in1k"),
        ({"name": "torchvision:resnet81"}, "closest are .*torchvision:resnet18"),
        ({"name": "torchvision:resnet18.V9"}, "choose from IMAGENET1K_V1"),
        ({"name": "test_efficientnet"}, "does not fit test_efficientnet"),
        ({"name": "torchvision:squeezenet1_1"}, "does not fit torchvision:squeezenet1_1"),
        ({"output": "logits"}, "does not fit"),
    ],
)
def test_settings_that_cannot_work_get_one_line(tiny, change, message):
    with pytest.raises(UsageError, match=message) as refusal:
        describe_network(replace(tiny(classes=0)[0], **change))
    assert "\n" not in str(refusal.value)


def test_no_layer_is_left_at_random(tiny, tmp_path):
    settings, model = tiny()
    for kept in (dict(list(model.state_dict().items())[1:]), {}):
        torch.save(kept, tmp_path / "partial.pth")
        with pytest.raises(UsageError, match=r"partial\.pth"):
            describe_network(replace(settings, weights=str(tmp_path / "partial.pth")))


def test_nor_in_a_network_that_timm_loads_leniently(tiny):
    with pytest.raises(UsageError, match="lacks some layers of dla46x_c"):
        describe_network(replace(tiny(classes=0)[0], name="dla46x_c"))


def test_a_pickle_is_refused_and_not_run(tiny, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    Path(tmp_path, "object.pth").write_bytes(pickle.dumps(MakesFolder(), protocol=2))
    with pytest.raises(UsageError, match="holds no plain weights"):
        describe_network(replace(tiny()[0], weights=str(tmp_path / "object.pth")))
    assert not (tmp_path / "ran").exists()
