"""A Zarr v3 group in which each array is one sharded file of uncompressed chunks."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BytesCodec
from zarr.storage import MemoryStore

from framebank.errors import FramebankError
from framebank.features.bank.formats import Packed
from framebank.features.tracks import Values

_CHUNK_BYTES = 2**20


def pack(arrays: Mapping[str, Values]) -> Packed:
    stored: dict[str, Any] = {}
    group = zarr.create_group(MemoryStore(stored), zarr_format=3)
    places = {}
    for name, values in arrays.items():
        chunk_rows = math.ceil(len(values) / math.ceil(values.nbytes / _CHUNK_BYTES))
        array = group.create_array(
            name,
            shape=values.shape,
            dtype=values.dtype,
            chunks=(chunk_rows, *values.shape[1:]),
            shards=(math.ceil(len(values) / chunk_rows) * chunk_rows, *values.shape[1:]),
            serializer=BytesCodec(endian="little"),
            compressors=None,
            chunk_key_encoding={"name": "default", "separator": "."},
            config={"write_empty_chunks": True},
        )
        array[...] = values
        key = f"{name}/c{'.0' * values.ndim}"
        # The specification leaves the order of a shard's chunks open, and our offsets rely on it.
        if not np.array_equal(
            stored[key].as_numpy_array()[: values.nbytes], values.reshape(-1).view(np.uint8)
        ):
            raise FramebankError(f"zarr {zarr.__version__} stores chunks out of order; use --format hdf5")
        places[name] = f"data.zarr/{key}", 0
    return Packed(
        {f"data.zarr/{key}": buffer.as_numpy_array().data for key, buffer in stored.items()}, places
    )
