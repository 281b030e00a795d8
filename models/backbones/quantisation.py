"""From float32 to int8. This runs in a process of its own."""

import importlib

from framebank.models.backbones.graphs import Graph, float_graph
from framebank.models.backbones.samples import calibration_images
from framebank.models.backbones.spec import BackboneSpec


def quantise(spec: BackboneSpec) -> Graph:
    graph = float_graph(spec)
    model = graph.model(batch=1)
    nncf = importlib.import_module("nncf")  # Only now that the graph has had telemetry blocked.
    images = calibration_images(spec.size)
    attends = any(node.get_type_name() in ("ScaledDotProductAttention", "MVN") for node in model.get_ops())
    quantised = nncf.quantize(
        model,
        nncf.Dataset(list(images[:, None])),
        subset_size=len(images),
        preset=nncf.QuantizationPreset.MIXED,
        model_type=nncf.ModelType.TRANSFORMER if attends else None,
        # Without VNNI, sums of two products saturate at 16 bits. Weights of 7 bits keep every CPU exact.
        advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE),
    )
    return Graph.of(quantised, graph.expected(spec))
