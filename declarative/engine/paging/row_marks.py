"""What a row is known by: its visible text and its links' paths, or in JSON its values."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from declarative.extraction.documents import Document, Kind

_DATA_PIECE = re.compile(r"""[^\s,:"'{}\[\]]+|\S""")
_PATH = re.compile(r"[^?#;\s]*")


def _paths(row: Any) -> list[str]:
    """Many sites put the page's own query into each row's link, also when they give an earlier page again."""
    anchors = [row] if row.tag == "a" else row.iter_elements("a")
    return [found[0] for anchor in anchors if (href := anchor.attr("href")) and (found := _PATH.match(href))]


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _are_elements(rows: Sequence[Any], document: Document) -> bool:
    markup = document.kind.markup
    return markup is not None and all(markup.is_node(row) and markup.name(row) for row in rows)


def marks_of(rows: Sequence[Any], document: Document) -> list[str]:
    markup = document.kind.markup
    if markup is None or not rows or not _are_elements(rows, document):
        return [_unspaced(repr(row)) for row in rows]
    if document.kind is not Kind.HTML:
        return [_unspaced(markup.text(row)) for row in rows]
    # The visible text is far slower to get than the whole, so the first row shows whether rows hide any.
    hides_text = _unspaced(markup.text(rows[0])) != _unspaced(markup.tidy_text(rows[0]))
    text_of = markup.tidy_text if hides_text else markup.text
    return [_unspaced(text_of(row)) + "".join(_paths(row)) for row in rows]


def pieces_of(rows: Sequence[Any], document: Document) -> list[list[str]]:
    """Each row's mark, cut into words."""
    if not _are_elements(rows, document):
        return [_DATA_PIECE.findall(repr(row)) for row in rows]
    if document.kind is not Kind.HTML:
        return [" ".join(row.itertext()).split() for row in rows]
    from declarative.extraction.documents.visible import marked_text

    return [[*marked_text(row, lambda _: (" ", " ")).split(), *_paths(row)] for row in rows]


def _shared_start(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(first), len(second)))


def _varying(first: list[str], second: list[str]) -> set[int]:
    if len(first) == len(second):
        return {index for index, piece in enumerate(first) if piece != second[index]}
    same_start, same_end = _shared_start(first, second), _shared_start(first[::-1], second[::-1])
    return set(range(max(same_start - 1, 0), min(len(first) - same_end + 1, len(first))))


def _fits(mark: str, pieces: list[str], varying: set[int]) -> bool:
    """Whether a mark has these pieces, with anything in place of those that vary."""
    start, *rest = "".join("\0" if index in varying else piece for index, piece in enumerate(pieces)).split("\0")
    if not rest or not mark.startswith(start):
        return mark == start
    position = len(start)
    for part in rest[:-1]:
        position = mark.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return mark.endswith(rest[-1], position)


def differ_only_by_noise(earlier: Sequence[str], first: list[list[str]], second: list[list[str]]) -> bool:
    """Whether a page has the `earlier` marks, but for what differs between two answers for it, such as a clock."""
    if not len(earlier) == len(first) == len(second):
        return False
    # A random number may by chance be the same twice in some rows.
    varying: defaultdict[int, set[int]] = defaultdict(set)
    for one, other in zip(first, second, strict=True):
        varying[len(one)] |= _varying(one, other)
    return all(_fits(mark, pieces, varying[len(pieces)]) for mark, pieces in zip(earlier, first, strict=True))
