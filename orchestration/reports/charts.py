"""Curves, as SVG pictures.

No name of a class or a file is ever drawn here. The templates set those as text beside the picture,
where the browser has a font for every script and nothing is read as mathematics.
"""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from framebank.features.tracks import FrameNumbers, Values
from framebank.orchestration.reports.page import embedded

COLOURS = ("#2563a8", "#d9692a", "#3d9470")
_MUTED, _RULE = "#667080", "#e4e7ec"
_MOST_POINTS = 1000


class Chart(NamedTuple):
    title: str
    picture: str
    legend: list[tuple[str, str]]  # names, with their colours


def over_epochs(title: str, runs: dict[str, list[list[float]]], *, is_share: bool = False) -> Chart:
    """A colour for each key of `runs`, and a line for each of its runs."""
    axes = _axes("Epoch")
    names = [name for name in runs if any(runs[name])]
    for name, colour in zip(names, COLOURS, strict=False):
        width, alpha = (1.2, 0.65) if runs[name][1:] else (2, 1)
        for values in runs[name]:
            marker = "" if values[1:] else "o"
            axes.plot(range(1, len(values) + 1), values, marker=marker, color=colour, lw=width, alpha=alpha)
    axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    return _chart(title, axes, names, is_share=is_share)


def scores_with_picks(title: str, seconds: Values, scores: Values, picks: FrameNumbers) -> Chart:
    """Every frame's score as a share of the highest. A long video shows the peak of each stretch."""
    scores = scores / (scores.max() or 1)
    firsts = np.arange(0, len(scores), -(-len(scores) // _MOST_POINTS))
    axes, times, peaks = _axes("Seconds"), seconds[firsts], np.maximum.reduceat(scores, firsts)
    axes.fill_between(times, peaks, color=COLOURS[0], alpha=0.1, lw=0)
    axes.plot(times, peaks, color=COLOURS[0], lw=1.4)
    axes.plot(seconds[picks], scores[picks], "o", color=COLOURS[1], mec="white", ms=6, clip_on=False)
    return _chart(title, axes, ["Share of the highest score", "Chosen frames"], is_share=True)


def shares_over_time(title: str, seconds: Values, shares: Sequence[tuple[str, Values]]) -> Chart:
    axes = _axes("Seconds")
    for rank, (_, values) in enumerate(shares):
        axes.plot(seconds, values, "o-", color=COLOURS[rank], lw=1.8, ms=3.5, zorder=9 - rank, clip_on=False)
    axes.set_ylim(0, min(1.02, 1.2 * axes.dataLim.ymax))
    return _chart(title, axes, [name for name, _ in shares], is_share=True)


def _axes(across: str) -> Axes:
    # Margins are fixed, because working them out doubles the time that a chart takes.
    axes = Figure(figsize=(5, 2.7)).add_axes((0.115, 0.175, 0.865, 0.775), facecolor="none")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(_MUTED)
    axes.tick_params(length=0, pad=5, labelsize=9.5, labelcolor=_MUTED)
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    axes.grid(axis="y", color=_RULE)
    axes.set_axisbelow(True)
    axes.set_xlabel(across, color=_MUTED, size=9.5)
    return axes


def _chart(title: str, axes: Axes, names: Sequence[str], *, is_share: bool) -> Chart:
    axes.set_ylim(bottom=0)
    if is_share:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure, file = axes.get_figure(root=True), io.BytesIO()
    assert figure
    figure.savefig(file, format="svg", transparent=True, metadata={"Date": None, "Creator": None})
    return Chart(title, embedded(file.getvalue(), "image/svg+xml"), list(zip(names, COLOURS, strict=False)))
