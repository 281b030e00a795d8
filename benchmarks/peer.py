"""Decoding and sampling alone, on one core, beside TorchCodec. It needs `pip install torchcodec`."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torchcodec.decoders import VideoDecoder
from torchcodec.transforms import Resize

from benchmarks.footage import recording, ucf11
from benchmarks.table import Row
from framebank.features.video.reader import VideoReader
from framebank.features.views import View

SIZE = (224, 224)


def uniform(count: int) -> np.ndarray:
    return np.unique((2 * np.arange(20) + 1) * count // 40)


def ours(path: Path) -> None:
    with VideoReader(str(path)) as reader:
        timeline, _ = reader.survey()
        for frame in reader.frames_at(timeline, uniform(timeline.facts.frame_count)):
            frame.render(View(*SIZE))


def theirs(path: Path, mode: str) -> None:
    decoder = VideoDecoder(path, seek_mode=mode, num_ffmpeg_threads=1, transforms=[Resize(SIZE)])
    decoder.get_frames_at(uniform(len(decoder)).tolist())


def milliseconds(sample: Callable[[Path], None], paths: list[Path]) -> float:
    sample(paths[0])
    started = time.perf_counter()
    for path in paths:
        sample(path)
    return 1000 * (time.perf_counter() - started) / len(paths)


def measure(scratch: Path, *, full: bool) -> list[Row]:
    torch.set_num_threads(1)
    works = {
        "a UCF11 clip": sorted(ucf11(scratch, every=2 if full else 10).iterdir()),
        "a ten-minute video": [
            recording(scratch / f"{number}.mp4", minutes=10, clip=number)
            for number in range(8 if full else 2)
        ],
    }
    rows = []
    for work, paths in works.items():
        exact, rough = (
            milliseconds(lambda path, mode=mode: theirs(path, mode), paths)
            for mode in ("exact", "approximate")
        )
        own = milliseconds(ours, paths)
        peer = f"TorchCodec: {exact:.0f} ms ({rough:.0f} ms if approximate)"
        rows.append(
            Row(f"Decoding 20 uniform frames of {work}", peer, f"{own:.0f} ms", f"{exact / own:.1f}×")
        )
    return rows
