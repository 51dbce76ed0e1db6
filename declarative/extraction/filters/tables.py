"""`@table` and `@pairs`: whole tables and boxes of facts, with no field named in the spec."""

from typing import Any

import turbohtml

from declarative.base.errors import Failure
from declarative.base.links import Place
from declarative.extraction.documents.html import HTML
from declarative.extraction.filters.articles import markup_of
from declarative.extraction.meaning.grid import distinct_names, grid_of
from declarative.extraction.meaning.labels import Rank, pairs_in


def table(value: Any, place: Place) -> list[dict[str, str | None]]:
    """A record for each body row of a table, or of the one table in an element. A missing cell is null.

    Raises Failure.
    """
    node, document = markup_of(value, place)
    grid = grid_of(_table_in(node), document)
    texts: dict[turbohtml.Element, str] = {}
    records = []
    for row in grid.body_rows_in(node):
        record: dict[str, str | None] = dict.fromkeys(grid.names)
        for name, cell in zip(grid.names, grid.cells(row), strict=False):
            if cell is not None:
                if cell not in texts:
                    texts[cell] = HTML.tidy_text(cell)
                record[name] = texts[cell]
        records.append(record)
    return records


def _table_in(node: turbohtml.Node) -> turbohtml.Element:
    if HTML.name(node) in ("table", "tbody", "tfoot") and (own := node.closest("table")) is not None:
        return own
    tables = node.select("table")
    inner = {each for outer in tables for each in outer.select("table")}
    outermost = [each for each in tables if each not in inner]
    if len(outermost) != 1:
        raise Failure(f"it holds {len(outermost)} tables; select one `table` element")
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
