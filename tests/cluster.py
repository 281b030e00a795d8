"""A real Dask scheduler and one-core workers, as processes that listen on loopback only."""

import json
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil

from tests.quick import wait_for


@contextmanager
def dask_cluster(folder, workers=2):
    """Yield the scheduler's address, and the workers' supervisors, which restart them when they die."""
    from distributed import Client

    def launch(role, *options):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [
            sys.executable,
            "-m",
            "dask",
            role,
            *loopback,
            "--scheduler-file",
            str(described),
            *options,
        ]
        processes.append(psutil.Popen(command, stderr=subprocess.DEVNULL, cwd=folder))

    described, processes = folder / "scheduler.json", []
    try:
        launch("scheduler", "--port", "0")
        for _ in range(workers):
            launch("worker", "--nthreads", "1", "--memory-limit", "0")
        address = json.loads(wait_for(lambda: described.exists() and described.read_text()))["address"]
        with Client(address) as client:
            client.wait_for_workers(workers)
        yield address, processes[1:]
    finally:
        for process in [
            member for parent in processes for member in (parent, *parent.children(recursive=True))
        ]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
