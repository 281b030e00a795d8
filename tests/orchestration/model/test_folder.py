import json
import shutil
import sys
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import framebank


@pytest.fixture
def folder(flow_result, tmp_path):
    return shutil.copytree(flow_result[0] / "model", tmp_path / "model")


def rewrite(folder, change):
    document = json.loads((folder / "model.json").read_text())
    change(document)
    (folder / "model.json").write_text(json.dumps(document))


def test_a_newer_format_is_refused_by_name(folder):
    rewrite(folder, lambda document: document.update(format_version=2, something_new=1))
    with pytest.raises(framebank.UsageError, match="format version 2"):
        framebank.load_model(folder)


def test_a_flipped_weight_is_noticed(folder):
    (weights,) = folder.glob("*.safetensors")
    content = bytearray(weights.read_bytes())
    content[-1] ^= 1
    weights.write_bytes(content)
    with pytest.raises(framebank.FramebankError, match=f"{weights.name} is missing or damaged"):
        framebank.load_model(folder)


def test_a_model_is_not_fed_other_features(folder):
    rewrite(folder, lambda document: document["members"][0]["recipe"]["motion"].update(quality="exact"))
    with pytest.raises(framebank.FramebankError, match="other features"):
        framebank.load_model(folder)


def test_loading_imports_nothing_that_the_folder_names(folder, tmp_path, monkeypatch):
    (tmp_path / "theirs.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    rewrite(folder, lambda document: document["members"][0]["head"]["settings"].update(kind="theirs:Head"))
    with pytest.raises(framebank.UsageError, match="--trust-code"):
        framebank.load_model(folder)
    assert "theirs" not in sys.modules


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_an_edited_model_file_loads_as_the_same_model_or_is_refused(flow_result, folder, data):
    document = json.loads((flow_result[0] / "model/model.json").read_text())
    place = document
    while True:
        key = data.draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
        if not (isinstance(place[key], dict | list) and place[key] and data.draw(st.integers(0, 5))):
            break
        place = place[key]
    place[key] = data.draw(
        st.sampled_from([None, -1, 0, 2, 1e99, "", "smart", "../x", [], {}, ["rbm"], True])
    )
    (folder / "model.json").write_text(json.dumps(document))
    with suppress(framebank.FramebankError):
        assert framebank.load_model(folder).id == flow_result[1].model_id
