"""Rows that come twice because a listing shifted while its pages were read."""

from collections import Counter
from collections.abc import Hashable

from declarative.output.records.collect import Record, identity


class Repeats:
    """Equal rows on one page are the site's own. A row that an earlier page had as often is a repeat."""

    def __init__(self) -> None:
        self._page: Hashable = None
        self._on_this_page: Counter[bytes] = Counter()
        # For each row, the most times that any one page had it.
        self._most: dict[bytes, int] = {}

    def is_repeat(self, record: Record) -> bool:
        """Take the next record, and say whether it has come before."""
        fields = dict(record.fields)
        page = (fields.pop("_url", None), record.provenance.position[:-1])
        if page != self._page:
            self._page = page
            self._on_this_page.clear()
        row = (record.provenance.key or b"") + identity(fields)
        self._on_this_page[row] += 1
        if self._on_this_page[row] <= self._most.get(row, 0):
            return True
        self._most[row] = self._on_this_page[row]
        return False
