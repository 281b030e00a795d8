"""Reads a recipe by name or from a file, and applies `KEY=VALUE` settings to it."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import msgspec

from framebank.errors import UsageError, choose
from framebank.models.heads import HEADS
from framebank.orchestration.recipes.recipe import Recipe
from framebank.orchestration.text import read_text
from framebank.storage import Location, is_url, shown

DEFAULT_RECIPE = "resnet18-bilstm-mha"
Overrides = Mapping[str, object]

_SECTIONS = {name: kind for name, kind in get_type_hints(Recipe).items() if name != "description"}
_PATH_KEYS = ("backbone.weights", "select.selector")


def built_in_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def load_recipe(recipe: Recipe | Location = DEFAULT_RECIPE, overrides: Overrides | None = None) -> Recipe:
    """Load a built-in recipe or a TOML file, then apply overrides such as `{"select.frames": 30}`."""
    if isinstance(recipe, Recipe):
        origin, keys = "", _keys_of(recipe)
    else:
        origin, keys = f"{shown(recipe)}: ", _read(os.fspath(recipe))
    overrides = dict(overrides or {})
    if overrides.get("head.kind", kind := keys.get("head.kind")) != kind:
        keys = _for_another_head(keys, str(overrides["head.kind"]))
    try:
        loaded = _assemble(keys | overrides)
        loaded.check()
    except UsageError as error:
        is_ours = not origin or os.fspath(origin[:-2]) in built_in_recipes()
        raise UsageError(f"{'' if is_ours else origin}{error}") from error
    return loaded


def parse_setting(text: str) -> tuple[str, object]:
    """`KEY=VALUE`, where the value is TOML, or else plain text."""
    key, value = _split(text, "--set", "select.frames=30")
    return key, _value(value)


def parse_variation(text: str) -> tuple[str, list[object]]:
    """`KEY=A,B`. Commas inside brackets belong to one value."""
    key, values = _split(text, "--vary", "select.frames=10,20")
    return key, [_value(value) for value in re.split(r",(?![^\[]*\])", values)]


def _split(text: str, option: str, example: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (equals and key.strip() and value.strip()):
        raise UsageError(f"{option} {shown(text)!r} needs a key and a value, as in {option} {example}")
    return key.strip(), value


def _value(text: str) -> object:
    text = text.strip()
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError, RecursionError:
        # A shell has usually taken the quotes from the words in a list.
        if text.startswith("[") and text.endswith("]"):
            return [word.strip() for word in text[1:-1].split(",")]
        return text


def _read(name: str) -> dict[str, Any]:
    built_in = built_in_recipes()
    if name not in built_in and not (is_url(name) or os.path.isfile(name)):
        raise UsageError(
            f"the recipe {shown(name)!r} is no file; give one, or choose from {', '.join(built_in)}"
        )
    try:
        document = tomllib.loads(built_in[name].read_text("utf-8") if name in built_in else read_text(name))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{shown(name)} is not valid TOML: {error}") from error
    if not (keys := _flat(document)):
        raise UsageError(
            f"{shown(name)} is empty; start from the output of framebank recipes {DEFAULT_RECIPE}"
        )
    for key in _PATH_KEYS:
        if isinstance(path := keys.get(key), str) and not is_url(path):
            keys[key] = os.path.join(os.path.dirname(name), os.path.expanduser(path))
    return keys


def _flat(document: Mapping[str, Any]) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for section, content in document.items():
        if isinstance(content, dict):
            keys |= {f"{section}.{name}": value for name, value in content.items()}
        else:
            keys[section] = content
    return keys


def _keys_of(recipe: Recipe) -> dict[str, Any]:
    document = msgspec.to_builtins(recipe)
    document["head"] |= document["head"].pop("options")
    return _flat(document)


def _for_another_head(keys: dict[str, Any], kind: str) -> dict[str, Any]:
    """Drop the old head's options, and its inputs if the new head cannot read them."""
    inputs = keys.get("head.inputs", ["embedding"])
    if kind in HEADS and not all(name in HEADS[kind].inputs for name in inputs):
        inputs = HEADS[kind].inputs[:1]
    return {key: value for key, value in keys.items() if not key.startswith("head.")} | {
        "head.inputs": inputs
    }


def _assemble(keys: Mapping[str, object]) -> Recipe:
    sections: dict[str, dict[str, Any]] = {name: {} for name in _SECTIONS}
    for key, value in keys.items():
        if key == "description":
            continue
        section, _, name = key.partition(".")
        hints = get_type_hints(choose(f"the section of {key!r}", section, _SECTIONS), include_extras=True)
        if section == "head" and name not in ("kind", "inputs"):
            sections["head"].setdefault("options", {})[name] = value
        elif name in hints:
            sections[section][name] = _typed(key, value, hints[name])
        else:
            valid = ", ".join(f"{section}.{known}" for known in hints)
            raise UsageError(f"{key} is not a recipe key; choose from {valid}")
    built = {name: _SECTIONS[name](**values) for name, values in sections.items()}
    return Recipe(description=str(keys.get("description", "")), **built)


def _typed(key: str, value: object, hint: Any) -> object:
    is_list = get_origin(hint) is tuple
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    try:
        return msgspec.convert([value] if is_list and isinstance(value, str) else value, hint, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        element = get_args(hint)[0] if is_list else hint
        advice = f"choose from {', '.join(get_args(element))}" if get_origin(element) is Literal else error
        raise UsageError(f"{key} is {value!r}; {str(advice).replace('Expected', 'expected')}") from error
