"""A confusion matrix as coloured cells, which the template labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_hex

_RIGHT = LinearSegmentedColormap.from_list("right", ["#bcd5ee", "#4a89c8", "#123f73"])
_WRONG = LinearSegmentedColormap.from_list("wrong", ["#f8c9a0", "#e0702c", "#86300a"])
_KEY_STEPS = 5


class Cell(NamedTuple):
    true: int
    predicted: int
    clips: int
    colour: str
    is_dark: bool


class Confusion:
    """Only cells with clips exist, so a page grows with the mistakes and not with the classes squared."""

    def __init__(self, counts: Sequence[Sequence[int]]) -> None:
        matrix = np.array(counts)
        most = max(matrix.max(), 2)
        steps = np.geomspace(1, most, _KEY_STEPS).round().astype(int)
        values = np.union1d(matrix[matrix > 0], steps).tolist()
        depths: dict[int, float] = dict(zip(values, LogNorm(1, most)(values), strict=True))
        colours = {n: (to_hex(_WRONG(depth)), to_hex(_RIGHT(depth))) for n, depth in depths.items()}
        self.cells = [
            Cell(true, predicted, clips, colours[clips][true == predicted], depths[clips] > 0.45)
            for true, predicted in np.argwhere(matrix).tolist()
            if (clips := counts[true][predicted])
        ]
        self.key = {clips: colours[clips] for clips in steps.tolist()}
        self.mistakes = sorted((c for c in self.cells if c.true != c.predicted), key=lambda c: -c.clips)
        self.commonest_mistake = {cell.true: cell for cell in reversed(self.mistakes)}
