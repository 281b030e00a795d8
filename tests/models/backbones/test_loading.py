import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest
import timm

from framebank.errors import UsageError
from framebank.models.backbones import BackboneSettings, BackboneSpec, describe_backbone, load_backbone
from framebank.models.backbones.conversion import describe_and_convert
from framebank.models.backbones.samples import calibration_images
from tests.models.backbones.references import timm_features

# As a user writes it, with no __main__ guard; and daemonic, as a Dask worker is.
SCRIPT = """
import multiprocessing, sys
import numpy as np
multiprocessing.current_process().daemon = True
connections, outward = [], ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(lambda event, _: event in outward and connections.append(event))
from framebank.models.backbones import BackboneSettings, describe_backbone, load_backbone
backbone = load_backbone(describe_backbone(BackboneSettings(precision="fp32")), device="cpu", cores=2)
np.save("features.npy", backbone.embed(np.load("frames.npy")))
heavy = [name for name in ("torch", "timm", "nncf", "openvino_telemetry") if sys.modules.get(name)]
print(backbone.engine, heavy, connections)
"""


def test_resnet_18_matches_timm_cold_and_warm_without_torch_or_a_word(tmp_path, cache):
    frames = calibration_images(224)[::8]
    np.save(tmp_path / "frames.npy", frames)
    (tmp_path / "script.py").write_text(SCRIPT)
    expected = timm_features(timm.create_model("resnet18.tv_in1k", pretrained=True).eval(), frames)
    written = []
    for _ in ("cold", "warm"):
        run = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
        assert (run.stdout, run.stderr) == ("openvino-fp32 [] []\n", "")
        np.testing.assert_allclose(np.load(tmp_path / "features.npy"), expected, atol=1e-3)
        written.append({path: path.stat().st_mtime_ns for path in cache.iterdir()})
    assert written[0] == written[1]


def test_missing_weights_without_a_network_get_one_clear_line(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    with pytest.raises(UsageError, match=r"^the weights of resnet18.tv_in1k are not cached.*local file$"):
        describe_backbone(BackboneSettings())


def test_a_missing_weights_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"absent\.pth: No such file"):
        describe_backbone(BackboneSettings(weights=str(tmp_path / "absent.pth")))


@pytest.fixture
def in_process(monkeypatch):
    """Describe in this process, which has already paid for importing torch."""
    monkeypatch.setattr(
        "framebank.models.backbones.loading.run_apart", lambda _, settings, __: describe_and_convert(settings)
    )


@pytest.mark.usefixtures("in_process")
def test_identity_follows_the_values_and_not_the_path(tiny, tmp_path):
    settings, _ = tiny(size=32)
    spec = describe_backbone(settings)
    assert msgspec.json.decode(msgspec.json.encode(spec), type=BackboneSpec) == spec

    os.rename(settings.weights, tmp_path / "moved.safetensors")
    moved = describe_backbone(msgspec.structs.replace(settings, weights=str(tmp_path / "moved.safetensors")))
    assert moved.weights.endswith("moved.safetensors")
    assert moved.identity() == spec.identity()
    for change in ({"seed": 1}, {"precision": "fp32"}):
        assert describe_backbone(tiny(size=32, **change)[0]).identity() != spec.identity()


@pytest.mark.usefixtures("in_process")
def test_threads_share_one_backbone(tiny):
    spec = describe_backbone(tiny(size=32)[0])
    with ThreadPoolExecutor(4) as threads:
        backbones = list(threads.map(lambda _: load_backbone(spec, device="cpu", cores=1), range(4)))
    assert len(set(backbones)) == 1


@pytest.mark.usefixtures("in_process")
def test_a_network_that_does_not_convert_runs_on_torch(tiny, frames, monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("no rule for this operation")

    monkeypatch.setattr("openvino.convert_model", refuse)
    settings, model = tiny(seed=2)
    backbone = load_backbone(describe_backbone(settings), device="cpu", cores=1)
    assert backbone.engine == "torch-cpu-fp32"
    np.testing.assert_allclose(backbone.embed(frames), timm_features(model, frames), atol=1e-4)
    with pytest.raises(UsageError, match="OpenVINO cannot run"):
        describe_backbone(msgspec.structs.replace(settings, precision="int8"))
