"""Recipe settings that keep tests quick, and ways to look at what jobs leave."""

import subprocess
import sys
import time

import numpy as np
import psutil
import pyarrow.parquet as pq

FLOW = {"head.kind": "pooled", "head.inputs": ["flow"], "select.frames": 4}
PIXELS = {"head.kind": "conv2d", "pixels.size": 16, "select.frames": 4, "train.epochs": 2}
SMALL_RESNET = {"backbone.size": 64, "head.kind": "pooled", "select.frames": 4}


def words(overrides):
    return [word for key, value in overrides.items() for word in ("--set", f"{key}={value}")]


def rows(path):
    return pq.read_table(path).to_pylist()


def features(dataset):
    return [dataset[index][0] for index in range(len(dataset))]


def assert_close(ours, theirs):
    """Within what 16-bit arithmetic may vary from one batch to another."""
    np.testing.assert_allclose(ours, theirs, atol=0.01 * np.abs(theirs).max())


def assert_same_features(ours, theirs):
    assert [frames.tolist() for frames in ours.frames] == [frames.tolist() for frames in theirs.frames]
    for one, other in zip(features(ours), features(theirs), strict=True):
        assert_close(one, other)


def start(*arguments, before=""):
    """The command as a process of its own, after the Python statements `before`."""
    program = f"{before}\nfrom framebank.orchestration.cli import main\nmain()"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


def have_ended(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))
