import numpy as np
import pytest
from msgspec.structs import replace

from framebank.models.backbones import openvino_engine
from framebank.models.backbones.conversion import describe_and_convert
from framebank.models.backbones.graphs import float_graph
from framebank.models.backbones.openvino_engine import load_openvino
from tests.models.backbones.references import least_cosine, timm_features


def test_a_transformer_keeps_the_promised_cosine(tiny):
    settings, model = tiny("test_vit", size=160)
    frames = np.random.default_rng(0).integers(0, 256, (3, 160, 160, 3), np.uint8)
    features = load_openvino(describe_and_convert(settings), cores=2).embed(frames)
    assert least_cosine(features, timm_features(model, frames)) >= 0.995


def test_the_first_faithful_precision_is_taken(tiny, frames, monkeypatch):
    settings, model = tiny()
    spec = describe_and_convert(settings)
    cases = [
        ("auto", ["FP32"], {"f32": 1}, "fp32"),
        ("auto", ["BF16", "FP16"], {"bf16": 0.998}, "bf16"),
        ("auto", ["BF16", "FP16"], {"bf16": 0.995, "f16": 0.999}, "fp16"),
        ("auto", ["BF16"], {"bf16": 0.9, "f32": 1}, "fp32"),
        ("fp32", ["BF16", "FP16"], {"f32": 1}, "fp32"),
    ]
    for number, (precision, capabilities, cosines, arithmetic) in enumerate(cases):
        cpu = {"OPTIMIZATION_CAPABILITIES": capabilities, "FULL_DEVICE_NAME": f"CPU {number}"}
        monkeypatch.setattr(openvino_engine, "_cpu", cpu.get)
        monkeypatch.setattr(
            openvino_engine,
            "try_plan",
            lambda _, plan, *__, cosines=cosines, **___: 0 if plan.winograd else cosines[plan.floats],
        )
        backbone = load_openvino(replace(spec, precision=precision), cores=1)
        assert backbone.engine == f"openvino-{arithmetic}"
        assert least_cosine(backbone.embed(frames), timm_features(model, frames)) >= 0.995


@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_a_graph_that_disagrees_with_torch_is_not_used(tiny, monkeypatch, precision):
    spec = describe_and_convert(tiny(size=32, precision=precision)[0])
    graph = float_graph(spec)
    wrong = replace(graph, reference=graph.expected(spec)[:, ::-1].tobytes())
    monkeypatch.setattr(openvino_engine, "float_graph", lambda _: wrong)
    assert load_openvino(spec, cores=1) is None
