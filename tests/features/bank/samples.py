"""Made-up records whose values follow from their names, so that any read can be checked."""

import zlib
from pathlib import Path

import numpy as np

from framebank.features.tracks import Segment, Sighting, Track, VideoFacts

EMBEDDING, MOTION = Track.of("embedding", backbone="made-up"), Track.of("motion")
FACTS = VideoFacts(frame_count=40, duration_seconds=1.6, width=32, height=24)


def values_of(video, track, frames):
    numbers = np.asarray(frames, np.float64) + zlib.crc32(video.encode()) % 100_000 + 0.5
    return numbers if track == MOTION else (numbers[:, None] * np.arange(1, 9)).astype(np.float32)


def segment(video, track=EMBEDDING, frames=range(10), facts=FACTS):
    return Segment(video, facts, track, np.array(frames, np.int64), values_of(video, track, frames), "test")


def records(*videos):
    return [
        record
        for video in videos
        for record in (segment(video), segment(video, MOTION), Sighting(f"/clips/{video}.avi", "1", video))
    ]


def assert_holds(bank, videos):
    requests = [(video, track) for video in videos for track in (EMBEDDING, MOTION)]
    answers = bank.read([(video, track.key, None) for video, track in requests])
    for (video, track), values in zip(requests, answers, strict=True):
        assert np.array_equal(values, values_of(video, track, range(10)))
    assert set(videos) <= {sighting.video for sighting in bank.sightings().values()}


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def data_file(bank, video, track=EMBEDDING):
    row = bank.holdings([video])[video].segments[track.key][0]
    return Path(bank.location, row.path), row.offset


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)
