"""Deletion's first step: a file that retires fragments and shards, all at once and for good."""

import re
from collections.abc import Iterable, Mapping

import msgspec

from framebank.features.bank.files import Files
from framebank.features.bank.layout import CHECKSUM, ID, new_id, seal_holds, sealed_name

TOMBSTONE = re.compile(rf"tombstones/{ID}-{CHECKSUM}\.json")


class Tombstone(msgspec.Struct, frozen=True):
    since: float  # when the grace period began, in seconds since 1970
    retired: frozenset[str]  # paths in the bank


Tombstones = Mapping[str, Tombstone | None]  # by path; None for a damaged one


def retire(files: Files, paths: Iterable[str], *, since: float) -> None:
    content = msgspec.json.encode(Tombstone(since, frozenset(paths)), order="deterministic")
    files.write(sealed_name(f"tombstones/{new_id()}", content, ".json"), content)


def read_tombstones(files: Files, known: Tombstones) -> Tombstones:
    """Those that exist now; the `known` ones are not read again."""
    tombstones: dict[str, Tombstone | None] = {}
    for path in filter(TOMBSTONE.fullmatch, (f"tombstones/{name}" for name in files.names("tombstones"))):
        if known.get(path):
            tombstones[path] = known[path]
        elif (content := files.read(path)) is not None:
            whole = seal_holds(path, content)
            tombstones[path] = msgspec.json.decode(content, type=Tombstone) if whole else None
    return tombstones


def retired_by(tombstones: Tombstones) -> set[str]:
    return set().union(*(tombstone.retired for tombstone in tombstones.values() if tombstone))
