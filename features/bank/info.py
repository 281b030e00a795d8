"""info: what a bank holds, from its index alone."""

from collections import Counter

import msgspec

from framebank.features.bank.bank import Bank
from framebank.features.bank.holding import holdings_in, newest_sightings
from framebank.features.bank.layout import FORMAT_VERSION
from framebank.features.bank.shards import list_shards
from framebank.features.bank.tombstones import retired_by
from framebank.storage import shown


class TrackInfo(msgspec.Struct):
    key: str
    kind: str
    settings: str
    videos: int = 0
    frames: int = 0
    coverage: float = 0.0  # the share that it holds of all frames of all the bank's videos
    bytes: int = 0
    engines: list[str] = []


class FailureInfo(msgspec.Struct):
    video: str
    reason: str
    message: str
    paths: list[str] = []


class BankInfo(msgspec.Struct):
    location: str
    format_version: int
    videos: int = 0
    paths: int = 0
    frames: int = 0
    hours: float = 0.0
    tracks: list[TrackInfo] = []
    failures: list[FailureInfo] = []
    shards: dict[str, int] = {}  # how many of each format
    fragments: int = 0
    shard_bytes: int = 0
    index_bytes: int = 0
    retired_bytes: int = 0  # of shards that wait for gc
    damaged: list[str] = []  # index files; verify checks the shards too


def describe(bank: Bank) -> BankInfo:
    bank.refresh()
    index = bank.index
    info = BankInfo(bank.files.shown(), FORMAT_VERSION, damaged=bank.damaged_index_files())
    tracks = {track.key: TrackInfo(track.key, track.kind, track.settings) for track in index.tracks.values()}
    failures = {}
    for rows in index.walk():
        for video, holding in holdings_in(rows).items():
            if failure := holding.failure:
                failures[video] = FailureInfo(video, failure.reason, failure.message)
            if holding.facts and holding.segments:
                info.videos += 1
                info.frames += holding.facts.frame_count
                info.hours += holding.facts.duration_seconds / 3600
            for key, segments in holding.segments.items():
                track, frames = tracks[key], len(holding.frames(key))
                track.videos += 1
                track.frames += frames
                track.bytes += frames * segments[0].frame_bytes
                track.engines = sorted({*track.engines, *(row.engine for row in segments)} - {""})
    for rows in index.walk(only_sightings=True):
        for row in newest_sightings(rows).values():
            info.paths += 1
            if row.video in failures:
                failures[row.video].paths.append(shown(row.sighting().path))
    for track in tracks.values():
        track.coverage = track.frames / max(info.frames, 1)
    info.tracks = [tracks[key] for key in sorted(tracks)]
    info.failures = sorted(failures.values(), key=lambda failure: (failure.paths, failure.video))
    info.fragments, info.index_bytes = (
        len(index.fragments),
        sum(len(part.content) for part in index.fragments),
    )

    retired, formats = retired_by(index.tombstones), Counter[str]()
    for shard in list_shards(bank.files).values():
        if shard.path in retired:
            info.retired_bytes += sum(shard.sizes.values())
        else:
            info.shard_bytes += sum(shard.sizes.values())
            formats.update([shard.format] if shard.format else [])
    info.shards = dict(sorted(formats.items()))
    return info
