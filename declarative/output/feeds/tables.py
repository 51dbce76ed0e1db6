"""Records as related tables: each list of objects is a table, whose rows refer to the row that held it."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from declarative.base.errors import unknown
from declarative.base.jsontext import encode, whole
from declarative.base.names import DistinctNames
from declarative.output.feeds.formats.base import text_of
from declarative.output.feeds.schema import DEFAULT_NAME, FeedSchema, TableSchema
from declarative.output.feeds.stage import Stage

ID = "_id"
SEPARATOR = ", "
# JSON whose objects are keyed by ids would give a table, and an open file, for each id.
MOST_TABLES = 100

# The names that lead from a row to a list in it, through the objects between them.
FieldPath = tuple[str, ...]


class Table:
    """One table, and its rows so far. A row is known by its `key` fields, or else by its number."""

    def __init__(
        self, schema: TableSchema, parent: "Table | None" = None, key: Sequence[str] = (), *, is_declared: bool = True
    ) -> None:
        self.schema = schema
        self.name = schema.name
        self.parent = parent
        self.key = tuple(key)
        # Whether the spec names it, as opposed to a value that turns out to be a list of objects.
        self.is_declared = is_declared
        self.children: dict[FieldPath, Table] = {}
        self.fields = dict.fromkeys(schema.columns)
        # The fields in which some row has a value.
        self.filled: set[str] = set()
        # Each row with the number of its record, and what its parent is known by.
        self.stage = Stage()
        # The column of each field that is written. It is known once the tables are settled.
        self.column_of: dict[str, str] = {}

    def family(self) -> Iterator["Table"]:
        """Yield this table and all below it, parents first."""
        yield self
        for child in self.children.values():
            yield from child.family()

    @property
    def is_wanted(self) -> bool:
        """An empty table is written too, unless it is one that few runs have."""
        return self.parent.is_wanted if self.parent else bool(self.stage) or not self.schema.is_rare

    @property
    def has_id(self) -> bool:
        return bool(self.children) and not self.key

    @property
    def identity(self) -> list[str]:
        """The columns that its children refer to."""
        return [self.column_of[field] for field in self.key] or [ID]

    @property
    def link(self) -> list[str]:
        """The columns that refer to its parent."""
        if self.parent is None:
            return []
        return [f"{self.parent.name}_{field}" for field in self.parent.key] or [f"{self.parent.name}{ID}"]

    @property
    def columns(self) -> list[str]:
        return [*self.link, *[ID] * self.has_id, *self.column_of.values()]

    def written_fields(self) -> list[str]:
        """A field that has a table is a column too only if it has held something else."""
        fields = self.schema.columns_with({**self.fields, **dict.fromkeys(self.key)})
        return [field for field in fields if field in self.filled or (field,) not in self.children]


def _declared(schema: TableSchema, parent: Table | None = None, key: Sequence[str] = ()) -> Table:
    table = Table(schema, parent, key)
    table.children = {(field,): _declared(inner, table) for field, inner in schema.groups.items()}
    return table


def _name_all(tables: list[Table]) -> None:
    """The spec's own tables are named first, so that a name does not depend on what one run happens to find."""
    declared = Counter(table.schema.name.casefold() for table in tables if table.is_declared)
    fields = Counter(field.casefold() for table in tables for field in table.fields)
    found = Counter(table.schema.name.casefold() for table in tables)
    names = DistinctNames()
    for table in sorted(tables, key=lambda each: (not each.is_declared, each.schema.is_rare)):
        name, folded = table.schema.name, table.schema.name.casefold()
        times = declared[folded] if table.is_declared else max(found[folded], fields[folded])
        table.name = names.take(f"{table.parent.name}_{name}" if table.parent and times > 1 else name)


class _LastOfEachKey:
    """Finds the records that a later one with the same key replaces. The keys are on disk, so memory stays flat."""

    def __init__(self) -> None:
        # The thread that commits closes it.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE last (key BLOB PRIMARY KEY, number) WITHOUT ROWID")
        self.replaced: set[int] = set()

    def add(self, key: list[Any], number: int) -> None:
        """Raises OSError."""
        name = encode(whole(key))
        try:
            if earlier := self._database.execute("SELECT number FROM last WHERE key = ?", [name]).fetchone():
                self.replaced.add(earlier[0])
            self._database.execute("REPLACE INTO last VALUES (?, ?)", [name, number])
        except sqlite3.Error as error:
            raise OSError(str(error)) from None

    def close(self) -> None:
        self._database.close()


class TableSet:
    """The tables of one feed, which are one table of whole records unless the schema `splits` them.

    `check` sees each row before it is staged. It raises ValueError, as do making one and `add`.
    """

    def __init__(self, schema: FeedSchema, check: Callable[[Table, dict[str, Any]], None] = lambda *_: None) -> None:
        self._schema = schema
        self._check = check
        for field in schema.key:
            if field not in schema.columns and not schema.is_open:
                raise ValueError(f"--key: {unknown('field', field, schema.columns)}")
        self._is_labelled = schema.splits and bool(schema.by_group)
        if self._is_labelled:
            self.roots = {group: _declared(own, key=self._key_of(own)) for group, own in schema.by_group.items()}
        else:
            self.roots = {"": _declared(schema, key=schema.key) if schema.splits else Table(schema, key=schema.key)}
        self._keys = _LastOfEachKey() if schema.key else None
        self.count = 0
        self.settle()

    def _key_of(self, table: TableSchema) -> list[str]:
        """Each kind of record takes those of the key's fields that it has."""
        named = self._schema.columns
        return [field for field in self._schema.key if field in table.columns or (table.is_open and field not in named)]

    def __iter__(self) -> Iterator[Table]:
        for root in self.roots.values():
            yield from root.family()

    def close(self) -> None:
        for table in self:
            table.stage.close()
        if self._keys:
            self._keys.close()

    def add(self, record: dict[str, Any]) -> None:
        """Take a record of plain values, which is changed. Raises ValueError and OSError."""
        group = str(record.pop("_group", "")) if self._is_labelled else ""
        if group not in self.roots:  # as a pipeline has it
            self.roots[group] = self._found(group or DEFAULT_NAME, None)
        table = self.roots[group]
        for field in table.key:
            if record.get(field) in (None, ""):
                raise ValueError(f"it has no value for --key {field}, so nothing could find its row")
        self.count += 1
        self._add_row(table, record, None)
        if self._keys and table.key:
            self._keys.add([group, *(record[field] for field in table.key)], self.count)

    def _found(self, name: str, parent: Table | None) -> Table:
        if sum(1 for _ in self) >= MOST_TABLES:
            raise ValueError(f"it would need more than {MOST_TABLES} tables; name the lists that are wanted")
        return Table(TableSchema(name=name or "_", columns=()), parent, is_declared=False)

    def _add_row(self, table: Table, row: dict[str, Any], link: Any) -> None:
        lists: list[tuple[FieldPath, list[Any]]] = []
        if self._schema.splits:
            for field, value in row.items():
                if isinstance(value, (list, dict)):
                    row[field] = _cell((field,), value, lists)
        self._check(table, row)
        table.stage.add((self.count, link, row))
        if not table.filled.issuperset(row):
            table.fields.update(dict.fromkeys(row))
            table.filled.update(field for field, value in row.items() if value is not None)
        for path, items in lists:
            if path not in table.children:
                table.children[path] = self._found(path[-1], table)
            own = [row[field] for field in table.key] or len(table.stage)
            for item in items:
                self._add_row(table.children[path], item, own)

    def settle(self) -> None:
        """Name the tables and their columns, as far as they are known."""
        _name_all(list(self))
        for table in self:
            fields = table.written_fields()
            if self._schema.splits:
                names = DistinctNames([*table.link, ID])
                table.column_of = {field: names.take(field) for field in fields}
            else:
                table.column_of = {field: field for field in fields}

    def repeated_keys(self) -> str | None:
        """Return what there is to say if records share a key."""
        if not self._keys or not self._keys.replaced:
            return None
        told_apart = f"tells only {self.count - len(self._keys.replaced)} of {self.count} records apart"
        return f"--key {', '.join(self._schema.key)} {told_apart}; the last with each key is kept"

    def rows(self, table: Table, last_ids: Mapping[Table, int]) -> Iterator[list[Any]]:
        """Yield the values of a table's `columns`. Each table's `_id` goes on from its entry in `last_ids`."""
        replaced = self._keys.replaced if self._keys and self._schema.splits else ()
        fields, has_id, last_id = list(table.column_of), table.has_id, last_ids.get(table, 0)
        last_parent_id = last_ids.get(table.parent, 0) if table.parent else 0
        for number, (record, link, row) in enumerate(table.stage, last_id + 1):
            if record in replaced:
                continue
            values: list[Any] = [link + last_parent_id] if isinstance(link, int) else link or []
            if has_id:
                values.append(number)
            values += map(row.get, fields)
            yield values


def _cell(path: FieldPath, value: Any, lists: list[tuple[FieldPath, list[Any]]]) -> Any:
    """Return what stays of a value in its row. Its lists of objects go to `lists`."""
    if isinstance(value, dict):
        rest = {}
        for name, inner in value.items():
            if _is_rows(inner):
                _cell((*path, name), inner, lists)
            else:
                rest[name] = _cell((*path, name), inner, lists) if isinstance(inner, dict) else inner
        return rest if rest or not value else None
    items = [item for item in value if item is not None]
    if _is_rows(items):
        lists.append((path, items))
        return None
    if any(isinstance(item, list | dict) for item in items):
        return value
    return SEPARATOR.join(map(text_of, items)) or None


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) - {type(None)} == {dict}
