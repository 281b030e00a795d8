import apache_beam as beam
from apache_beam.testing.util import assert_that, equal_to

import framebank
from framebank.pipelines import (
    EmbedFrames,
    IdentifyVideos,
    ScoreFrames,
    ScoreMotion,
    SelectFrames,
    WriteShards,
)
from tests.quick import PIXELS


def test_the_stages_in_a_pipeline_of_ones_own_fill_the_bank(slides, tmp_path):
    (tmp_path / "junk.mp4").write_bytes(b"junk")
    paths = [*map(str, (slides / "left").rglob("*.mp4")), str(tmp_path / "junk.mp4")]
    job = {"needs": framebank.needs_of(overrides=PIXELS), "site": framebank.Site(str(tmp_path / "bank"))}
    with beam.Pipeline(runner="FnApiRunner") as pipeline:
        records = pipeline | beam.Create(paths)
        for stage in (IdentifyVideos, ScoreMotion, ScoreFrames, SelectFrames, EmbedFrames):
            records |= stage(**job)
        rejected = records | WriteShards(site=job["site"]) | beam.Filter(lambda outcome: outcome.reason)
        assert_that(rejected | beam.Map(lambda outcome: outcome.path), equal_to(paths[-1:]))
    assert framebank.extract(slides / "left", bank=tmp_path / "bank", overrides=PIXELS).cached == 10
