"""What this machine offers: cores, and a folder for things that can be made again."""

import os
from pathlib import Path

import platformdirs


def usable_cores() -> int:
    """The cores that this process may use, within affinity, cgroup and Slurm limits."""
    import joblib

    cores: int = joblib.cpu_count()
    return min(cores, int(os.environ.get("SLURM_CPUS_PER_TASK", cores)))


def cache_folder() -> Path:
    return Path(os.environ.get("FRAMEBANK_CACHE") or platformdirs.user_cache_dir("framebank"))
