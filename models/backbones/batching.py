"""Frames from concurrent calls, gathered into batches and spread over an engine's lanes."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import numpy as np

from framebank.errors import FramebankError
from framebank.models.backbones.spec import BackboneSpec, Features, Frames

# Runs one batch at a time, given in pieces so that it can copy them straight into its own buffer.
Lane = Callable[[list[Frames]], Features]


class _Call:
    def __init__(self, frames: Frames, width: int) -> None:
        self.frames = frames
        self.features = np.empty((len(frames), width), np.float32)
        self.taken, self.unfinished = 0, len(frames)
        self.error: Exception | None = None
        self.done = threading.Event()


class Batcher:
    """A `Backbone`. A free lane takes whatever is waiting, up to `batch` frames, and never waits for more."""

    def __init__(self, lanes: Sequence[Lane], *, batch: int, spec: BackboneSpec, engine: str) -> None:
        self.engine = engine
        self._batch, self._spec = batch, spec
        self._lock = threading.Lock()
        self._waiting: deque[_Call] = deque()
        self._threads = ThreadPoolExecutor(len(lanes), thread_name_prefix="backbone")
        self._free: SimpleQueue[Lane] = SimpleQueue()
        for lane in lanes:
            self._free.put(lane)

    def embed(self, frames: Frames) -> Features:
        size = self._spec.size
        if frames.dtype != np.uint8 or frames.shape[1:] != (size, size, 3):
            raise ValueError(f"expected uint8 [n, {size}, {size}, 3], not {frames.dtype} {frames.shape}")
        call = _Call(frames, self._spec.width)
        if len(frames):
            self._waiting.append(call)
            for _ in range(0, len(frames), self._batch):
                self._threads.submit(self._run_batch)
            call.done.wait()
        if call.error:
            raise call.error
        if not np.isfinite(call.features).all():
            raise FramebankError(
                f"{self._spec.name} gave values that are not finite on {self.engine}; "
                "check its weights, or set backbone.precision=fp32"
            )
        return call.features

    def _run_batch(self) -> None:
        pieces = self._take()
        if not pieces:
            return
        lane = self._free.get()
        try:
            features = lane([call.frames[rows] for call, rows in pieces])
            for call, rows in pieces:
                call.features[rows], features = np.split(features, [rows.stop - rows.start])
        except Exception as error:
            for call, _ in pieces:
                call.error = error
        self._free.put(lane)
        with self._lock:
            for call, rows in pieces:
                call.unfinished -= rows.stop - rows.start
                if not call.unfinished:
                    call.done.set()

    def _take(self) -> list[tuple[_Call, slice]]:
        pieces, room = [], self._batch
        with self._lock:
            while room and self._waiting:
                call = self._waiting[0]
                count = min(room, len(call.frames) - call.taken)
                pieces.append((call, slice(call.taken, call.taken + count)))
                call.taken += count
                room -= count
                if call.taken == len(call.frames):
                    self._waiting.popleft()
        return pieces
