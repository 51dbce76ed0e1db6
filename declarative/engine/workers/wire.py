"""The messages between a run and its workers. Both ends are our own processes, so they are pickles."""

import logging
import pickle
from functools import cached_property, lru_cache
from io import BytesIO
from struct import Struct
from typing import Any, TypeAlias

from declarative.base.limits import Limits
from declarative.base.responses import Headers, Response, decoded
from declarative.engine.readings import Reading, Recipe
from declarative.extraction.values import FAILED
from declarative.tree.selections import every

# Comes before each message.
LENGTH = Struct("!Q")

# A logger's name, a level and a message.
LogLine: TypeAlias = tuple[str, int, str]


def framed(message: bytes) -> bytes:
    return LENGTH.pack(len(message)) + message


class Wire:
    """Writes and reads the messages for the pages of one recipe."""

    def __init__(self, recipe: Recipe, limits: Limits) -> None:
        self.recipe = recipe
        self.limits = limits
        # These are compared by identity, so a reply names each by its number and holds no copy.
        lines = list(every((*recipe.lines, *recipe.controls)))
        self._shared: list[object] = [FAILED, *lines, *(line.where.source for line in lines)]
        self._numbers = {id(each): number for number, each in enumerate(self._shared)}

    @cached_property
    def _description(self) -> bytes:
        return pickle.dumps((self.recipe, self.limits))

    def write_request(self, page: Response) -> bytes:
        # The worker decodes the body itself, since pickling its text would cost the run a fifth of what it saves.
        text = "" if page.body else page.text
        head = (page.url, page.status, dict(page.headers.raw.items()), page.media_type, page.redirects)
        return pickle.dumps((self._description, head, (page.body, page.encoding, text, page.values)))

    def write_reply(self, reading: Reading, log: list[LogLine]) -> bytes:
        file = BytesIO()
        _Pickler(file, self._numbers).dump((reading, log))
        return file.getvalue()

    def read_reply(self, reply: bytes) -> Reading:
        """What the worker has logged is logged here."""
        content: tuple[Reading, list[LogLine]] = _Unpickler(BytesIO(reply), self._shared).load()
        reading, log = content
        for name, level, message in log:
            logging.getLogger(name).log(level, "%s", message)
        return reading


def read_request(request: bytes) -> tuple[Wire, Response]:
    description, head, content = pickle.loads(request)
    url, status, headers, media_type, redirects = head
    body, encoding, text, values = content
    if body:
        text = decoded(body, encoding)
    page = Response(
        url, text, media_type, encoding, status, Headers(headers), body, redirects, _no_session, values=values
    )
    return _wire(description), page


@lru_cache(maxsize=64)
def _wire(description: bytes) -> Wire:
    return Wire(*pickle.loads(description))


def _no_session(name: str) -> str | None:
    raise NotImplementedError("only the run has the session's cookies")


class _Pickler(pickle.Pickler):
    def __init__(self, file: BytesIO, numbers: dict[int, int]) -> None:
        super().__init__(file)
        self._numbers = numbers

    def persistent_id(self, value: Any) -> int | None:
        return self._numbers.get(id(value))


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BytesIO, shared: list[object]) -> None:
        super().__init__(file)
        self._shared = shared

    def persistent_load(self, number: int) -> object:
        return self._shared[number]
