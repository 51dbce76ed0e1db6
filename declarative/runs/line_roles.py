"""What each line of a spec gives to its records."""

from collections.abc import Iterator

from msgspec import Struct, structs

from declarative.base.source import Span
from declarative.output.counts import FieldPath
from declarative.output.records import BlockRecords, RecordLayout
from declarative.output.records.shapes import is_inline, keys_of
from declarative.tree.selections import Group, Leaf, Lines, Link, children_of


class LineRole(Struct, frozen=True, kw_only=True):
    """The `fields` that a line fills in the records of a `group`, unless it `gives_records` itself.

    The `group` is None if that may be any.
    """

    group: str | int | None = None
    fields: tuple[FieldPath, ...] = ()
    gives_records: bool = False
    # Whether it is a group that runs on whole pages, each of which has had its own verdict.
    lists_a_page: bool = False
    # A link only passes on the fields of the lines below it.
    is_link: bool = False
    has_optional_mark: bool
    # The line, if a filter gives it a value where it has no match.
    defaulted: Leaf | None = None


class _BlockRoles:
    def __init__(self, records: BlockRecords, *, is_labelled: bool) -> None:
        self._records = records
        self._is_labelled = is_labelled

    def of_levels(self, lines: Lines, outer: LineRole, *, is_page: bool) -> Iterator[tuple[Span, LineRole]]:
        """Give the places of the lines of a page, or of a row that is a record or lies above some."""
        for line in lines:
            if line not in self._records.spine:
                yield from self.of_fields((line,), outer, ())
                continue
            inner = outer
            if self._is_labelled and isinstance(line, Group) and line in self._records.groups:
                inner = structs.replace(outer, group=line.key)
            yield (
                line.where,
                structs.replace(inner, gives_records=True, lists_a_page=is_page and isinstance(line, Group)),
            )
            yield from self.of_levels(children_of(line), inner, is_page=isinstance(line, Link))

    def of_fields(self, lines: Lines, outer: LineRole, above: FieldPath) -> Iterator[tuple[Span, LineRole]]:
        """Give the places of lines whose values lie at a path in a record."""
        for line in lines:
            fields = tuple((*above, key) for key, _ in keys_of((line,)))
            defaulted = line if isinstance(line, Leaf) and any(each.fills_in for each in line.filters) else None
            yield line.where, structs.replace(outer, fields=fields, is_link=isinstance(line, Link), defaulted=defaulted)
            if isinstance(line, Link) or is_inline(line):
                yield from self.of_fields(children_of(line), outer, above)
            else:
                yield from self.of_fields(children_of(line), outer, (*above, line.key))


def roles_of(layout: RecordLayout) -> dict[Span, LineRole]:
    """Return the place of each line that gives something to a record, which a next-page line does not."""
    found: list[tuple[Span, LineRole]] = []
    for block, records in layout.blocks.items():
        places = _BlockRoles(records, is_labelled=layout.labelled)
        anywhere = LineRole(has_optional_mark=block.dialect.has_optional_mark)
        if block.columns is None:
            if layout.labelled and not records.groups:
                anywhere = structs.replace(anywhere, group=records.number)
            found += places.of_levels(block.selections, anywhere, is_page=True)
            continue
        # Each of its lines is a step that scrapes records.
        for line in block.selections:
            found.append((line.where, structs.replace(anywhere, gives_records=True)))
            found += places.of_fields(children_of(line), anywhere, ())
    # Of lines that are written as one, as a pattern's are, the outermost counts.
    return dict(reversed(found))
