"""Running a draft on a page in hand, as the engine would."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import structs

from declarative.authoring.init.draft import Draft, is_one_query
from declarative.base.errors import UsageError
from declarative.base.limits import Limits
from declarative.extraction import values
from declarative.extraction.documents import Document
from declarative.extraction.evaluate import Evaluator, Extraction
from declarative.languages import Inputs, load, to_source
from declarative.tree.selections import Group, Lines, Need
from declarative.tree.spec import Spec

Rows = list[list[Any]]

PIPET = Inputs(lang="pipet")

_ROWS_RUN = 300
# Nothing is fetched, so the user's own request, with its files and variables, is not read again.
_STAND_IN = "curl http://page.invalid/"


def spec_of(lines: Iterable[str], inputs: Inputs = PIPET) -> Spec:
    """Raises UsageError."""
    return load(to_source("\n".join(lines) + "\n", "<URL>"), inputs)


def compiled(lines: Iterable[str]) -> Lines:
    """The tree for a block's lines. Raises UsageError."""
    return spec_of([_STAND_IN, *lines]).blocks[0].selections


def _extract(lines: Iterable[str], document: Document, most: int | None = None) -> Extraction | None:
    """None if the lines are not valid. `most` limits the rows of each group at the top."""
    try:
        tree = tuple(structs.replace(line, limit=most) if isinstance(line, Group) else line for line in compiled(lines))
        return Evaluator(Limits()).page(tree, document)
    except UsageError:
        return None


def value_of(query: str, document: Document, filters: str = "") -> Any:
    """What a query gives on the whole page. None if it is not valid, or fails."""
    if not is_one_query(query):
        return None
    extraction = _extract([f"value?: {query} | {filters}".removesuffix(" | ")], document)
    if extraction is None or extraction.findings.failures:
        return None
    return extraction.row[0]


def _innermost(value: Any) -> Iterator[list[Any]]:
    """The rows of a group, or of the one group inside it."""
    for row in value.rows if isinstance(value, values.Rows) else ():
        if isinstance(row[0], values.Rows):
            yield from _innermost(row[0])
        else:
            yield row


def tolerant(draft: Draft) -> Draft:
    """The draft with fields that may be absent, under names that are sure to be valid."""
    fields = tuple(structs.replace(field, name=f"f{i}", optional=True) for i, field in enumerate(draft.fields))
    return structs.replace(draft, fields=fields, more_lines=())


def read(draft: Draft, document: Document, most: int | None = None) -> Rows:
    """Each row's value for each field. A page on which the draft fails has no rows."""
    key = read, tolerant(draft), most
    if key not in document.cache:
        document.cache[key] = _read(draft, document, most)
    rows: Rows = document.cache[key]
    return rows


def _read(draft: Draft, document: Document, most: int | None) -> Rows:
    fields = draft.fields
    extraction = _extract(tolerant(draft).lines(), document, most)
    if extraction is None or extraction.findings.failures or not fields:
        return []
    if all(field.of_page for field in fields):
        return [extraction.row]
    *of_page, group = extraction.row
    rows = []
    for row in _innermost(group):
        sources = {True: iter(of_page), False: iter(row)}
        rows.append([next(sources[field.of_page]) for field in fields])
    return rows


def runs(draft: Draft, documents: Iterable[Document]) -> bool:
    """Whether the draft has fields, and on each page no failure and no miss of a line without `?`.

    Its filters and its `?` were chosen from all rows, so the first few hundred are proof enough.
    """
    for document in documents:
        extraction = _extract(draft.lines(), document, _ROWS_RUN)
        if extraction is None or extraction.findings.failures:
            return False
        if any(count and line.need is Need.REQUIRED for line, count in extraction.findings.misses.items()):
            return False
    return bool(draft.fields)


def is_filled(value: Any) -> bool:
    return value not in (None, "", [])
