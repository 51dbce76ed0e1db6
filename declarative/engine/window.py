"""Work that runs ahead of its reader, nearest first and only so far, so that output is ordered and memory flat."""

import asyncio
from bisect import bisect_left, insort
from collections.abc import Callable, Coroutine
from heapq import heappop, heappush
from typing import Any

from declarative.extraction.values import Later

Position = tuple[int, ...]
Work = Callable[..., Coroutine[Any, Any, Any]]


class _Job(Later):
    __slots__ = ("arguments", "position", "task", "window", "work")

    def __init__(self, window: "Window", position: Position, work: Work, arguments: tuple[Any, ...]) -> None:
        self.window, self.position, self.arguments = window, position, arguments
        self.work: Work | None = work
        self.task: asyncio.Task[Any] | None = None

    async def take(self) -> Any:
        self.window.start(self)
        task, self.task = self.task, None
        assert task
        value = await task
        self.window.release(self)
        return value


class Window:
    """A job starts once fewer than `size` started jobs before it are still to be taken, or when its reader comes."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._waiting: list[tuple[Position, _Job]] = []
        self._untaken: list[Position] = []
        self._tasks: dict[Position, asyncio.Task[Any]] = {}

    def add(self, position: Position, work: Work, *arguments: Any) -> Later:
        """Positions are unique. Call `fill` after adding."""
        job = _Job(self, position, work, arguments)
        heappush(self._waiting, (position, job))
        return job

    def fill(self) -> None:
        waiting = self._waiting
        while waiting and (waiting[0][1].work is None or bisect_left(self._untaken, waiting[0][0]) < self.size):
            self.start(heappop(waiting)[1])

    def start(self, job: _Job) -> None:
        if job.work is not None:
            job.task = self._tasks[job.position] = asyncio.create_task(job.work(*job.arguments))
            job.work, job.arguments = None, ()
            insort(self._untaken, job.position)

    def release(self, job: _Job) -> None:
        del self._tasks[job.position], self._untaken[bisect_left(self._untaken, job.position)]
        self.fill()

    async def close(self) -> None:
        self.size, self._waiting = 0, []
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
