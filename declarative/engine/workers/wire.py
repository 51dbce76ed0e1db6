"""The messages between a run and its workers. Both ends are our own processes, so they are pickles."""

import logging
import pickle
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, cached_property
from io import BytesIO
from struct import Struct
from typing import TypeAlias

from msgspec import structs

from declarative.base.limits import Limits
from declarative.base.responses import Response
from declarative.base.source import Source
from declarative.engine.workers.evaluation import PageQueries, PageValues
from declarative.tree.selections import Group, Leaf, Link, every

# Comes before each message: the length of its pickle, and of the body that follows it.
LENGTHS = Struct("!QQ")

# A logger's name, a level and a message.
LogLine: TypeAlias = tuple[str, int, str]

# The lines that the reply which is being read names by their numbers.
_being_read: ContextVar[list[object]] = ContextVar("being_read")


def framed(pickled: bytes, body: bytes = b"") -> bytes:
    """A page's body stays out of the pickle, which would copy it once more at each end."""
    return b"".join((LENGTHS.pack(len(pickled), len(body)), pickled, body))


class Wire:
    """Writes and reads the messages for the pages of one kind."""

    def __init__(self, page_queries: PageQueries, limits: Limits) -> None:
        self.page_queries = page_queries
        self.limits = limits
        # These are compared by identity, so a reply names each by its number and holds no copy.
        lines = list(every((*page_queries.lines, *page_queries.controls)))
        self._shared: list[object] = [*lines, *(line.where.source for line in lines)]
        self._numbers = {id(each): number for number, each in enumerate(self._shared)}

    @cached_property
    def _description(self) -> bytes:
        """It is in every request, and so leaves out the spec's text, which only the run's messages show."""
        file = BytesIO()
        pickler = pickle.Pickler(file)
        pickler.dispatch_table = {Source: lambda source: (Source, (source.name, ""))}
        pickler.dump((self.page_queries, self.limits))
        return file.getvalue()

    def write_request(self, response: Response) -> bytes:
        return framed(pickle.dumps((self._description, response.detached())), response.body)

    def write_reply(self, reading: PageValues | None, log: list[LogLine]) -> bytes:
        file = BytesIO()
        pickler = pickle.Pickler(file)
        pickler.dispatch_table = dict.fromkeys((Leaf, Group, Link, Source), self._by_number)
        pickler.dump((reading, log))
        return file.getvalue()

    def _by_number(self, shared: object) -> tuple[Callable[[int], object], tuple[int]]:
        return _shared_object, (self._numbers[id(shared)],)

    def read_reply(self, reply: bytes) -> PageValues | None:
        """None for a page that is handed back. What the worker has logged is logged here."""
        _being_read.set(self._shared)
        content: tuple[PageValues | None, list[LogLine]] = pickle.loads(reply)
        reading, log = content
        for name, level, message in log:
            logging.getLogger(name).log(level, "%s", message)
        return reading


def read_request(pickled: bytes, body: bytes) -> tuple[Wire, Response]:
    description, response = pickle.loads(pickled)
    return _wire(description), structs.replace(response, body=body)


@cache
def _wire(description: bytes) -> Wire:
    return Wire(*pickle.loads(description))


def _shared_object(number: int) -> object:
    return _being_read.get()[number]
