"""Backbones converted for OpenVINO, made once and then read from the cache."""

import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from framebank.errors import UsageError, require_extra
from framebank.models.backbones.apart import run_apart
from framebank.models.backbones.cache import remembered
from framebank.models.backbones.spec import BackboneSpec, Features

# The lowest cosine to float32 on the probe images at which int8 is still offered.
# MobileNetV2 keeps its accuracy at 0.95; EfficientNet-B0 loses five points at 0.92.
_INT8_COSINE = 0.935


class Graph(msgspec.Struct, frozen=True):
    """An OpenVINO model, and what torch gives for the probe images. Empty if the network does not convert."""

    xml: bytes = b""
    weights: memoryview = memoryview(b"")
    reference: bytes = b""

    @classmethod
    def of(cls, model: Any, reference: Features) -> Graph:
        from framebank.models.backbones.runtime import ov

        with tempfile.TemporaryDirectory() as folder:
            xml, weights = Path(folder, "model.xml"), Path(folder, "model.bin")
            ov.save_model(model, xml, compress_to_fp16=False)
            return cls(xml.read_bytes(), memoryview(weights.read_bytes()), reference.tobytes())

    def model(self, *, batch: int) -> Any:
        from framebank.models.backbones.runtime import ov

        model = ov.Core().read_model(self.xml, ov.Tensor(np.frombuffer(self.weights, np.uint8).copy()))
        model.reshape([batch, *model.input().partial_shape[1:]])
        return model

    def expected(self, spec: BackboneSpec) -> Features:
        return np.frombuffer(self.reference, np.float32).reshape(-1, spec.width)


def float_graph(spec: BackboneSpec, convert: Callable[[], Graph] | None = None) -> Graph:
    from framebank.models.backbones.runtime import ov

    # With both versions, a network that did not convert is tried again after an upgrade of either.
    key = [replace(spec, precision="fp32").identity(), ov.__version__, version("torch")]
    return remembered("float", key, Graph, convert or (lambda: run_apart("conversion:convert", spec, Graph)))


def int8_graph(spec: BackboneSpec) -> Graph:
    def quantise() -> Graph:
        require_extra("nncf", extra="int8", purpose="backbone.precision=int8")
        if not float_graph(spec).xml:
            raise UsageError(f"OpenVINO cannot run {spec.name}, so int8 cannot; set backbone.precision=auto")
        return run_apart("quantisation:quantise", spec, Graph)

    # Kept across upgrades of OpenVINO, which reads older graphs, so that the features stay as they were.
    return remembered("int8", spec.identity(), Graph, quantise)


def vet_int8(spec: BackboneSpec) -> float:
    """Return int8's lowest cosine to float32, or refuse a backbone that it spoils."""

    def measure() -> float:
        from framebank.models.backbones.openvino_engine import Plan, try_plan

        return try_plan(int8_graph(spec), Plan("f32"), spec, cores=1)

    cosine = remembered("cosine", spec.identity(), float, measure)
    if cosine < _INT8_COSINE:
        raise UsageError(
            f"int8 spoils the features of {spec.name} (their cosine to float32 falls to {cosine:.2f}); "
            "set backbone.precision=auto"
        )
    return cosine
