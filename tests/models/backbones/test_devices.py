import pytest

from framebank.errors import UsageError
from framebank.models import devices


@pytest.mark.parametrize(
    ("gpus", "name", "device"),
    [(0, "auto", "cpu"), (2, "auto", "cuda"), (2, "cpu", "cpu"), (2, "cuda:1", "cuda:1")],
)
def test_the_device_is_found(monkeypatch, gpus, name, device):
    monkeypatch.setattr(devices, "gpu_count", lambda: gpus)
    assert devices.resolve_device(name) == device


@pytest.mark.parametrize(
    ("gpus", "name", "message"),
    [(0, "cuda", "0 GPUs"), (2, "cuda:2", "2 GPUs"), (2, "gpu", "choose from auto, cpu")],
)
def test_a_device_that_is_not_there_is_refused(monkeypatch, gpus, name, message):
    monkeypatch.setattr(devices, "gpu_count", lambda: gpus)
    with pytest.raises(UsageError, match=message):
        devices.resolve_device(name)
