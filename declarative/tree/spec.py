"""A whole spec: blocks, each with where its pages come from and what to take from them."""

from collections.abc import Iterator, Mapping
from enum import Enum
from math import prod

from msgspec import Struct

from declarative.base.errors import Fault, Source, Span
from declarative.tree.dialect import NAMED, Dialect
from declarative.tree.requests import Axis, RequestTemplate, Text
from declarative.tree.selections import Layout, Paging, Selection
from declarative.tree.steps import Plan


class Block(Struct, frozen=True, eq=False):
    """`max_pages` is the default for `--max-pages`; None means all. `address` makes an entry `{url, data}`.

    Later blocks wait for a `barrier` block to finish.
    """

    where: Span
    source: RequestTemplate | Plan
    selections: tuple[Selection, ...] = ()
    dialect: Dialect = NAMED
    layout: Layout = Layout.OBJECT
    axes: tuple[Axis, ...] = ()
    paging: Paging | None = None
    max_pages: int | None = None
    address: Text | None = None
    shows_variables: bool = False
    barrier: bool = False

    @property
    def run_count(self) -> int:
        return prod(len(axis.values) for axis in self.axes)

    def runs(self) -> Iterator[dict[str, str]]:
        """The values of the axes for each run, the first changing slowest. Unlike `product`, it copies no axis."""
        for number in range(self.run_count):
            values = {}
            for axis in reversed(self.axes):
                number, index = divmod(number, len(axis.values))
                values[axis.name] = axis.values[index]
            yield values


class Reach(Enum):
    """What a spec can touch besides the sites that it names."""

    COMMAND = "command"
    FILE = "local file"
    ENVIRONMENT = "environment variable"


class Use(Struct, frozen=True):
    reach: Reach
    what: str
    where: Span


class Spec(Struct, frozen=True, eq=False):
    """`values` fill the slots that no axis fills. With `single`, the result is the one entry, not a list of them."""

    source: Source
    blocks: tuple[Block, ...]
    values: Mapping[str, str] = {}
    single: bool = False
    prints_text: bool = False
    uses: tuple[Use, ...] = ()
    warnings: tuple[Fault, ...] = ()
