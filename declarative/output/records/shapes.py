"""Giving neutral values the shape of a language's result, or of a record."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from declarative.base.jsontext import as_list
from declarative.base.limits import Limits
from declarative.base.links import Place
from declarative.base.secrets import SECRET_PREFIX, Secrets
from declarative.extraction.filters import FILTERS, Setup
from declarative.extraction.values import Entry, Failed, Row, Rows
from declarative.tree.requests import Slot, fill
from declarative.tree.selections import Filter, Layout, Selection
from declarative.tree.spec import Block

Shape = Callable[[Any], Any]
Children = tuple[Selection, ...]


def pages_of(value: Any) -> Iterator[Rows]:
    while isinstance(value, Rows):
        yield value
        value = value.next


def _joined_again(selection: Selection, parts: list[Any]) -> Any:
    """A list that is no longer one was joined by its last stage, which now joins the pages' texts."""
    texts, last = [part for part in parts if part not in (None, "")], selection.stages[-1:]
    if not last or not isinstance(last[0], Filter) or not FILTERS[last[0].name].takes_lists:
        return parts[0]
    return FILTERS[last[0].name].build(Setup(Limits()), **last[0].inputs)(texts, Place("", ""))


def _gathered(children: Children, first: Rows) -> Row:
    """One row for a followed page and its next pages: lists hold the items of all."""
    row, rests = list(first[0]), [page[0] for page in pages_of(first.next)]
    for index, child in enumerate(children if rests else ()):
        if child.many:
            parts = [
                part.rest if isinstance(part, Failed) else part for part in (each[index] for each in (row, *rests))
            ]
            if child.children is not None:
                row[index] = Rows([inner for part in parts for inner in part or ()])
            elif any(isinstance(part, list) for part in parts):
                row[index] = [item for part in parts if isinstance(part, list) for item in part]
            else:
                row[index] = _joined_again(child, parts)
    return row


def keys_of(children: Children, without: Collection[Selection] = ()) -> Iterator[tuple[str, Selection]]:
    """The keys of an object, through the lines that join it. An object that is left with none has none itself."""
    for child in children:
        if child.is_inline:
            yield from keys_of(child.children or (), without)
        elif child not in without and (not members(child) or any(keys_of(members(child), without))):
            yield child.key, child


def members(parent: Selection) -> Children:
    """The lines that give the fields of a parent's rows."""
    children = parent.children or ()
    return children[0].children or () if parent.layout is Layout.BY_URL else children


class Shaper:
    """With `flat` it shapes for records: everything is an object, with null for what is lacking and no map of URLs."""

    def __init__(self, secrets: Secrets, flat: bool = False, without: Collection[Selection] = ()) -> None:
        self._secrets = secrets
        self._flat = flat
        self._without = without

    def row(self, children: Children, layout: Layout) -> Shape:
        if self._flat or layout not in (Layout.LIST, Layout.ONLY):
            return self._object(children, Layout.OBJECT if self._flat else layout)
        shapes = [self._value(child) for child in children]
        if layout is Layout.ONLY:
            return lambda row: shapes[0](row[0]) if shapes and shapes[0] else None

        def listed(row: Row) -> list[Any]:
            return [
                shape(value) if shape else value.rest if type(value) is Failed else value
                for shape, value in zip(shapes, row, strict=True)
                if not (type(value) is Rows and value.markup and not any(map(_holds_something, value)))
            ]

        return listed

    def _object(self, children: Children, layout: Layout) -> Shape:
        kept = {selection for _, selection in keys_of(children, self._without)}
        parts = [
            (index, None if child.is_inline else child.key, self._value(child))
            for index, child in enumerate(children)
            if child.is_inline or child in kept
        ]
        repeats = len({child.key for child in kept}) < len(kept)
        less_failed, less_missing = layout is Layout.LESS_FAILED, layout is Layout.LESS_MISSING

        def as_object(row: Row) -> dict[str, Any]:
            result: dict[str, Any] = {}
            for index, key, shape in parts:
                value = row[index]
                if less_failed and type(value) is Failed:
                    continue
                value = shape(value) if shape else value.rest if type(value) is Failed else value
                if key is None:
                    result.update(value)
                elif repeats and result.get(key) is not None:
                    result[key] = as_list(result[key]) + as_list(value)
                else:
                    result[key] = value
            return {key: value for key, value in result.items() if value not in (None, [])} if less_missing else result

        return as_object

    def _value(self, selection: Selection) -> Shape | None:
        """None for a leaf, whose value has its shape already."""
        if selection.children is None:
            return None
        if selection.layout is Layout.BY_URL:
            return self._by_url(selection)
        children = selection.children
        shape = self.row(children, Layout.OBJECT if selection.is_inline else selection.layout)
        if selection.is_inline:
            nothing = dict.fromkeys(key for key, _ in keys_of(children, self._without))
            return lambda value: shape(_gathered(children, value)) if isinstance(value, Rows) and value else nothing
        collapses, many = selection.layout is Layout.LIST and not self._flat, selection.many
        empty = isinstance(selection.missing, list)

        def rows(value: Any) -> Any:
            if not isinstance(value, Rows) or not value:
                return [] if empty and isinstance(value, Rows) else None
            shaped = [shape(row) for row in value if row is not None]
            if collapses and value.markup:
                return [row[0] if len(row) == 1 else row for row in shaped if row]
            return shaped if many else shaped[0]

        return rows

    def _by_url(self, selection: Selection) -> Shape:
        assert selection.children
        link = selection.children[0]
        shape = self.row(link.children, link.layout) if link.children else lambda _: None

        def by_url(value: Any) -> Any:
            if not isinstance(value, Rows) or not (value or selection.many):
                return None
            pages = [row[0] for row in value if row is not None and isinstance(row[0], Rows)]
            if not self._flat:
                return {self._secrets.mask(page.link): shape(page[0]) for page in pages}
            return [shape(page[0]) for page in pages] if selection.many else shape(pages[0][0]) if pages else None

        return by_url


def _holds_something(row: Row | None) -> bool:
    """Whether a row of a plain block has a value left once its empty parents have vanished."""
    return row is not None and any(
        not (type(value) is Rows and value.markup) or any(map(_holds_something, value)) for value in row
    )


def variables_of(entry: Entry, taken: Collection[str]) -> dict[str, str]:
    """The values of the list variables, unless a line has the name."""
    return {a.name: entry.values[a.name] for a in entry.block.axes if a.shown and a.name not in taken}


class Result:
    """The language's own view of a run."""

    def __init__(self, secrets: Secrets) -> None:
        self.entries: list[Any] = []
        self._shaper = Shaper(secrets)
        self._block: Block | None = None

    def add(self, entry: Entry) -> None:
        block, row = entry.block, entry.page[0]
        if block.layout is Layout.RECORDS:
            self.entries += row
            return
        if block is not self._block:
            self._block, self._shape = block, self._shaper.row(block.selections, block.layout)
        value = self._shape(row)
        if block.shows_variables:
            value = variables_of(entry, value) | value
        if block.address is not None:
            written = tuple(
                f"{{{{{part.name}}}}}" if isinstance(part, Slot) and part.name.startswith(SECRET_PREFIX) else part
                for part in block.address
            )
            value = {"url": fill(written, entry.values), "data": value}
        self.entries.append(value)
