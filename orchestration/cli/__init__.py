"""The `framebank` command."""

from framebank.orchestration.cli.entry import main

__all__ = ["main"]
