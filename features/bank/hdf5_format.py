"""One HDF5 file of contiguous data sets."""

import io
from collections.abc import Mapping

import h5py

from framebank.features.bank.formats import Packed
from framebank.features.tracks import Values


def pack(arrays: Mapping[str, Values]) -> Packed:
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        places = {
            name: ("data.h5", file.create_dataset(name, data=values).id.get_offset())
            for name, values in arrays.items()
        }
    return Packed({"data.h5": content.getbuffer()}, places)
