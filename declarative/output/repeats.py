"""Rows that come twice because a listing shifted while its pages were read."""

from collections.abc import Hashable
from hashlib import blake2b

from declarative.base.jsontext import encode
from declarative.output.records.collect import Record


class Repeats:
    """Equal rows on one page are the site's own. A row that an earlier page had as often is a repeat."""

    def __init__(self) -> None:
        self._page: Hashable = None
        self._on_this_page: dict[bytes, int] = {}
        # For each row, the most times that any one page had it.
        self._most: dict[bytes, int] = {}

    def is_repeat(self, record: Record) -> bool:
        """Take the next record, and say whether it has come before."""
        fields = dict(record.fields)
        page = (fields.pop("_url", None), record.provenance.position[:-1])
        if page != self._page:
            self._page = page
            self._on_this_page.clear()
        row = blake2b((record.provenance.key or b"") + encode(fields), digest_size=16).digest()
        count = self._on_this_page[row] = self._on_this_page.get(row, 0) + 1
        if count <= self._most.get(row, 0):
            return True
        self._most[row] = count
        return False
