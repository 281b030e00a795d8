"""From a job's arguments to the feeds and needs that they stand for."""

import os

from framebank.errors import UsageError
from framebank.features.clips import Windows
from framebank.features.extraction.needs import Needs
from framebank.orchestration.model.feed import Feed
from framebank.orchestration.model.folder import feed_of, load_model
from framebank.orchestration.model.model import Model
from framebank.orchestration.recipes import DEFAULT_RECIPE, Overrides, Recipe, load_recipe
from framebank.storage import Location


def model_from(model: Model | Location, overrides: Overrides | None, *, trust_code: bool) -> Model:
    settings = dict(overrides or {})
    weights = settings.pop("backbone.weights", None)
    if settings:
        raise UsageError(
            f"a model brings its own recipe, so {min(settings)} cannot be set; only backbone.weights can"
        )
    if isinstance(model, Model):
        return model
    return load_model(
        model, trust_code=trust_code, backbone_weights=os.path.abspath(str(weights)) if weights else None
    )


def refuse_recipe_beside_model(recipe: Recipe | Location) -> None:
    if recipe != DEFAULT_RECIPE:
        raise UsageError("a model brings its own recipe; give --model or --recipe, not both")


def feeds_from(
    recipe: Recipe | Location, overrides: Overrides | None, model: Model | Location | None = None
) -> list[Feed]:
    if model is None:
        return [feed_of(load_recipe(recipe, overrides))]
    refuse_recipe_beside_model(recipe)
    return model_from(model, overrides, trust_code=True).feeds  # no head is built, so none is imported


def windows_from(window_seconds: float | None, stride_seconds: float | None) -> Windows | None:
    if window_seconds is not None:
        return Windows(window_seconds, window_seconds if stride_seconds is None else stride_seconds)
    if stride_seconds is not None:
        raise UsageError("--stride needs --window")
    return None


def needs_of(
    recipe: Recipe | Location = DEFAULT_RECIPE,
    overrides: Overrides | None = None,
    *,
    model: Model | Location | None = None,
    window_seconds: float | None = None,
    stride_seconds: float | None = None,
) -> Needs:
    """What a recipe, or a trained model, needs of every video: the `needs` of the Beam transforms."""
    windows = windows_from(window_seconds, stride_seconds)
    return Needs(
        tuple(w for feed in feeds_from(recipe, overrides, model) for w in feed.wants_so_far()), windows
    )


def trained_feed_from(
    recipe: Recipe | Location, overrides: Overrides | None, model: Model | Location | None
) -> Feed:
    """The one feed whose features are handed out as they are."""
    feed, *others = feeds_from(recipe, overrides, model)
    if others:
        raise UsageError("this model is a fusion of several recipes' features; give one recipe instead")
    if feed.lacks_selector or feed.lacks_rbm:
        raise UsageError(
            "these features need a trained SMART selector or RBM; train a model, and give --model"
        )
    return feed
