"""An evaluation's result, and the folder that holds it."""

import msgspec
import pyarrow as pa

from framebank.errors import UsageError
from framebank.models.metrics import Metrics, measure
from framebank.orchestration.evaluation.assessment import Assessment, Standing
from framebank.orchestration.model import Model, check_model_folder, save_model
from framebank.orchestration.tables import check_table, write_table
from framebank.orchestration.workspace import Extraction, Workspace
from framebank.storage import Location, check_replaceable, join, locate, replacing, shown

_FORMAT = "framebank-result"
_PREDICTIONS = pa.schema({
    "path": pa.string(),
    "start": pa.float64(),
    "end": pa.float64(),
    "label": pa.string(),
    "probability": pa.float64(),
    "true_label": pa.string(),
    "group": pa.string(),
    "split": pa.string(),
    "probabilities": pa.list_(pa.float32()),
    "hash": pa.string(),
})  # fmt: skip


class Evaluated(Extraction, frozen=True, kw_only=True):
    """`left_out` counts the clips that a given model had learnt from; `members` names the saved heads."""

    accuracy: float
    protocol: str
    groups_from: str
    clips_tested: int
    left_out: int
    classes: tuple[str, ...]
    metrics: Metrics
    ranking: list[Standing]
    notes: list[str]
    out: str | None
    model_id: str | None
    members: list[str]


def check_result_folder(out: Location | None) -> None:
    """Before any work: refuse a folder in which the result would replace someone else's files."""
    if out is None:
        return
    from framebank.orchestration.reports import PAGE_SIGNATURE

    filesystem, path = locate(out)
    if filesystem.isfile(path):
        raise UsageError(f"{shown(out)} is a file; --out names a folder here")
    check_model_folder(join(out, "model"))
    check_table(join(out, "predictions.parquet"), _PREDICTIONS)
    check_replaceable(join(out, "metrics.json"), _FORMAT.encode())
    check_replaceable(join(out, "report.html"), PAGE_SIGNATURE)


def conclude(
    workspace: Workspace, tested: Assessment, out: Location | None, model: Model | None = None
) -> Evaluated:
    folds = {name: number for number, name in enumerate(dict.fromkeys(tested.splits))}
    metrics = measure(
        tested.probabilities,
        tested.labels,
        classes=tested.classes,
        groups=tested.groups,
        folds=[folds[name] for name in tested.splits],
        seed=0,
    )
    result = Evaluated(
        **workspace.tally.counts(),
        accuracy=metrics.accuracy,
        protocol=tested.protocol,
        groups_from=tested.group_origin,
        clips_tested=len(tested.clips),
        left_out=tested.left_out,
        classes=tested.classes,
        metrics=metrics,
        ranking=tested.ranking,
        notes=tested.notes,
        out=None if out is None else shown(out),
        model_id=model.id if model else None,
        members=[member.feed.title for member in model.members] if model else [],
    )
    if out is not None:
        from framebank.orchestration.reports.evaluation import write_report

        if model:
            save_model(model, join(out, "model"))
        write_table(join(out, "predictions.parquet"), _PREDICTIONS, [_predictions(tested)])
        with replacing(join(out, "metrics.json")) as file:
            file.write(
                msgspec.json.format(
                    msgspec.json.encode({"format": _FORMAT, **msgspec.structs.asdict(result)})
                )
            )
        write_report(join(out, "report.html"), result, tested, workspace)
    return result


def _predictions(tested: Assessment) -> dict[str, object]:
    return {
        "path": [shown(clip.span.clip.path) for clip in tested.clips],
        "start": [clip.span.start for clip in tested.clips],
        "end": [clip.span.end for clip in tested.clips],
        "label": [tested.classes[number] for number in tested.probabilities.argmax(1)],
        "probability": tested.probabilities.max(1),
        "true_label": [tested.classes[number] for number in tested.labels],
        "group": tested.groups,
        "split": tested.splits,
        "probabilities": tested.probabilities.tolist(),
        "hash": [clip.video for clip in tested.clips],
    }
