"""Recipes: the TOML files that say which frames, backbone, head and training a job uses."""

from framebank.orchestration.recipes.loading import (
    DEFAULT_RECIPE,
    Overrides,
    built_in_recipes,
    load_recipe,
    parse_setting,
    parse_variation,
)
from framebank.orchestration.recipes.recipe import Recipe

__all__ = [
    "DEFAULT_RECIPE",
    "Overrides",
    "Recipe",
    "built_in_recipes",
    "load_recipe",
    "parse_setting",
    "parse_variation",
]
