"""The tables of docs/methods.md: `python -m benchmarks.accuracy FOLDER`.

FOLDER keeps the banks and each finished row, so a run that is cut short goes on where it stopped.
Every command gets one core, and its cost is CPU time, so several may run side by side.
"""

import argparse
import json
from pathlib import Path

from benchmarks.commands import DATA, framebank, settings
from benchmarks.table import markdown

FOLDS = {"weizmann": "leave-one-group-out", "ucf11": "group-kfold"}
RECIPES = {
    "dinov2-pooled": {},
    "resnet18-bilstm-mha": {},
    "mobilenetv2-bilstm": {},
    "efficientnet-lstm": {"backbone.name": "efficientnet_b0.ra_in1k"},
    "dilated-convlstm": {},
    "convrbm-lstm": {},
}
METHODS, FRAME_COUNTS = ("random", "uniform", "motion", "smart"), (4, 8, 16)
ONE_CORE = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def remembered(folder: Path, data: str, name: str, job: str, bank: str, *words: object) -> dict:
    saved = folder / data / f"{name}.json"
    if not saved.exists():
        place = ["--bank", folder / data / f"{bank}.bank", "--out", folder / data / name]
        run = framebank(job, DATA / data, *place, "--workers", 1, *words, environment=ONE_CORE)
        saved.write_text(json.dumps(run.result | {"cpu_seconds": run.cpu_seconds}))
    return json.loads(saved.read_text())


def accuracy(result: dict) -> str:
    low, high = result["metrics"]["interval"]
    return f"{result['accuracy'] * 100:.1f} ({low * 100:.0f}–{high * 100:.0f})"


def recipe_cells(folder: Path, data: str, recipe: str) -> list[str]:
    """`run` on an empty bank, with groups held out once."""
    result = remembered(folder, data, recipe, "run", recipe, "--recipe", recipe, *settings(RECIPES[recipe]))
    return [accuracy(result), f"{result['cpu_seconds']:.0f}"]


def fold_cells(folder: Path, data: str) -> list[str]:
    """Every clip tested once, for what is quick enough to train in every fold."""
    protocol = ["--protocol", FOLDS[data]]
    alone = remembered(
        folder, data, "folds", "evaluate", "dinov2-pooled", "--recipe", "dinov2-pooled", *protocol
    )
    return [accuracy(alone), accuracy(remembered(folder, data, "sweep", "sweep", "dinov2-pooled", *protocol))]


def selection_cells(folder: Path, data: str) -> dict[str, list[str]]:
    """ResNet-18 and the pooled head, on the one split that the recipes were tested on."""
    grid = [f"select.method={','.join(METHODS)}", f"select.frames={','.join(map(str, FRAME_COUNTS))}"]
    words = ["--set", "head.kind=pooled", "--vary", grid[0], "--vary", grid[1]]
    ranking = remembered(folder, data, "selection", "sweep", "convrbm-lstm", *words)["ranking"]
    tested = {entry["name"]: f"{entry['test_accuracy'] * 100:.1f}" for entry in ranking}
    return {m: [tested[f"select.method={m}, select.frames={n}"] for n in FRAME_COUNTS] for m in METHODS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", nargs="+", choices=FOLDS, default=list(FOLDS))
    arguments = parser.parse_args()
    folder, sets = arguments.folder, arguments.data
    rows = [[f"`{r}`", *(cell for data in sets for cell in recipe_cells(folder, data, r))] for r in RECIPES]
    print(
        markdown(["Recipe", *(f"{data} {unit}" for data in sets for unit in ("%", "CPU s"))], rows),
        end="\n\n",
    )
    rows = [[data, FOLDS[data], *fold_cells(folder, data)] for data in sets]
    print(markdown(["Data", "Protocol", "`dinov2-pooled` %", "default sweep %"], rows), end="\n\n")
    cells = [selection_cells(folder, data) for data in sets]
    rows = [[f"`{method}`", *(cell for of_data in cells for cell in of_data[method])] for method in METHODS]
    print(markdown(["Selection", *(f"{data}, {count}" for data in sets for count in FRAME_COUNTS)], rows))


if __name__ == "__main__":
    main()
