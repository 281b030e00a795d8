"""How labelled clips are divided into those to learn from and those to test."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from framebank.errors import UsageError, choose
from framebank.orchestration.datasets import Dataset, Split
from framebank.storage import shown

TEST_SHARE = 0.22  # one of five groups, two of nine, and between a fifth and a quarter of many
_MOST_FOLDS = 5000

Division = tuple[list[int], list[int]]  # to learn from, and held out


class _Group(NamedTuple):
    members: list[int]
    classes: Counter[str]


def _shuffled_groups(
    indices: Sequence[int], labels: Sequence[str], groups: Sequence[str], seed: int
) -> list[_Group]:
    members = defaultdict(list)
    for index in indices:
        members[groups[index]].append(index)
    # By first clip and not by name, so that what the groups are called changes nothing.
    found = [_Group(clips, Counter(labels[index] for index in clips)) for clips in members.values()]
    random.Random(seed).shuffle(found)
    return found


def _without(indices: Sequence[int], held: Sequence[int]) -> Division:
    taken = set(held)
    return [index for index in indices if index not in taken], sorted(held)


def hold_out(
    indices: Sequence[int], *, labels: Sequence[str], groups: Sequence[str], share: float, seed: int
) -> Division:
    """Hold out about `share` of each class's groups: one if it can spare one, and never its last."""
    candidates = _shuffled_groups(indices, labels, groups, seed) if share else []
    clip_counts = Counter(labels[index] for index in indices)
    group_counts = Counter(label for group in candidates for label in group.classes)
    held_counts: Counter[str] = Counter()
    held: dict[int, list[int]] = {}

    def is_most_of_a_class(group: _Group) -> bool:
        return any(2 * count > clip_counts[label] for label, count in group.classes.items())

    def brings_a_class(group: _Group) -> bool:
        return not all(held_counts[label] for label in group.classes)

    def is_owed(group: _Group) -> bool:
        owed = sum(share * group_counts[label] - held_counts[label] for label in group.classes)
        return owed >= len(group.classes) / 2 and not is_most_of_a_class(group)

    candidates.sort(key=is_most_of_a_class)
    for is_wanted in (brings_a_class, is_owed):
        for number, group in enumerate(candidates):
            can_be_spared = all(held_counts[label] + 1 < group_counts[label] for label in group.classes)
            if number not in held and can_be_spared and is_wanted(group):
                held[number] = group.members
                held_counts.update(group.classes.keys())
    return _without(indices, [index for members in held.values() for index in members])


def inner_folds(
    indices: Sequence[int], *, labels: Sequence[str], groups: Sequence[str], folds: int, seed: int
) -> list[Division]:
    """Hold each group out once, in up to `folds` folds with like shares of each class; none for one group.

    scikit-learn's StratifiedGroupKFold refuses small classes and needs minutes for many groups.
    """
    dealt = _shuffled_groups(indices, labels, groups, seed)
    if len(dealt) < 2:
        return []
    held: list[list[int]] = [[] for _ in range(min(folds, len(dealt)))]
    clip_counts = Counter(labels[index] for index in indices)
    shares = {label: np.zeros(len(held)) for label in clip_counts}
    # Large groups go first; sizes are compared coarsely, to leave the seed a say.
    for group in sorted(dealt, key=lambda group: -len(group.members).bit_length()):
        weights = {label: count / clip_counts[label] for label, count in group.classes.items()}
        crowding = np.sum([shares[label] * weight for label, weight in weights.items()], axis=0)
        fold = min(range(len(held)), key=lambda fold: (crowding[fold], len(held[fold])))
        held[fold] += group.members
        for label, weight in weights.items():
            shares[label][fold] += weight
    return [_without(indices, members) for members in held]


class _Request(NamedTuple):
    labels: Sequence[str]
    groups: Sequence[str]
    videos: Sequence[str]
    official: Sequence[Split]
    folds: int
    seed: int


def _split(name: str, division: Division) -> Split:
    return Split(name, tuple(division[0]), (), tuple(division[1]))


def _group_kfold(request: _Request) -> list[Split]:
    labels, groups, _, _, folds, seed = request
    if folds < 2:
        raise UsageError(f"group-kfold needs at least 2 folds, not {folds}")
    divisions = inner_folds(range(len(labels)), labels=labels, groups=groups, folds=folds, seed=seed)
    return [_split(f"fold {number}", division) for number, division in enumerate(divisions, 1)]


def _leave_one_group_out(request: _Request) -> list[Split]:
    everything = list(range(len(request.labels)))
    groups = _shuffled_groups(everything, request.labels, request.groups, request.seed)
    if len(groups) > _MOST_FOLDS:
        raise UsageError(f"leave-one-group-out would train {len(groups):,} times; use --protocol group-kfold")
    splits = (_split(request.groups[members[0]], _without(everything, members)) for members, _ in groups)
    return sorted(splits, key=lambda split: split.name)


def _holdout(request: _Request, name: str = "holdout") -> list[Split]:
    labels, groups, _, _, _, seed = request
    division = hold_out(range(len(labels)), labels=labels, groups=groups, share=TEST_SHARE, seed=seed)
    return [_split(name, division)]


def _random(request: _Request) -> list[Split]:
    """As papers split: blind to groups. Copies of one video still stay together."""
    return _holdout(request._replace(groups=request.videos), "random")


PROTOCOLS: dict[str, Callable[[_Request], list[Split]]] = {
    "official": lambda request: list(request.official),
    "group-kfold": _group_kfold,
    "leave-one-group-out": _leave_one_group_out,
    "holdout": _holdout,
    "random": _random,
}


def check_protocol(protocol: str, official: Sequence[Split]) -> None:
    choose("--protocol", protocol, PROTOCOLS)
    if protocol == "official" and not official:
        raise UsageError(
            "this source has no official split; give its split files with --annotations, "
            "or choose another --protocol"
        )


def default_protocol(dataset: Dataset) -> str:
    return "official" if dataset.splits else "holdout"


def make_splits(
    protocol: str,
    *,
    labels: Sequence[str],
    groups: Sequence[str],
    videos: Sequence[str],
    official: Sequence[Split],
    folds: int = 5,
    seed: int,
) -> list[Split]:
    """Divide clips whose content hashes are `videos`. Only an official split has a validation part."""
    from framebank.orchestration.evaluation.groups import merge_groups

    check_protocol(protocol, official)
    classes = sorted(set(labels))
    if len(classes) < 2:
        found = f"every clip has the label {classes[0]!r}" if classes else "no clip has a label"
        raise UsageError(f"{found}; two classes are needed, as sub-folders or in a table's label column")
    splits = PROTOCOLS[protocol](
        _Request(labels, merge_groups(groups, videos), videos, official, folds, seed)
    )
    if not any({labels[i] for i in split.train} & {labels[i] for i in split.test} for split in splits):
        raise UsageError(
            f"{protocol} has nothing to test on: no group can be held out of {_some(classes)} and leave "
            "the class to learn from; add videos from other sources, or give groups in a table"
        )
    return splits


def split_warnings(
    splits: Sequence[Split],
    *,
    labels: Sequence[str],
    groups: Sequence[str],
    videos: Sequence[str],
    paths: Sequence[str],
) -> list[str]:
    """What makes the figures of these splits better or worse than they should be."""
    warnings = []
    unlearnt, untested = set[str](), set(labels)
    for split in splits:
        seen = {videos[index]: index for index in split.train + split.validation}
        if copies := [(index, seen[videos[index]]) for index in split.test if videos[index] in seen]:
            pairs = [" = ".join(shown(paths[index]) for index in pair) for pair in copies]
            warnings.append(
                f"{split.name}: {len(pairs)} test clips come from a video learnt from: {_some(pairs)}"
            )
        seen_groups = {groups[index] for index in split.train + split.validation}
        if shared := sorted(seen_groups.intersection(groups[index] for index in split.test)):
            warnings.append(
                f"{split.name}: {len(shared)} groups are both learnt from and tested: {_some(shared)}"
            )
        tested = {labels[index] for index in split.test}
        unlearnt |= tested - {labels[index] for index in split.train}
        untested -= tested
    if unlearnt:
        warnings.append(
            f"tested with no clip left to learn from, so counted wrong: {_some(sorted(unlearnt), 20)}"
        )
    if untested:
        warnings.append(f"never tested, for want of a clip to hold out: {_some(sorted(untested), 20)}")
    return warnings


def _some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
