"""All that the browser shows of a spec: its pages with their marks, its table, and what is wrong with it."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from declarative.authoring.explain.explanation import LineResult
from declarative.authoring.preview import Effect, HeldEffect, MatchedPage, Preview
from declarative.base.diagnostics import Code, Diagnostic
from declarative.base.errors import cut
from declarative.base.jsontext import as_text
from declarative.base.secrets import Secrets
from declarative.editor.colouring import Piece
from declarative.editor.shown_pages import ShownPages, numbers_of
from declarative.editor.spec_text import COLUMN_TYPES, SpecText
from declarative.extraction.documents import Kind
from declarative.tree.selections import (
    Group,
    Leaf,
    Link,
    Need,
    Selection,
    every,
    has_commands,
    on_the_page,
    paging_lines,
)
from declarative.tree.spec import Block, Spec

_MOST_ROWS = 100
_LONGEST_CELL = 300


class LineView(Struct, kw_only=True):
    """A line that has a query. `role` is rows, column, link, next or check. `tried` is None for a list."""

    line: int
    role: str
    name: str
    count: int = 0
    tried: int | None = None
    reasons: list[str] = []
    # On which of the further pages it finds nothing.
    warning: str = ""
    type: str = "text"
    is_optional: bool = False
    is_linked: bool = False
    is_editable: bool = False


class PageView(Struct, kw_only=True):
    """`owner` is the index, among `owners`, of the block or link that has read it. `marks` are by line."""

    id: str
    url: str
    number: int
    owner: int
    is_html: bool
    is_linked: bool
    can_pick: bool
    marks: list[tuple[int, list[int]]]


class TableColumn(Struct):
    """`line` is its index among the view's lines, or None if only the page has named it."""

    name: str
    line: int | None


class SpecView(Struct, kw_only=True):
    """It `is_partial` if there are pages to come which need no button."""

    code: list[list[Piece]] = []
    problems: list[Diagnostic] = []
    # The environment variables that can be entered in the editor, and whether each has been.
    variables: dict[str, bool] = {}
    is_readable: bool = True
    # Its only column is the placeholder, so the rows have yet to be picked.
    is_bare: bool = False
    lines: list[LineView] = []
    pages: list[PageView] = []
    columns: list[TableColumn] = []
    rows: list[list[str | None]] = []
    row_count: int = 0
    held: list[HeldEffect] = []
    is_partial: bool = False
    uses_browser: bool = False


def owners(spec: Spec) -> list[tuple[Block, Link | None]]:
    """Each block and link whose lines run on pages of their own. Adding a column leaves their order as it is."""
    return [
        (block, link)
        for block in spec.blocks
        for link in (None, *(line for line in every(block.selections) if isinstance(line, Link)))
    ]


def is_editable(block: Block) -> bool:
    """A named line would change the whole result of a block that has none."""
    is_named = block.dialect.has_named_lines or (block.dialect.has_query_lines and not block.selections)
    return is_named and block.source is not None and block.source.scripts is None


def _roles(block: Block) -> Iterator[tuple[Selection, str]]:
    for line in every(block.selections):
        yield line, "link" if isinstance(line, Link) else "rows" if isinstance(line, Group) else "column"
    pagings = [block.paging, *(line.paging for line in every(block.selections) if isinstance(line, Link))]
    yield from ((line, "next") for paging in pagings for line in paging_lines(paging))
    yield from ((line, "check") for line in (*block.expects, *block.lets, *filter(None, [block.total])))


def _warning(line: Selection, pages: list[MatchedPage], *, is_linked: bool) -> str:
    misses = sum(not page.has_match(line) for page in pages)
    if misses in (0, len(pages)):
        return ""
    if is_linked or len(pages) > 2:
        return f"Finds nothing on {misses} of the {len(pages)} pages tried."
    return f"Finds nothing on page {1 + pages[0].has_match(line)}."


def _pages_of(owner: Block | Link, found: Preview) -> list[MatchedPage]:
    return [page for page in found.pages if page.where == owner.where]


def _line_views(found: Preview) -> dict[Selection, LineView]:
    results: dict[tuple[int, int], LineResult] = {(each.line, each.column): each for each in found.explanation.lines}
    views: dict[Selection, LineView] = {}
    holds_commands = any(each.effect is Effect.COMMAND for each in found.held)
    for block, link in owners(found.spec):
        if link is None:
            for line, role in _roles(block):
                view = views[line] = LineView(line=line.where.line, role=role, name="", is_editable=is_editable(block))
                view.name, view.is_optional = "" if isinstance(line, Link) else line.key, line.need is Need.OPTIONAL
                view.type = COLUMN_TYPES.get(line.gives, "text") if isinstance(line, Leaf) else "text"
                result = results.get((line.where.line, line.where.column))
                if result and not (holds_commands and has_commands(line)):
                    view.count, view.tried, view.reasons = result.count, result.tried, result.reasons
                    view.type = "number" if type(result.sample) in (int, float) else view.type
        pages = _pages_of(link or block, found)
        for line in on_the_page(link.children if link else block.selections):
            views[line].is_linked = link is not None
            views[line].warning = _warning(line, pages, is_linked=link is not None)
    return views


def _page_views(found: Preview, lines: list[Selection], shown: ShownPages) -> Iterator[PageView]:
    indexes, secrets = {line: index for index, line in enumerate(lines)}, Secrets(found.spec.values)
    # A plan brings new lines for each page, in the places of the old ones.
    by_place = {line.where: index for line, index in indexes.items()}
    counts = {False: 0, True: 0}
    for owner, (block, link) in enumerate(owners(found.spec)):
        for page in _pages_of(link or block, found):
            matches, document = page.matches(), page.document
            numbers = numbers_of(document)
            counts[link is not None] += 1
            yield PageView(
                id=shown.add(document, found.requests.get(document.place.url)).id,
                url=secrets.mask(document.place.url),
                number=counts[link is not None],
                owner=owner,
                is_html=document.kind is Kind.HTML,
                is_linked=link is not None,
                can_pick=is_editable(block) and document.kind in (Kind.HTML, Kind.JSON),
                marks=[
                    (index, [numbers[node] for node in nodes if node in numbers])
                    for line, nodes in matches.items()
                    if (index := indexes.get(line, by_place.get(line.where))) is not None
                ],
            )


def cell_text(value: Any) -> str:
    return ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _cell(value: Any) -> str | None:
    return None if value is None or value == [] else cut(cell_text(value), _LONGEST_CELL)


def _problems(found: Preview) -> list[Diagnostic]:
    """What has failed only because it was held back is no fault of the spec."""
    hidden = {Code.HELD_BACK}
    if any(each.effect is Effect.COMMAND for each in found.held):
        hidden |= {Code.LINE_FAILED, Code.LOGIN_FAILED}
    if any(each.is_login for each in found.held):
        hidden.add(Code.LOGIN_FAILED)
    return [each for each in found.explanation.diagnostics if each.code not in hidden]


def view_of(found: Preview, shown: ShownPages) -> SpecView:
    views = _line_views(found)
    lines, records = list(views), found.explanation.records[:_MOST_ROWS]
    by_name = {
        line.key: lines.index(line) for each in found.layout.blocks.values() for line in each.leaves if line in views
    }
    names = dict.fromkeys([*found.layout.columns, *(name for record in records for name in record)])
    names.pop("_url")
    to_come = [each for each in found.held if each.is_plain and each.effect is Effect.FOLLOW]
    text = SpecText(found.spec.source.text)
    return SpecView(
        is_bare=len(names) == 1 and any(text.is_placeholder(each.line) for each in views.values()),
        problems=_problems(found),
        lines=list(views.values()),
        pages=list(_page_views(found, lines, shown)),
        columns=[TableColumn(name, by_name.get(name)) for name in names],
        rows=[[_cell(record.get(name)) for name in names] for record in records],
        row_count=len(found.explanation.records),
        held=[each for each in found.held if each not in to_come],
        is_partial=bool(to_come),
        uses_browser=any(block.source and block.source.options.render for block in found.spec.blocks),
    )
