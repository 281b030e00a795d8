"""Frames for pages, decoded by child processes that can be killed."""

from framebank.errors import BadVideo
from framebank.features.extraction.decoders import Decoders
from framebank.features.extraction.plan import remembered_path
from framebank.features.extraction.records import KeptFrames, Placed, Source, Video
from framebank.features.extraction.site import Site
from framebank.features.tracks import FrameNumbers, VideoFacts
from framebank.features.video.timeline import TIME_TRACK, Timeline, TimelineMismatch
from framebank.features.views import View
from framebank.orchestration.workspace import Workspace


def view_within(facts: VideoFacts, side: int) -> View:
    """The video's own shape, with `side` pixels along its longer edge."""
    scale = side / max(facts.width, facts.height)
    return View(max(round(facts.width * scale), 1), max(round(facts.height * scale), 1))


def timeline_of(workspace: Workspace, clip: Placed) -> Timeline:
    return Timeline(clip.facts, *workspace.bank.read([(clip.video, TIME_TRACK.key, None)]))


def render(
    workspace: Workspace, decoders: Decoders, clip: Placed, wanted: dict[View, FrameNumbers]
) -> KeptFrames:
    """Raises BadVideo unless the file still holds the content from which the clip's features were made."""
    path = clip.span.clip.path
    sightings = workspace.bank.sightings([remembered_path(path)]).values()
    stamp = next((seen.stamp for seen in sightings if seen.video == clip.video), "")
    video = Video(Source.of(path), stamp, clip.video, timeline=timeline_of(workspace, clip))
    stall_seconds = workspace.options.get("stall_seconds", Site("").stall_seconds)
    try:
        return decoders.call(("render", (video, wanted)), stall_seconds=stall_seconds).kept
    except TimelineMismatch as mismatch:
        raise BadVideo("unstable", str(mismatch), passing=True) from mismatch
