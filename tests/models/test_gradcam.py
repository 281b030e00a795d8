import numpy as np
import pytest
import timm
import torch
import torchvision
from torch import nn

from framebank.models.gradcam import grad_cam, logit_slopes
from framebank.models.heads import HeadSettings, HeadSpec
from framebank.models.heads.network import build_head

FRAMES = np.random.default_rng(0).integers(0, 256, (3, 64, 64, 3), np.uint8)
SMALL = {"num_classes": 0, "img_size": 64, "embed_dim": 24}


class FromBytes(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, frames):
        return self.model(frames.permute(0, 3, 1, 2) / 255)


def resnet():
    model = timm.create_model("resnet10t", num_classes=0, channels=(8, 8, 8, 24), zero_init_last=False)
    return model, model.layer4, lambda maps: maps


def mobilenet():
    model = torchvision.models.mobilenet_v3_small(width_mult=0.25)
    model.classifier = nn.Identity()
    return model, model.features, lambda maps: maps


def vit(**options):
    model = timm.models.VisionTransformer(**SMALL, depth=2, num_heads=2, reg_tokens=4, **options)
    layer = model.blocks[-1] if options else model.blocks[-1].norm1
    return model, layer, lambda tokens: tokens[:, 5:].reshape(-1, 4, 4, 24).permute(0, 3, 1, 2)


def swin():
    model = timm.models.SwinTransformer(**SMALL, depths=(1, 1), num_heads=(2, 2), window_size=4)
    return model, model.norm, lambda maps: maps.permute(0, 3, 1, 2)


def averaging_vit():
    return vit(global_pool="avg")


def make_head(kind, width):
    settings = HeadSettings(kind, options={} if kind == "pooled" else {"hidden": 8})
    head = build_head(HeadSpec(settings, (len(FRAMES), width), (width,), 3)).eval()
    for parameter in head.parameters():
        nn.init.normal_(parameter, std=0.3)
    return head


@pytest.mark.parametrize("kind", ["pooled", "bilstm-mha"])
@pytest.mark.parametrize("make_backbone", [resnet, mobilenet, vit, averaging_vit, swin])
def test_equals_the_formula_taken_through_the_whole_model_at_once(make_backbone, kind):
    torch.manual_seed(0)
    model, layer, as_maps = make_backbone()
    backbone, seen = FromBytes(model), []
    for _ in range(30 if make_backbone is mobilenet else 0):  # fresh statistics let its signal die out
        backbone(torch.tensor(FRAMES))
    with layer.register_forward_hook(lambda layer, inputs, output: seen.append(output)):
        features = backbone.eval()(torch.tensor(FRAMES))
    head = make_head(kind, features.shape[1])
    (gradient,) = torch.autograd.grad(head(features[None])[0, 1], seen)
    expected = (as_maps(gradient).mean((2, 3), keepdim=True) * as_maps(seen[0])).sum(1).relu().detach()

    with torch.no_grad():  # whatever mode the caller is in
        slopes = logit_slopes(head, features.detach().numpy(), 1)
        found = grad_cam(backbone.requires_grad_(False), FRAMES, slopes)

    assert expected.max() > 0
    np.testing.assert_allclose(found, expected, atol=2e-3 * float(expected.max()))
    assert not any(each._forward_hooks for each in backbone.modules())


def test_heat_lies_where_the_evidence_is():
    frames = np.zeros((1, 64, 64, 3), np.uint8)
    frames[0, :16, 48:, 0] = frames[0, 48:, :16, 1] = 255
    backbone = FromBytes(nn.Sequential(nn.AvgPool2d(16), nn.AdaptiveAvgPool2d(1), nn.Flatten()))
    for_red_against_green = np.array([[1, -1, 0]], np.float32)
    assert np.argwhere(grad_cam(backbone, frames, for_red_against_green)[0]).tolist() == [[0, 3]]
    assert not grad_cam(backbone, frames, 0 * for_red_against_green).any()


def test_a_network_without_places_has_no_maps():
    assert grad_cam(FromBytes(nn.Flatten()), FRAMES, np.ones((3, FRAMES[0].size), np.float32)) is None


def test_a_head_that_cuts_the_graph_has_no_slope():
    assert not logit_slopes(lambda clips: clips.detach().mean(1), np.ones((3, 4), np.float32), 0).any()
