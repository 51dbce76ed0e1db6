"""What each line of a spec gives to its records."""

from collections.abc import Iterator

from msgspec import Struct

from declarative.base.errors import Span
from declarative.output.census import FieldPath
from declarative.output.records import BlockRecords, RecordLayout
from declarative.tree.selections import Selection
from declarative.tree.steps import Plan


class Place(Struct, frozen=True):
    """The `fields` that a line fills in the records of a `group`, unless it `gives_records` itself."""

    group: str | int | None
    fields: tuple[FieldPath, ...]
    gives_records: bool
    has_optional_mark: bool


def _fields(line: Selection, above: FieldPath) -> Iterator[FieldPath]:
    if not line.is_inline:
        yield (*above, line.key)
        return
    for child in line.children or ():
        yield from _fields(child, above)


def _lines(
    lines: tuple[Selection, ...], records: BlockRecords, group: str | int | None, above: FieldPath
) -> Iterator[tuple[Selection, str | int | None, FieldPath]]:
    for line in lines:
        if line in records.spine:
            inner = line.key if line in records.groups else group
            yield line, inner, above
            yield from _lines(line.children or (), records, inner, ())
        else:
            yield line, group, above
            yield from _lines(line.children or (), records, group, above if line.is_inline else (*above, line.key))


def place_of(layout: RecordLayout, where: Span) -> Place | None:
    """Return None for a line that gives nothing to a record, such as a next-page line."""
    for block, records in layout.blocks.items():
        has_mark = block.dialect.has_optional_mark
        if isinstance(block.source, Plan):
            return Place(None, (), gives_records=True, has_optional_mark=False)
        for line, group, above in _lines(block.selections, records, None, ()):
            if line.where == where:
                group = group if layout.labelled else None
                return Place(group, tuple(_fields(line, above)), line in records.spine, has_mark)
    return None
