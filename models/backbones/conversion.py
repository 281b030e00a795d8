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
        float_graph(spec, lambda: _export(network, spec))
    return spec


def convert(spec: BackboneSpec) -> Graph:
    return _export(build_network(spec), spec)


@torch.no_grad()
def _export(network: Network, spec: BackboneSpec) -> Graph:
    if sum(parameter.nbytes for parameter in network.parameters()) > _MOST_WEIGHT_BYTES:
        return Graph()
    probes = torch.from_numpy(probe_images(spec.size))
    reference = torch.cat([network(probe) for probe in torch.split(probes, 1)]).numpy()
    try:
        # Two frames, because a length of one would be taken for a constant.
        program = torch.export.export(network, (probes[:2],), dynamic_shapes=[{0: torch.export.Dim.AUTO}])
        model = ov.convert_model(program, input=[-1, spec.size, spec.size, 3])
    except Exception:  # Whatever the exporter or the converter cannot follow is left to torch.
        return Graph()
    return Graph.of(model, reference)
