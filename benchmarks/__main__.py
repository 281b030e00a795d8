"""Runs benchmarks and prints their table: `python -m benchmarks [--full] [NAME...]`."""

import argparse
import importlib
import tempfile
from pathlib import Path

from benchmarks.table import markdown

SHORT = ("extraction", "workloads", "training", "bank_reads", "rescoring")
ALL = (*SHORT, "long_video", "bank_scale", "cluster", "choosing", "engines", "peer")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(ALL)}, or on a GPU cuda")
parser.add_argument("--full", action="store_true", help="larger inputs, and every benchmark if none is named")
arguments = parser.parse_args()

print(markdown(["Work", "Baseline", "framebank", "Ratio"], []), flush=True)
for name in arguments.names or (ALL if arguments.full else SHORT):
    with tempfile.TemporaryDirectory() as scratch:
        for row in importlib.import_module(f"benchmarks.{name}").measure(Path(scratch), full=arguments.full):
            print(f"| {' | '.join(row)} |", flush=True)
