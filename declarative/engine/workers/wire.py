"""The messages between a run and its workers. Both ends are our own processes, so they are pickles.

A message is for several pages, since naming the classes and lines costs more than a page's own values do.
"""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from functools import cache, cached_property
from io import BytesIO
from struct import Struct
from typing import BinaryIO, TypeAlias

from msgspec import structs

from declarative.base.limits import Limits
from declarative.base.responses import Response
from declarative.base.source import Source
from declarative.engine.workers.evaluation import PageQueries, PageValues
from declarative.tree.selections import Group, Leaf, Link, every

# Comes before each message.
LENGTH = Struct("!Q")

# A logger's name, a level and a message.
LogLine: TypeAlias = tuple[str, int, str]

# The lines that the reply which is being read names by their numbers.
_being_read: ContextVar[list[object]] = ContextVar("being_read")


def framed(message: bytes) -> bytes:
    return LENGTH.pack(len(message)) + message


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

    def write_request(self, responses: Sequence[Response]) -> list[bytes]:
        """The bodies follow the message as they are, and so are not copied."""
        pages = [(response.detached(), len(response.body)) for response in responses]
        return [framed(pickle.dumps((self._description, pages))), *(response.body for response in responses)]

    def write_reply(self, readings: list[PageValues | None], log: list[LogLine]) -> bytes:
        file = BytesIO()
        pickler = pickle.Pickler(file)
        pickler.dispatch_table = dict.fromkeys((Leaf, Group, Link, Source), self._by_number)
        pickler.dump((readings, log))
        return file.getvalue()

    def _by_number(self, shared: object) -> tuple[Callable[[int], object], tuple[int]]:
        return _shared_object, (self._numbers[id(shared)],)

    def read_reply(self, reply: bytes) -> list[PageValues | None]:
        """None for each page that is handed back. What the worker has logged is logged here."""
        _being_read.set(self._shared)
        content: tuple[list[PageValues | None], list[LogLine]] = pickle.loads(reply)
        readings, log = content
        for name, level, message in log:
            logging.getLogger(name).log(level, "%s", message)
        return readings


def read_request(message: bytes, rest: BinaryIO) -> tuple[Wire, Iterator[Response]]:
    """Each body is read from the `rest` when its turn comes."""
    description, pages = pickle.loads(message)
    return _wire(description), (structs.replace(response, body=rest.read(size)) for response, size in pages)


@cache
def _wire(description: bytes) -> Wire:
    return Wire(*pickle.loads(description))


def _shared_object(number: int) -> object:
    return _being_read.get()[number]
