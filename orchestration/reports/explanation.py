"""The page that explains one video."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from framebank.errors import UsageError
from framebank.features.extraction.decoders import Decoders
from framebank.features.farneback import flow_between
from framebank.features.motion import MotionSettings, motion_track
from framebank.features.tracks import FrameNumbers, Track, Values
from framebank.features.video.frame import Frame
from framebank.features.views import Pixels
from framebank.models.backbones.network import build_network
from framebank.models.gradcam import grad_cam
from framebank.orchestration.model.encoders import BackboneEncoder
from framebank.orchestration.reports import charts, pictures
from framebank.orchestration.reports.page import spread, write_page
from framebank.orchestration.reports.reasons import Reasons
from framebank.orchestration.reports.stills import render, timeline_of, view_within
from framebank.orchestration.workspace import Workspace
from framebank.storage import Location

_MOST_CHOSEN, _MOST_FLOWS, _MOST_HEATS = 32, 4, 8
_PICTURE_PIXELS = 320
_LEAST_FULL_FLOW = 1.0  # in pixels, so that the noise of a still scene is not blown up into motion

Stills = dict[int, Pixels]


class Heat(NamedTuple):
    """One backbone's Grad-CAM pictures by frame, or why there are none."""

    backbone: str
    pictures: dict[int, str]
    lack: str = ""


def write_explanation(location: Location, reasons: Reasons, workspace: Workspace) -> None:
    model, clip = reasons.model, reasons.clip
    seconds = timeline_of(workspace, clip).seconds
    selections = {
        feed.recipe.select: np.unique(picks) for feed, picks in zip(model.feeds, clip.picks, strict=True)
    }
    chosen = {settings: spread(picks, _MOST_CHOSEN) for settings, picks in selections.items()}
    picked = np.unique(np.concatenate(reasons.picks))
    moving = spread(picked[picked > clip.span.first], _MOST_FLOWS)
    slopes = reasons.slopes()
    heated = {encoder: spread(np.array(sorted(its)), _MOST_HEATS) for encoder, its in slopes.items()}

    view = view_within(clip.facts, _PICTURE_PIXELS)
    numbers = np.unique(np.concatenate([*chosen.values(), *heated.values(), moving - 1, moving]))
    with closing(Decoders(1)) as decoders:
        views = dict.fromkeys([view, *(encoder.view for encoder in heated)], numbers)
        stills = render(workspace, decoders, clip, views)

    write_page(
        location,
        "explanation.html",
        reasons=reasons,
        seconds=seconds,
        is_sampled=sum(map(len, reasons.picks)) < sum(map(len, clip.picks)),
        scores=_score_charts(reasons, workspace, seconds, picked),
        attention=[
            charts.shares_over_time("Attention", seconds[frames], [(member.feed.title, weights)])
            for member, frames, weights in reasons.attention()
        ],
        confidence=_confidence_chart(reasons, seconds),
        selections=[
            (settings, len(selections[settings]), {n: pictures.photo(stills[view][n]) for n in frames})
            for settings, frames in chosen.items()
        ],
        flows=list(_flows(stills[view], moving)),
        flow_key=pictures.photo(pictures.flow_key()),
        heats=[
            _heat(encoder, {n: slopes[encoder][n] for n in frames}, stills[encoder.view], stills[view])
            for encoder, frames in heated.items()
        ],
    )


def _score_charts(
    reasons: Reasons, workspace: Workspace, seconds: Values, picked: FrameNumbers
) -> dict[str, list[charts.Chart]]:
    """By kind, a chart for each track of scores that the bank holds for the whole clip."""
    clip, feeds = reasons.clip, reasons.model.feeds
    tracks: dict[Track, FrameNumbers] = {motion_track(feed.recipe.motion): picked for feed in feeds}
    tracks |= {f.want.scorer.track: p for f, p in zip(feeds, reasons.picks, strict=True) if f.want.scorer}
    holding = workspace.bank.holdings([clip.video])[clip.video]
    frames = np.arange(clip.span.first, clip.span.stop)
    drawn: dict[str, list[charts.Chart]] = {"motion": [], "smart": []}
    for track, picks in tracks.items():
        if np.isin(frames, holding.frames(track.key)).all():
            (scores,) = workspace.bank.read([(clip.video, track.key, frames)])
            title = "Motion" if track.kind == "motion" else "SMART score"
            drawn[track.kind].append(
                charts.scores_with_picks(title, seconds[frames], scores, picks - frames[0])
            )
    return drawn


def _confidence_chart(reasons: Reasons, seconds: Values) -> charts.Chart:
    ends, probabilities = reasons.confidence()
    lines = [(reasons.model.classes[label], probabilities[:, label]) for label in reasons.top]
    return charts.shares_over_time("Confidence as frames are added", seconds[ends], lines)


def _flows(stills: Stills, numbers: FrameNumbers) -> Iterator[tuple[int, str, str]]:
    """Each frame's number, and its flow from the frame before as arrows and as colour, on one scale."""
    pairs = ([Frame.from_rgb(stills[n], n) for n in (later - 1, later)] for later in numbers.tolist())
    flows = [flow_between(earlier, later, MotionSettings("exact")) for earlier, later in pairs]
    fastest = (float(np.quantile(np.linalg.norm(flow, axis=2), 0.99)) for flow in flows)
    full = max([_LEAST_FULL_FLOW, *fastest])
    for number, flow in zip(numbers.tolist(), flows, strict=True):
        colours = pictures.photo(pictures.flow_colours(flow / full))
        yield number, pictures.flow_arrows(stills[number], flow / full), colours


def _heat(encoder: BackboneEncoder, slopes: dict[int, Values], inputs: Stills, stills: Stills) -> Heat:
    name = encoder.spec.name
    try:
        network = build_network(encoder.spec)
    except UsageError as error:  # cached features serve on a machine that lacks the weights
        return Heat(name, {}, f"Grad-CAM needs the backbone itself, but {error}")
    maps = grad_cam(network, np.stack([inputs[n] for n in slopes]), np.stack([*slopes.values()]))
    if maps is None:
        return Heat(name, {}, "This backbone has neither convolutional maps nor patch tokens")
    if not maps.any():
        return Heat(name, {}, "Through this backbone, no region of these frames speaks for the class")
    overlays = (
        pictures.heat_over(stills[n], heat) for n, heat in zip(slopes, maps / maps.max(), strict=True)
    )
    return Heat(name, dict(zip(slopes, map(pictures.photo, overlays), strict=True)))
