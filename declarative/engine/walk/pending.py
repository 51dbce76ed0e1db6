"""The values of a walk, some of which still wait for a page or a command."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, Final

from msgspec import Struct

from declarative.base.jsontext import encode
from declarative.engine.fetching.client import Client
from declarative.extraction.values import Failed, Row, Rows, Value
from declarative.tree.selections import Group, Leaf, Lines, Link, Selection, every, has_commands
from declarative.tree.spec import Block

# About what Python needs for one small value, and for one job that has not started.
_VALUE_BYTES = 64
_PENDING_BYTES = 512


class Pending(ABC):
    """A value that is on its way."""

    __slots__ = ()

    @abstractmethod
    async def take(self) -> Value:
        """The value, which may hold more that is pending. It can be taken once."""


async def taken(value: Value) -> Value:
    if isinstance(value, Pending):
        return await value.take()
    return value


class _Mark(Enum):
    LEFT_OUT = auto()


# Stands for a row that another shard has, that an earlier run stored, or that the spec rules out.
LEFT_OUT: Final = _Mark.LEFT_OUT


class KeyedRow(Struct, frozen=True):
    """A record's row, with the key by which later runs will know it."""

    row: Row
    key: bytes


class Page(Struct, frozen=True):
    """A page that was read with these `lines`. `link` led to it, and `constants` join its records.

    `lets` has a value for each `let` line of its block. A page that is a record has a `key` if keys are wanted.
    """

    lines: Lines
    row: Row
    url: str
    client: Client | None = None
    link: str = ""
    constants: Mapping[str, Any] = {}
    lets: Row = []
    key: bytes | None = None
    # An earlier run has stored its record, or the spec rules it out.
    is_left_out: bool = False


class Pages(Struct, frozen=True):
    """The value of a link, or of a block's run: the pages so far, and those that come after them."""

    pages: list[Page]
    rest: Pending | Failed | None = None


class BlockPage(Struct, frozen=True):
    """One top-level page of a block. They sort by `position`. Unless it `is_owned`, another shard has it too."""

    block: Block
    variables: Mapping[str, str]
    page: Page
    position: tuple[int, ...]
    is_owned: bool = True


def _is_unfinished(line: Selection) -> bool:
    if isinstance(line, Link) or has_commands(line):
        return True
    if isinstance(line, Group):
        return line.choice is not None
    return isinstance(line, Leaf) and line.download is not None


class Unfinished(dict[Lines, list[tuple[int, Selection]]]):
    """For some lines, those with work left after extraction, and their indexes. Walks can pass over the others."""

    def __missing__(self, lines: Lines) -> list[tuple[int, Selection]]:
        self[lines] = [(index, line) for index, line in enumerate(lines) if any(map(_is_unfinished, every((line,))))]
        return self[lines]


def weight(value: Value) -> int:
    """Roughly the bytes that a value holds on to. A long list is judged by a few of its items."""
    if isinstance(value, str):
        return _VALUE_BYTES + len(value)
    if isinstance(value, list):
        sample = value[:: len(value) // 8 + 1]
        size = sum([_VALUE_BYTES + len(item) if type(item) is str else weight(item) for item in sample])
        return _VALUE_BYTES + size * len(value) // max(len(sample), 1)
    if isinstance(value, dict):
        return _VALUE_BYTES + 4 * len(encode(value))
    if isinstance(value, Pages):
        return sum(weight(page.row) for page in value.pages)
    if isinstance(value, Rows):
        return weight(value.rows)
    if isinstance(value, KeyedRow):
        return weight(value.row)
    return _PENDING_BYTES if isinstance(value, Pending) else _VALUE_BYTES
