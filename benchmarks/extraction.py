"""The headline: 20 motion-selected frames of each UCF11 clip through ResNet-18, as whole commands."""

import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.commands import Timed, framebank, settings, timed
from benchmarks.floor import against_the_floor
from benchmarks.footage import ucf11
from benchmarks.table import Row

INTERFACES = {
    "from Python": "import sys, framebank; framebank.extract(sys.argv[1], bank=sys.argv[2])",
    "in a Beam pipeline of one's own": """
import glob, sys, apache_beam as beam, framebank, framebank.pipelines
with beam.Pipeline(runner="FnApiRunner") as pipeline:
    paths = pipeline | beam.Create(glob.glob(sys.argv[1] + "/*"))
    paths | framebank.pipelines.ExtractFeatures(needs=framebank.needs_of(), site=framebank.Site(sys.argv[2]))
""",
}


def plain(videos: Path, *options: object) -> Timed:
    with tempfile.TemporaryDirectory() as out:
        return timed("-m", "benchmarks.plain_loop", videos, f"{out}/features", *options)


def ours(videos: Path, overrides: dict[str, object], *options: object, bank: Path | None = None) -> Timed:
    """On an empty bank, once the backbone has been converted: that happens once on a machine."""
    with tempfile.TemporaryDirectory() as folder:
        first = min(path for path in videos.rglob("*") if path.is_file())
        one_frame = settings(overrides | {"select.method": "uniform", "select.frames": 1})
        framebank("extract", first, "--bank", f"{folder}/first", *one_frame)
        return framebank(
            "extract", videos, "--bank", bank or f"{folder}/bank", *settings(overrides), *options
        )


def compare(work: str, baseline: Timed, run: Timed) -> Row:
    figures = [f"{each.seconds:.1f} s, {each.peak_bytes / 1e9:.2f} GB" for each in (baseline, run)]
    return Row(work, *figures, f"{baseline.seconds / run.seconds:.1f}×")


def mean_of(first: Timed, second: Timed) -> Timed:
    return first._replace(seconds=(first.seconds + second.seconds) / 2)


def measure(scratch: Path, *, full: bool) -> list[Row]:
    """All 274 clips even in the short form, as this is the figure that the README gives."""
    videos, bank = ucf11(scratch), scratch / "headline-bank"
    int8 = {"backbone.precision": "int8"}
    before = ours(videos, {}, bank=bank), ours(videos, int8)
    baseline = plain(videos)
    # A shared machine's speed drifts, and the plain loop averages it over minutes.
    after = ours(videos, int8), ours(videos, {})
    auto, quantised = map(mean_of, before, reversed(after), strict=True)
    work = f"20 motion-selected frames, ResNet-18, {auto.result['extracted']} UCF11 clips"
    return [
        compare(work, baseline, auto),
        *against_the_floor(scratch, auto),
        compare("The same with `int8`", baseline, quantised),
        *start_up(scratch, bank),
        *interfaces(scratch),
    ]


def interfaces(scratch: Path) -> list[Row]:
    """They take turns, three times over, so that drift touches each alike."""
    videos, seconds = ucf11(scratch, every=8), defaultdict(list)
    for turn in range(3):
        seconds["command"].append(framebank("extract", videos, "--bank", scratch / f"turn {turn}").seconds)
        for way, program in INTERFACES.items():
            seconds[way].append(timed("-c", program, videos, scratch / f"{way} {turn}").seconds)
    command, *others = map(median, seconds.values())
    return [
        Row(
            f"An eighth of the clips {way}",
            f"command: {command:.1f} s",
            f"{each:.1f} s",
            f"{command / each:.2f}×",
        )
        for way, each in zip(INTERFACES, others, strict=True)
    ]


def start_up(scratch: Path, bank: Path) -> list[Row]:
    commands = {
        "The same again, all cached": lambda: framebank("extract", ucf11(scratch), "--bank", bank),
        "One new clip": lambda: ours(ucf11(scratch, every=1000), {}),
        "`framebank --help`": lambda: timed("-m", "framebank", "--help"),
    }
    return [
        Row(work, "–", f"{median(run().seconds for _ in range(3)):.2f} s", "–")
        for work, run in commands.items()
    ]
