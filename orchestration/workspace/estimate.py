"""A dry run: what the bank lacks, and about how much room that will take."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import numpy as np

from framebank.errors import BadVideo
from framebank.features.clips import Clip
from framebank.features.extraction.needs import Needs
from framebank.features.extraction.plan import frames_to_encode, lacking_in_spans, note_scores, spans_in
from framebank.features.extraction.records import Video
from framebank.features.motion import FLOW_WIDTH
from framebank.orchestration.workspace.planner import sources_of
from framebank.orchestration.workspace.workspace import Workspace
from framebank.storage import locate, shown

_SAMPLE_VIDEOS = 32


class Estimate(msgspec.Struct, frozen=True):
    """The sizes are scaled up from a sample. A renamed file counts as missing until it has been hashed."""

    videos: int
    frames_to_embed: int
    bank_bytes: int
    paths: list[str]


def estimate(workspace: Workspace, clips: Sequence[Clip], needs: Needs) -> Estimate:
    with tempfile.TemporaryDirectory() as stand_in:
        filesystem, path = locate(workspace.location)
        if not (filesystem.exists(path) and filesystem.ls(path)):
            workspace.location = stand_in  # so that a dry run creates no bank
        planner, retry = workspace.planner, workspace.options.get("retry_failed", False)
        _, missing = planner.plan(sources_of(clips), needs, retry_failed=retry)
    workspace.record.clear()
    sample = missing[:: len(missing) // _SAMPLE_VIDEOS + 1]
    sizes = []
    for source in sample:
        (video,) = (
            planner.recalled([source], needs) if source.path in planner.hashes else [Video(source, "", "0")]
        )
        with suppress(BadVideo):
            sizes.append(_size_of_work(video, needs))
    frames, size = (np.mean(sizes, axis=0) * len(missing)).round().astype(int).tolist() if sizes else (0, 0)
    return Estimate(len(missing), frames, size, [shown(source.path) for source in missing])


def _size_of_work(video: Video, needs: Needs) -> tuple[int, int]:
    from framebank.features.video.reader import VideoReader

    size = 0
    if not video.timeline:
        with VideoReader(video.source.path) as reader:
            video.timeline, _ = reader.survey()
        size += video.timeline.values.nbytes
    spans = spans_in(video, needs)
    for track in {t for want in needs.wants for t in (want.scores_track, *want.motion_tracks) if t}:
        frames = lacking_in_spans(video, track, spans)
        size += 4 * len(frames) * (FLOW_WIDTH if track.kind == "flow" else 1)
        note_scores(video, track, frames, np.zeros(len(frames)))  # any scores pick as many frames
    lacks = frames_to_encode(video, needs)
    size += sum(len(frames) * needs.encoders[key].frame_bytes for key, frames in lacks.items())
    return sum(map(len, lacks.values())), size
