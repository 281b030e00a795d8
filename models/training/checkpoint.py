"""Everything that training needs to go on exactly where it stopped, in one safetensors file."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import safetensors.torch
import torch
from torch import Tensor, nn

from framebank.errors import FramebankError
from framebank.models.training.settings import Epoch
from framebank.storage import replacing, shown

# Training runs this many times as long as a save takes before the next one: a cost of about 3%.
WORK_PER_SAVE = 30
_BYTES_PER_SECOND = 200e6  # A guess at the disk, until a save has been timed.


@dataclass
class Progress:
    module: nn.Module
    optimizer: torch.optim.Optimizer
    history: list[Epoch] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)


class Checkpoint:
    def __init__(self, path: Path, progress: Progress) -> None:
        self._path, self._progress = path, progress
        self._saved_at = time.monotonic()
        # The weights, their best copy and Adam's two moments.
        size = 4 * sum(tensor.nbytes for tensor in progress.module.parameters())
        self._save_seconds = size / _BYTES_PER_SECOND

    def resume(self) -> None:
        if not self._path.exists():
            return
        progress = self._progress
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        try:
            with safetensors.safe_open(self._path, "pt") as file:
                progress.history = msgspec.json.decode(file.metadata()["history"], type=list[Epoch])
                for key in file.keys():  # noqa: SIM118 (not a mapping)
                    part, name = key.split("/", 1)
                    parts[part][name] = file.get_tensor(key).clone()
            progress.module.load_state_dict(parts.pop("module"))
            progress.best = parts.pop("best", {})
            moments = {int(number): state for number, state in parts.items()}
            progress.optimizer.load_state_dict({**progress.optimizer.state_dict(), "state": moments})
        except (safetensors.SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise FramebankError(
                f"{shown(self._path)} is damaged or from another model; delete it to train from the start"
            ) from error

    def save_if_due(self) -> None:
        started = time.monotonic()
        if started - self._saved_at < WORK_PER_SAVE * self._save_seconds:
            return
        progress = self._progress
        # Copied, because safetensors refuses tied weights.
        module = {name: tensor.clone() for name, tensor in progress.module.state_dict().items()}
        parts = {"module": module, "best": progress.best, **progress.optimizer.state_dict()["state"]}
        tensors = {
            f"{part}/{name}": tensor.contiguous() for part in parts for name, tensor in parts[part].items()
        }
        history = msgspec.json.encode(progress.history).decode()
        with replacing(self._path) as file:
            file.write(safetensors.torch.save(tensors, {"history": history}))
        self._saved_at = time.monotonic()
        self._save_seconds = self._saved_at - started
