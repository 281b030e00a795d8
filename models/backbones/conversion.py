"""From torch to OpenVINO. This runs in a process of its own."""

import torch

from framebank.models.backbones.graphs import Graph, float_graph
from framebank.models.backbones.network import Network, build_network, describe_network
from framebank.models.backbones.runtime import ov
from framebank.models.backbones.samples import probe_images
from framebank.models.backbones.spec import BackboneSettings, BackboneSpec
from framebank.models.devices import resolve_device

# The most that one entry of the cache holds, less room for the rest of the graph.
_MOST_WEIGHT_BYTES = 4 * 10**9


def describe_and_convert(settings: BackboneSettings) -> BackboneSpec:
    spec, network = describe_network(settings)
    if resolve_device("auto") == "cpu":
        # The graph will be wanted next, and importing torch and timm again would cost more than making it.
        float_graph(spec, lambda: _trace(network, spec))
    return spec


def convert(spec: BackboneSpec) -> Graph:
    return _trace(build_network(spec), spec)


@torch.no_grad()
def _trace(network: Network, spec: BackboneSpec) -> Graph:
    if sum(parameter.nbytes for parameter in network.parameters()) > _MOST_WEIGHT_BYTES:
        return Graph()
    probes = torch.split(torch.from_numpy(probe_images(spec.size)), 1)
    reference = torch.cat([network(probe) for probe in probes]).numpy()
    try:
        traced = torch.jit.trace(network, probes[0], check_trace=False)  # type: ignore[no-untyped-call]
        model = ov.convert_model(traced, example_input=probes[0], input=[-1, spec.size, spec.size, 3])
    except Exception:  # Whatever the tracer or the converter cannot follow is left to torch.
        return Graph()
    return Graph.of(model, reference)
