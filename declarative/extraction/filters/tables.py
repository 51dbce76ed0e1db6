"""`@table` and `@pairs`: whole tables and boxes of facts, with no field named in the spec."""

from itertools import takewhile
from typing import Any

import turbohtml

from declarative.base.errors import Failure
from declarative.base.links import Place
from declarative.base.names import distinct_names
from declarative.extraction.documents.html import HTML
from declarative.extraction.filters.articles import markup_of
from declarative.extraction.meaning.grid import Grid, grids_of
from declarative.extraction.meaning.labels import Rank, pairs_in
from declarative.extraction.meaning.table_markup import may_hide, table_of, tables_in
from declarative.extraction.recognize.template_rows import is_template_row
from declarative.extraction.recognize.visibility import is_hidden


def table(value: Any, place: Place) -> list[dict[str, str | None]]:
    """A record for each body row of a table, or of the one table in an element. A missing cell is null.

    Raises Failure.
    """
    node, document = markup_of(value, place)
    element = _table_in(node)
    grids = grids_of(element, document)
    rows = [(grid, row) for grid in grids for row in grid.body_rows_in(node)]
    texts: dict[turbohtml.Element, str] = {}

    def text(cells: list[turbohtml.Element]) -> str | None:
        if cells and cells[0] not in texts:
            texts[cells[0]] = HTML.tidy_text(cells[0])
        return texts[cells[0]] if cells else None

    spare = _spare_rows(rows, element) if may_hide(element) else set()
    return [
        {name: text(grid.values(row, columns)) for name, columns in grid.fields.items()}
        for grid, row in rows
        if row not in spare
    ]


def _is_hidden_in(row: turbohtml.Element, table: turbohtml.Element, grid: Grid) -> bool:
    around = takewhile(lambda node: node != table, (row, *row.ancestors))
    if any(isinstance(node, turbohtml.Element) and is_hidden(node) for node in around):
        return True
    return all(cell is None or is_hidden(cell) for cell in grid.cells(row))


def _spare_rows(rows: list[tuple[Grid, turbohtml.Element]], table: turbohtml.Element) -> set[turbohtml.Element]:
    """The hidden rows that are templates, or second forms of shown ones. Others are real, and a pager hides them."""
    hidden = {row for grid, row in rows if _is_hidden_in(row, table, grid)}
    if not hidden:
        return hidden
    cells = {row: grid.distinct_cells(row) for grid, row in rows}
    texts = {row: tuple(filter(None, map(HTML.tidy_text, cells[row]))) for row in cells}
    shown = [texts[row] for row in cells if row not in hidden]
    # A first cell that shown rows share, such as a category, names no row. Then all of the row must repeat.
    length = 1 if len({each[:1] for each in shown}) == len(shown) else None
    known = {each[:length] for each in shown}
    shown_cells = {cell for row in cells if row not in hidden for cell in cells[row]}
    repeats = {row for row in hidden if texts[row][:length] in known and cells[row][0] not in shown_cells}
    return repeats | {row for row in hidden if is_template_row(cell for cell in cells[row] if cell not in shown_cells)}


def _table_in(node: turbohtml.Node) -> turbohtml.Element:
    is_part = HTML.name(node) in ("table", "tbody", "tfoot") or HTML.attribute(node, "role") == "rowgroup"
    if is_part and (own := table_of(node)) is not None:
        return own
    tables = tables_in(node)
    known = set(tables)
    outermost = [each for each in tables if known.isdisjoint(each.ancestors)]
    if len(outermost) != 1:
        raise Failure(f"it holds {len(outermost)} tables; select one `table` element, or one with role=grid")
    return outermost[0]


def pairs(value: Any, place: Place) -> dict[str, Any]:
    """An element's labels and values. A label with several values gives a list, and a repeated label gets `_2`.

    Raises Failure if there is no label.
    """
    node, document = markup_of(value, place)
    found = pairs_in(node, document)
    clear = [pair for pair in found if pair.rank is not Rank.GUESSED] or found
    if not clear:
        raise Failure("it holds no labels with values")
    boxes = {pair.nodes[0] for pair in clear if pair.is_box}
    values: dict[tuple[str, turbohtml.Node], list[str]] = {}
    for pair in clear:
        # "Note: …" inside a value is a part of that value.
        if pair.is_box or boxes.isdisjoint(pair.source.ancestors):
            values.setdefault((pair.label, pair.source), []).append(HTML.tidy_text(pair.value()))
    names = distinct_names(label for label, _ in values)
    return {name: texts[0] if len(texts) == 1 else texts for name, texts in zip(names, values.values(), strict=True)}
