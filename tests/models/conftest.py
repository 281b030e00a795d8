import pytest
import torch

from framebank.models.training import runtime


@pytest.fixture
def bfloat16(monkeypatch):
    """Mixed precision on any CPU. Where it must be emulated, oneDNN has no LSTM for it."""
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", runtime.has_bfloat16("cpu"))
    monkeypatch.setattr(runtime, "has_bfloat16", lambda device: True)
