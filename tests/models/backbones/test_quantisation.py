import numpy as np
import pytest
import timm

from framebank.errors import UsageError
from framebank.models.backbones import BackboneSettings, graphs
from framebank.models.backbones.conversion import describe_and_convert
from framebank.models.backbones.openvino_engine import load_openvino
from tests.models.backbones.references import least_cosine, timm_features


def test_int8_is_close_to_float32_and_the_same_whoever_calibrates(frames, cache, monkeypatch):
    spec = describe_and_convert(BackboneSettings(precision="int8", size=64))
    backbone = load_openvino(spec, cores=1)
    features = backbone.embed(frames)
    model = timm.create_model(spec.name, pretrained=True).eval()
    assert backbone.engine == "openvino-int8"
    assert 0.98 < least_cosine(features, timm_features(model, frames)) < 0.99999

    for entry in cache.glob("int8-*"):
        entry.unlink()
    np.testing.assert_array_equal(load_openvino(spec, cores=2).embed(frames[::-1])[::-1], features)

    monkeypatch.setattr(graphs, "_INT8_COSINE", 0.99999)
    with pytest.raises(UsageError, match=r"int8 spoils the features of resnet18.*backbone.precision=auto"):
        graphs.vet_int8(spec)
