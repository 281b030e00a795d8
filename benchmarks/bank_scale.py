"""Open a large bank in a new process and plan 1,000 new videos, before and after gc."""

import hashlib
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.table import Row
from framebank.features.bank import Bank, collect, describe
from framebank.features.tracks import Segment, Sighting, Track, VideoFacts

VIDEOS_A_COMMIT = 100
FACTS = VideoFacts(frame_count=40, duration_seconds=1.6, width=320, height=240)
# The values are few, to spare the disk: their size does not change what planning reads.
TRACKS = {
    Track.of("time"): np.arange(40),
    Track.of("motion"): np.arange(40),
    Track.of("embedding"): np.arange(0, 40, 2),
}

# The peak is read from /proc, because ru_maxrss would include that of the parent process.
PLAN = """
import pathlib, sys
from framebank.features.bank import Bank
bank = Bank(sys.argv[1])
assert not bank.sightings([f"/archive/new/{number}.mp4" for number in range(1000)])
assert not bank.holdings([f"{number:032x}" for number in range(1000)])
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def measure(scratch: Path, *, full: bool) -> list[Row]:
    count = 1_000_000 if full else 30_000
    bank = Bank(scratch / "large-bank", shard_format="hdf5", create=True)
    commit_seconds = [_commit(bank, first) for first in range(0, count, VIDEOS_A_COMMIT)]
    first, last = 1000 * np.median(commit_seconds[:50]), 1000 * np.median(commit_seconds[-50:])
    work = f"Open a bank of {count:,} videos and plan 1,000 new ones"
    rows = [
        Row(
            f"Commit {VIDEOS_A_COMMIT} videos to a bank of {count:,}",
            f"to a new bank: {first:.0f} ms",
            f"{last:.0f} ms",
            f"{last / first:.1f}× the time",
        ),
        Row(f"{work}, {len(commit_seconds):,} fragments", "–", *_plan(bank)),
    ]
    started = time.perf_counter()
    collect(bank, grace_seconds=0)
    gc_seconds = time.perf_counter() - started
    index = f"{describe(bank).index_bytes / count:.0f} bytes of index a video"
    return [
        *rows,
        Row(f"gc of a bank of {count:,} videos", "–", f"{gc_seconds:.0f} s", index),
        Row(f"{work}, after gc", "–", *_plan(bank)),
    ]


def _commit(bank: Bank, first: int) -> float:
    random, records = np.random.default_rng(first), []
    for number in range(first, first + VIDEOS_A_COMMIT):
        video = hashlib.sha256(str(number).encode()).hexdigest()[:32]
        stamp = ":".join(map(str, random.integers(10**9, size=4)))
        records.append(Sighting(f"/archive/camera-{number % 97}/{number}.mp4", stamp, video))
        for track, frames in TRACKS.items():
            records.append(Segment(video, FACTS, track, frames, random.random(len(frames), np.float32)))
    started = time.perf_counter()
    bank.write(records)
    return time.perf_counter() - started


def _plan(bank: Bank) -> tuple[str, str]:
    started = time.perf_counter()
    peak_kib = subprocess.check_output([sys.executable, "-c", PLAN, bank.location])
    return f"{time.perf_counter() - started:.2f} s", f"{int(peak_kib) * 1024 / 1e6:.0f} MB"
