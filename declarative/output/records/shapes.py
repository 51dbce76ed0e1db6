"""Giving neutral values the shape of a language's result, or of a record."""

from collections.abc import Callable, Collection, Iterator
from operator import call
from typing import Any

from declarative.base.jsontext import as_list
from declarative.base.limits import Limits
from declarative.base.links import Place
from declarative.base.secrets import Secrets
from declarative.engine.walk.pending import Page, Pages
from declarative.extraction.filters import Setup, filter_type
from declarative.extraction.spreading import Spreader
from declarative.extraction.values import Failed, Row, Rows, Value, plain
from declarative.tree.selections import SPREAD_KEY, Group, Layout, Leaf, Lines, Link, Selection, children_of, spreads_in

Shape = Callable[[Any], Any]


def is_inline(line: Selection) -> bool:
    """Whether its values join the object that holds it."""
    if isinstance(line, Leaf):
        return line.spreads
    return isinstance(line, Link) or line.layout is Layout.INLINE


def members(line: Selection) -> Lines:
    """The lines that give the fields of a line's rows."""
    if isinstance(line, Group) and line.layout is Layout.BY_URL:
        return children_of(line.children[0])
    return children_of(line)


def keys_of(lines: Lines, without: Collection[Selection] = ()) -> Iterator[tuple[str, Leaf | Group]]:
    """The keys of an object, through the lines that join it. An object that is left with none has none itself."""
    for line in lines:
        if isinstance(line, Link) or is_inline(line):
            yield from keys_of(children_of(line), without)
        elif line not in without and not _is_emptied(line, without):
            yield line.key, line


def _is_emptied(line: Selection, without: Collection[Selection]) -> bool:
    inner = members(line)
    return bool(inner) and not has_fields(inner, without)


def has_fields(lines: Lines, without: Collection[Selection]) -> bool:
    return any(keys_of(lines, without)) or bool(spreads_in(lines))


def _joined(leaf: Leaf, parts: list[Any]) -> Any:
    """The values of a list line from several pages as one. If its last stage joins, it now joins the pages' texts."""
    if any(isinstance(part, list) for part in parts):
        return [item for part in parts if isinstance(part, list) for item in part]
    stage = leaf.last_filter
    if stage is None or not stage.joins_lists:
        return parts[0]
    join = filter_type(stage.name).build(Setup(Limits()), **stage.inputs)
    return join([part for part in parts if part not in (None, "")], Place("", ""))


def _gathered(pages: list[Page]) -> Row:
    """One row for a followed page and its next pages, in which lists hold the items of all."""
    first, *later = pages
    if not later:
        return first.row
    parts = {line: [plain(value)] for line, value in zip(first.lines, first.row, strict=True)}
    for page in later:
        for line, value in zip(page.lines, page.row, strict=True):
            parts[line].append(plain(value))
    row = list(first.row)
    for index, line in enumerate(first.lines):
        if isinstance(line, Group) and line.many:
            row[index] = Rows([inner for part in parts[line] if isinstance(part, Rows) for inner in part.rows])
        elif isinstance(line, Leaf) and line.many:
            row[index] = _joined(line, parts[line])
    return row


def _vanishes(value: Value) -> bool:
    """In a plain block, a parent on markup leaves no trace if none of its rows has a value left."""
    return type(value) is Rows and value.is_markup and all(all(map(_vanishes, row)) for row in value.rows)


def _merge(result: dict[str, Any], key: str, value: Any) -> None:
    """Lines that share a key share a list."""
    if result.get(key) is None:
        result[key] = value
    else:
        result[key] = as_list(result[key]) + as_list(value)


def _null(_: Any) -> None:
    return None


def _collapsed(row: list[Any]) -> Any:
    """In a plain block, a row of one value is that value."""
    if len(row) == 1:
        return row[0]
    return row


def _all_or_first(group: Group, rows: list[Any]) -> Any:
    if group.many:
        return rows
    return next(iter(rows), None)


def _less_missing(shape: Shape) -> Shape:
    return lambda row: {key: value for key, value in shape(row).items() if value not in (None, [])}


def _with_labels(shape: Shape, named: frozenset[str]) -> Shape:
    """`shape` gives the object of each `*:` line under that line itself, since only the whole row knows its names."""

    def spread(row: Row) -> dict[str, Any]:
        fields, spreader = {}, Spreader(named)
        for key, value in shape(row).items():
            if isinstance(key, Leaf):
                fields.update(spreader.fields(value))
            else:
                fields[key] = value
        return fields

    return spread


class Shaper:
    """With `for_records`, everything is an object, with null for what is lacking and no map of URLs."""

    def __init__(self, secrets: Secrets, *, for_records: bool = False, without: Collection[Selection] = ()) -> None:
        self._secrets = secrets
        self._for_records = for_records
        self._without = without

    def row(self, lines: Lines, layout: Layout, reserved: frozenset[str] = frozenset()) -> Shape:
        """The function that shapes a row of these lines. No label becomes a field with a name that is `reserved`."""
        if any(line.key == SPREAD_KEY for line in spreads_in(lines)):
            named = reserved.union(key for key, _ in keys_of(lines))
            return _with_labels(self._object(lines, drops_failed=False), named)
        if self._for_records:
            return self._object(lines, drops_failed=False)
        if layout is Layout.LIST:
            return self._list(lines)
        if layout is Layout.ONLY:
            return self._only(lines)
        shape = self._object(lines, drops_failed=layout is Layout.LESS_FAILED)
        if layout is Layout.LESS_MISSING:
            return _less_missing(shape)
        return shape

    def _only(self, lines: Lines) -> Shape:
        if not lines:
            return _null
        shape = self._value(lines[0]) or plain
        return lambda row: shape(row[0])

    def _list(self, lines: Lines) -> Shape:
        shapes = [self._value(line) or plain for line in lines]
        if not any(isinstance(line, Group) for line in lines):
            return lambda row: list(map(call, shapes, row))
        return lambda row: [shape(value) for shape, value in zip(shapes, row, strict=True) if not _vanishes(value)]

    def _object(self, lines: Lines, *, drops_failed: bool) -> Shape:
        kept = {line for _, line in keys_of(lines, self._without)}
        shares_keys = len({line.key for line in kept}) < len(kept)
        parts: list[tuple[int, str | None, Shape | None]] = []
        for index, line in enumerate(lines):
            if isinstance(line, Link) or is_inline(line):
                parts.append((index, None, self._value(line)))
            elif line in kept:
                parts.append((index, line.key, self._value(line)))
        return _object_shape(parts, drops_failed=drops_failed, shares_keys=shares_keys)

    def _value(self, line: Selection) -> Shape | None:
        """None for a leaf, whose value has its shape already."""
        if isinstance(line, Leaf) and line.spreads and line.key == SPREAD_KEY:
            return lambda value: {line: plain(value)}
        if isinstance(line, Leaf) and line.spreads:
            return lambda value: plain(value) or {}
        if isinstance(line, Leaf):
            return None
        if isinstance(line, Link) or is_inline(line):
            return self._inline(line)
        if line.layout is Layout.BY_URL:
            return self._by_url(line)
        return self._rows(line)

    def _inline(self, line: Group | Link) -> Shape:
        shape = self._object(line.children, drops_failed=False)
        nothing = dict.fromkeys(key for key, _ in keys_of(line.children, self._without))

        def inline(value: Value) -> Any:
            if isinstance(value, Pages):
                return shape(_gathered(value.pages))
            if isinstance(value, Rows) and value.rows:
                return shape(value.rows[0])
            return nothing

        return inline

    def _rows(self, group: Group) -> Shape:
        shape = self.row(group.children, group.layout)
        collapses = group.layout is Layout.LIST and not self._for_records

        def rows(value: Value) -> Any:
            if not isinstance(value, Rows):
                return None
            if not value.rows:
                return [] if group.is_always_list else None
            shaped = [shape(row) for row in value.rows]
            if collapses and value.is_markup:
                return [_collapsed(row) for row in shaped if row]
            return _all_or_first(group, shaped)

        return rows

    def _by_url(self, group: Group) -> Shape:
        link = group.children[0]
        assert isinstance(link, Link)
        shape: Shape = _null
        if link.children:
            shape = self.row(link.children, link.layout)

        def by_url(value: Value) -> Any:
            if not isinstance(value, Rows) or not (value.rows or group.many):
                return None
            pages = [row[0].pages[0] for row in value.rows if isinstance(row[0], Pages)]
            if not self._for_records:
                return {self._secrets.mask(page.link): shape(page.row) for page in pages}
            return _all_or_first(group, [shape(page.row) for page in pages])

        return by_url


def _object_shape(parts: list[tuple[int, str | None, Shape | None]], *, drops_failed: bool, shares_keys: bool) -> Shape:
    """Each part is a value's index, its key or None if its members join the object, and its shape."""

    def as_object(row: Row) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for index, key, shape in parts:
            value = row[index]
            if type(value) is Failed and drops_failed:
                continue
            if shape:
                value = shape(value)
            elif type(value) is Failed:
                value = value.rest
            if key is None:
                result.update(value)
            elif shares_keys:
                _merge(result, key, value)
            else:
                result[key] = value
        return result

    return as_object
