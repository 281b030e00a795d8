"""The labelled clips that a job can use, with their classes and groups."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from framebank.errors import FramebankError, UsageError
from framebank.features.extraction.needs import Want
from framebank.features.extraction.records import Placed
from framebank.features.select import SelectSettings
from framebank.models.training.examples import in_order
from framebank.orchestration.datasets import Dataset
from framebank.orchestration.model import Feed, Learnt
from framebank.orchestration.recipes import Recipe
from framebank.orchestration.workspace import BankExamples, Workspace

# One choice for every recipe, so that all are tested on the same splits. These four frames are among
# those of 20 uniform ones.
_GROUPING = Recipe(select=SelectSettings("uniform", 4))
_FOUND = "found from the clips' ResNet-18 features"


class Corpus(msgspec.Struct, frozen=True):
    """`placed`, `names` (of the classes), `labels` and `groups` have an entry for each of `dataset.clips`."""

    dataset: Dataset
    placed: list[Placed]
    classes: tuple[str, ...]
    names: list[str]
    labels: NDArray[np.int64]
    groups: list[str]
    notes: list[str]

    @property
    def videos(self) -> list[str]:
        return [clip.video for clip in self.placed]

    @property
    def group_origin(self) -> str:
        return self.dataset.group_origin or _FOUND

    def learnt(self, indices: Sequence[int]) -> Learnt:
        """Found groups are named within one data set only, so only their videos are remembered."""
        groups = (self.dataset.clips[index].group for index in indices)
        return Learnt() | Learnt(tuple(self.placed[i].video for i in indices), tuple(filter(None, groups)))

    def touched_by(self, learnt: Learnt) -> list[int]:
        """The clips that were learnt from, and those that share a group with one that was."""
        videos, named = set(learnt.videos), set(learnt.groups)
        pairs = zip(self.placed, self.groups, strict=True)
        groups = {group for clip, group in pairs if clip.video in videos or clip.span.clip.group in named}
        return [index for index, group in enumerate(self.groups) if group in groups]


def labelled_part(dataset: Dataset, *, least_classes: int) -> tuple[Dataset, list[str]]:
    """The clips that have a label, and a note on the others."""
    labelled = dataset.subset([index for index, clip in enumerate(dataset.clips) if clip.label])
    _check_classes(labelled, least_classes)
    left_out = len(dataset.clips) - len(labelled.clips)
    return labelled, [f"{left_out} clips have no label and were left out"] if left_out else []


def gather(
    workspace: Workspace, dataset: Dataset, wants: Sequence[Want], notes: list[str], *, least_classes: int
) -> Corpus:
    """Extract labelled clips in one pass, drop those that are rejected, and settle the groups."""
    from framebank.orchestration.evaluation.groups import find_groups, merge_groups

    grouping = None if dataset.group_origin else Feed.of(_GROUPING)
    placed = workspace.ensure(dataset.clips, [*wants, *([grouping.want] if grouping else [])])
    usable = {each.span.clip for each in placed}
    dataset = dataset.subset([index for index, clip in enumerate(dataset.clips) if clip in usable])
    _check_classes(dataset, least_classes, workspace)
    names = [clip.label or "" for clip in dataset.clips]
    if grouping:
        examples = BankExamples(workspace.bank, grouping, placed, len(wants))
        means = np.stack([clip.mean(0) for clips in in_order(examples, most=1024) for clip in clips])
        groups = find_groups(means, names)
    else:
        groups = [clip.group or "" for clip in dataset.clips]
    classes, labels = np.unique(np.array(names, dtype=object), return_inverse=True)
    groups = merge_groups(groups, [each.video for each in placed])
    return Corpus(dataset, placed, tuple(classes), names, labels.astype(np.int64), groups, notes)


def _check_classes(dataset: Dataset, least: int, workspace: Workspace | None = None) -> None:
    classes = {clip.label for clip in dataset.clips}
    if len(classes) >= least:
        return
    found = f"only the class {next(iter(classes))!r}" if classes else "no labels"
    if workspace and (rejected := workspace.tally.rejected):
        first = rejected[min(rejected)]
        raise FramebankError(
            f"{len(rejected)} videos were rejected, which leaves {found}; "
            f"the first is {first.path}: {first.message}"
        )
    raise UsageError(
        f"the source has {found}; put each class in a sub-folder, or give a table with a label column"
    )
