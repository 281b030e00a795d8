"""`score`: label clips with one or more models."""

from collections.abc import Iterator, Sequence
from typing import Unpack

import numpy as np
import pyarrow as pa

from framebank.errors import UsageError
from framebank.features.extraction.records import Placed
from framebank.features.tracks import Values
from framebank.orchestration.jobs.mending import mending
from framebank.orchestration.model import Model
from framebank.orchestration.model.wanted import model_from, windows_from
from framebank.orchestration.progress import progress
from framebank.orchestration.recipes import Overrides
from framebank.orchestration.tables import check_table, write_table
from framebank.orchestration.workspace import BankExamples, Extraction, Options, Workspace
from framebank.storage import Location, one_or_many, shown

_TOP_CLASSES = 5
_BATCH_CLIPS = 1024
_SCORES = pa.schema({
    "path": pa.string(),
    "start": pa.float64(),
    "end": pa.float64(),
    "label": pa.string(),
    "probability": pa.float64(),
    "top_labels": pa.list_(pa.string()),
    "top_probabilities": pa.list_(pa.float64()),
    "hash": pa.string(),
    "status": pa.string(),
    "model": pa.string(),
})  # fmt: skip


class Scored(Extraction, frozen=True, kw_only=True):
    rows: int
    model_ids: list[str]
    out: str


@mending
def score(
    source: Location | None = None,
    *,
    bank: Location,
    model: Model | Location | Sequence[Model | Location],
    out: Location,
    window_seconds: float | None = None,
    stride_seconds: float | None = None,
    threshold: float = 0.0,
    overrides: Overrides | None = None,
    trust_code: bool = False,
    **options: Unpack[Options],
) -> Scored:
    """Write a row for each clip and model; without `source`, for every video in the bank.

    A clip whose likeliest class has a probability under `threshold` gets no label.
    """
    with Workspace("score", bank, options) as workspace:
        if not 0 <= threshold <= 1:
            raise UsageError(f"--threshold is {threshold}; it is a probability, from 0 to 1")
        windows = windows_from(window_seconds, stride_seconds)
        check_table(out, _SCORES)
        models = [model_from(each, overrides, trust_code=trust_code) for each in one_or_many(model)]
        workspace.record["model_ids"] = ids = [each.id for each in models]
        workspace.recipes = [feed.recipe for each in models for feed in each.feeds]
        wants = [feed.want for each in models for feed in each.feeds]
        clips = workspace.ensure(workspace.dataset(source).clips, wants, windows)
        write_table(out, _SCORES, _batches(workspace, models, clips, threshold))
        return Scored(
            **workspace.tally.counts(), rows=len(clips) * len(models), model_ids=ids, out=shown(out)
        )


def _batches(
    workspace: Workspace, models: Sequence[Model], clips: Sequence[Placed], threshold: float
) -> Iterator[dict[str, object]]:
    first_want = 0
    with progress("Scoring", len(clips) * len(models), "clips") as advance:
        for model in models:
            for first in range(0, len(clips), _BATCH_CLIPS):
                batch = clips[first : first + _BATCH_CLIPS]
                wants = enumerate(model.feeds, first_want)
                inputs = [BankExamples(workspace.bank, feed, batch, want) for want, feed in wants]
                yield _columns(model, batch, model.probabilities(inputs, device=workspace.device), threshold)
                advance(len(batch))
            first_want += len(model.members)


def _columns(
    model: Model, clips: Sequence[Placed], probabilities: Values, threshold: float
) -> dict[str, object]:
    top = np.argsort(-probabilities, axis=1, kind="stable")[:, :_TOP_CLASSES]
    labels = np.array(model.classes, dtype=object)[top].tolist()
    chances = np.take_along_axis(probabilities, top, axis=1).tolist()
    return {
        "path": [shown(clip.span.clip.path) for clip in clips],
        "start": [clip.span.start for clip in clips],
        "end": [clip.span.end for clip in clips],
        "label": [
            names[0] if its[0] >= threshold else None for names, its in zip(labels, chances, strict=True)
        ],
        "probability": [its[0] for its in chances],
        "top_labels": labels,
        "top_probabilities": chances,
        "hash": [clip.video for clip in clips],
        "status": ["damaged" if clip.facts.damage else "ok" for clip in clips],
        "model": [model.id] * len(clips),
    }
