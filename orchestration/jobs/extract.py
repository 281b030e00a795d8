"""`extract`: fill the bank."""

from typing import Unpack

from framebank.orchestration.model import Model
from framebank.orchestration.model.wanted import needs_of
from framebank.orchestration.recipes import DEFAULT_RECIPE, Overrides, Recipe, load_recipe
from framebank.orchestration.workspace import Extraction, Options, Workspace
from framebank.orchestration.workspace.estimate import Estimate, estimate
from framebank.storage import Location


class Extracted(Extraction, frozen=True, kw_only=True, omit_defaults=True):
    missing: Estimate | None = None  # only from a dry run


def extract(
    source: Location,
    *,
    bank: Location,
    recipe: Recipe | Location = DEFAULT_RECIPE,
    overrides: Overrides | None = None,
    model: Model | Location | None = None,
    window_seconds: float | None = None,
    stride_seconds: float | None = None,
    shard: tuple[int, int] | None = None,
    dry_run: bool = False,
    **options: Unpack[Options],
) -> Extracted:
    """Extract what a recipe, or a trained `model`, needs and the bank lacks.

    `shard=(i, n)` takes the i-th of n shares of the videos, counted from 0.
    """
    with Workspace("extract", bank, options) as workspace:
        dataset = workspace.dataset(source, shard=shard)
        needs = needs_of(
            recipe, overrides, model=model, window_seconds=window_seconds, stride_seconds=stride_seconds
        )
        if dry_run:
            missing = estimate(workspace, dataset.clips, needs)
            return Extracted(**workspace.tally.counts(), missing=missing)
        workspace.recipes = [] if model else [load_recipe(recipe, overrides)]
        workspace.ensure(dataset.clips, needs.wants, needs.windows)
        return Extracted(**workspace.tally.counts())
