"""Tests a finished model on the labelled clips that had no part in making it."""

import numpy as np

from framebank.errors import UsageError
from framebank.orchestration.datasets import Dataset
from framebank.orchestration.evaluation.assessment import Assessment, curves_of
from framebank.orchestration.evaluation.corpus import gather, labelled_part
from framebank.orchestration.model import Model
from framebank.orchestration.workspace import BankExamples, Workspace

PROTOCOL = "unseen-groups"


def assess_model(workspace: Workspace, dataset: Dataset, model: Model) -> Assessment:
    dataset, notes = labelled_part(dataset, least_classes=1)
    corpus = gather(workspace, dataset, [feed.want for feed in model.feeds], notes, least_classes=1)
    seen = set(corpus.touched_by(model.learnt))
    tested = [index for index in range(len(corpus.placed)) if index not in seen]
    if not tested:
        raise UsageError(
            f"the model has learnt from all {len(seen)} clips or from their groups; "
            "give other videos, or evaluate the recipe without --model"
        )
    if seen:
        notes.append(
            f"{len(seen)} clips were left out, because the model has learnt from them or their groups"
        )
    clips = [corpus.placed[index] for index in tested]
    inputs = [BankExamples(workspace.bank, feed, clips, want) for want, feed in enumerate(model.feeds)]
    names = [corpus.names[index] for index in tested]
    if unknown := sorted(set(names) - set(model.classes)):
        notes.append(
            f"the model does not know these labels, so their clips count as wrong: {', '.join(unknown)}"
        )
    numbers = {name: number for number, name in enumerate((*model.classes, *unknown))}
    return Assessment(
        PROTOCOL,
        corpus.group_origin,
        tuple(numbers),
        clips,
        [corpus.groups[index] for index in tested],
        [PROTOCOL] * len(tested),
        np.array([numbers[name] for name in names]),
        np.pad(model.probabilities(inputs, device=workspace.device), ((0, 0), (0, len(unknown)))),
        notes,
        [curves_of("the model", member) for member in model.members],
        left_out=len(seen),
    )
