"""The CPU engine: one single-threaded OpenVINO stream for each core."""

from typing import Any

import msgspec
import numpy as np

from framebank.errors import FramebankError
from framebank.models.backbones.batching import Batcher
from framebank.models.backbones.cache import remembered
from framebank.models.backbones.graphs import Graph, float_graph, int8_graph, vet_int8
from framebank.models.backbones.runtime import ov
from framebank.models.backbones.samples import AUTO_COSINE, lowest_cosine, probe_images
from framebank.models.backbones.spec import Backbone, BackboneSpec, Features, Frames
from framebank.models.backbones.winograd import WINOGRAD_BATCH, rewrite_convolutions

_FP32_COSINE = 0.9999
# What the layers that int8 leaves in floating point may lose by running in 16 bits.
_INT8_SLACK = 0.005
# OpenVINO's names for 16-bit arithmetic, as a setting and as a CPU's capability; the faster one first.
_HALVES = {"bf16": "BF16", "f16": "FP16"}
_NAMES = {"bf16": "bf16", "f16": "fp16", "f32": "fp32"}


class Plan(msgspec.Struct, frozen=True):
    """One way to run a graph."""

    floats: str
    winograd: bool = False


def load_openvino(spec: BackboneSpec, *, cores: int) -> Backbone | None:
    """The fastest plan that agrees with torch on the probe images, or None if torch must do the work."""
    if spec.precision == "int8":
        least_cosine, graph, last_resort = vet_int8(spec) - _INT8_SLACK, int8_graph(spec), Plan("f32")
    else:
        least_cosine = AUTO_COSINE if spec.precision == "auto" else _FP32_COSINE
        graph, last_resort = float_graph(spec), None
    if not graph.xml:
        return None
    plans = _plans(spec)

    def first_faithful() -> Plan | None:
        faithful = (plan for plan in plans if try_plan(graph, plan, spec, cores=cores) >= least_cosine)
        return next(faithful, last_resort)

    key = [spec.identity(), plans, _cpu("FULL_DEVICE_NAME"), ov.__version__]
    plan = remembered("plan", key, Plan | None, first_faithful)
    return _start(graph, plan, spec, cores) if plan else None


def try_plan(graph: Graph, plan: Plan, spec: BackboneSpec, *, cores: int) -> float:
    """The plan's lowest cosine to torch on the probe images; 0 if OpenVINO cannot carry it out."""
    try:
        features = _start(graph, plan, spec, cores).embed(probe_images(spec.size))
    except RuntimeError, FramebankError:
        return 0
    return lowest_cosine(features, graph.expected(spec))


def _plans(spec: BackboneSpec) -> list[Plan]:
    capabilities = [] if spec.precision == "fp32" else _cpu("OPTIMIZATION_CAPABILITIES")
    halves = [Plan(floats) for floats, capability in _HALVES.items() if capability in capabilities]
    return halves if spec.precision == "int8" else [*halves, Plan("f32", winograd=True), Plan("f32")]


def _cpu(name: str) -> Any:
    return ov.Core().get_property("CPU", name)


def _start(graph: Graph, plan: Plan, spec: BackboneSpec, cores: int) -> Backbone:
    batch = WINOGRAD_BATCH if plan.winograd else 1
    model = graph.model(batch=batch)
    if plan.winograd:
        rewrite_convolutions(model)
    config = {
        "INFERENCE_PRECISION_HINT": plan.floats,
        "NUM_STREAMS": str(cores),
        "INFERENCE_NUM_THREADS": cores,
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,  # The decoders and other workers share these cores.
    }
    compiled = ov.Core().compile_model(model, "CPU", config)
    lanes = [_Lane(compiled.create_infer_request()) for _ in range(cores)]
    arithmetic = "int8" if spec.precision == "int8" else _NAMES[plan.floats]
    return Batcher(lanes, batch=batch, spec=spec, engine=f"openvino-{arithmetic}")


class _Lane:
    def __init__(self, request: Any) -> None:
        self._request = request
        self._frames: Frames = request.get_input_tensor().data
        self._frames.fill(0)

    def __call__(self, pieces: list[Frames]) -> Features:
        count = sum(map(len, pieces))
        np.concatenate(pieces, out=self._frames[:count])
        self._request.start_async()
        self._request.wait()
        features: Features = self._request.get_output_tensor().data[:count]
        return features
