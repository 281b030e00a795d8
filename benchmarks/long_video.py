"""Time and memory as a video grows tenfold."""

from pathlib import Path

from benchmarks.commands import DATA, Timed
from benchmarks.extraction import ours
from benchmarks.footage import h264, recording
from benchmarks.table import Row

WORKS = {
    "whole": [{}],
    "in 30 s windows": [{"backbone.name": "mobilenetv2_100.ra_in1k"}, "--window", 30],
}


def measure(scratch: Path, *, full: bool) -> list[Row]:
    lengths = (6, 60) if full else (1, 10)
    folders = [recording(scratch / f"{minutes}/video.mp4", minutes=minutes).parent for minutes in lengths]
    rows = []
    for work, options in WORKS.items():
        short, long = (ours(folder, *options) for folder in folders)
        time, memory = long.seconds / short.seconds, long.peak_bytes / short.peak_bytes
        growth = f"{time:.1f}× the time, {memory:.2f}× the memory"
        rows.append(
            Row(
                f"A {lengths[1]}-minute video, {work}",
                f"{lengths[0]} minutes: {cost(short)}",
                cost(long),
                growth,
            )
        )
    source, repeats = DATA / "awkward/bigbuckbunny.mp4", 125 if full else 12
    large = h264(scratch / "1080p/video.mp4", source, frames=120, size=(1920, 1080), repeats=repeats)
    work = f"{120 * repeats / 25:.0f} s of 1080p in 30 s windows, ResNet-18"
    return [*rows, Row(work, "–", cost(ours(large.parent, {}, "--window", 30)), "–")]


def cost(run: Timed) -> str:
    return f"{run.seconds:.1f} s, {run.peak_bytes / 1e9:.2f} GB"
