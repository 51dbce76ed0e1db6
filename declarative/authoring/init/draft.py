"""A proposed spec, and its text."""

from collections.abc import Iterable
from enum import Enum, auto

from msgspec import Struct, structs

from declarative.base.names import distinct_names
from declarative.base.source import Source, Span
from declarative.languages.pipet.line import split_pipe

MOST_FIELDS = 40
_LONGEST_QUERY = 1000


class Role(Enum):
    """What the place of a value says about its type."""

    TEXT = auto()
    LINK = auto()
    DATE = auto()
    TYPED = auto()  # JSON, whose strings are meant to be strings
    FINAL = auto()  # it needs no filter but the one that it has


class Field(Struct, frozen=True):
    """A `spare` field is printed only if an example asks for it. One `of_page` stands outside the parent line."""

    name: str
    query: str
    role: Role = Role.TEXT
    many: bool = False
    optional: bool = False
    filter: str = ""
    spare: bool = False
    of_page: bool = False

    @property
    def link_query(self) -> str:
        """Its query as a `>>` line has it."""
        return self.query.removesuffix("::attr(href)") or self.query

    def __str__(self) -> str:
        line = self.name
        if self.many:
            line += "[]"
        if self.optional:
            line += "?"
        line += f": {self.query}"
        if self.filter:
            line += f" | {self.filter}"
        return line


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


class Draft(Struct, frozen=True):
    """One parent line and its fields. With a `source`, which gives JSON from the page, `query` is a path in that.

    `more_lines` follow the fields under the parent. `notes` are for the user, and no part of the spec.
    """

    name: str
    query: str
    fields: tuple[Field, ...]
    source: str = ""
    more_lines: tuple[str, ...] = ()
    is_one_thing: bool = False
    notes: tuple[str, ...] = ()

    def under_parent(self, children: Iterable[str]) -> list[str]:
        """The parent line, with these lines as its children."""
        lines = [f"{self.name}: {self.query or self.source}", *indented(children)]
        if self.source and self.query:
            return [f"data: {self.source}", *indented(lines)]
        return lines

    def lines(self) -> list[str]:
        lines = [str(field) for field in self.fields if field.of_page]
        if children := [str(field) for field in self.fields if not field.of_page]:
            lines += self.under_parent([*children, *self.more_lines])
        return lines


def is_one_query(query: str) -> bool:
    """The last guard on text that came from a page: it must be neither a second line nor a pipe."""
    if not query.isprintable() or not 0 < len(query) <= _LONGEST_QUERY:
        return False
    return len(split_pipe(Span(Source("", query), 0, len(query)))) == 1


def with_distinct_names(fields: Iterable[Field]) -> tuple[Field, ...]:
    """The first field to ask for a name keeps it."""
    fields = list(fields)
    names = distinct_names(field.name or "value" for field in fields)
    return tuple(structs.replace(field, name=name) for field, name in zip(fields, names, strict=True))
