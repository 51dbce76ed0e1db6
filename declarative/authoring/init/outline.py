"""A page's visible elements, each measured once, so that all later steps take time in step with the page's size."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import lru_cache
from typing import Any, TypeVar

from declarative.authoring.init.draft import word_set, words_of
from declarative.authoring.init.hooks import LOOKS, Hook, hooks_of, is_plain
from declarative.extraction.html import HTML

T = TypeVar("T")

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
CELLS = frozenset({"td", "th"})
INLINE = word_set("a abbr b cite code em font i kbd mark s samp small span strong sub sup tt u var")
_UNSEEN = frozenset({"head", "script", "style", "noscript", "template", "svg", "select", "textarea", "br", "wbr"})
_FRAME_TAGS = frozenset({"nav", "footer", "header", "aside"})
_FRAME_ROLES = frozenset({"navigation", "banner", "contentinfo", "complementary", "menu", "menubar", "dialog"})
_FRAME_WORD = re.compile(
    r"\w*(?:nav|navbar|navigation|menu|footer|sidebar)|nav(?:header|links?|list)|breadcrumbs?|pagination|pager|cookies?"
    r"|related|references|reflist|footnotes?|dropdown|masthead|facets?|filters?|social|share|recommended|recommendations|carousel|modal|topbar"
)


class Zone(Enum):
    """Where an element lies. The value weighs the records that are found there."""

    CONTENT = 1.0
    DOUBTFUL = 0.15  # named like a menu, or hidden
    FRAME = 0.02  # marked up as a menu, a footer or the like


class Box:
    """An element. `own` and `size` count the characters, less white space, directly in it and in all of it.

    Boxes are numbered in document order, and those inside one run up to its `last`.
    """

    __slots__ = ("children", "hooks", "last", "node", "number", "own", "parent", "place", "size", "tag", "zone")

    def __init__(self, node: Any, parent: "Box | None", number: int) -> None:
        self.node, self.parent = node, parent
        self.number = self.last = number
        self.tag: str = node.tag if is_plain(node.tag) else "*"
        self.hooks: tuple[Hook, ...] = hooks_of(node)
        self.children: list[Box] = []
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
def _sounds_like_frame(names: str) -> bool:
    # "has-sidebar" and "with-nav" describe the layout around an element.
    named = (words_of(name) for name in names.split() if is_plain(name))
    return any(
        words[0] not in ("has", "with", "no", "is", "tag", "category") and any(map(_FRAME_WORD.fullmatch, words))
        for words in named
    )


def _zone(box: Box, parent: Box, around_main: set[Box], around_title: set[Box]) -> Zone:
    if box in around_main or box.tag == "body":
        return Zone.CONTENT
    if parent.zone is Zone.FRAME or box.tag in _FRAME_TAGS:
        return Zone.FRAME
    if not box.node.attrs:
        return parent.zone
    if box.attribute("role") in _FRAME_ROLES:
        return Zone.FRAME
    # An id that has a heading under it is made from that heading's words.
    is_section = bool(box.children) and box.tag == "section"
    names = f"{box.attribute('class')} {'' if is_section or not box.children else box.attribute('id')}"
    hidden = box.node.attr("hidden") is not None or "display:none" in box.attribute("style").replace(" ", "")
    if box not in around_title and (_sounds_like_frame(names) or (hidden and box.tag not in ("tr", "li", "article"))):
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
