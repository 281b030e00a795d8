"""A backbone as a float32 torch module: the definition that every engine must agree with."""

import timm
import torch
from msgspec.structs import replace
from torch import Tensor, nn

from framebank.errors import UsageError
from framebank.models.backbones.libraries import Architecture, find_architecture, last_layer
from framebank.models.backbones.spec import BackboneSettings, BackboneSpec, Features
from framebank.models.backbones.weights import hash_weights


class Network(nn.Module):
    """Takes [n, size, size, 3] RGB from 0 to 255, as bytes or floats, and normalises it for `model`."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, model: nn.Module, spec: BackboneSpec) -> None:
        super().__init__()
        self.model = model
        # A whole row of each, because arithmetic on runs of three values cannot use vector instructions.
        self.register_buffer("mean", 255 * torch.tensor(spec.mean).repeat(spec.size, 1))
        self.register_buffer("deviation", 255 * torch.tensor(spec.deviation).repeat(spec.size, 1))

    def forward(self, frames: Tensor) -> Tensor:
        features: Tensor = self.model(((frames.float() - self.mean) / self.deviation).permute(0, 3, 1, 2))
        return features.flatten(1)


def describe_network(settings: BackboneSettings) -> tuple[BackboneSpec, Network]:
    architecture = find_architecture(settings.name)
    path = settings.weights or _published_weights(architecture)
    spec = BackboneSpec(
        name=architecture.name,
        precision=settings.precision,
        output=settings.output,
        weights=settings.weights,
        weights_hash=hash_weights(path),
        size=settings.size or architecture.size,
        interpolation="bilinear" if architecture.interpolation == "bilinear" else "bicubic",
        mean=architecture.mean,
        deviation=architecture.deviation,
        width=0,
    )
    network = _assemble(architecture, path, spec)
    if settings.weights:
        # A few of timm's networks load whichever keys match. What they leave out changes with the seed.
        twin = _assemble(architecture, path, spec, seed=1)
        if not all(map(torch.equal, network.parameters(), twin.parameters(), strict=True)):
            raise UsageError(
                f"{path} lacks some layers of {spec.name}; check backbone.name and backbone.weights"
            )
    try:
        width = network(torch.zeros(1, spec.size, spec.size, 3)).shape[1]
    except (AssertionError, RuntimeError, ValueError) as error:
        raise UsageError(
            f"{spec.name} cannot take frames of {spec.size} pixels: {_gist(error)}; "
            f"set backbone.size={architecture.size}"
        ) from error
    return replace(spec, width=width), network


def build_network(spec: BackboneSpec) -> Network:
    architecture = find_architecture(spec.name)
    path = spec.weights or _published_weights(architecture)
    if hash_weights(path) != spec.weights_hash:
        raise UsageError(
            f"{path} no longer holds the weights that {spec.name} was set up with; "
            "put those back, or name this file as backbone.weights and train again"
        )
    return _assemble(architecture, path, spec)


def classifier_of(spec: BackboneSpec) -> tuple[Features, Features]:
    """The weight [classes, width] and the bias that turn pooled features into the backbone's logits."""
    _, classifier = last_layer(build_network(replace(spec, output="logits")))
    bias = torch.zeros(len(classifier.weight)) if classifier.bias is None else classifier.bias
    return classifier.weight.flatten(1).numpy(), bias.numpy()


def _published_weights(architecture: Architecture) -> str:
    try:
        return architecture.fetch_weights()
    except Exception as error:  # Each HTTP client has errors of its own.
        raise UsageError(
            f"the weights of {architecture.name} are not cached and cannot be downloaded ({_gist(error)}); "
            "run once with a network, or set backbone.weights to a local file"
        ) from error


def _assemble(architecture: Architecture, path: str, spec: BackboneSpec, *, seed: int = 0) -> Network:
    state = _read_state(path)
    try:
        with torch.random.fork_rng(devices=[]):  # Initialising layers must not move the caller's seed.
            torch.default_generator.manual_seed(seed)
            model = architecture.build(state, size=spec.size, output=spec.output)
    except (AssertionError, KeyError, RuntimeError, ValueError) as error:
        raise UsageError(
            f"{path} does not fit {spec.name} at {spec.size} pixels: {_gist(error)}; "
            "check backbone.name, backbone.weights and backbone.size"
        ) from error
    return Network(model, spec).eval().requires_grad_(False)


def _read_state(path: str) -> dict[str, Tensor]:
    refusal = UsageError(f"{path} holds no plain weights; save a state dict as .safetensors or .pth")
    try:
        state: dict[str, Tensor] = timm.models.load_state_dict(path, weights_only=True)
    except Exception as error:  # A file that is something else fails in any number of ways.
        raise refusal from error
    if not state:  # timm would take that as leave to download others.
        raise refusal
    return state


def _gist(error: Exception) -> str:
    words = " ".join(str(error).split())
    return words if len(words) <= 160 else f"{words[:160]}..."
