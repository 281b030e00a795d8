"""Time and memory as a video grows tenfold."""

from pathlib import Path

from benchmarks.commands import Timed, framebank, settings
from benchmarks.footage import recording
from benchmarks.table import Row

WORKS = {
    "whole": [],
    "in 30 s windows": ["--window", 30, *settings({"backbone.name": "mobilenetv2_100.ra_in1k"})],
}


def measure(scratch: Path, *, full: bool) -> list[Row]:
    lengths = (6, 60) if full else (1, 10)
    videos = [recording(scratch / f"{minutes}-minutes.mp4", minutes=minutes) for minutes in lengths]
    rows = []
    for number, (work, options) in enumerate(WORKS.items()):
        short, long = (framebank("extract", v, "--bank", f"{v}.bank{number}", *options) for v in videos)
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
    return rows


def cost(run: Timed) -> str:
    return f"{run.seconds:.1f} s, {run.peak_bytes / 1e9:.2f} GB"
