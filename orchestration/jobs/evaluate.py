"""`evaluate`, `run` and `sweep`: test on clips that had no part in training or in any choice."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from framebank.errors import UsageError
from framebank.orchestration.evaluation.candidates import default_recipes, grid_recipes
from framebank.orchestration.evaluation.protocols import check_protocol
from framebank.orchestration.evaluation.result import Evaluated, check_result_folder, conclude
from framebank.orchestration.evaluation.study import open_study
from framebank.orchestration.evaluation.unseen import assess_model
from framebank.orchestration.jobs.mending import mending
from framebank.orchestration.model import Model, feed_of
from framebank.orchestration.model.wanted import model_from, refuse_recipe_beside_model
from framebank.orchestration.recipes import DEFAULT_RECIPE, Overrides, Recipe, load_recipe
from framebank.orchestration.workspace import Options, Workspace
from framebank.storage import Location


class StudyOptions(Options, total=False):
    protocol: str | None  # by default the official split if there is one, else holdout
    folds: int  # of group-kfold
    split_seed: int


@mending
def evaluate(
    source: Location,
    *,
    bank: Location,
    out: Location | None = None,
    recipe: Recipe | Location = DEFAULT_RECIPE,
    overrides: Overrides | None = None,
    model: Model | Location | None = None,
    trust_code: bool = False,
    **options: Unpack[StudyOptions],
) -> Evaluated:
    """Train and test a recipe under a protocol, or test `model` on the clips that it has not learnt from."""
    if model is None:
        return _study("evaluate", source, bank, out, {"": load_recipe(recipe, overrides)}, options)
    refuse_recipe_beside_model(recipe)
    if options.get("protocol") or options.keys() & {"folds", "split_seed"}:
        raise UsageError(
            "a model is tested on every clip that it has not learnt from, so it takes no protocol"
        )
    with Workspace("evaluate", bank, options, StudyOptions) as workspace:
        check_result_folder(out)
        model = model_from(model, overrides, trust_code=trust_code)
        workspace.record["model_id"] = model.id
        return conclude(
            workspace, assess_model(workspace, workspace.dataset(source, exclude=[out]), model), out
        )


@mending
def run(
    source: Location,
    *,
    bank: Location,
    out: Location,
    recipe: Recipe | Location = DEFAULT_RECIPE,
    overrides: Overrides | None = None,
    **options: Unpack[StudyOptions],
) -> Evaluated:
    """Extract, train and evaluate, and leave the model, its metrics and a report in `out`."""
    return _study("run", source, bank, out, {"": load_recipe(recipe, overrides)}, options)


@mending
def sweep(
    source: Location,
    *,
    bank: Location,
    out: Location,
    recipe: Recipe | Location | None = None,
    overrides: Overrides | None = None,
    vary: Mapping[str, Sequence[object]] | None = None,
    **options: Unpack[StudyOptions],
) -> Evaluated:
    """Like `run`, for the best of a grid; without `vary` or `recipe`, for a fusion of the default set."""
    if vary or recipe:
        recipes = grid_recipes(recipe or DEFAULT_RECIPE, overrides or {}, vary or {})
        return _study("sweep", source, bank, out, recipes, options)
    return _study("sweep", source, bank, out, default_recipes(overrides or {}), options, fuse=True)


def _study(
    job: str,
    source: Location,
    bank: Location,
    out: Location | None,
    recipes: Mapping[str, Recipe],
    options: StudyOptions,
    *,
    fuse: bool = False,
) -> Evaluated:
    with Workspace(job, bank, options, StudyOptions) as workspace:
        protocol = options.get("protocol") or ("group-kfold" if "folds" in options else None)
        if "folds" in options and protocol != "group-kfold":
            raise UsageError(f"--folds belongs to --protocol group-kfold, not to {protocol}")
        check_result_folder(out)
        workspace.recipes = list(recipes.values())
        dataset = workspace.dataset(source, exclude=[out])
        if protocol:
            check_protocol(protocol, dataset.splits)
        feeds = {name: feed_of(recipe) for name, recipe in recipes.items()}
        with open_study(workspace, dataset, feeds, fuse=fuse, seed=options.get("split_seed", 0)) as study:
            assessment = study.assess(protocol, folds=options.get("folds", 5))
            return conclude(workspace, assessment, out, None if job == "evaluate" else study.model())
