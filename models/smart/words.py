"""A word vector for each of ImageNet's 1,000 class names."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from framebank.errors import FramebankError, UsageError
from framebank.machine import cache_folder
from framebank.models.backbones.weights import fetch_from_hub
from framebank.storage import replacing, shown

_MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_LAYERS, _HEADS = 6, 12

Vectors = NDArray[np.float32]


def word_vectors(source: str) -> Vectors:
    """[1000, width] for a value of `smart.words`; `none` has width 0."""
    if source == "none":
        return np.zeros((1000, 0), np.float32)
    if source != "minilm":
        return glove_vectors(source, _class_names())
    cached = cache_folder() / "imagenet-minilm.safetensors"
    try:
        return safetensors.numpy.load_file(cached)["words"]
    except OSError, safetensors.SafetensorError:
        vectors = minilm_vectors(_class_names())
    with replacing(cached) as file:
        file.write(safetensors.numpy.save({"words": vectors}))
    return vectors


def _class_names() -> list[str]:
    from timm.data import ImageNetInfo

    return [names.split(",")[0] for names in ImageNetInfo().label_descriptions(detailed=False)]


def glove_vectors(path: str, names: Sequence[str]) -> Vectors:
    """The mean vector of each name's known words, or zeros, from lines of a word and its numbers."""
    words_of = [re.findall(r"\w+", name.lower()) for name in names]
    wanted = {word for words in words_of for word in words}
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            rows = (line.partition(" ") for line in file)
            known = {word: np.array(rest.split(), np.float32) for word, _, rest in rows if word in wanted}
        table = np.stack(list(known.values()))
        if not table.size or not np.isfinite(table).all():
            raise ValueError(path)
    except OSError as error:
        raise UsageError(
            f"smart.words is {shown(path)!r} ({error.strerror}); choose from minilm, none, or a GloVe file"
        ) from error
    except ValueError as error:
        raise UsageError(
            f"{shown(path)} is not a GloVe file: each line needs an English word, then equally many numbers"
        ) from error
    zeros = np.zeros_like(table[0])
    return np.stack([np.mean([known[w] for w in words if w in known] or [zeros], 0) for words in words_of])


def minilm_vectors(names: Sequence[str]) -> Vectors:
    """The mean over each name's tokens, at unit length."""
    from tokenizers import Tokenizer

    try:
        vocabulary, weights = (
            fetch_from_hub(_MINILM, [name]) for name in ("tokenizer.json", "model.safetensors")
        )
    except OSError as error:
        raise FramebankError(
            f"cannot download {_MINILM}; connect once, or set smart.words to none or a GloVe file"
        ) from error
    tokenizer, bert = Tokenizer.from_file(vocabulary).compile(), safetensors.torch.load_file(weights)
    tokens = [tokenizer.encode(name, padding=None).ids for name in names]
    vectors = torch.empty(len(names), len(bert["embeddings.LayerNorm.bias"]))
    for length in set(map(len, tokens)):  # Names of one length need no padding.
        rows = [row for row, ids in enumerate(tokens) if len(ids) == length]
        vectors[rows] = _encode(bert, torch.tensor([tokens[row] for row in rows])).mean(1)
    return functional.normalize(vectors).numpy()


def _encode(bert: Mapping[str, Tensor], tokens: Tensor) -> Tensor:
    """BERT's forward pass, which is too short to be worth a dependency."""

    def linear(name: str, values: Tensor) -> Tensor:
        return functional.linear(values, bert[f"{name}.weight"], bert[f"{name}.bias"])

    def norm(name: str, values: Tensor) -> Tensor:
        scale, shift = bert[f"{name}.LayerNorm.weight"], bert[f"{name}.LayerNorm.bias"]
        return functional.layer_norm(values, values.shape[-1:], scale, shift, eps=1e-12)

    word, place, kind = (
        bert[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
    )
    states = norm("embeddings", word[tokens] + place[: tokens.shape[1]] + kind[0])
    for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
        query, key, value = (
            linear(f"{layer}.attention.self.{role}", states).view(*tokens.shape, _HEADS, -1).transpose(1, 2)
            for role in ("query", "key", "value")
        )
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        states = norm(
            f"{layer}.attention.output", states + linear(f"{layer}.attention.output.dense", attended)
        )
        widened = functional.gelu(linear(f"{layer}.intermediate.dense", states))
        states = norm(f"{layer}.output", states + linear(f"{layer}.output.dense", widened))
    return states
