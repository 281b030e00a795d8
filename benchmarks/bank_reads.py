"""Shuffled reads from a bank, checksums included, against one .npy file a video. All is in memory."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.table import Row
from framebank.features.bank import SHARD_FORMATS, Bank
from framebank.features.tracks import Segment, Track, VideoFacts

TRACK = Track.of("embedding")
FACTS = VideoFacts(frame_count=160, duration_seconds=6.4, width=320, height=240)
FRAMES = np.arange(4, 160, 8)
BATCH, EPOCHS = 32, 5


def measure(scratch: Path, *, full: bool) -> list[Row]:
    random = np.random.default_rng(0)
    videos = [f"{number:032x}" for number in range(10_000 if full else 2000)]
    folder = scratch / "npy"
    folder.mkdir()
    banks = [Bank(scratch / f"{name}-bank", shard_format=name, create=True) for name in SHARD_FORMATS]
    for first in range(0, len(videos), 100):
        values = {
            video: random.random((len(FRAMES), 512), np.float32) for video in videos[first : first + 100]
        }
        for video in values:
            np.save(folder / f"{video}.npy", values[video])
        for bank in banks:
            bank.write(Segment(video, FACTS, TRACK, FRAMES, values[video]) for video in values)

    def rate(read: Callable[[list[str]], object]) -> float:
        """Videos a second over some epochs, the first one's look-ups included."""
        orders = [random.permutation(videos).tolist() for _ in range(EPOCHS)]
        started = time.perf_counter()
        for order in orders:
            for first in range(0, len(order), BATCH):
                read(order[first : first + BATCH])
        return EPOCHS * len(videos) / (time.perf_counter() - started)

    plain = rate(lambda batch: [np.load(f"{folder}/{video}.npy") for video in batch])
    rows = []
    for bank in banks:
        ours = rate(lambda batch, bank=bank: bank.read([(video, TRACK.key, FRAMES) for video in batch]))
        work = f"Shuffled reads of 20 × 512 values in batches of {BATCH}, {bank.shard_format}"
        rows.append(Row(work, f"one .npy a video: {plain:,.0f}/s", f"{ours:,.0f}/s", f"{ours / plain:.1f}×"))
    return rows
