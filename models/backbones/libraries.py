"""The libraries that define backbones: timm and torchvision."""

import difflib
import re
from collections.abc import Iterable
from typing import Any, Protocol

import timm
import torchvision
from torch import Tensor, nn

from framebank.errors import UsageError, choose
from framebank.models.backbones.spec import Output
from framebank.models.backbones.weights import fetch_from_hub, fetch_from_url

_TORCHVISION = "torchvision:"


class Architecture(Protocol):
    """A network's definition, with the preprocessing that its published weights expect."""

    name: str
    size: int
    interpolation: str
    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    def fetch_weights(self) -> str:
        """The path of the published weights."""

    def build(self, state: dict[str, Tensor], *, size: int, output: Output) -> nn.Module:
        """The network with every parameter taken from `state`, whatever number of classes that has."""


def find_architecture(name: str) -> Architecture:
    return _Torchvision(name) if name.startswith(_TORCHVISION) else _Timm(name)


class _Timm:
    def __init__(self, name: str) -> None:
        try:
            self._config = config = timm.models.get_pretrained_cfg(name, allow_unregistered=False)
        except RuntimeError:
            known = {*timm.list_pretrained(), *timm.list_models()}
            raise _unknown(name, known, listing="timm.list_pretrained()") from None
        self.name = f"{config.architecture}.{config.tag}" if config.tag else config.architecture
        self.size, self.interpolation = config.input_size[-1], config.interpolation
        self.mean, self.deviation = tuple(config.mean), tuple(config.std)

    def fetch_weights(self) -> str:
        if self._config.hf_hub_id:
            filename = self._config.hf_hub_filename or "pytorch_model.bin"
            safe_twin = filename.replace("pytorch_model.bin", "model.safetensors")
            return fetch_from_hub(self._config.hf_hub_id, [safe_twin, filename])
        if not self._config.url:
            raise FileNotFoundError("timm knows of none")
        return fetch_from_url(self._config.url)

    def build(self, state: dict[str, Tensor], *, size: int, output: Output) -> nn.Module:
        # Through timm's own loading, which renames old keys and resamples position embeddings to the size.
        source: dict[str, Any] = {"state_dict": state, "custom_load": False}
        classifier = state.get(f"{self._config.classifier}.weight")
        if classifier is not None and not self._config.label_offset:
            source["num_classes"] = len(classifier)
        elif output == "pooled" and self._lacks_classifier(state):
            source["num_classes"] = 0
        model: Any = timm.create_model(
            self.name,
            pretrained=True,
            pretrained_cfg_overlay=source,
            num_classes=source.get("num_classes"),  # Were the two to differ, timm would allow missing keys.
            img_size=size if self._config.fixed_input_size else None,
        )
        if output == "pooled":
            model.reset_classifier(0)
        elif not model.num_classes:
            raise UsageError(f"{self.name} has no classifier to give logits; set backbone.output=pooled")
        return model  # type: ignore[no-any-return]

    def _lacks_classifier(self, state: dict[str, Tensor]) -> bool:
        return all(tensor.shape != (self._config.num_classes,) for tensor in state.values())


class _Torchvision:
    def __init__(self, name: str) -> None:
        self._model, _, tag = name.removeprefix(_TORCHVISION).partition(".")
        known = torchvision.models.list_models(torchvision.models)
        if self._model not in known:
            raise _unknown(name, [_TORCHVISION + model for model in known], listing="torchvision.models")
        published = torchvision.models.get_model_weights(self._model).__members__
        self._weights = choose(f"the tag of {name}", tag or "DEFAULT", published)
        preset = self._weights.transforms()
        self.name = f"{_TORCHVISION}{self._model}.{self._weights.name}"
        self.size, self.interpolation = preset.crop_size[0], preset.interpolation.value
        self.mean, self.deviation = tuple(preset.mean), tuple(preset.std)

    def fetch_weights(self) -> str:
        return fetch_from_url(self._weights.url)

    def build(self, state: dict[str, Tensor], *, size: int, output: Output) -> nn.Module:
        # torchvision makes these adjustments only when it downloads and unpickles the weights itself.
        options: dict[str, Any] = {}
        if self._model in ("googlenet", "inception_v3"):
            options = {"transform_input": True, "init_weights": False}
        if self._model.startswith("vit_"):
            options = {"image_size": size}
        if self._model.startswith("densenet"):
            state = {re.sub(r"(norm|conv)\.([12])\.", r"\1\2.", key): value for key, value in state.items()}

        model: nn.Module = torchvision.models.get_model(self._model, **options)
        name, classifier = last_layer(model)
        if f"{name}.weight" not in state and output == "pooled":
            model.set_submodule(name, nn.Identity())
        elif f"{name}.weight" in state and isinstance(classifier, nn.Linear):
            model.set_submodule(name, nn.Linear(classifier.in_features, len(state[f"{name}.weight"])))
        model.load_state_dict(state)
        if output == "pooled":
            model.set_submodule(name, nn.Identity())
        return model


def last_layer(model: nn.Module) -> tuple[str, nn.Linear | nn.Conv2d]:
    """A classifying network's classifier, with its name."""
    layers = model.named_modules()
    return [(name, layer) for name, layer in layers if isinstance(layer, nn.Linear | nn.Conv2d)][-1]


def _unknown(name: str, known: Iterable[str], *, listing: str) -> UsageError:
    closest = ", ".join(difflib.get_close_matches(name, known, n=5, cutoff=0))
    return UsageError(f"backbone.name is {name!r}; choose from {listing}, where the closest are {closest}")
