"""Groups of clips that must stay on one side of a split, where names do not tell them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

# Cosine distances within which clips count as cut from one source. The later ones serve only
# to break up what the earlier ones have chained together.
_DISTANCES = (0.35, 0.25, 0.15, 0.08, 0.03, 0.0)
_BLOCK_PAIRS = 2**22


def find_groups(features: NDArray[np.floating], labels: Sequence[str]) -> list[str]:
    """Single linkage on one feature vector a clip.

    The vectors are centred first, or all that a fixed camera films would be alike.
    """
    if not len(labels):
        return []
    directions = np.array(features, dtype=np.float32)
    directions -= directions.mean(axis=0, dtype=np.float64)
    directions /= np.sqrt(np.einsum("ij,ij->i", directions, directions))[:, None] + 1e-12
    classes = np.unique(np.array(labels, dtype=object), return_inverse=True)[1]
    sources = np.zeros(len(labels), dtype=np.intp)
    unsettled = np.ones(len(labels), dtype=bool)
    for distance in _DISTANCES:
        sources[unsettled] = sources.max() + 1 + _link(directions[unsettled], 1 - distance)
        unsettled = _collapsed(sources, classes)
        if not unsettled.any():
            break
    return [f"source {number + 1}" for number in np.unique(sources, return_inverse=True)[1]]


def _collapsed(sources: NDArray[np.intp], classes: NDArray[np.intp]) -> NDArray[np.bool_]:
    """The clips of groups too large to be one source: of several classes, and over a quarter of all.

    Or every clip, if most classes would be left with next to nothing to hold out.
    """
    counts = coo_array((np.ones(len(sources)), (sources, classes))).tocsr()
    if np.median(counts.max(axis=0).toarray() / counts.sum(axis=0)) > 0.75:
        return np.ones(len(sources), dtype=bool)
    too_large: NDArray[np.bool_] = (counts.count_nonzero(axis=1) > 1) & (
        counts.sum(axis=1) > len(sources) / 4
    )
    return too_large[sources]


def _link(directions: NDArray[np.float32], similarity: float) -> NDArray[np.intp]:
    """Number the connected components, comparing a bounded block of pairs at a time."""
    count = len(directions)
    component = np.arange(count)
    step = max(1, _BLOCK_PAIRS // count)
    for first in range(0, count, step):
        near = directions[first : first + step] @ directions[first:].T > similarity
        rows, columns = np.nonzero(near & (component[first : first + step, None] != component[first:]))
        if len(rows):
            links = (np.ones(len(rows), bool), (component[first + rows], component[first + columns]))
            component = connected_components(coo_array(links, shape=(count, count)), directed=False)[1][
                component
            ]
    return component


def merge_groups(groups: Sequence[str], videos: Sequence[str]) -> list[str]:
    """Join the groups that share a video's content, under the first of their names."""
    parents: dict[str, str] = {}

    def root(group: str) -> str:
        while group in parents:
            parents[group] = group = parents.get(parents[group], parents[group])
        return group

    first_seen: dict[str, str] = {}
    for group, video in zip(groups, videos, strict=True):
        kept, joined = sorted([root(group), root(first_seen.setdefault(video, group))])
        if kept != joined:
            parents[joined] = kept
    return [root(group) for group in groups]
