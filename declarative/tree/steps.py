"""What a plan does in a browser tab. Any text here may hold `{name}`, which is filled when its step runs."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, TypeAlias, TypeVar, cast

from msgspec import Struct, json, structs

from declarative.base.errors import Span
from declarative.tree.page_steps import PageStep
from declarative.tree.selections import Filter

PLACEHOLDER = re.compile(r"\{([^{}\s]+)\}")
Number: TypeAlias = float | str
Selectors: TypeAlias = tuple[str, ...]
_T = TypeVar("_T")


class FieldKind(Enum):
    TEXT = auto()
    ATTRIBUTE = auto()
    NESTED = auto()
    COPY = auto()


class Field(Struct, frozen=True):
    """`names` are attributes, or the one key to copy. `inner` finds a nested field's records inside its elements."""

    where: Span
    key: str
    kind: FieldKind
    relocate: Selectors = ()
    iframe: str | None = None
    many: bool = False
    names: tuple[str, ...] = ()
    inner: Selectors = ()
    ranked: bool = False
    fields: tuple["Field", ...] = ()
    filters: tuple[Filter, ...] = ()


class Visit(Struct, frozen=True):
    where: Span
    url: str


class Click(Struct, frozen=True):
    where: Span
    selectors: Selectors
    count: Number
    timeout: Number
    delay: Number
    button: str
    force: bool
    modifiers: tuple[str, ...]
    position: tuple[Number, Number] | None


class Press(Struct, frozen=True):
    where: Span
    keys: tuple[str, ...]
    selectors: Selectors
    delay: Number
    timeout: Number


class Type(Struct, frozen=True):
    where: Span
    text: str
    selectors: Selectors
    timeout: Number


class WaitForEvent(Struct, frozen=True):
    where: Span
    event: str
    timeout: Number


class Sleep(Struct, frozen=True):
    where: Span
    seconds: Number


class WaitForElement(Struct, frozen=True):
    where: Span
    selectors: Selectors
    state: str
    timeout: Number


class WaitForChange(Struct, frozen=True):
    where: Span
    selectors: Selectors
    repeat: Number
    seconds: Number


class BlockRoutes(Struct, frozen=True):
    where: Span
    patterns: tuple[str, ...]


class ScrollDown(Struct, frozen=True):
    where: Span


class Scrape(Struct, frozen=True):
    where: Span
    selectors: Selectors
    fields: tuple[Field, ...]
    ranked: bool
    skip_previous: bool


Action: TypeAlias = (
    Visit | Click | Press | Type | WaitForEvent | Sleep | WaitForElement | WaitForChange | BlockRoutes | ScrollDown
)


class Each(Struct, frozen=True):
    """Runs the body for each of `items`, for each value of the `variable`, or `times` times."""

    where: Span
    name: str
    body: tuple["Step", ...]
    items: tuple[Any, ...] | None = None
    variable: str | None = None
    times: Number = 0


class AtLeast(Struct, frozen=True):
    selector: str
    count: Number


class HasValue(Struct, frozen=True):
    selector: str
    value: str
    attribute: str | None = None


class NoMore(Struct, frozen=True):
    selector: str


Test: TypeAlias = AtLeast | HasValue | NoMore


class Until(Struct, frozen=True):
    """Runs the body until all the tests (or, without `need_all`, any) hold; with `once_more`, once after that."""

    where: Span
    tests: tuple[Test, ...]
    body: tuple["Step", ...]
    need_all: bool = True
    once_more: bool = False


Step: TypeAlias = Action | PageStep | Scrape | Each | Until


class Plan(Struct, frozen=True):
    """`columns` are the keys that its records can have, each with the keys inside it."""

    steps: tuple[Step, ...]
    variables: Mapping[str, str | tuple[str, ...]]
    columns: Mapping[str, Any]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.encode(value).decode()


def filled(node: _T, variables: Mapping[str, Any]) -> _T:
    """The node with each known `{name}` in its strings replaced, once."""
    result: Any = node
    if isinstance(node, str):
        result = PLACEHOLDER.sub(lambda m: as_text(variables[m[1]]) if m[1] in variables else m[0], node)
    elif isinstance(node, tuple | list):
        result = type(node)(filled(item, variables) for item in node)
    elif isinstance(node, dict):
        result = {key: filled(item, variables) for key, item in node.items()}
    elif isinstance(node, Struct) and not isinstance(node, Span):
        result = type(node)(*filled(structs.astuple(node), variables))
    return cast("_T", result)
