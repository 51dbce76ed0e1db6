"""A new next-page line: the one that leads on to the old records that the first page does not have."""

from collections.abc import Callable

from msgspec import structs

from declarative.authoring.init import Site
from declarative.authoring.init.paging import candidates
from declarative.authoring.init.paging.explorer import leads_back
from declarative.authoring.init.paging.pager import NextPageLine
from declarative.authoring.init.paging.totals import total_queries
from declarative.authoring.repair.old_records import Record
from declarative.authoring.repair.outcomes import Unsure
from declarative.authoring.repair.scopes import Scope, with_query
from declarative.authoring.site import SiteVisit
from declarative.extraction.documents import Document
from declarative.tree.selections import Leaf, NextCursor, Paging
from declarative.tree.spec import Block, Spec

# Gives the old records that a page has.
RecordsOn = Callable[[Document], list[Record]]

_PAGES_READ = 3
_MOST_TRIED = 8


class NextPages:
    """Tries next-page lines on a block, whose lines are mended already."""

    def __init__(self, site: Site, spec: Spec, block: Block, records_on: RecordsOn) -> None:
        self._site = site
        self._spec = spec
        self._block = block
        self._records_on = records_on

    def read(self, paging: Paging | None, most: int) -> SiteVisit:
        changed = structs.replace(self._block, paging=paging)
        blocks = tuple(changed if block.where == changed.where else block for block in self._spec.blocks)
        return self._site.pages(structs.replace(self._spec, blocks=blocks), most, changed)

    def _reach(self, paging: Paging | None) -> int:
        """How many old records a line brings in its first pages, beyond those of the very first."""
        documents = self.read(paging, _PAGES_READ).documents
        if any(leads_back(paging, document) for document in documents[1:]):
            return 0
        pages = [{id(record) for record in self._records_on(document)} for document in documents]
        if len(pages) < 2 or (pages[0] <= pages[1] and not self._block.uses_tab):  # that is a "show all" link
            return 0
        return len(set().union(*pages) - pages[0])

    def _pagers(self, first: SiteVisit, records: str, row_count: int) -> list[NextPageLine]:
        document = first.first_document()
        if self._block.uses_tab:
            return candidates.actions(document)
        found = candidates.pagers(document, next(reversed(first.requests), None), records, row_count)
        paging = self._block.paging
        if isinstance(paging, NextCursor):  # its parameter is likelier than any guess
            cursors = (each.text.partition("=")[2] for each in found if isinstance(each.paging, NextCursor))
            found[:0] = dict.fromkeys(NextPageLine(f"{paging.parameter}={cursor}") for cursor in cursors)
        return [pager for pager in found if pager.first is None][:_MOST_TRIED]

    def mend(self, records: str, old_count: int) -> tuple[str, Paging | None]:
        """The line's new text, which is empty if it stays, and its tree. `records` is the query for the rows.

        Raises Unsure.
        """
        paging = self._block.paging
        first = self.read(None, 1)
        row_count = len(self._records_on(first.first_document()))
        if row_count >= 0.8 * old_count or self._reach(paging):
            return "", paging
        for pager in self._pagers(first, records, row_count):
            if pager.paging and self._reach(pager.paging) >= min(row_count, old_count - row_count) / 2:
                return pager.text, pager.paging
        raise Unsure(
            f"the first page has {row_count:,} of the {old_count:,} old records, and no link leads to the others"
        )


def mend_total(total: Leaf, page: Scope, name: str, old_count: int) -> str:
    """The new query for a `total` line, which is empty if it still gives a number. Raises Unsure."""
    if type(page.read((total,))[0].value) is int:
        return ""
    for query, _ in total_queries(page.document, name):
        leaf = with_query(total, query)
        value = page.read((leaf,))[0].value if leaf else None
        if type(value) is int and old_count / 2 <= value <= 2 * old_count:
            return query
    raise Unsure("it gives no number, and the page states no total near that of the old records")
