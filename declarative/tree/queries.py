"""The ways to find things in a document."""

from typing import TypeAlias

from msgspec import Struct


class Css(Struct, frozen=True):
    text: str


class XPath(Struct, frozen=True):
    text: str


class Path(Struct, frozen=True):
    """A GJSON path."""

    text: str


class JmesPath(Struct, frozen=True):
    text: str


class Regex(Struct, frozen=True):
    """RE2 on plain text. With `always`, a miss is a match of empty text."""

    text: str
    always: bool = False


class Tag(Struct, frozen=True):
    """Elements by name and attribute values, in any letter case."""

    text: str
    attributes: tuple[tuple[str, str], ...] = ()


class Member(Struct, frozen=True):
    """One member of an object."""

    text: str


class Script(Struct, frozen=True):
    """The value of the request's script at `index`."""

    text: str
    index: int


class Scraped(Struct, frozen=True):
    """What a plan's script found for the field at `index` of a row."""

    text: str
    index: int


class Column(Struct, frozen=True):
    """Under a `tr`: the cell below a header, or what the CSS `inner` matches in it."""

    text: str
    header: str
    inner: str = ""


class Labelled(Struct, frozen=True):
    """The value that belongs to a label, or what the CSS `inner` matches in it."""

    text: str
    label: str
    inner: str = ""


class Schema(Struct, frozen=True):
    """The schema.org things of a type or its subtypes, as JSON objects."""

    text: str
    type: str


class ResponseHeader(Struct, frozen=True):
    text: str
    name: str


class ResponseCookie(Struct, frozen=True):
    text: str
    name: str


class Itself(Struct, frozen=True):
    """The parent's match."""

    text: str = ""


# A place in a pattern's result: for each level its key, and whether it is a list to append to.
Name: TypeAlias = tuple[tuple[str, bool], ...]


class Check(Struct, frozen=True):
    """A regular expression in JavaScript's syntax."""

    source: str
    flags: str


class Gap(Struct, frozen=True):
    """The text up to the next occurrence of `until`, or to the end if that is empty."""

    names: tuple[Name, ...]
    checks: tuple[Check, ...]
    until: str


class Template(Struct, frozen=True):
    lead: str
    gaps: tuple[Gap, ...]


class Pattern(Struct, frozen=True):
    """An element of an HTML pattern. As a query it gives one object: all that its matches stored."""

    text: str
    attributes: tuple[tuple[str, str | Template], ...] = ()
    own_text: str | Template = ""
    children: tuple["Pattern", ...] = ()
    optional: bool = False
    repeatable: bool = False
    entity: Name | None = None


Query: TypeAlias = (
    Css
    | XPath
    | Path
    | JmesPath
    | Regex
    | Tag
    | Member
    | Script
    | Scraped
    | Itself
    | Pattern
    | Column
    | Labelled
    | Schema
    | ResponseHeader
    | ResponseCookie
)
