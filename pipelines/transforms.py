"""The public transforms. They form one straight line, so that Beam fuses them and no pixel is shuffled."""

from typing import Any, ClassVar

import apache_beam as beam

from framebank.features.extraction.embed_frames import embed_frames
from framebank.features.extraction.identify import identify_video
from framebank.features.extraction.ledger import run_folder
from framebank.features.extraction.needs import Needs
from framebank.features.extraction.records import Piece, Source, Video
from framebank.features.extraction.score_frames import score_frames
from framebank.features.extraction.score_motion import score_motion
from framebank.features.extraction.select_frames import select_missing_frames
from framebank.features.extraction.site import Site, station_at
from framebank.features.extraction.stage import Step
from framebank.pipelines.dofns import RunStep, Write


def _light(needs: Needs, site: Site) -> Needs:
    """Weights reach the workers through the bank: Beam takes minutes to compress them into its graph."""
    if needs.scorers:
        station_at(site)  # creates the bank
    return needs.stowed(run_folder(site))


class _Stage(beam.PTransform):
    step: ClassVar[Step]
    takes: ClassVar[type[Source | Video | Piece]]
    per_core: ClassVar[int] = 1

    def __init__(self, *, needs: Needs, site: Site) -> None:
        super().__init__()
        self.needs, self.site = _light(needs, site), site

    def expand(self, records: Any) -> Any:
        step = type(self).step
        return records | beam.ParDo(RunStep(step, self.takes, self.needs, self.site, self.per_core))


class IdentifyVideos(_Stage):
    """Paths or `Source`s in; the `Video`s of which the bank lacks something out."""

    step, takes = identify_video, Source

    def expand(self, records: Any) -> Any:
        return super().expand(records | beam.Map(Source.of))


class ScoreMotion(_Stage):
    """Decodes each `Video` for its timeline, motion scores and flow."""

    step, takes = score_motion, Video


class ScoreFrames(_Stage):
    """Scores each `Video`'s frames with SMART, where a selection asks for that."""

    step, takes = score_frames, Video


class SelectFrames(_Stage):
    """Turns each `Video` into `Piece`s: the picked frames that the bank lacks."""

    step, takes, per_core = select_missing_frames, Video, 0


class EmbedFrames(_Stage):
    """Puts each `Piece` through the backbones; while some wait for frames, others compute."""

    step, takes, per_core = embed_frames, Piece, 2


class WriteShards(beam.PTransform):
    """Commits the finished records to the bank, and passes on the `Outcome`s."""

    def __init__(self, *, site: Site) -> None:
        super().__init__()
        self.site = site

    def expand(self, records: Any) -> Any:
        return records | beam.ParDo(Write(self.site))


class ExtractFeatures(beam.PTransform):
    """Paths or `Source`s in; the bank filled, and `Outcome`s out."""

    def __init__(self, *, needs: Needs, site: Site) -> None:
        super().__init__()
        self.needs, self.site = _light(needs, site), site

    def expand(self, sources: Any) -> Any:
        needs, site = self.needs, self.site
        videos = sources | IdentifyVideos(needs=needs, site=site) | ScoreMotion(needs=needs, site=site)
        if needs.scorers:
            videos |= ScoreFrames(needs=needs, site=site)
        pieces = videos | SelectFrames(needs=needs, site=site)
        return pieces | EmbedFrames(needs=needs, site=site) | WriteShards(site=site)
