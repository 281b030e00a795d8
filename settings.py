"""The base of every typed recipe section, and the hash that keys what settings decide."""

import hashlib
from typing import Annotated

import msgspec

Positive = Annotated[int, msgspec.Meta(ge=1)]
Share = Annotated[float, msgspec.Meta(ge=0, lt=1)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Immutable values that refuse unknown keys when they are read from TOML or JSON."""


def fingerprint(value: object) -> str:
    """Hash plain data or settings, whatever the order of their keys."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]
