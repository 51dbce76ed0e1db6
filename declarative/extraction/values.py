"""The neutral values that extraction gives, whatever the language.

A row is a list with one value for each child of a selection. A leaf's value is plain JSON data or `Failed`.
The value of a parent or a link is `Rows` or `Failed`. Until it is taken, any value may be a `Later`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from msgspec import Struct

from declarative.tree.selections import Selection, every
from declarative.tree.spec import Block

Row: TypeAlias = list[Any]


class Failed(Struct, frozen=True):
    """A value whose failure was reported, with what is left of it."""

    rest: Any = None


FAILED = Failed()


class Rows(list[Any]):
    """The rows of one selection on one page; None stands for a row that this run leaves out.

    A page is itself `Rows`, of one row, with the `link` that led to it and the `next` page after it.
    """

    __slots__ = ("link", "markup", "next", "url")

    def __init__(self, rows: Iterable[Any] = (), url: str = "", markup: bool = False) -> None:
        super().__init__(rows)
        self.url = url
        self.markup = markup
        self.link = ""
        self.next: Any = None


class Known(list[Any]):
    """A record's row, with the key by which later runs will know that it was stored."""

    __slots__ = ("key",)
    key: bytes


class Entry(Struct, frozen=True):
    """One top-level page of a block. Entries sort by `position`. Unless it is `owned`, another shard has it too."""

    block: Block
    values: Mapping[str, str]
    page: Rows
    position: tuple[int, ...]
    owned: bool = True


class Later(ABC):
    """A value that waits for a page or a command."""

    __slots__ = ()

    @abstractmethod
    async def take(self) -> Any:
        """The value, which may hold more `Later`s. It can be taken once."""


async def taken(value: Any) -> Any:
    return await value.take() if isinstance(value, Later) else value


class Waiting(dict[tuple[Selection, ...], list[tuple[int, Selection]]]):
    """For each list of children, those whose values can hold a `Later`, so that walks pass over the others."""

    def __missing__(self, children: tuple[Selection, ...]) -> list[tuple[int, Selection]]:
        self[children] = [
            (index, child)
            for index, child in enumerate(children)
            if any(below.follow or below.has_commands for below in every((child,)))
        ]
        return self[children]
