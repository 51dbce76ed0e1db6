"""Which groups of a spec give its records, and what fields those have."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from declarative.base.errors import UsageError, unknown
from declarative.output.records.shapes import Children, keys_of, members
from declarative.tree.selections import Selection, every
from declarative.tree.spec import Block, Spec
from declarative.tree.steps import Plan

Path = tuple[Selection, ...]


def is_group(selection: Selection) -> bool:
    return selection.is_parent and selection.many and bool(members(selection))


def _outermost(children: Children, above: Path = ()) -> Iterator[Path]:
    """The way to each group that no other group below here encloses."""
    for child in children:
        if is_group(child):
            yield (*above, child)
        else:
            yield from _outermost(child.children or (), (*above, child))


def _passed_on(path: Path) -> Path:
    children = path[-1].children or ()
    inner = list(_outermost(children, path))
    return _passed_on(inner[0]) if len(inner) == 1 and not any(keys_of(children, {inner[0][-1]})) else path


def _named(children: Children, name: str, above: Path = ()) -> Iterator[Path]:
    for path in _outermost(children, above):
        if path[-1].key == name:
            yield path
        else:
            yield from _named(path[-1].children or (), name, path)


def _schema(children: Children, without: frozenset[Selection] = frozenset()) -> dict[str, Any]:
    return {key: _schema(members(line), without) for key, line in keys_of(children, without)}


class BlockRecords(Struct, frozen=True):
    """`spine` is every line on the way to a group in `groups`. Groups in `apart` are not copied into other records.

    With `page_record`, a page that gives no element is a record itself. `named` are the fields that lines give.
    """

    number: int
    paths: tuple[Path, ...]
    groups: frozenset[Selection]
    spine: frozenset[Selection]
    apart: frozenset[Selection]
    page_record: bool
    named: frozenset[str]
    schema: dict[str, Any]


def _block_records(block: Block, number: int, name: str | None) -> BlockRecords:
    lines = block.selections
    paths = tuple(map(_passed_on, _outermost(lines)) if name is None else _named(lines, name))
    groups = frozenset(path[-1] for path in paths)
    spine = frozenset(line for path in paths for line in path)
    levels = [lines, *(line.children or () for line in spine - groups if is_group(line))]
    apart = frozenset(path[-1] for children in levels for path in _outermost(children))
    schema = _schema(lines, apart)
    page_record = name is None and bool(schema)
    for path in paths:
        for group in filter(is_group, path):
            schema |= _schema(group.children or (), apart)
    named = frozenset(schema)
    if isinstance(block.source, Plan):
        schema = dict(block.source.columns)
    elif paths or page_record:
        schema = {axis.name: {} for axis in block.axes if axis.shown and axis.name not in schema} | schema
    else:
        schema = {}
    return BlockRecords(number, paths, groups, spine, apart, page_record, named, schema)


class RecordLayout:
    """`schema` maps each field to the fields inside it. With `labelled`, records say which group they are of."""

    def __init__(self, spec: Spec, name: str | None = None) -> None:
        self.blocks = {block: _block_records(block, number, name) for number, block in enumerate(spec.blocks, 1)}
        if name is not None and not any(records.paths for records in self.blocks.values()):
            known = [line.key for block in spec.blocks for line in every(block.selections) if is_group(line)]
            raise UsageError(f"--records: {unknown('group', name, known)}{'' if known else '; the spec has none'}")
        self.labelled = sum(len(records.paths) or records.page_record for records in self.blocks.values()) > 1
        self.schema: dict[str, Any] = {}
        for records in self.blocks.values():
            self.schema |= records.schema
        own = ["_group"] * self.labelled + ["_url"]
        self.columns = [key for key in self.schema if key not in own] + own

    @property
    def follows_links(self) -> bool:
        """Whether some record has a link of its own."""
        return any(
            line.follow
            for block, records in self.blocks.items()
            for line in every(tuple(records.groups) or block.selections * records.page_record)
        )
