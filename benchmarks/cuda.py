"""On a GPU: the engine alone on each built-in backbone, and a long job beside the plain loop."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

from benchmarks.engines import BACKBONES, SIZE, in_eights, third_frame
from benchmarks.extraction import compare, ours, plain
from benchmarks.footage import copies, ucf11
from benchmarks.table import Row
from framebank.machine import usable_cores
from framebank.models.backbones import BackboneSettings, describe_backbone, load_backbone
from framebank.models.backbones.network import build_network
from framebank.models.backbones.samples import lowest_cosine


def measure(scratch: Path, *, full: bool) -> Iterator[Row]:
    frames = np.stack([third_frame(clip) for clip in sorted(ucf11(scratch).iterdir())])
    for title in BACKBONES:
        yield engine_row(title, frames)
    yield long_job_row(scratch, clips=(160 if full else 20) * usable_cores())


def engine_row(title: str, frames: np.ndarray) -> Row:
    spec = describe_backbone(BackboneSettings(name=BACKBONES[title], size=SIZE))
    backbone, network = load_backbone(spec, device="cuda", cores=usable_cores()), build_network(spec)
    cosine = lowest_cosine(backbone.embed(frames), in_eights(network, frames))
    network.cuda()
    batch = np.resize(frames, (256, SIZE, SIZE, 3))
    baseline = rate(lambda frames: in_eights(network, frames, "cuda"), batch, calls=4, callers=1)
    engine = rate(backbone.embed, batch, calls=200, callers=8)
    return Row(
        f"{title} on {torch.cuda.get_device_name()}, frames a second",
        f"torch fp32: {baseline:,.0f}",
        f"{backbone.engine}: {engine:,.0f}, cosine {cosine:.4f}",
        f"{engine / baseline:.1f}×",
    )


def long_job_row(scratch: Path, *, clips: int) -> Row:
    videos = copies(scratch / "long-job", clips)
    run = ours(videos, {}, "--device", "cuda")
    work = f"20 motion-selected frames, ResNet-18, {run.result['extracted']:,} clips, {usable_cores()} cores"
    return compare(work, plain(videos, "--device", "cuda"), run)


def rate(embed: Callable, batch: np.ndarray, *, calls: int, callers: int) -> float:
    with ThreadPoolExecutor(callers) as threads:
        list(threads.map(embed, [batch] * callers))
        started = time.perf_counter()
        list(threads.map(embed, [batch] * calls))
        return calls * len(batch) / (time.perf_counter() - started)
