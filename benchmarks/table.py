"""The rows that benchmarks report."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    baseline: str
    ours: str
    figure: str


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
