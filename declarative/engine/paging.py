"""A chain of pages: when it goes on, where to, and when it has ended."""

import re
from hashlib import blake2b
from typing import Any

from declarative.base import links
from declarative.base.errors import Failure, Span
from declarative.base.jsontext import as_text
from declarative.base.links import Place
from declarative.engine.requests import Request
from declarative.extraction.documents import Kind
from declarative.extraction.evaluate import Piped, to_link
from declarative.extraction.values import Failed, Row
from declarative.tree.selections import NextCount, NextCursor, NextLink, Paging, Selection, paging_line
from declarative.tree.spec import Block

_GONE = frozenset({404, 410})


class Chain:
    """The pages of one run of a block, or of one followed `line`. `number` counts those that have been read."""

    __slots__ = ("block", "children", "is_json", "line", "number", "paging", "position", "request", "seen")

    def __init__(self, block: Block, line: Selection | None, request: Request, position: tuple[int, ...]) -> None:
        self.block, self.line, self.request, self.position = block, line, request, position
        self.children = (line.children or ()) if line else block.selections
        self.paging: Paging | None = line.follow.paging if line and line.follow else block.paging
        self.number = 0
        self.is_json = False
        self.seen: set[Any] = set()

    @property
    def where(self) -> Span:
        if isinstance(self.paging, NextCount):
            return self.paging.where
        return line.where if (line := paging_line(self.paging)) else self.block.where

    @property
    def may_be_past_the_end(self) -> bool:
        return self.number > 0 and isinstance(self.paging, NextCount)

    @property
    def tolerated(self) -> frozenset[int]:
        """The statuses that are no failure for the page that comes next."""
        if self.may_be_past_the_end:
            return frozenset({404})
        return (
            _GONE
            if not self.number and self.line and self.line.follow and self.line.follow.may_be_gone
            else frozenset()
        )

    def is_repeat(self, asked: str, reached: str) -> bool:
        """Note a page's URLs, and say whether a redirect led back to an earlier page."""
        if self.paging is None:
            return False
        repeat = links.without_fragment(reached) in self.seen
        self.seen.update(map(links.without_fragment, (asked, reached)))
        return repeat

    def check_kind(self, kind: Kind) -> None:
        """Raises Failure. On a login form or a server's warning, paths would run as selectors and end the paging."""
        if self.is_json and kind is not Kind.JSON and not self.may_be_past_the_end:
            raise Failure("it is not JSON, as the page before it was")
        self.is_json = kind is Kind.JSON

    def _rows(self, row: Row) -> list[Any]:
        """What counted paging goes by: the parents' rows or, if there are none, the values that every page gives."""
        values = [(line, v) for line, v in zip(self.children, row, strict=True) if line.many or not self.line]
        parents = [value for line, value in values if line.is_parent]
        return parents or [value for _, value in values if not isinstance(value, Failed)]

    def is_empty(self, row: Row) -> bool:
        """A page that a parent could not read is not empty."""
        values = (value.input if isinstance(value, Piped) else value for value in self._rows(row))
        return all(value in (None, "", []) for value in values)

    def has_old_rows(self, row: Row) -> bool:
        """Note a page's rows, whose commands have run, and say whether an earlier page had the same."""
        digest = blake2b(repr(self._rows(row)).encode(errors="replace"), digest_size=16).digest()
        repeat = digest in self.seen
        self.seen.add(digest)
        return repeat

    def next_url(self, value: Any, place: Place, asked: str) -> str | None:
        """`value` is that of the next-page line. Raises Failure."""
        paging = self.paging
        if paging is None or isinstance(value, Failed):
            return None
        if isinstance(paging, NextLink):
            url = link.url if (link := to_link(value, place)) else None
        elif isinstance(paging, NextCursor):
            cursor = "" if value is False or value in ([], {}) else as_text(value).strip()
            self.seen.add((links.parameter(asked, paging.parameter),))
            url = (
                links.with_parameter(place.url, paging.parameter, cursor)
                if cursor and (cursor,) not in self.seen
                else None
            )
        else:
            # A site may redirect its first page to a URL without the number.
            current = place.url if links.parameter(place.url, paging.parameter) is not None else asked
            if not re.fullmatch("-?[0-9]{1,18}", number := links.parameter(current, paging.parameter) or ""):
                raise Failure(f"the URL has no number in its parameter {paging.parameter}")
            url = links.with_parameter(current, paging.parameter, str(int(number) + paging.step))
        return url if url and links.without_fragment(url) not in self.seen else None
