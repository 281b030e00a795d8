"""What one candidate did on one split, and the file that keeps it for a job that is cut short."""

from pathlib import Path

import msgspec
import numpy as np

from framebank.features.tracks import Values
from framebank.orchestration.evaluation.assessment import Curves
from framebank.orchestration.model import Member
from framebank.orchestration.model.weights import read_weights, write_weights


class Training(msgspec.Struct, frozen=True):
    seconds: float
    parameters: int
    curves: Curves


class Trial(msgspec.Struct):
    """One candidate on one split. `member` is not kept where it is large and out of the running."""

    validation_logits: Values
    test_logits: Values
    training: Training
    member: Member | None = None
    temperature: float = 1.0
    validation_accuracy: float = 0.0
    validation_loss: float = 0.0

    @property
    def rank(self) -> tuple[float, float]:
        return -self.validation_accuracy, self.validation_loss

    def write(self, path: Path) -> None:
        training = np.frombuffer(msgspec.json.encode(self.training), np.uint8)
        write_weights(
            path, {"validation": self.validation_logits, "test": self.test_logits, "training": training}
        )

    @classmethod
    def read(cls, path: Path) -> Trial:
        arrays = read_weights(path)
        training = msgspec.json.decode(arrays["training"].tobytes(), type=Training)
        return cls(arrays["validation"], arrays["test"], training)
