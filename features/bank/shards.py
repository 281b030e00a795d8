"""Shards as they lie in storage: folders of arrays that describe themselves."""

import re
from collections import defaultdict

import msgspec

from framebank.features.bank.files import Files
from framebank.features.bank.formats import SHARD_FORMATS
from framebank.features.bank.layout import CHECKSUM, ID, PARTIAL, seal_holds
from framebank.features.bank.rows import Row
from framebank.features.tracks import Track

_CONTENTS = re.compile(rf"contents-{CHECKSUM}\.json")
_RECEIPT = re.compile(r"committed-([0-9]+)")
_DATA = "|".join(shard_format.files for shard_format in SHARD_FORMATS.values())
_OUR_FILE = re.compile(rf"{_CONTENTS.pattern}|{_RECEIPT.pattern}|{_DATA}|(.*/)?{PARTIAL}")


class Contents(msgspec.Struct):
    """All that the index says of a shard, and the checksum of each of its data files."""

    tracks: list[Track]
    files: dict[str, str]
    rows: list[Row]


class Shard(msgspec.Struct):
    id: str
    sizes: dict[str, int] = {}  # of our files in it, by path from its folder

    @property
    def path(self) -> str:
        return f"shards/{self.id}"

    @property
    def format(self) -> str | None:
        """None where it holds only sightings and failures."""
        for name, shard_format in SHARD_FORMATS.items():
            if any(re.fullmatch(shard_format.files, file) for file in self.sizes):
                return name
        return None

    @property
    def committed_rows(self) -> int:
        """How many rows the index once took from it, by its receipt. A lone receipt is only waste."""
        counts = [int(match[1]) for match in map(_RECEIPT.fullmatch, self.sizes) if match]
        return max(counts, default=0) if len(self.sizes) > len(counts) else 0

    def contents(self, files: Files) -> Contents | None:
        """None where the description is absent or damaged."""
        for name in filter(_CONTENTS.fullmatch, self.sizes):
            content = files.read(f"{self.path}/{name}")
            if content is not None and seal_holds(name, content):
                return msgspec.json.decode(content, type=Contents)
        return None

    def write_receipt(self, files: Files, row_count: int) -> None:
        """This is what tells a shard whose index is lost from one that was never committed."""
        files.write(f"{self.path}/committed-{row_count}", b"")

    def remove(self, files: Files) -> None:
        for name in sorted(self.sizes, key=lambda name: not _RECEIPT.fullmatch(name)):
            files.remove(f"{self.path}/{name}")
        files.prune(self.path)


def list_shards(files: Files) -> dict[str, Shard]:
    """By id. Files that framebank would not have made are left out, so nothing ever touches them."""
    sizes: dict[str, dict[str, int]] = defaultdict(dict)
    for path, size in files.sizes("shards").items():
        id, _, name = path.partition("/")
        if _OUR_FILE.fullmatch(name):
            sizes[id][name] = size
    return {
        id: Shard(id, sizes[id]) for id in sorted({*sizes, *files.names("shards")}) if re.fullmatch(ID, id)
    }
