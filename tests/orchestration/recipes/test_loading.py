from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from framebank import UsageError, load_recipe
from framebank.orchestration.recipes import Recipe, built_in_recipes, parse_setting, parse_variation


@pytest.mark.parametrize("name", built_in_recipes())
def test_a_loaded_recipe_loads_as_itself(name):
    assert load_recipe(load_recipe(name)) == load_recipe(name) != Recipe()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_in_any_encoding_with_paths_beside_it(tmp_path, encoding):
    text = 'description = "Café à côté"\r\n[backbone]\r\nweights = "w.pth"\r\n[head]\r\nhidden = 8\r\n'
    (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
    recipe = load_recipe(tmp_path / "mine.toml", {"select.frames": 7})
    assert (recipe.description, recipe.select.frames, recipe.head.options) == (
        "Café à côté",
        7,
        {"hidden": 8},
    )
    assert recipe.backbone.weights == str(tmp_path / "w.pth")


def test_an_empty_file_is_not_taken_for_the_default_recipe(tmp_path):
    (tmp_path / "mine.toml").touch()
    with pytest.raises(UsageError, match=r"mine\.toml is empty"):
        load_recipe(tmp_path / "mine.toml")


def test_another_head_brings_inputs_that_it_can_read():
    assert load_recipe("convrbm-lstm", {"head.kind": "lrcn"}).head.inputs == ("pixels",)
    assert load_recipe("convrbm-lstm", {"head.kind": "bilstm"}).head.inputs == ("rbm",)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("select.frame=3", "select.method, select.frames"),
        ("selct.frames=3", "select, motion, backbone"),
        ("select.frames=many", "select.frames is 'many'; expected `int`"),
        ("select.frames=0", ">= 1"),
        ("motion.quality=best", "choose from fast, exact"),
        ("head.kind=gru", "bilstm-mha, lstm"),
        ("head.hiden=3", "hidden, layers"),
        ("head.inputs=[pixels]", "cannot read pixels"),
        ("select.selector=model", "needs select.method=smart"),
        ("select.frames", "needs a key and a value"),
    ],
)
def test_mistakes_are_answered_with_the_choices(setting, message):
    with pytest.raises(UsageError, match=message):
        load_recipe(overrides=dict([parse_setting(setting)]))


def test_values_are_toml_or_text():
    assert parse_setting("backbone.name=resnet18.tv_in1k") == ("backbone.name", "resnet18.tv_in1k")
    assert parse_setting("train.learning_rate = 1e-3") == ("train.learning_rate", 0.001)
    assert parse_variation("head.inputs=flow,[embedding,flow]") == (
        "head.inputs",
        ["flow", ["embedding", "flow"]],
    )
    assert parse_variation("a+b=[1,2],[3,4]") == ("a+b", [[1, 2], [3, 4]])


KEYS = [
    "select.frames",
    "select.method",
    "head.kind",
    "head.inputs",
    "head.heads",
    "head",
    "train.seed",
    "backbone.weights",
]


@settings(max_examples=400)
@given(st.sampled_from(KEYS) | st.text(max_size=8), st.text("[]{}\"',.=:-\n019aeflownt\udcff ", max_size=10))
def test_any_setting_gives_a_recipe_or_a_refusal(key, value):
    with suppress(UsageError):
        recipe = load_recipe("dilated-convlstm", dict([parse_setting(f"{key}={value}")]))
        assert load_recipe(recipe) == recipe
