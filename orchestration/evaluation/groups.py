"""Groups of clips that must stay on one side of a split, where names do not tell them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

# Cosine distances at which clips count as cut from one source. The later ones serve only
# data so uniform that the earlier ones leave most classes with nothing to hold out.
_DISTANCES = (0.35, 0.25, 0.15, 0.08, 0.03, 0.0)
_COLLAPSED_SHARE = 0.75
_BLOCK_PAIRS = 2**21


def find_groups(features: NDArray[np.floating], labels: Sequence[str]) -> list[str]:
    """Single linkage within each class, on one feature vector a clip.

    The vectors are centred first, or all that a fixed camera films would be alike.
    """
    directions = np.array(features, dtype=np.float32)
    directions -= directions.mean(axis=0, dtype=np.float64)
    directions /= np.sqrt(np.einsum("ij,ij->i", directions, directions))[:, None] + 1e-12
    classes: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        classes.setdefault(label, []).append(index)
    for distance in _DISTANCES:
        sources = [_link(directions[members], 1 - distance) for members in classes.values()]
        largest_shares = [np.bincount(source).max() / len(source) for source in sources if len(source) > 1]
        if not largest_shares or np.median(largest_shares) <= _COLLAPSED_SHARE:
            break
    groups = [""] * len(labels)
    for (label, members), source in zip(classes.items(), sources, strict=True):
        for index, number in zip(members, source, strict=True):
            groups[index] = f"{label} source {number + 1}"
    return groups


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
