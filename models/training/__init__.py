"""Training heads and running them. Importing this package does not import torch."""

from framebank.models.heads import HeadSpec
from framebank.models.training.examples import Examples, InMemory, Labelled
from framebank.models.training.settings import Epoch, TrainSettings, best_epoch
from framebank.models.training.trained import TrainedHead, train_head

__all__ = [
    "Epoch",
    "Examples",
    "HeadSpec",
    "InMemory",
    "Labelled",
    "TrainSettings",
    "TrainedHead",
    "best_epoch",
    "train_head",
]
