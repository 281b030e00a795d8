"""The report of an evaluation."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from framebank.errors import FramebankError
from framebank.features.extraction.decoders import Decoders
from framebank.features.extraction.records import Placed
from framebank.features.select import SelectSettings, select_frames
from framebank.orchestration.evaluation.assessment import Assessment, Curves
from framebank.orchestration.reports.charts import Chart, over_epochs
from framebank.orchestration.reports.confusion import Confusion
from framebank.orchestration.reports.page import write_page
from framebank.orchestration.reports.pictures import photo
from framebank.orchestration.reports.stills import render, view_within
from framebank.orchestration.workspace import Workspace
from framebank.storage import Location

if TYPE_CHECKING:
    from framebank.orchestration.evaluation.result import Evaluated

_MOST_MISTAKES = 12
_MOST_RUNS = 25  # in one chart
_THUMBNAILS, _THUMBNAIL_PIXELS = SelectSettings("uniform", 3), 200
_THUMBNAIL_SECONDS = 20  # for all of them: a long video that cannot be sought in must not hold up a result
_DECODERS = 2


class Mistake(NamedTuple):
    clip: Placed
    true: str
    predicted: str
    probability: float


def write_report(location: Location, result: Evaluated, tested: Assessment, workspace: Workspace) -> None:
    mistakes = most_confident_mistakes(tested)
    with ThreadPoolExecutor(_DECODERS) as threads, closing(Decoders(_DECODERS)) as decoders:
        thumbnails = [threads.submit(_thumbnails, workspace, decoders, each.clip) for each in mistakes]
        charts = training_charts(tested.curves)
        wait(thumbnails, _THUMBNAIL_SECONDS)
    write_page(
        location,
        "evaluation.html",
        result=result,
        source=workspace.record.get("source", ""),
        group_count=len(set(tested.groups)),
        splits=list(zip(dict.fromkeys(tested.splits), result.metrics.fold_accuracies, strict=True)),
        charts=charts,
        runs=sum(len(curves.epochs) > 1 for curves in tested.curves),
        most_runs=_MOST_RUNS,
        confusion=Confusion(result.metrics.confusion),
        mistakes=[(each, pictures.result()) for each, pictures in zip(mistakes, thumbnails, strict=True)],
    )


def most_confident_mistakes(tested: Assessment) -> list[Mistake]:
    predicted, confidence, names = tested.probabilities.argmax(1), tested.probabilities.max(1), tested.classes
    wrong = np.flatnonzero(predicted != tested.labels)
    return [
        Mistake(tested.clips[row], names[tested.labels[row]], names[predicted[row]], float(confidence[row]))
        for row in wrong[np.argsort(-confidence[wrong], kind="stable")][:_MOST_MISTAKES]
    ]


def training_charts(curves: list[Curves]) -> list[Chart]:
    """A head that is solved in one step has a single epoch, and no curve."""
    runs = [each.epochs for each in curves if each.epochs[1:]][:_MOST_RUNS]

    def lines(field: str) -> list[list[float]]:
        return [[value for epoch in run if (value := getattr(epoch, field)) is not None] for run in runs]

    charts = [
        over_epochs(
            measure.capitalize(),
            {"Training": lines(f"train_{measure}"), "Validation": lines(f"validation_{measure}")},
            is_share=measure == "accuracy",
        )
        for measure in ("accuracy", "loss")
        if runs
    ]
    if errors := [each.rbm_errors for each in curves if each.rbm_errors][:_MOST_RUNS]:
        charts.append(over_epochs("RBM reconstruction error", {"Squared error a frame": errors}))
    return charts


def _thumbnails(workspace: Workspace, decoders: Decoders, clip: Placed) -> list[str]:
    span, view = clip.span, view_within(clip.facts, _THUMBNAIL_PIXELS)
    numbers = span.first + select_frames(_THUMBNAILS, np.empty(span.stop - span.first), video=clip.video)
    try:
        frames = render(workspace, decoders, clip, {view: numbers})[view]
    except FramebankError:  # the result stands without the picture
        return []
    return [photo(frames[number]) for number in numbers.tolist()]
