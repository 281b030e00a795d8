"""`export`: hand the selected frames' features to other tools, as a table or as arrays."""

from collections.abc import Iterator, Sequence
from typing import Unpack

import numpy as np
import pyarrow as pa

from framebank.features.extraction.records import Placed
from framebank.features.tracks import Values
from framebank.features.video.timeline import TIME_TRACK
from framebank.models.training.examples import in_order
from framebank.orchestration.jobs.mending import mending
from framebank.orchestration.model import Model
from framebank.orchestration.model.wanted import trained_feed_from
from framebank.orchestration.recipes import DEFAULT_RECIPE, Overrides, Recipe
from framebank.orchestration.tables import check_table, write_table
from framebank.orchestration.workspace import BankExamples, Extraction, Options, Workspace
from framebank.storage import Location, shown

_FEATURES = pa.schema({
    "path": pa.string(),
    "frame": pa.int64(),
    "seconds": pa.float64(),
    "features": pa.list_(pa.float32()),
    "start": pa.float64(),
    "end": pa.float64(),
    "hash": pa.string(),
    "label": pa.string(),
    "group": pa.string(),
})  # fmt: skip


class Exported(Extraction, frozen=True, kw_only=True):
    rows: int
    out: str


@mending
def export(
    source: Location | None = None,
    *,
    bank: Location,
    out: Location,
    recipe: Recipe | Location = DEFAULT_RECIPE,
    overrides: Overrides | None = None,
    model: Model | Location | None = None,
    **options: Unpack[Options],
) -> Exported:
    """Write a row for each selected frame, as the head sees it; without `source`, of the whole bank."""
    with Workspace("export", bank, options) as workspace:
        check_table(out, _FEATURES)
        dataset, feed = workspace.dataset(source), trained_feed_from(recipe, overrides, model)
        workspace.recipes = [feed.recipe]
        clips = workspace.ensure(dataset.clips, [feed.want])
        write_table(out, _FEATURES, _batches(workspace, clips, BankExamples(workspace.bank, feed, clips)))
        return Exported(
            **workspace.tally.counts(), rows=sum(len(clip.picks[0]) for clip in clips), out=shown(out)
        )


def _batches(
    workspace: Workspace, clips: Sequence[Placed], examples: BankExamples
) -> Iterator[dict[str, object]]:
    done = 0
    for arrays in in_order(examples, most=1024):
        batch, done = clips[done : done + len(arrays)], done + len(arrays)
        times = workspace.bank.read([(clip.video, TIME_TRACK.key, clip.picks[0]) for clip in batch])
        owners = np.repeat(np.arange(len(batch)), [len(array) for array in arrays])
        of_clips = {
            "start": [clip.span.start for clip in batch],
            "end": [clip.span.end for clip in batch],
            "path": [shown(clip.span.clip.path) for clip in batch],
            "hash": [clip.video for clip in batch],
            "label": [clip.span.clip.label for clip in batch],
            "group": [clip.span.clip.group for clip in batch],
        }
        yield {
            name: pa.array(its, _FEATURES.field(name).type).take(owners) for name, its in of_clips.items()
        } | {
            "frame": np.concatenate([clip.picks[0] for clip in batch]),
            "seconds": np.concatenate(times)[:, 0],
            "features": _lists(np.concatenate(arrays, dtype=np.float32)),
        }


def _lists(rows: Values) -> object:
    return pa.ListArray.from_arrays(np.arange(len(rows) + 1, dtype=np.int32) * rows[0].size, rows.ravel())
