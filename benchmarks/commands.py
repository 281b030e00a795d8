"""Runs whole commands, and measures their time and the memory of all their processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

DATA = Path(os.environ.get("FRAMEBANK_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")


class Timed(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str

    @property
    def result(self) -> dict:
        return json.loads(self.output)


def timed(*arguments: object, environment: dict[str, str] | None = None) -> Timed:
    """Run Python with these arguments, and fail if it does."""
    with tempfile.TemporaryFile("w+") as output, ThreadPoolExecutor(1) as waiter:
        started, peak, cpu = time.perf_counter(), 0, {}
        command = [sys.executable, *map(str, arguments)]
        child = subprocess.Popen(command, stdout=output, env=os.environ | (environment or {}))
        process = psutil.Process(child.pid)
        ending = waiter.submit(child.wait)  # done at once when it ends; polling is late
        while True:
            memory = 0
            with suppress(psutil.Error):
                for member in [process, *process.children(recursive=True)]:
                    memory += member.memory_info().rss
                    cpu[member.pid] = sum(member.cpu_times()[:2])
            peak = max(peak, memory)
            if wait([ending], 0.2).done:
                break
        seconds = time.perf_counter() - started
        if status := ending.result():
            raise subprocess.CalledProcessError(status, command)
        output.seek(0)
        return Timed(seconds, sum(cpu.values()), peak, output.read())


def framebank(*words: object, environment: dict[str, str] | None = None) -> Timed:
    return timed("-m", "framebank", words[0], "--json", *words[1:], environment=environment)


def settings(overrides: dict[str, object]) -> list[str]:
    return [word for key, value in overrides.items() for word in ("--set", f"{key}={value}")]
