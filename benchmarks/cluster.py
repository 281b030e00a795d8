"""Two one-core Dask workers beside the embedded runner."""

from pathlib import Path

from benchmarks.extraction import ours
from benchmarks.footage import ucf11
from benchmarks.table import Row
from tests.cluster import dask_cluster


def measure(scratch: Path, *, full: bool) -> list[Row]:
    videos, overrides = ucf11(scratch, 1 if full else 4), {"select.frames": 30}
    embedded = ours(videos, overrides)
    with dask_cluster(scratch) as (address, _):
        on_dask = ours(videos, overrides, "--runner", "DaskRunner", "--", f"--dask_client_address={address}")
    work = f"Two one-core Dask workers, 30 frames of {on_dask.result['extracted']} clips"
    share = f"{embedded.seconds / on_dask.seconds:.0%} of its rate"
    return [Row(work, f"embedded runner: {embedded.seconds:.0f} s", f"{on_dask.seconds:.0f} s", share)]
