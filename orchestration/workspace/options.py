"""The options that every job takes."""

from collections.abc import Sequence
from typing import TypedDict

from framebank.storage import Location


class Options(TypedDict, total=False):
    dataset: str | None  # the kind of data set; recognised from its layout by default
    annotations: Location | None  # where its split files are, if not beside the videos
    format: str  # of new shards: zarr or hdf5
    workers: int | None  # cores to use, on each worker; all by default
    device: str  # auto, cpu, cuda or cuda:N
    runner: str | None  # a Beam runner; the embedded one by default
    beam_options: Sequence[str]
    retry_failed: bool  # try videos again that the bank remembers as bad
    stall_seconds: float  # how long a decoder may make no progress
