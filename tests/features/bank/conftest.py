import pytest

from framebank.features.bank import SHARD_FORMATS, Bank


@pytest.fixture
def bank(tmp_path):
    return Bank(tmp_path / "bank", shard_format="hdf5", create=True)


@pytest.fixture(params=SHARD_FORMATS)
def any_bank(tmp_path, request):
    return Bank(tmp_path / "bank", shard_format=request.param, create=True)
