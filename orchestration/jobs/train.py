"""`train`: fit a recipe to labelled videos, and save the model."""

from typing import Unpack

from framebank.models.training import best_epoch
from framebank.orchestration.evaluation.study import open_study
from framebank.orchestration.jobs.mending import mending
from framebank.orchestration.model import check_model_folder, feed_of, save_model
from framebank.orchestration.recipes import DEFAULT_RECIPE, Overrides, Recipe, load_recipe
from framebank.orchestration.workspace import Extraction, Options, Workspace
from framebank.storage import Location, shown


class Trained(Extraction, frozen=True, kw_only=True):
    """The validation accuracy guided training, so it is no test figure."""

    model: str
    model_id: str
    classes: tuple[str, ...]
    validation_accuracy: float | None
    epochs: int
    best_epoch: int
    notes: list[str]


@mending
def train(
    source: Location,
    *,
    bank: Location,
    out: Location,
    recipe: Recipe | Location = DEFAULT_RECIPE,
    overrides: Overrides | None = None,
    **options: Unpack[Options],
) -> Trained:
    """Learn from every labelled clip, or from the training part where the data set has an official split."""
    with Workspace("train", bank, options) as workspace:
        workspace.recipes = [recipe := load_recipe(recipe, overrides)]
        check_model_folder(out)
        with open_study(workspace, workspace.dataset(source, exclude=[out]), {"": feed_of(recipe)}) as study:
            contest = study.train()
            save_model(model := contest.model(), out)
        history = model.members[0].head.history
        return Trained(
            **workspace.tally.counts(),
            model=shown(out),
            model_id=model.id,
            classes=model.classes,
            validation_accuracy=contest.validation_accuracy(),
            epochs=len(history),
            best_epoch=best_epoch(history).number,
            notes=contest.notes,
        )
