"""What a spec takes from a page."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import Any, TypeAlias

from msgspec import Struct

from declarative.base.errors import Span
from declarative.tree.queries import Query


class Read(Enum):
    """Which value of a matched element is wanted."""

    TEXT = auto()
    OWN_TEXT = auto()
    OUTER = auto()
    ATTRIBUTE = auto()
    HREF = auto()
    ADDRESS_OR_HREF = auto()  # the text if it looks like an address, or if there is no href


class Need(Enum):
    """What it means when a line was tried and matched nothing in a whole run."""

    OPTIONAL = auto()
    EXPECTED = auto()  # a warning
    REQUIRED = auto()  # a failure


class Layout(Enum):
    """How the values of a page or a row stand in the result."""

    LIST = auto()  # on markup, a row of one value is that value and empty things vanish
    OBJECT = auto()
    LESS_FAILED = auto()  # an object without the values that failed
    LESS_MISSING = auto()  # an object without the values that are missing; lists under one key are joined
    ONLY = auto()  # the one value itself
    INLINE = auto()  # the values join the enclosing object
    BY_URL = auto()  # each row is one followed page, under its link
    RECORDS = auto()  # the page is a list of finished records


class Filter(Struct, frozen=True):
    name: str
    inputs: Mapping[str, Any]
    where: Span


class Command(Struct, frozen=True):
    text: str
    where: Span


Stage: TypeAlias = Filter | Command


class NextLink(Struct, frozen=True):
    link: "Selection"


class NextCursor(Struct, frozen=True):
    parameter: str
    value: "Selection"


class NextCount(Struct, frozen=True):
    parameter: str
    step: int
    where: Span


Paging: TypeAlias = NextLink | NextCursor | NextCount


class Follow(Struct, frozen=True):
    """`changes` replace fields of the inherited `RequestOptions`.

    With `literal`, a link must be a string, and an empty one or a bare fragment is followed too.
    With `may_be_gone`, a 404 or 410 is only a warning.
    """

    method: str = "GET"
    changes: Mapping[str, Any] = {}
    paging: Paging | None = None
    literal: bool = False
    may_be_gone: bool = False


class Selection(Struct, frozen=True, eq=False):
    """One line of a spec: a leaf, a parent (`children`), or a link whose children run on its page (`follow`).

    Of `queries`, the first that suits the document is used. `missing` is the value when nothing matches.
    With `tidy`, text is what a reader sees and a table's header is no row. With `reparse`, a JSON value is made text
    and parsed again. With `on_json`, the children run on the JSON that the stages give.
    """

    key: str
    where: Span
    queries: tuple[Query, ...]
    many: bool = False
    limit: int | None = None
    read: Read = Read.TEXT
    attribute: str = ""
    tidy: bool = False
    reparse: bool = False
    missing: Any = None
    need: Need = Need.EXPECTED
    stages: tuple[Stage, ...] = ()
    children: tuple["Selection", ...] | None = None
    layout: Layout = Layout.OBJECT
    on_json: bool = False
    follow: Follow | None = None

    @property
    def has_commands(self) -> bool:
        return any(isinstance(stage, Command) for stage in self.stages)

    @property
    def is_parent(self) -> bool:
        return self.children is not None and self.follow is None

    @property
    def is_inline(self) -> bool:
        return self.follow is not None or self.layout is Layout.INLINE


def paging_line(paging: Paging | None) -> Selection | None:
    """The line that finds the next page, if it is found on the page."""
    if isinstance(paging, NextLink):
        return paging.link
    return paging.value if isinstance(paging, NextCursor) else None


def every(selections: tuple[Selection, ...] | None, paging: Paging | None = None) -> Iterator[Selection]:
    """The selections and all below them, next-page lines too, parents first."""
    for selection in selections or ():
        yield selection
        yield from every(selection.children, selection.follow.paging if selection.follow else None)
    if line := paging_line(paging):
        yield line
