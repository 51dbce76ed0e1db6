"""A page's boxes, each with its size, its zone and its place in a table."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any

from declarative.authoring.init.markup.boxes import CELLS, Box, Zone
from declarative.authoring.init.markup.hooks import is_plain
from declarative.authoring.init.words import word_set, words_of
from declarative.base.errors import Failure
from declarative.extraction.documents import Document
from declarative.extraction.documents.html import HTML
from declarative.extraction.meaning.grid import grids_of
from declarative.extraction.recognize.visibility import MAY_BE_HIDDEN, is_hidden

_LITTLE_TEXT = 500
_MANY = 3
_MENU_ITEM = 30
_UNSEEN = word_set("head script style noscript template svg select textarea br wbr")
_SPANNING = '[colspan]:not([colspan="1"]), [rowspan]:not([rowspan="1"])'
# React sends a page's slower parts hidden, and a script moves them into place.
_STREAMED = 'div[hidden][id^="S:"]'
_FRAME_TAGS = word_set("nav footer header aside")
_FRAME_ROLES = word_set("navigation banner contentinfo complementary menu menubar dialog")
_FRAME_WORD = re.compile(
    r"\w*(?:nav|navbar|navigation|menu|footer|sidebar)|nav(?:header|links?|list)|breadcrumbs?|pagination|pager"
    r"|references|reflist|footnotes?|dropdown|masthead|facets?|filters?|social|share|modal|topbar"
)
_CONSENT_WORD = re.compile("cookie(?:banner|bot|bar|notice|consent)?|consent|gdpr|cmplz|cky|onetrust|borlabs")
# A slider that loops repeats its slides at both ends.
_CLONE = re.compile(r"(?:slide-+(?:clone|duplicate)|\bcloned)(?![\w-])")
_SUGGESTION_WORD = re.compile(
    "related|recommended|recommendations|similar|upsells?|crosssells?|recently|carousel|swiper|slick"
)
_SUGGESTION_HEADING = re.compile(
    r"(?i)(?:you m\w+|customers\b.*) also|(?:related|similar|recommended|recently viewed|frequently bought)\b"
)
# "has-sidebar" and "with-nav" describe the layout around an element.
_DESCRIBING = word_set("has with no is tag category")


def outline(document: Document) -> list[Box]:
    """The boxes of an HTML document, in document order."""
    if outline not in document.cache:
        boxes = _boxes(document)
        _lay_out_tables(boxes, document)
        _mark_zones(boxes, document)
        document.cache[outline] = boxes
    found: list[Box] = document.cache[outline]
    return found


def boxes_by_node(document: Document) -> dict[Any, Box]:
    if boxes_by_node not in document.cache:
        document.cache[boxes_by_node] = {box.node: box for box in outline(document)}
    found: dict[Any, Box] = document.cache[boxes_by_node]
    return found


def box_of(node: Any, document: Document) -> Box:
    """The box of an element or, if it has none, as a part of an `svg` has not, of the nearest one around it."""
    by_node = boxes_by_node(document)
    return next((by_node[each] for each in (node, *node.ancestors) if each in by_node), outline(document)[0])


def shown_text(document: Document) -> str:
    streamed = (box_of(node, document) for node in document.root.select(_STREAMED))
    return " ".join(box.text for box in (outline(document)[0], *streamed))


def may_be_drawn(document: Document) -> bool:
    """Whether the page has scripts, and little content of its own."""
    content = sum(box.own for box in outline(document) if box.zone is Zone.CONTENT)
    return content < _LITTLE_TEXT and document.root.select_one("script") is not None


def _is_card(box: Box) -> bool:
    return bool(box.children) and any(each.is_link for each in islice(box.walk(), 80))


def _has_twin_card(box: Box) -> bool:
    """Whether it has a link, and a sibling with a link that is made alike."""
    if not _is_card(box):
        return False
    parts = {child.kind for child in box.children}
    for other in box.siblings[max(0, box.place - 5) : box.place + 5]:
        if other is not box and other.kind == box.kind and _is_card(other):
            theirs = {child.kind for child in other.children}
            if len(parts & theirs) > len(parts | theirs) / 2:
                return True
    return False


def is_about_something_else(box: Box) -> bool:
    """Whether it lies among suggestions or in one of several like cards, and so is not about its page's own thing."""
    return box.zone is Zone.SUGGESTED or any(map(_has_twin_card, box.ancestors()))


def _boxes(document: Document) -> list[Box]:
    boxes: list[Box] = []
    todo: list[tuple[Any, Box | None]] = [(node, None) for node in HTML.children(document.root)]
    while todo:
        node, parent = todo.pop()
        box = Box(node, parent, len(boxes), document.place.lang)
        boxes.append(box)
        todo += [(child, box) for child in HTML.children(node) if child.tag not in _UNSEEN][::-1]
    for box in reversed(boxes):
        if box.parent:
            box.parent.size += box.size
            box.parent.last = max(box.parent.last, box.last)
    return boxes


def _lay_out_tables(boxes: list[Box], document: Document) -> None:
    """Give table rows their headers and, where cells are merged, the columns that `column=` will read."""
    by_node = {box.node: box for box in boxes if box.tag in ("tr", *CELLS)}
    for table in (box.node for box in boxes if box.tag == "table"):
        has_spans = table.select_one(_SPANNING) is not None
        with suppress(Failure):  # a table too large to lay out keeps its cells as they are written
            for grid in grids_of(table, document):
                for row in filter(None, map(by_node.get, grid.rows)):
                    row.table = grid
                    if has_spans:
                        row.grid = [by_node[cell] for cell in takewhile(by_node.__contains__, grid.cells(row.node))]


def _with_ancestors(boxes: Iterable[Box]) -> set[Box]:
    found: set[Box] = set()
    for start in boxes:
        box: Box | None = start
        while box and box not in found:
            found.add(box)
            box = box.parent
    return found


def _mark_zones(boxes: list[Box], document: Document) -> None:
    around_main = _with_ancestors(box for box in boxes if box.tag == "main" or box.node.attr("role") == "main")
    around_title = _with_ancestors(box for box in boxes if box.tag == "h1")
    hidden = set(filter(is_hidden, document.root.select(MAY_BE_HIDDEN))) if boxes else set()
    hidden.difference_update(document.root.select(_STREAMED) if hidden else ())
    # A page has one header and one footer. Those that recur are its records' or its sections'.
    counts = Counter(box.kind for box in boxes if box.tag in ("header", "footer"))
    for box in boxes:
        if box.parent is None or box in around_main or box.tag == "body":
            continue
        recurs = counts[box.kind] >= _MANY and box.parent.tag != "body"
        if box.parent.zone is Zone.FRAME or (_is_frame(box) and not recurs and not _is_unclosed(box, boxes[0])):
            box.zone = Zone.FRAME
        elif box in around_title:
            box.zone = box.parent.zone
        else:
            zone = _own_zone(box, hidden)
            is_misnamed = zone is Zone.DOUBTFUL and _is_main_content(box, boxes[0])
            is_misnamed = is_misnamed or (zone is Zone.FRAME and box.size > 0.9 * boxes[0].size)
            box.zone = box.parent.zone if zone is None or is_misnamed else zone


def _is_main_content(box: Box, page: Box) -> bool:
    """Whether it has much of the page's text, in longer pieces than a menu has. A list may be named for its filter."""
    if (
        box.size < page.size / 4
        or box.is_hidden
        or re.search(r"(?i)footer|modal", box.attribute("class") + box.attribute("id"))
    ):
        return False
    return box.size > _MENU_ITEM * len(box.node.select("a, label"))


def _is_unclosed(box: Box, page: Box) -> bool:
    """A header whose end tag is missing holds the rest of the page."""
    return box.tag == "header" and box.size > max(0.9 * page.size, 2 * _LITTLE_TEXT) and _is_main_content(box, page)


def _is_frame(box: Box) -> bool:
    return box.tag in _FRAME_TAGS or box.node.attr("role") in _FRAME_ROLES


@lru_cache(maxsize=4096)
def _zone_named(names: str) -> Zone | None:
    if _CLONE.search(names):
        return Zone.FRAME
    named = (words_of(name) for name in names.split() if is_plain(name))
    words = [word for words in named if words and words[0] not in _DESCRIBING for word in words]
    signs = ((_CONSENT_WORD, Zone.FRAME), (_SUGGESTION_WORD, Zone.SUGGESTED), (_FRAME_WORD, Zone.DOUBTFUL))
    return next((zone for sign, zone in signs if any(map(sign.fullmatch, words))), None)


def _is_headed_as_suggested(box: Box) -> bool:
    if len(box.children) < 2:
        return False
    head = box.children[0]
    return head.tag in ("h2", "h3", "h4") and head.size > 0 and _SUGGESTION_HEADING.match(head.text) is not None


def _own_zone(box: Box, hidden: Container[Any]) -> Zone | None:
    """The zone that the box's heading, names or style put it in, if any."""
    if _is_headed_as_suggested(box):
        return Zone.SUGGESTED
    names = box.node.attr("class") or ""
    # The id of a section or of a heading is made from the heading's words.
    if box.children and box.tag != "section":
        names += f" {box.node.attr('id') or ''}"
    if zone := _zone_named(names):
        return zone
    return Zone.DOUBTFUL if box.node in hidden and box.tag not in ("tr", "li", "article") else None
