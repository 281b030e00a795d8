"""Named arrays: their hash, and their safetensors file."""

import safetensors.numpy
import xxhash

from framebank.features.tracks import Values
from framebank.storage import Location, locate, replacing


def hash_weights(weights: dict[str, Values]) -> str:
    digest = xxhash.xxh3_128()
    for name, array in sorted(weights.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def write_weights(location: Location, weights: dict[str, Values]) -> None:
    with replacing(location) as file:
        file.write(safetensors.numpy.save({name: array.copy(order="C") for name, array in weights.items()}))


def read_weights(location: Location) -> dict[str, Values]:
    filesystem, path = locate(location)
    weights: dict[str, Values] = safetensors.numpy.load(filesystem.cat_file(path))
    return weights
