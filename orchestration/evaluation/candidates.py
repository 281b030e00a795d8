"""The recipes that a sweep tries: a grid, or the default set."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod

from framebank.errors import UsageError
from framebank.orchestration.recipes import Overrides, Recipe, load_recipe
from framebank.storage import Location

_BACKBONES: dict[str, Overrides] = {
    "ResNet-18": {"backbone.name": "resnet18.tv_in1k"},
    "MobileNetV2": {"backbone.name": "mobilenetv2_100.ra_in1k"},
    "DINOv2-S": {"backbone.name": "vit_small_patch14_dinov2.lvd142m", "backbone.size": 224},
}
# What a clip looks like tells scenes and objects apart; how it changes tells movements apart.
_STATISTICS = {
    "appearance": ["mean"],
    "change": ["deviation", "difference"],
    "appearance and change": ["mean", "deviation", "difference"],
}
_POOLED = {"select.method": "uniform", "select.frames": 20, "head.kind": "pooled"}
DEFAULT_SWEEP: dict[str, Overrides] = {
    **{
        f"{backbone}, {statistics}": {
            **_POOLED,
            **_BACKBONES[backbone],
            "head.statistics": _STATISTICS[statistics],
        }
        for backbone, statistics in product(_BACKBONES, _STATISTICS)
    },
    "Flow": {**_POOLED, "head.inputs": ["flow"]},
    "ResNet-18 with flow": {**_POOLED, **_BACKBONES["ResNet-18"], "head.inputs": ["embedding", "flow"]},
}
_MOST_CANDIDATES = 1000


def default_recipes(overrides: Overrides) -> dict[str, Recipe]:
    return {name: load_recipe(Recipe(), {**keys, **overrides}) for name, keys in DEFAULT_SWEEP.items()}


def grid_recipes(
    base: Recipe | Location, overrides: Overrides, vary: Mapping[str, Sequence[object]]
) -> dict[str, Recipe]:
    """Every combination. The key `recipe` varies the base; keys joined by `+` vary together."""
    if not 0 < (size := prod(map(len, vary.values()))) <= _MOST_CANDIDATES:
        raise UsageError(f"--vary gives {size} candidates; a sweep takes from 1 to {_MOST_CANDIDATES}")
    recipes = {}
    for values in product(*vary.values()):
        varied: dict[str, object] = {}
        for keys, value in zip(vary, values, strict=True):
            varied |= _paired(keys.split("+"), value)
        name = ", ".join(f"{key}={value}" for key, value in varied.items()) or "the recipe"
        recipes[name] = load_recipe(
            str(varied.pop("recipe")) if "recipe" in varied else base, {**overrides, **varied}
        )
    return recipes


def _paired(keys: list[str], value: object) -> dict[str, object]:
    if not keys[1:]:
        return {keys[0]: value}
    if not isinstance(value, list | tuple) or len(value) != len(keys):
        raise UsageError(f"{'+'.join(keys)} takes lists of {len(keys)} values, not {value!r}")
    return dict(zip(keys, value, strict=True))
