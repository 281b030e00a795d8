"""Recognise actions in video from a cache of per-frame features. The Beam transforms are in `pipelines`."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from framebank.errors import FramebankError, UsageError
    from framebank.features.extraction.site import Site
    from framebank.orchestration.jobs.clips import open_clips
    from framebank.orchestration.jobs.demo import demo
    from framebank.orchestration.jobs.evaluate import evaluate, run, sweep
    from framebank.orchestration.jobs.explain import explain
    from framebank.orchestration.jobs.export import export
    from framebank.orchestration.jobs.extract import extract
    from framebank.orchestration.jobs.score import score
    from framebank.orchestration.jobs.train import train
    from framebank.orchestration.jobs.upkeep import gc, info, verify
    from framebank.orchestration.model.folder import load_model
    from framebank.orchestration.model.live import classify
    from framebank.orchestration.model.wanted import needs_of
    from framebank.orchestration.recipes import load_recipe

# Imported on first use, so that `--help` and the decoder processes start at once.
_HOMES = {
    "errors": ("FramebankError", "UsageError"),
    "features.extraction.site": ("Site",),
    "orchestration.jobs.clips": ("open_clips",),
    "orchestration.jobs.demo": ("demo",),
    "orchestration.jobs.evaluate": ("evaluate", "run", "sweep"),
    "orchestration.jobs.explain": ("explain",),
    "orchestration.jobs.export": ("export",),
    "orchestration.jobs.extract": ("extract",),
    "orchestration.jobs.score": ("score",),
    "orchestration.jobs.train": ("train",),
    "orchestration.jobs.upkeep": ("gc", "info", "verify"),
    "orchestration.model.folder": ("load_model",),
    "orchestration.model.live": ("classify",),
    "orchestration.model.wanted": ("needs_of",),
    "orchestration.recipes": ("load_recipe",),
}

__all__ = [
    "FramebankError", "Site", "UsageError", "classify", "demo", "evaluate", "explain", "export", "extract",
    "gc", "info", "load_model", "load_recipe", "needs_of", "open_clips", "run", "score", "sweep", "train",
    "verify",
]  # fmt: skip


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return pkgutil.resolve_name(f"framebank.{home}:{name}")
    raise AttributeError(f"module 'framebank' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
