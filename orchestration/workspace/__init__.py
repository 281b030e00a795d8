"""A job's dealings with its bank: extracting what is missing, reading it back, and keeping count."""

from framebank.orchestration.workspace.examples import BankExamples, Subset
from framebank.orchestration.workspace.options import Options
from framebank.orchestration.workspace.summary import Extraction
from framebank.orchestration.workspace.workspace import Workspace

__all__ = ["BankExamples", "Extraction", "Options", "Subset", "Workspace"]
