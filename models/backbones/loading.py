"""From settings to a spec, and from a spec to a running backbone."""

import functools
import os
import threading

from msgspec.structs import replace

from framebank.models.backbones.apart import run_apart
from framebank.models.backbones.cache import remembered
from framebank.models.backbones.graphs import vet_int8
from framebank.models.backbones.spec import Backbone, BackboneSettings, BackboneSpec
from framebank.models.backbones.weights import hash_weights
from framebank.models.devices import resolve_device

_loading = threading.Lock()


def describe_backbone(settings: BackboneSettings) -> BackboneSpec:
    """Resolve a backbone's weights and preprocessing, or refuse settings that cannot work."""
    weights = os.path.abspath(os.path.expanduser(settings.weights)) if settings.weights else None
    network = replace(settings, weights=weights, precision="fp32")
    spec = remembered(
        "spec",
        replace(network, weights=weights and hash_weights(weights)),
        BackboneSpec,
        lambda: run_apart("conversion:describe_and_convert", network, BackboneSpec),
    )
    spec = replace(spec, weights=weights, precision=settings.precision)
    if spec.precision == "int8":
        vet_int8(spec)
    return spec


def load_backbone(spec: BackboneSpec, *, device: str = "auto", cores: int) -> Backbone:
    """The process's one backbone for these arguments. int8 runs on the CPU whatever the device."""
    with _loading:
        return _load(spec, resolve_device(device), cores, os.getpid())


@functools.cache
def _load(spec: BackboneSpec, device: str, cores: int, _process: int) -> Backbone:
    """`_process` keeps a forked child from using an engine whose threads stayed with its parent."""
    if device == "cpu" or spec.precision == "int8":
        from framebank.models.backbones.openvino_engine import load_openvino

        if backbone := load_openvino(spec, cores=cores):
            return backbone
    from framebank.models.backbones.torch_engine import load_torch

    return load_torch(spec, device=device, cores=cores)
