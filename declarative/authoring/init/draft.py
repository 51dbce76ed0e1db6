"""A proposed spec, and its text."""

import re
import unicodedata
from collections.abc import Iterable
from enum import Enum, auto

from msgspec import Struct, structs

from declarative.base.errors import Source, Span
from declarative.languages.pipet.line import split_pipe

MOST_FIELDS = 40
_LONGEST_NAME = 40
_LONGEST_QUERY = 1000


class Role(Enum):
    """What the place of a value says about its type."""

    TEXT = auto()
    LINK = auto()
    DATE = auto()
    TYPED = auto()  # JSON, whose strings are meant to be strings


class Field(Struct, frozen=True):
    """A `spare` field is printed only if an example asks for it."""

    name: str
    query: str
    role: Role = Role.TEXT
    many: bool = False
    optional: bool = False
    filter: str = ""
    spare: bool = False

    def __str__(self) -> str:
        pipe = f" | {self.filter}" if self.filter else ""
        return f"{self.name}{'[]' * self.many}{'?' * self.optional}: {self.query}{pipe}"


class Draft(Struct, frozen=True):
    """One parent line and its children. With a `source`, which gives JSON from the page, `query` is a path in that."""

    name: str
    query: str
    fields: tuple[Field, ...]
    optional: bool = False
    source: str = ""
    note: str = ""

    @property
    def is_nested(self) -> bool:
        return bool(self.source and self.query)

    def text(self, resource: str, next_page: str = "") -> str:
        lines = [f"{self.name}{'?' * self.optional}: {self.query or self.source}", *(f"  {f}" for f in self.fields)]
        if self.is_nested:
            lines = [f"data{'?' * self.optional}: {self.source}", *(f"  {line}" for line in lines)]
        return "\n".join([resource, *lines, *([f"> {next_page}"] if next_page else [])]) + "\n"


def is_one_query(query: str) -> bool:
    """The last guard on text that came from a page: it must be neither a second line nor a pipe."""
    if not query.isprintable() or not 0 < len(query) <= _LONGEST_QUERY:
        return False
    return len(split_pipe(Span(Source("", query), 0, len(query)))) == 1


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def is_name(text: str) -> bool:
    return text[:1] not in ("", "_") and all(c in "_-" or unicodedata.category(c)[0] in "LMN" for c in text)


def as_name(text: str) -> str:
    """The text as a line's name, in its own letter case. It may be empty."""
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text[: 4 * _LONGEST_NAME])
    name = "_".join(kept.split())
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME + 1].rsplit("_", 1)[0]


def words_of(text: str) -> list[str]:
    """The lower-case words of a class or key, however it joins them."""
    return as_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)).lower().split("_") if text else []


def with_distinct_names(fields: Iterable[Field]) -> tuple[Field, ...]:
    """The first field to ask for a name keeps it."""
    taken: dict[str, Field] = {}
    for field in fields:
        name, number = field.name or "value", 1
        while name in taken:
            number += 1
            name = f"{field.name or 'value'}_{number}"
        taken[name] = structs.replace(field, name=name)
    return tuple(taken.values())
