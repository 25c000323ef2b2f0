"""Share the pieces of one task between this process and a few helpers."""

import multiprocessing
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import Any, TypeVar

from loky import BrokenProcessPool

from etgtools.engine.workers import Workers

Item = TypeVar("Item")
Result = TypeVar("Result")

_received: dict[int, object] = {}  # In a helper: the shared arguments, by their id in the parent.


class Crew:
    """Its `size` counts this process, which works too. The helpers start at once, by importing the module
    `preload`, and end with the `with` block."""

    def __init__(self, size: int = 1, preload: str = __name__) -> None:
        self.size = 1 if multiprocessing.current_process().daemon else size  # A daemon may have no children.
        self._helpers = [_Helper(preload) for _ in range(self.size - 1)]

    def __enter__(self) -> "Crew":
        return self

    def __exit__(self, *_: object) -> None:
        for helper in self._helpers:
            helper.stop()

    def each(
        self, function: Callable[..., Result], items: Iterable[Item], *shared: object
    ) -> Iterator[tuple[int, Result]]:
        """Each item's number and `function(item, *shared)`, as they get done.

        An item is drawn only once someone is free for it. A helper is sent a `shared` argument once, and
        keeps it for later calls. What a helper leaves undone by dying is done here.
        """
        numbered, drawing = enumerate(items), threading.Lock()
        done: queue.SimpleQueue[tuple[int, Result] | Future[Any]] = queue.SimpleQueue()

        def draw() -> tuple[int, Item] | None:
            with drawing:
                return next(numbered, None)

        def serve(helper: _Helper) -> list[tuple[int, Item]]:
            while helper.is_alive and (drawn := draw()):
                number, item = drawn
                try:
                    done.put((number, helper.call(function, item, shared)))
                except BrokenProcessPool:
                    helper.is_alive = False
                    return [(number, item)]
            return []

        def collected(waits: bool) -> Iterator[tuple[int, Result]]:
            while serving and (waits or not done.empty()):
                if isinstance(news := done.get(), Future):
                    serving.remove(news)
                    undone.extend(news.result())
                else:
                    yield news

        first, undone = draw(), list[tuple[int, Item]]()
        serving = [helper.thread.submit(serve, helper) for helper in self._helpers]
        for future in serving:
            future.add_done_callback(done.put)
        for number, item in chain(filter(None, [first]), iter(draw, None)):
            yield number, function(item, *shared)
            yield from collected(waits=False)
        yield from collected(waits=True)
        yield from ((number, function(item, *shared)) for number, item in undone)

    def map(self, function: Callable[..., Result], items: Iterable[Item], *shared: object) -> list[Result]:
        """The results of `each`, in the order of the items."""
        results = dict(self.each(function, items, *shared))
        return [results[number] for number in range(len(results))]


class _Helper:
    """A process, and the thread that waits for it."""

    def __init__(self, preload: str) -> None:
        self.thread, self._workers, self.is_alive = ThreadPoolExecutor(1), Workers(), True
        self.thread.submit(self._workers.preload, preload)
        self._sent: dict[int, object] = {}  # Holding them keeps their ids from being used again.

    def call(self, function: Callable[..., Result], item: object, shared: tuple[object, ...]) -> Result:
        new = {id(each): each for each in shared if id(each) not in self._sent}
        self._sent |= new
        return self._workers.call(_call, function, item, list(map(id, shared)), new)

    def stop(self) -> None:
        self.is_alive = False
        self.thread.shutdown(wait=False, cancel_futures=True)
        self._workers.stop()


def _call(function: Callable[..., Result], item: object, ids: list[int], new: dict[int, object]) -> Result:
    _received.update(new)
    return function(item, *(_received[key] for key in ids))
