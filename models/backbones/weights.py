"""Where weights come from, and the hash that identifies them."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import xxhash

from framebank.errors import UsageError


def hash_weights(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
    except OSError as error:
        raise UsageError(
            f"cannot read the weights {path}: {error.strerror}; backbone.weights must name a local file"
        ) from error


def fetch_from_hub(repository: str, filenames: Sequence[str]) -> str:
    """The first of these files that is in the Hugging Face cache, or else the first that downloads."""
    from huggingface_hub import errors, hf_hub_download

    repository, _, revision = repository.partition("@")
    for cached_only in (True, False):
        for filename in filenames:
            with suppress(errors.LocalEntryNotFoundError if cached_only else errors.RemoteEntryNotFoundError):
                return hf_hub_download(
                    repository, filename, revision=revision or None, local_files_only=cached_only
                )
    raise FileNotFoundError(f"{repository} has no {' or '.join(filenames)}")


def fetch_from_url(url: str) -> str:
    """The file in torch's own cache, which torchvision and timm share."""
    import torch.hub

    path = Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(url, str(path), progress=False)
    return str(path)
