"""Reading pages on other cores. The HTML parser holds the GIL, so that takes processes.

A worker answers only for a page that is plainly right. Any other is read here, where its document is needed anyway.
So a worker that fails or dies costs time, and changes no result.
"""

import logging
import os
import sys
from time import monotonic, thread_time
from typing import TYPE_CHECKING

from declarative.base.limits import Limits
from declarative.engine.readings import Reading, Recipe, read
from declarative.extraction.documents import LazyDocument
from declarative.extraction.evaluate import Evaluator

if TYPE_CHECKING:
    from declarative.engine.workers.process import Worker
    from declarative.engine.workers.wire import Wire

logger = logging.getLogger("declarative")

# The load is weighed after so many pages, and so many seconds of reading them.
_STRETCH_PAGES = 16
_STRETCH_SECONDS = 0.02
# A worker is worth its memory if this thread is busy for most of the time, and reading is a good part of its work.
_BUSY_SHARE = 0.75
_READING_SHARE = 0.2
# In characters. Trees are many times their page's size, so huge pages are read one at a time.
_LARGEST_PAGE = 1 << 22
# Pages of a kind stay here once workers have handed back so many more of them than they have answered.
_MOST_HANDED_BACK = 16
# Steps may bring new lines for each value of a variable.
_MOST_KINDS = 1024


def _spare_cores() -> int:
    # Windows cannot give a process a socket as its input, and the executable of a frozen program is that program.
    if sys.platform == "win32" or not os.path.basename(sys.executable or "").lower().startswith("python"):
        return 0
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0)) - 1
    return (os.cpu_count() or 1) - 1


class _Load:
    """How this thread has spent its time since a stretch of pages began."""

    def __init__(self) -> None:
        self._began = monotonic()
        self._cpu_at_start = thread_time()
        self._pages = 0
        self._reading_seconds = 0.0

    def add_page(self, seconds: float) -> None:
        self._pages += 1
        self._reading_seconds += seconds

    @property
    def can_be_weighed(self) -> bool:
        return self._pages >= _STRETCH_PAGES and self._reading_seconds >= _STRETCH_SECONDS

    @property
    def needs_worker(self) -> bool:
        busy = thread_time() - self._cpu_at_start
        return busy >= _BUSY_SHARE * (monotonic() - self._began) and self._reading_seconds >= _READING_SHARE * busy


class _Kind:
    """The pages of one recipe."""

    def __init__(self, wire: "Wire") -> None:
        self.wire = wire
        self.answered = 0
        self.handed_back = 0


class Workers:
    """Starts with none. One is added whenever reading holds the run up, while there is a core for it."""

    def __init__(self, evaluator: Evaluator, limits: Limits) -> None:
        self._evaluator = evaluator
        self._limits = limits
        self._most = 0 if evaluator.is_observed else min(limits.max_workers, _spare_cores())
        self._workers: list[Worker] = []
        self._kinds: dict[Recipe, _Kind] = {}
        self._load = _Load()

    async def read(self, recipe: Recipe, page: LazyDocument) -> Reading:
        """Raises Failure."""
        if len(page.response.text) > _LARGEST_PAGE or not self._is_worth_sending(recipe):
            return read(recipe, page.get(), self._evaluator)
        if self._workers and (reading := await self._from_worker(recipe, page)):
            return reading
        began = thread_time()
        reading = read(recipe, page.get(), self._evaluator)
        if reading.is_plainly_right:
            self._note_page(thread_time() - began)
        return reading

    async def close(self) -> None:
        for worker in self._workers:
            await worker.close()
        answered = sum(kind.answered for kind in self._kinds.values())
        if self._workers:
            logger.debug("Pages read by workers: %d; workers: %d", answered, len(self._workers))

    def _is_worth_sending(self, recipe: Recipe) -> bool:
        kind = self._kinds.get(recipe)
        if kind is None:
            return len(self._kinds) < _MOST_KINDS
        return kind.handed_back < kind.answered + _MOST_HANDED_BACK

    async def _from_worker(self, recipe: Recipe, page: LazyDocument) -> Reading | None:
        free = [worker for worker in self._workers if worker.has_room]
        if not free:
            return None
        worker = min(free, key=lambda each: each.backlog)
        kind = self._kinds.get(recipe) or self._new_kind(recipe)
        reply = await worker.ask(kind.wire.write_request(page.response))
        if not reply:
            kind.handed_back += 1
            return None
        kind.answered += 1
        return kind.wire.read_reply(reply)

    def _new_kind(self, recipe: Recipe) -> _Kind:
        from declarative.engine.workers.wire import Wire

        self._kinds[recipe] = _Kind(Wire(recipe, self._limits))
        return self._kinds[recipe]

    def _note_page(self, seconds: float) -> None:
        self._load.add_page(seconds)
        if not self._load.can_be_weighed:
            return
        if len(self._workers) < self._most and self._load.needs_worker and self._are_all_ready():
            from declarative.engine.workers.process import Worker

            self._workers.append(Worker())
        self._load = _Load()

    def _are_all_ready(self) -> bool:
        """One that is starting may yet be enough. After one has died, no other is tried."""
        return all(worker.is_ready for worker in self._workers)
