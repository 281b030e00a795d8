"""What all torch training shares: seeds, precision, and weights as plain arrays."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from framebank.errors import FramebankError
from framebank.models.training.examples import Array
from framebank.models.training.settings import Precision

_GLOBAL_GENERATOR = threading.RLock()


@contextmanager
def seeded(*seed: int, device: str = "cpu") -> Iterator[None]:
    """Make the block repeatable, and leave torch's global generators as they were.

    Dropout and initialisers take no generator of their own, so threads take turns.
    """
    number = int(np.random.SeedSequence(seed).generate_state(1)[0])
    gpus = [torch.device(device)] if device != "cpu" else []
    with _GLOBAL_GENERATOR, torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(number)
        for gpu in gpus:
            torch.cuda.set_rng_state(torch.Generator(gpu).manual_seed(number).get_state(), gpu)
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
            yield


def has_bfloat16(device: str) -> bool:
    """Whether the device has instructions for it; emulated, it is far slower than float32."""
    if device == "cpu":
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.cuda.get_device_capability(device) >= (8, 0)


def computing_in(precision: Precision, device: str) -> torch.autocast:
    mixed = precision == "auto" and has_bfloat16(device)
    return torch.autocast(torch.device(device).type, torch.bfloat16, enabled=mixed)


def weights_of(module: nn.Module) -> dict[str, Array]:
    return {name: tensor.cpu().contiguous().numpy() for name, tensor in module.state_dict().items()}


def load_weights(module: nn.Module, weights: Mapping[str, Array]) -> None:
    # torch warns of read-only arrays, which a file's weights may be.
    tensors = {name: torch.from_numpy(np.require(array, requirements="W")) for name, array in weights.items()}
    try:
        module.load_state_dict(tensors, assign=True)
    except RuntimeError as error:
        cause = str(error).splitlines()[-1].strip()[:200]
        raise FramebankError(f"the saved weights do not fit their network ({cause}); train again") from error
