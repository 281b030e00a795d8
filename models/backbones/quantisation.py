"""From float32 to int8. This runs in a process of its own."""

import sys

from framebank.models.backbones.graphs import Graph, float_graph
from framebank.models.backbones.samples import calibration_images
from framebank.models.backbones.spec import BackboneSpec


def quantise(spec: BackboneSpec) -> Graph:
    graph = float_graph(spec)  # This imports OpenVINO, and so blocks telemetry before NNCF looks for it.
    # NNCF would spend seconds and 500 MB on importing torch, only to see that the model is not torch's.
    sys.modules["torch"] = None  # type: ignore[assignment]
    import nncf
    from nncf.quantization.range_estimator import RangeEstimatorParametersSet

    model, images = graph.model(batch=1), calibration_images(spec.size)
    has_layer_norms = any(node.get_type_name() == "MVN" for node in model.get_ops())
    quantised = nncf.quantize(
        model,
        nncf.Dataset(list(images[:, None])),
        subset_size=len(images),
        preset=nncf.QuantizationPreset.MIXED,
        model_type=nncf.ModelType.TRANSFORMER if has_layer_norms else None,
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            # Without VNNI, sums of two products saturate at 16 bits. Weights of 7 bits keep every CPU right.
            overflow_fix=nncf.OverflowFix.ENABLE,
            # NNCF's defaults fit the calibration images closely, and then clip real footage.
            activations_range_estimator_params=RangeEstimatorParametersSet.MINMAX,
            smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=0.5),
        ),
    )
    return Graph.of(quantised, graph.expected(spec))
