"""What each stage of the headline job costs alone on one core, and how near the whole command comes."""

import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

import framebank
from benchmarks.commands import Timed
from benchmarks.footage import ucf11
from benchmarks.table import Row
from framebank.features.farneback import MotionMeter
from framebank.features.video.reader import VideoReader
from framebank.machine import usable_cores


def against_the_floor(scratch: Path, run: Timed) -> list[Row]:
    """The stages are timed on every tenth clip, and scaled to the frames of `run`."""
    (want,), seconds, frames = framebank.needs_of().wants, Counter(), Counter()
    (encoder,) = want.encoders
    cv2.setNumThreads(1)
    encoder.encode(np.zeros((1, 224, 224, 3), np.uint8), device="cpu", cores=1)

    @contextmanager
    def stage(name: str):
        started = time.perf_counter()
        yield
        seconds[name] += time.perf_counter() - started

    for path in ucf11(scratch, every=10).iterdir():
        with stage("Decoding"), VideoReader(str(path)) as reader:
            decoded = list(reader.frames())
        with stage("Flow"):
            list(map(MotionMeter(want.motion, histogram=False).measure, decoded))
        with stage("Scaling"):
            pixels = np.stack([frame.render(encoder.view) for frame in decoded[:20]])
        with stage("Backbone"):
            encoder.encode(pixels, device="cpu", cores=1)
        frames.update(Decoding=len(decoded), Flow=len(decoded), Scaling=len(pixels), Backbone=len(pixels))
    decoded_count, embedded_count = run.result["frames_decoded"], run.result["frames_embedded"]
    counts = dict(zip(frames, (decoded_count, decoded_count, embedded_count, embedded_count), strict=True))
    floors = {name: seconds[name] / frames[name] * counts[name] / usable_cores() for name in frames}
    floors["Start-up, Beam, the bank and contention"] = run.seconds - sum(floors.values())
    return [
        Row(f"– {name}", "–", f"{each:.1f} s", f"{each / run.seconds:.0%} of it")
        for name, each in floors.items()
    ]
