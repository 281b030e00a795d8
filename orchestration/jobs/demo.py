"""`demo`: the whole job, on labelled videos that it makes up."""

from itertools import product
from pathlib import Path
from typing import Unpack

import av
import cv2
import numpy as np

from framebank.features.views import Pixels
from framebank.orchestration.evaluation.result import Evaluated
from framebank.orchestration.jobs.evaluate import run
from framebank.orchestration.recipes import DEFAULT_RECIPE, Overrides, Recipe, load_recipe
from framebank.orchestration.workspace import Options
from framebank.storage import Location, foreign_file, replacing

_ACTIONS = ("grow", "shrink", "spin")
_SCENES, _FRAMES, _SIZE = 12, 32, 128
# Few frames and quick epochs, so that the demo ends within a minute.
_BRIEF = {"select.frames": 8, "train.epochs": 15}


def demo(
    *,
    out: Location = "framebank-demo",
    recipe: Recipe | Location = DEFAULT_RECIPE,
    overrides: Overrides | None = None,
    **options: Unpack[Options],
) -> Evaluated:
    """Leave `videos`, `bank` and `result` in `out`."""
    folder, recipe = Path(out), load_recipe(recipe, {**_BRIEF, **(overrides or {})})
    scenes = product(_ACTIONS, range(_SCENES))
    films = {
        folder / "videos" / action / f"scene{n:02}" / f"{action}.mp4": (action, n) for action, n in scenes
    }
    for found in folder.glob("videos/**/[!.]*.*"):
        if found not in films:
            raise foreign_file(found)
    for path, (action, scene) in films.items():
        if not path.exists():
            _film(path, action, scene)
    return run(
        folder / "videos",
        bank=folder / "bank",
        out=folder / "result",
        recipe=recipe,
        **options,
    )


def _film(path: Path, action: str, scene: int) -> None:
    """A star that does `action`. Colours and place are drawn afresh for each video, and tell nothing."""
    random = np.random.default_rng([_ACTIONS.index(action), scene])
    backdrop = cv2.resize(random.integers(40, 110, (4, 4, 3), np.uint8), (_SIZE, _SIZE)).astype(np.uint8)
    colour, centre = random.integers(170, 256, 3).tolist(), random.uniform(0.45, 0.55, 2) * _SIZE
    angles = np.linspace(0, 2 * np.pi, 10, endpoint=False) + random.uniform(0, np.pi)
    with replacing(path) as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("mpeg4", rate=16, width=_SIZE, height=_SIZE, bit_rate=600_000)
        for time in np.linspace(0, 1, _FRAMES):
            radius = _SIZE * {"grow": 0.05 + 0.4 * time, "shrink": 0.45 - 0.4 * time, "spin": 0.25}[action]
            turned = angles + (2 * np.pi * time if action == "spin" else 0)
            corners = centre + radius * np.tile([[1], [0.45]], (5, 1)) * np.stack(
                [np.cos(turned), np.sin(turned)], 1
            )
            picture: Pixels = backdrop.copy()
            cv2.fillPoly(picture, [corners.round().astype(np.int32)], colour, cv2.LINE_AA)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
