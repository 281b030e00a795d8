"""The family of shard formats. A format only lays arrays out: reading needs nothing but offsets."""

import pkgutil
from collections.abc import Callable, Mapping
from typing import NamedTuple

from framebank.features.bank.files import Bytes
from framebank.features.tracks import Values


class Packed(NamedTuple):
    files: dict[str, Bytes]  # by path within the shard
    places: dict[str, tuple[str, int]]  # the file and offset at which each array lies, plain and in one piece


class ShardFormat(NamedTuple):
    packer: str
    files: str  # matches the files that it makes, and no others

    def pack(self, arrays: Mapping[str, Values]) -> Packed:
        pack: Callable[[Mapping[str, Values]], Packed] = pkgutil.resolve_name(self.packer)
        return pack(arrays)


SHARD_FORMATS = {
    "zarr": ShardFormat(
        "framebank.features.bank.zarr_format:pack", r"data\.zarr/([\w.-]+/)?(zarr\.json|c(\.0)+)"
    ),
    "hdf5": ShardFormat("framebank.features.bank.hdf5_format:pack", r"data\.h5"),
}
