"""Runs a stage on several records at once, a bounded number ahead of whoever takes its output."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator


class _Done:
    def __init__(self, error: BaseException | None) -> None:
        self.error = error


class Overlap[Item]:
    """At most `width` generators run, each in a thread, and at most `width` of their items wait."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._running = 0
        self._output: queue.Queue[Item | _Done] = queue.Queue(width)

    def start(self, work: Callable[[], Iterable[Item]]) -> Iterator[Item]:
        """Start `work` as soon as there is room, and yield what is ready by then."""
        while self._running >= self._width:
            yield from self._take()
        self._running += 1
        threading.Thread(target=self._run, args=(work,), daemon=True).start()
        yield from self.ready()

    def ready(self) -> Iterator[Item]:
        while not self._output.empty():
            yield from self._take()

    def drain(self) -> Iterator[Item]:
        while self._running:
            yield from self._take()

    def run(self, works: Iterable[Callable[[], Iterable[Item]]]) -> Iterator[Item]:
        for work in works:
            yield from self.start(work)
        yield from self.drain()

    def _take(self) -> Iterator[Item]:
        item = self._output.get()
        if not isinstance(item, _Done):
            yield item
            return
        self._running -= 1
        if item.error:
            raise item.error

    def _run(self, work: Callable[[], Iterable[Item]]) -> None:
        try:
            for item in work():
                self._output.put(item)
        except BaseException as error:
            self._output.put(_Done(error))
        else:
            self._output.put(_Done(None))
