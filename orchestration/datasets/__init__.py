"""From what a user names as SOURCE to clips with labels, groups and official splits."""

from framebank.orchestration.datasets.dataset import Dataset, Split
from framebank.orchestration.datasets.layouts import DATASETS
from framebank.orchestration.datasets.load import load_dataset

__all__ = ["DATASETS", "Dataset", "Split", "load_dataset"]
