"""What a feed is told about its records."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from msgspec import Struct, structs

from declarative.output.records import BlockRecords, RecordLayout, is_group, levels_of
from declarative.output.records.shapes import keys_of, members
from declarative.output.records.stamps import OWN_FIELDS
from declarative.tree.selections import SPREAD_KEY, Gives, Group, Leaf, Lines, Selection, spreads_in

Record = Mapping[str, Any]

DEFAULT_NAME = "records"


class TableSchema(Struct, frozen=True, kw_only=True):
    """The fields of some records, or of the rows inside them, as far as they are known before the first request."""

    columns: tuple[str, ...]
    # The name of a table or a sheet.
    name: str = DEFAULT_NAME
    # The fields whose text is a date in ISO form, and those whose text is a URL.
    dates: frozenset[str] = frozenset()
    links: frozenset[str] = frozenset()
    # The fields that are lists of plain values, with the type of those if a filter states it.
    lists: Mapping[str, Gives | None] = {}
    # The fields that are lists of rows.
    groups: Mapping[str, "TableSchema"] = {}
    # Whether pages bring fields that the spec does not name.
    is_open: bool = False
    # Whether it is for pages whose groups are all empty, of which most runs have none.
    is_rare: bool = False

    def selecting(self, fields: Mapping[str, str]) -> Self:
        """Return the schema of a feed that has only these fields, under the names that they map to."""
        return structs.replace(
            self,
            columns=tuple(fields.values()),
            dates=frozenset(name for field, name in fields.items() if field in self.dates),
            links=frozenset(name for field, name in fields.items() if field in self.links),
            lists={name: self.lists[field] for field, name in fields.items() if field in self.lists},
            groups={name: self.groups[field] for field, name in fields.items() if field in self.groups},
            is_open=False,
        )

    def columns_with(self, fields: Iterable[str]) -> list[str]:
        """Return the columns and any other `fields`: before `_url` if pages gave them, after it if a pipeline did."""
        known = set(self.columns)
        others = [field for field in fields if field not in known]
        if not self.is_open:
            return [*self.columns, *others]
        named = [column for column in self.columns if column not in OWN_FIELDS]
        own = [column for column in self.columns if column in OWN_FIELDS]
        return [*named, *others, *own]


def _table(
    name: str, columns: Iterable[str], lines: Iterable[Leaf | Group], apart: Collection[Selection], *, is_open: bool
) -> TableSchema:
    """`lines` are those that give some of the `columns`."""
    columns, lines = tuple(dict.fromkeys(columns)), list(lines)
    leaves = [line for line in lines if isinstance(line, Leaf)]
    lists = [leaf for leaf in leaves if leaf.many and not any(stage.joins_lists for stage in leaf.filters)]
    return TableSchema(
        name=name,
        columns=columns,
        dates=frozenset(leaf.key for leaf in leaves if leaf.gives is Gives.DATE) | {"_time"}.intersection(columns),
        links=frozenset(leaf.key for leaf in leaves if leaf.gives is Gives.URL and not leaf.many),
        lists={leaf.key: leaf.gives for leaf in lists},
        groups={line.key: _of_levels(line.key, [members(line)], apart) for line in lines if is_group(line)},
        is_open=is_open,
    )


def _of_levels(
    name: str, levels: list[Lines], apart: Collection[Selection], first: Sequence[str] = (), last: Sequence[str] = ()
) -> TableSchema:
    fields = {key: line for level in levels for key, line in keys_of(level, apart)}
    return _table(name, (*first, *fields, *last), fields.values(), apart, is_open=any(map(spreads_in, levels)))


def _of_block(lines: Lines, records: BlockRecords, own: Sequence[str]) -> Iterator[tuple[str, TableSchema]]:
    """Yield the schema for each `_group` that the records of a block have."""
    variables = [name for name in records.schema if name not in records.named]
    for path in records.paths:
        if is_group(group := path[-1]):
            yield group.key, _of_levels(group.key, levels_of(lines, path), records.apart, variables, own)
    if records.page_record:
        table = _of_levels(DEFAULT_NAME, [lines], records.apart, variables, own)
        yield str(records.number), structs.replace(table, is_rare=bool(records.paths))


def _by_group(layout: RecordLayout, own: Sequence[str]) -> dict[str, TableSchema]:
    """Groups of one name, in several blocks, give records of one kind."""
    tables: dict[str, TableSchema] = {}
    for block, records in layout.blocks.items():
        for group, table in _of_block(block.selections, records, own):
            tables[group] = _united(tables[group], table) if group in tables else table
    return tables


def _united(first: TableSchema, second: TableSchema) -> TableSchema:
    groups = dict(first.groups)
    for name, table in second.groups.items():
        groups[name] = _united(groups[name], table) if name in groups else table
    return structs.replace(
        first,
        columns=tuple(structs.replace(first, is_open=True).columns_with(second.columns)),
        dates=first.dates | second.dates,
        links=first.links | second.links,
        lists={**first.lists, **second.lists},
        groups=groups,
        is_open=first.is_open or second.is_open,
    )


class FeedSchema(TableSchema, frozen=True, kw_only=True):
    """All the records of a run, as one table."""

    # The fields by which `-o` finds the row of a database to update, and by which a record's children refer to it.
    key: tuple[str, ...] = ()
    # Whether each list of objects becomes a table of its own.
    splits: bool = False
    # The table for each `_group`, if records have one.
    by_group: Mapping[str, TableSchema] = {}
    # Whether a `*:` line gives fields.
    has_labels: bool = False

    @classmethod
    def of(
        cls, layout: RecordLayout, *, key: Sequence[str] = (), extra: Sequence[str] = (), splits: bool = False
    ) -> Self:
        """Return the schema of a spec's records, with the `extra` columns at the end."""
        blocks = layout.blocks.values()
        whole = _table(
            layout.group_name or DEFAULT_NAME,
            (*layout.columns, *extra),
            (line for records in blocks for line in records.leaves),
            frozenset().union(*(records.apart for records in blocks)),
            is_open=layout.is_open,
        )
        return cls(
            **structs.asdict(whole),
            key=tuple(key),
            splits=splits,
            by_group=_by_group(layout, ("_url", *extra)) if layout.labelled else {},
            has_labels=any(line.key == SPREAD_KEY for records in blocks for line in records.spreads),
        )

    def selecting(self, fields: Mapping[str, str]) -> Self:
        by_group = {}
        # Without `_group`, nothing says which table a record belongs to.
        if fields.get("_group") == "_group":
            for group, table in self.by_group.items():
                own = {field: name for field, name in fields.items() if field in table.columns or table.is_open}
                by_group[group] = table.selecting({field: name for field, name in own.items() if field != "_group"})
        key = tuple(fields.get(field, field) for field in self.key)
        return structs.replace(super().selecting(fields), key=key, by_group=by_group, has_labels=False)
