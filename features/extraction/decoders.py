"""Light child processes that decode, and that can be killed.

They are plain subprocesses, because multiprocessing and the pools built on it cannot start from a
daemonic Dask worker and cannot tell a slow task from a stalled one.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress

from framebank.errors import BadVideo, FramebankError
from framebank.features.extraction.records import Decoded

Task = tuple[str, tuple[object, ...]]  # the name of a method of Decoding, and its arguments

HEARTBEAT = None  # what a child sends once it has started, and while its task makes progress
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
# Otherwise glibc hands each video's frames back to the system, and pays page faults for the next one's.
_KEEP_MEMORY = {"MALLOC_TOP_PAD_": str(2**26), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


class Decoder:
    def __init__(self) -> None:
        search_path = os.pathsep.join(filter(None, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "framebank.features.extraction.decoder_main"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("FRAMEBANK_DEBUG") else subprocess.DEVNULL,
            env=os.environ | _ONE_THREAD | _KEEP_MEMORY | {"PYTHONPATH": search_path},
        )
        self._beats = 0
        self._stalled = False

    def call(self, task: Task, *, stall_seconds: float) -> Decoded | Exception:
        """Run `task` in the child. EOFError: the child died. TimeoutError: it stalled and was killed."""
        assert self._process.stdin
        assert self._process.stdout
        answered = threading.Event()
        threading.Thread(target=self._watch, args=(answered, stall_seconds), daemon=True).start()
        try:
            pickle.dump(task, self._process.stdin, protocol=5)
            self._process.stdin.flush()
            while (answer := pickle.load(self._process.stdout)) is HEARTBEAT:
                self._beats += 1
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            if not (self._beats or self._stalled) and self._process.wait() > 0:  # not by a signal
                raise FramebankError("a decoder process cannot start; FRAMEBANK_DEBUG=1 shows why") from error
            raise (TimeoutError if self._stalled else EOFError) from error
        finally:
            answered.set()
        assert isinstance(answer, Decoded | Exception)
        return answer

    def _watch(self, answered: threading.Event, stall_seconds: float) -> None:
        # Counts its own waits and not the clock, so a suspended job does not wake up to a stall.
        beats, quiet_waits = self._beats, 0
        while not answered.wait(stall_seconds / 10):
            beats, quiet_waits = self._beats, quiet_waits + 1 if self._beats == beats else 0
            if quiet_waits == 10:
                self._stalled = True
                self.kill()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError):
            self._process.__exit__(None, None, None)


class Decoders:
    """A process's decoders. Each runs one task at a time, so a crash or a stall costs one video."""

    def __init__(self, count: int) -> None:
        self._slots = threading.Semaphore(count)
        self._idle: list[Decoder] = []
        self._busy: set[Decoder] = set()
        self._closed = False
        atexit.register(self.close)

    def warm_up(self, count: int) -> None:
        """Start children now, so that their imports overlap the caller's."""
        self._idle += [Decoder() for _ in range(count)]

    def call(self, task: Task, *, stall_seconds: float) -> Decoded:
        # A second try tells a child that was killed from outside from a video that kills it.
        for _ in range(2):
            try:
                answer = self._attempt(task, stall_seconds)
            except TimeoutError:
                message = f"no progress for {stall_seconds:g} seconds; --stall-seconds allows more"
                raise BadVideo("decoder_stalled", message, passing=True) from None
            except EOFError:
                continue
            if isinstance(answer, Exception):
                raise answer
            return answer
        raise BadVideo("decoder_crashed", "two decoder processes died on it", passing=True)

    def _attempt(self, task: Task, stall_seconds: float) -> Decoded | Exception:
        with self._slots:
            if self._closed:
                raise EOFError
            decoder = self._take()
            self._busy.add(decoder)
            try:
                answer = decoder.call(task, stall_seconds=stall_seconds)
            except BaseException:
                decoder.close()
                raise
            finally:
                self._busy.discard(decoder)
            self._idle.append(decoder)
            return answer

    def _take(self) -> Decoder:
        with suppress(IndexError):
            while not (decoder := self._idle.pop()).alive:
                decoder.close()
            return decoder
        return Decoder()

    def close(self) -> None:
        self._closed = True
        atexit.unregister(self.close)
        for decoder in list(self._busy):
            decoder.kill()
        self.release_idle()

    def release_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()
