"""A page's visible elements, each measured once, so that all later steps take time in step with the page's size."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import lru_cache
from itertools import takewhile
from typing import Any, TypeVar

from declarative.authoring.init.draft import word_set, words_of
from declarative.authoring.init.hooks import LOOKS, Hook, hooks_of, is_plain
from declarative.extraction.documents.html import HTML

T = TypeVar("T")

_WIDEST = 200
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
CELLS = frozenset({"td", "th"})
INLINE = word_set("a abbr b cite code em font i kbd mark s samp small span strong sub sup tt u var")
_UNSEEN = frozenset({"head", "script", "style", "noscript", "template", "svg", "select", "textarea", "br", "wbr"})
_FRAME_TAGS = frozenset({"nav", "footer", "header", "aside"})
_FRAME_ROLES = frozenset({"navigation", "banner", "contentinfo", "complementary", "menu", "menubar", "dialog"})
_FRAME_WORD = re.compile(
    r"\w*(?:nav|navbar|navigation|menu|footer|sidebar)|nav(?:header|links?|list)|breadcrumbs?|pagination|pager|cookies?"
    r"|references|reflist|footnotes?|dropdown|masthead|facets?|filters?|social|share|modal|topbar"
)
_SUGGESTION_WORD = re.compile("related|recommended|recommendations|upsells?|carousel|swiper|slick")
_SUGGESTION_HEADING = re.compile(
    r"(?i)(?:you m\w+|customers\b.*) also|(?:related|similar|recommended|recently viewed)\b"
)


class Zone(Enum):
    """Where an element lies. The value weighs the records that are found there."""

    CONTENT = 1.0
    DOUBTFUL = 0.15  # named like a menu, or hidden
    SUGGESTED = 0.1  # in a carousel, or among "related" records
    FRAME = 0.02  # marked up as a menu, a footer or the like


class Box:
    """An element. `own` and `size` count the characters, less white space, directly in it and in all of it.

    Boxes are numbered in document order, and those inside one run up to its `last`. A table row's `grid` has the cell
    in each column, which may be one that spans from a row above.
    """

    __slots__ = ("children", "grid", "hooks", "last", "node", "number", "own", "parent", "place", "size", "tag", "zone")

    def __init__(self, node: Any, parent: "Box | None", number: int) -> None:
        self.node, self.parent = node, parent
        self.number = self.last = number
        self.tag: str = node.tag if is_plain(node.tag) else "*"
        self.hooks: tuple[Hook, ...] = hooks_of(node)
        self.children: list[Box] = []
        self.grid = self.children
        self.place: int = len(parent.children) if parent else 0
        self.own = self.size = weight(HTML.own_text(node))
        self.zone = Zone.CONTENT

    @property
    def text(self) -> str:
        return HTML.tidy_text(self.node)

    @property
    def word(self) -> str:
        """What the page's author calls it."""
        return next((hook.word for hook in self.hooks if hook.word), "")

    @property
    def kind(self) -> tuple[str, str]:
        return self.tag, self.hooks[0].css if self.hooks else ""

    @property
    def is_named(self) -> bool:
        return bool(self.hooks) and self.hooks[0].cost < LOOKS

    @property
    def is_link(self) -> bool:
        return self.tag == "a" and self.node.attr("href") is not None

    def attribute(self, name: str) -> str:
        return HTML.attribute(self.node, name) or ""

    def holds(self, other: "Box") -> bool:
        return self.number <= other.number <= self.last

    def sibling(self, offset: int) -> "Box | None":
        siblings = self.parent.children if self.parent else []
        return siblings[self.place + offset] if 0 <= self.place + offset < len(siblings) else None

    def ancestors(self) -> Iterator["Box"]:
        box = self.parent
        while box:
            yield box
            box = box.parent

    def walk(self) -> Iterator["Box"]:
        """Itself and all that is inside it, in document order."""
        todo = [iter((self,))]
        while todo:
            if (box := next(todo[-1], None)) is None:
                todo.pop()
            else:
                yield box
                todo.append(iter(box.children))


def span(cell: Box, attribute: str = "colspan") -> int:
    found = re.match(r"\s*([1-9][0-9]{0,2})", cell.attribute(attribute)) if cell.node.attrs else None
    return int(found[1]) if found else 1


def _lay_out(rows: list[Box]) -> None:
    above: dict[int, tuple[Box, int]] = {}  # by column, a cell and the place of the first row that it does not reach
    for row in rows:
        grid = {column: cell for column, (cell, end) in above.items() if row.place < end}
        column = 0
        for cell in row.children:
            while column in grid:
                column += 1
            for index in range(column, min(column + span(cell), _WIDEST)):
                grid[index] = cell
                above[index] = cell, row.place + span(cell, "rowspan")
        row.grid = [grid[column] for column in takewhile(grid.__contains__, range(len(grid)))]


def weight(text: str) -> int:
    return sum(map(len, text.split()))


def spread(items: Sequence[T], most: int) -> list[T]:
    """A sample from end to end. It takes neighbours in pairs, as even steps could fall in with alternating rows."""
    if len(items) <= most:
        return list(items)
    pairs = most // 2
    starts = (index * (len(items) - 2) // (pairs - 1) for index in range(pairs))
    return [items[index] for index in dict.fromkeys(start + step for start in starts for step in (0, 1))]


@lru_cache(maxsize=4096)
def _sounds_like(word: re.Pattern[str], names: str) -> bool:
    # "has-sidebar" and "with-nav" describe the layout around an element.
    named = (words_of(name) for name in names.split() if is_plain(name))
    return any(
        words[0] not in ("has", "with", "no", "is", "tag", "category") and any(map(word.fullmatch, words))
        for words in named
    )


def _zone(box: Box, parent: Box, around_main: set[Box], around_title: set[Box]) -> Zone:
    if box in around_main or box.tag == "body":
        return Zone.CONTENT
    if parent.zone is Zone.FRAME or box.tag in _FRAME_TAGS:
        return Zone.FRAME
    head = box.children[0] if len(box.children) > 1 else box
    if (
        head is not box
        and box not in around_title
        and head.tag in ("h2", "h3", "h4")
        and head.own
        and _SUGGESTION_HEADING.match(head.text)
    ):
        return Zone.SUGGESTED
    if not box.node.attrs:
        return parent.zone
    if box.attribute("role") in _FRAME_ROLES:
        return Zone.FRAME
    # An id that has a heading under it is made from that heading's words.
    is_section = bool(box.children) and box.tag == "section"
    names = f"{box.attribute('class')} {'' if is_section or not box.children else box.attribute('id')}"
    hidden = box.node.attr("hidden") is not None or "display:none" in box.attribute("style").replace(" ", "")
    if box in around_title:
        return parent.zone
    if _sounds_like(_SUGGESTION_WORD, names):
        return Zone.SUGGESTED
    if _sounds_like(_FRAME_WORD, names) or (hidden and box.tag not in ("tr", "li", "article")):
        return Zone.DOUBTFUL
    return parent.zone


def _with_ancestors(boxes: Iterator[Box]) -> set[Box]:
    found: set[Box] = set()
    for start in boxes:
        box: Box | None = start
        while box and box not in found:
            found.add(box)
            box = box.parent
    return found


def outline(root: Any) -> list[Box]:
    """The boxes of a parsed page, in document order."""
    boxes: list[Box] = []
    todo: list[tuple[Any, Box | None]] = [(node, None) for node in HTML.children(root)]
    while todo:
        node, parent = todo.pop()
        boxes.append(box := Box(node, parent, len(boxes)))
        if parent:
            parent.children.append(box)
        todo += [(child, box) for child in HTML.children(node) if child.tag not in _UNSEEN][::-1]
    spanning = (box for box in boxes if box.tag in CELLS and span(box) + span(box, "rowspan") > 2)
    for section in {cell.parent.parent for cell in spanning if cell.parent and cell.parent.parent}:
        _lay_out(section.children)
    for box in reversed(boxes):
        if box.parent:
            box.parent.size += box.size
            box.parent.last = max(box.parent.last, box.last)
    around_main = _with_ancestors(box for box in boxes if box.tag == "main" or box.attribute("role") == "main")
    around_title = _with_ancestors(box for box in boxes if box.tag == "h1")
    for box in boxes:
        if box.parent:
            box.zone = _zone(box, box.parent, around_main, around_title)
    return boxes
