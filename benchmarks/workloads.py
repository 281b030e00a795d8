"""Extraction beside the plain loop on other work: all frames, 1080p, and long videos."""

from pathlib import Path

from benchmarks.commands import DATA
from benchmarks.extraction import compare, ours, plain
from benchmarks.footage import h264, recording, ucf11
from benchmarks.table import Row

# With the share of UCF11 that keeps the plain loop near half a minute.
BACKBONES = {
    "ResNet-18": ("resnet18.tv_in1k", 46),
    "MobileNetV2": ("mobilenetv2_100.ra_in1k", 28),
    "DINOv2-S": ("vit_small_patch14_dinov2.lvd142m", 137),
}


def measure(scratch: Path, *, full: bool) -> list[Row]:
    rows, scale = [], 8 if full else 1
    for title, (name, every) in BACKBONES.items():
        videos = ucf11(scratch, every // scale)
        overrides = {"select.method": "all", "backbone.name": name, "backbone.size": 224}
        run, baseline = ours(videos, overrides), plain(videos, "--method", "all", "--backbone", name)
        rows.append(compare(f"All frames, {title}, {run.result['frames_embedded']:,} frames", baseline, run))
        int8 = ours(videos, overrides | {"backbone.precision": "int8"})
        rows.append(compare("The same with `int8`", baseline, int8))

    large, source = scratch / "1080p", DATA / "awkward/bigbuckbunny.mp4"
    for number in range(2):
        h264(large / f"{number}.mp4", source, frames=60 + number, size=(1920, 1080), repeats=scale)
    run = ours(large, {})
    rows.append(
        compare(f"Motion selection, {run.result['frames_decoded']} frames of 1080p H.264", plain(large), run)
    )

    long, count = scratch / "ten-minutes", 8 * scale
    for number in range(count):
        recording(long / f"{number}.mp4", minutes=10, clip=number)
    work = f"20 uniform frames of {count} ten-minute videos; the plain loop seeks"
    return [
        *rows,
        compare(work, plain(long, "--method", "uniform"), ours(long, {"select.method": "uniform"})),
    ]
