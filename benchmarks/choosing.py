"""The default sweep, and five folds of the pooled head, on a warm bank."""

import os
from pathlib import Path

from benchmarks.accuracy import FOLDS
from benchmarks.commands import DATA, framebank
from benchmarks.table import Row


def measure(scratch: Path, *, full: bool) -> list[Row]:
    """FRAMEBANK_BANKS may name the folder of `benchmarks.accuracy`, whose banks are warm already."""
    rows, banks = [], Path(os.environ.get("FRAMEBANK_BANKS") or scratch)
    for data in FOLDS if full else ["weizmann"]:
        job = [DATA / data, "--bank", banks / data / "dinov2-pooled.bank"]
        sweep = ["sweep", *job, "--out", scratch / f"{data}-sweep", "--protocol", FOLDS[data]]
        if framebank("extract", *job, "--recipe", "dinov2-pooled").result["extracted"]:
            framebank(*sweep)
        folds = framebank("evaluate", *job, "--recipe", "dinov2-pooled", "--protocol", "group-kfold")
        for work, run in {
            "The default sweep": framebank(*sweep),
            "`dinov2-pooled` over five folds": folds,
        }.items():
            assert run.result["extracted"] == 0
            rows.append(Row(f"{work}, {data}, warm bank", "–", f"{run.seconds:.1f} s", "–"))
    return rows
