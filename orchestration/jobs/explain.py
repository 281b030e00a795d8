"""`explain`: a page that shows why a model gives one video its label."""

from typing import Unpack

from framebank.errors import BadVideo, FramebankError, UsageError
from framebank.features.extraction.needs import Want
from framebank.features.extraction.records import Placed
from framebank.features.select import SelectSettings
from framebank.orchestration.jobs.mending import mending
from framebank.orchestration.model import Model
from framebank.orchestration.model.wanted import model_from
from framebank.orchestration.recipes import Overrides
from framebank.orchestration.reports import PAGE_SIGNATURE
from framebank.orchestration.workspace import Extraction, Options, Workspace
from framebank.storage import Location, check_replaceable, shown

# Motion takes decoding every frame. In a longer video, it is not measured for the page's sake alone.
_MOST_MOTION_FRAMES = 10_000


class Explained(Extraction, frozen=True, kw_only=True):
    """The three likeliest classes, in order."""

    top_labels: list[str]
    top_probabilities: list[float]
    model_id: str
    out: str


@mending
def explain(
    video: Location,
    *,
    bank: Location,
    model: Model | Location,
    out: Location,
    overrides: Overrides | None = None,
    trust_code: bool = False,
    **options: Unpack[Options],
) -> Explained:
    """Write one self-contained HTML page. Its probabilities are those that `score` gives."""
    with Workspace("explain", bank, options) as workspace:
        check_replaceable(out, PAGE_SIGNATURE)
        model = model_from(model, overrides, trust_code=trust_code)
        workspace.record["model_id"] = model.id
        clip = _extracted(workspace, video, model)
        # These bring torch and matplotlib, which a refusal should not wait for.
        from framebank.orchestration.reports.explanation import write_explanation
        from framebank.orchestration.reports.reasons import Reasons

        reasons = Reasons(model, workspace.bank, clip, device=workspace.device)
        try:
            write_explanation(out, reasons, workspace)
        except BadVideo as bad:
            raise _unusable(video, bad.reason, bad.message) from bad
        return Explained(
            **workspace.tally.counts(),
            top_labels=[model.classes[label] for label in reasons.top],
            top_probabilities=reasons.probabilities[reasons.top].tolist(),
            model_id=model.id,
            out=shown(out),
        )


def _extracted(workspace: Workspace, video: Location, model: Model) -> Placed:
    clips = workspace.dataset(video).clips
    if clips[1:]:
        raise UsageError(
            f"{shown(video)} holds {len(clips):,} clips; explain takes one video, and score many"
        )
    placed = workspace.ensure(clips, [feed.want for feed in model.feeds])
    if placed and placed[0].span.stop - placed[0].span.first <= _MOST_MOTION_FRAMES:
        workspace.ensure(clips, [Want(SelectSettings("motion"), motion=model.feeds[0].recipe.motion)])
    for problem in workspace.tally.rejected.values():
        raise _unusable(problem.path, problem.reason, problem.message)
    return placed[0]


def _unusable(video: Location, reason: str, message: str) -> FramebankError:
    return FramebankError(f"{shown(video)} cannot be explained: {reason}: {shown(message)}")
