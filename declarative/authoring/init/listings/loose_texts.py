"""Texts of a record that are in no element of their own, as in lines that only `br` divides."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

from turbohtml import Element, Text

from declarative.authoring.init.draft import Field
from declarative.authoring.init.markup.boxes import HEADINGS, INLINE, Box
from declarative.authoring.init.texts import is_price, tells_a_day, tells_a_time
from declarative.extraction.documents.markup import squeeze

_NODES_READ = 16
_MOST_AFTER = 6
_MOST_WEIGHED = 3
_BEFORE = "xpath=preceding-sibling::node()[1][self::text()]"

_Texts = dict[str, dict[Box, str]]


def _is_break(node: Any) -> bool:
    return isinstance(node, Element) and node.tag not in INLINE


def _is_blank(node: Any) -> bool:
    return not isinstance(node, Element) and not (isinstance(node, Text) and node.data.strip())


def _text_before(row: Box) -> str | None:
    """What stands before the row in its line. None if that is more than one text."""
    nodes = [node for node in islice(row.node.previous_siblings, 4) if not _is_blank(node)]
    if not nodes or row.tag in HEADINGS or _is_break(nodes[0]):
        return ""
    is_alone = isinstance(nodes[0], Text) and all(map(_is_break, nodes[1:2]))
    return squeeze(nodes[0].data) if is_alone else None


def _texts_after(row: Box, rows: Container[Any]) -> Iterator[str]:
    nodes = [node for node in islice(row.node.next_siblings, _NODES_READ) if not _is_blank(node)]
    for node, following in pairwise([*nodes, None]):
        if node in rows:
            break
        # A text right before the next row is in that one's line.
        if isinstance(node, Text) and not (following in rows and row.tag in INLINE):
            yield squeeze(node.data)


def _query_after(number: int, tag: str, *, is_in_all: bool) -> str:
    """A record with fewer lines must not get those of the next one."""
    query = f"following-sibling::text()[normalize-space()][{number}]"
    lines = f"following-sibling::node()[self::{tag} or self::text()[normalize-space()]][position() <= {number}]"
    return f"xpath={query}" if is_in_all else f"xpath=self::*[not({lines}[self::*])]/{query}"


def _all_texts(rows: Sequence[Box], sample: Sequence[Box]) -> _Texts:
    if (rows[0].tag not in INLINE and rows[0].tag not in HEADINGS) or not (rows[0].parent and rows[0].parent.own):
        return {}
    before = {row: _text_before(row) for row in sample}
    if None in before.values() or len({row.parent for row in before}) > len(before) / 2:
        return {}
    nodes = {row.node for row in rows}
    found = {_BEFORE: {row: text for row, text in before.items() if text}}
    after = {row: list(_texts_after(row, nodes)) for row in sample}
    for index in range(min(max(map(len, after.values())), _MOST_AFTER)):
        texts = {row: lines[index] for row, lines in after.items() if index < len(lines)}
        found[_query_after(index + 1, rows[0].tag, is_in_all=len(texts) == len(sample))] = texts
    return {query: texts for query, texts in found.items() if any(re.search(r"\w", text) for text in texts.values())}


def loose_texts(rows: Sequence[Box], sample: Sequence[Box]) -> _Texts:
    """For each query that finds such a text for nearly all rows of the sample, those texts."""
    usual = (pair for pair in _all_texts(rows, sample).items() if len(pair[1]) >= 0.9 * len(sample))
    return dict(islice(usual, _MOST_WEIGHED))


def loose_fields(rows: Sequence[Box], sample: Sequence[Box], names: Iterable[str]) -> Iterator[Field]:
    """`names` are those of the record's other fields."""
    has_title = "title" in names
    usual = loose_texts(rows, sample)
    for query, by_row in _all_texts(rows, sample).items() if usual else ():
        if query == _BEFORE and query not in usual:
            continue
        row, text = next(iter(by_row.items()))
        signs = {"date": tells_a_day(text, row.lang), "time": tells_a_time(text), "price": is_price(text)}
        name = next((name for name, sign in signs.items() if sign), "text" if has_title else "title")
        has_title = has_title or name == "title"
        yield Field(name, query)
