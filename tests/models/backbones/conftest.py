import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from framebank.models import devices
from framebank.models.backbones import BackboneSettings
from framebank.models.backbones.samples import calibration_images


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FRAMEBANK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "backbones"


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    """Beside a GPU, conversion is put off to another process, which the tests' patches do not reach."""
    monkeypatch.setattr(devices, "gpu_count", lambda: 0)


@pytest.fixture(scope="session")
def frames():
    """Seven images of 64 pixels that the probes do not include."""
    return np.ascontiguousarray(calibration_images(64)[::7])


@pytest.fixture
def tiny(tmp_path):
    """Make settings for a small timm network whose seeded weights are in a local file, and that network."""

    def make(name="test_resnet", *, seed=0, classes=1000, **settings):
        torch.manual_seed(seed)
        model = timm.create_model(name, num_classes=classes).eval()
        path = tmp_path / f"{name}.safetensors"
        save_file(model.state_dict(), path)
        return BackboneSettings(name=name, weights=str(path), **{"size": 64} | settings), model

    return make
