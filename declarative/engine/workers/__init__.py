"""Reading pages on other cores. The HTML parser holds the GIL, so that takes processes.

A worker answers only for a page that is plainly right. Any other is read here, where its document is needed anyway.
So a worker that fails or dies costs time, and changes no result.
"""

import asyncio
import logging
from functools import cached_property
from time import thread_time
from typing import TYPE_CHECKING

from declarative.base.heap import keep_freed_memory
from declarative.base.limits import Limits
from declarative.base.responses import Response
from declarative.engine.workers.evaluation import PageQueries, PageValues, read
from declarative.engine.workers.need import Load, has_code_changed, spare_cores
from declarative.extraction.documents import LazyDocument, data_files
from declarative.extraction.evaluate import Evaluator
from declarative.tree.queries import ResponseCookie
from declarative.tree.selections import Link, Selection, has_commands, leaf_of, on_the_page, queries_of

if TYPE_CHECKING:
    from declarative.engine.workers.process import Worker
    from declarative.engine.workers.wire import Wire

logger = logging.getLogger("declarative")

# Trees are many times their page's size, so huge pages are read one at a time.
_LARGEST_PAGE = 1 << 22
# The pages of one kind stay here once workers have handed back so many more of them than they have answered.
_MOST_HANDED_BACK = 16


def _needs_the_run(line: Selection) -> bool:
    """Only the run starts commands, and has the session's cookies."""
    leaf = leaf_of(line)
    queries = (*queries_of(line), *(leaf.queries if leaf else ()))
    return has_commands(line) or any(isinstance(query, ResponseCookie) for query in queries)


def _is_small(response: Response) -> bool:
    """The size of a gzipped file is known only once it has been unpacked."""
    return response.size <= _LARGEST_PAGE and not data_files.is_packed(response)


class _WorkerTask:
    """The pages of one kind, and how workers have fared with them."""

    def __init__(self, page_queries: PageQueries, limits: Limits) -> None:
        self._page_queries = page_queries
        self._limits = limits
        self.answered = 0
        self.handed_back = 0
        self._needs_the_run = any(map(_needs_the_run, on_the_page((*page_queries.lines, *page_queries.controls))))

    @cached_property
    def wire(self) -> "Wire":
        from declarative.engine.workers.wire import Wire

        return Wire(self._page_queries, self._limits)

    @property
    def suits_workers(self) -> bool:
        return not self._needs_the_run and self.handed_back < self.answered + _MOST_HANDED_BACK


class Workers:
    """Starts with none. One is added whenever reading holds the run up, while there is a core for it."""

    def __init__(self, evaluator: Evaluator, limits: Limits) -> None:
        self._evaluator = evaluator
        self._limits = limits
        self._most = 0 if evaluator.is_observed else min(limits.max_workers, spare_cores())
        self._workers: list[Worker] = []
        self._tasks: dict[PageQueries, _WorkerTask] = {}
        self._load = Load()
        keep_freed_memory()

    async def read(self, page_queries: PageQueries, page: LazyDocument) -> PageValues:
        """Raises Failure."""
        task = self._tasks.get(page_queries)
        if task is None:
            task = self._tasks[page_queries] = _WorkerTask(page_queries, self._limits)
        suits_workers = task.suits_workers and _is_small(page.response)
        if suits_workers and (reading := await self._from_worker(task, page.response)):
            return reading
        began = thread_time()
        reading = read(page_queries, page.get(), self._evaluator)
        # Only a page that a worker could have read speaks for starting one.
        if suits_workers and reading.is_plainly_right:
            links = sum(hits for line, hits in reading.data.findings.hits.items() if isinstance(line, Link))
            await self._note_page(thread_time() - began, links)
        return reading

    async def close(self) -> None:
        for worker in self._workers:
            await worker.close()
        if self._workers:
            answered = sum(task.answered for task in self._tasks.values())
            logger.debug("Pages read by workers: %d; workers: %d", answered, len(self._workers))

    async def _from_worker(self, task: _WorkerTask, response: Response) -> PageValues | None:
        free = [worker for worker in self._workers if worker.has_room]
        if not free:
            return None
        worker = min(free, key=lambda each: each.backlog)
        reading = await worker.ask(task.wire, response)
        if reading:
            task.answered += 1
        else:
            task.handed_back += 1
        return reading

    async def _note_page(self, seconds: float, links: int) -> None:
        self._load.add_page(seconds, links)
        if not self._load.can_be_weighed:
            return
        load, self._load = self._load, Load()
        if len(self._workers) < self._most and load.needs_worker:
            self._add_worker()
            await asyncio.sleep(0)  # its process then starts up while this page's links are queued

    def _add_worker(self) -> None:
        # One that is starting may yet be enough. After one has died, no other is tried.
        if not all(worker.is_ready for worker in self._workers):
            return
        if has_code_changed():
            self._most = 0
        else:
            from declarative.engine.workers.process import Worker

            self._workers.append(Worker())
