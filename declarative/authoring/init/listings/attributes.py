"""The values that a slot has in its attributes: links, pictures, ids and ratings."""

import re
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from turbohtml import Text

from declarative.authoring.init.draft import Role
from declarative.authoring.init.filters import keeps_numbers
from declarative.authoring.init.markup.boxes import Box
from declarative.authoring.init.markup.hooks import FOR_SCREEN_READERS, IDENTIFYING
from declarative.authoring.init.markup.slot_query import LINE, OWN_TEXT, line_read
from declarative.authoring.init.markup.slots import FieldSlot
from declarative.authoring.init.texts import has_clock, is_month
from declarative.authoring.init.words import as_name
from declarative.extraction.documents.html import HTML
from declarative.extraction.recognize import pictures
from declarative.extraction.recognize.links import leads_nowhere

_CARD_LINKS = ("data-href", "data-url")
ADDRESSES = frozenset({"href", *_CARD_LINKS, *pictures.SOURCES})
_DESCRIPTIONS = ("alt", "aria-label", "title")
_UNWRITTEN = ("content", "data-rating", "data-value", "data-score", "aria-label", "title")
_SHARING_ADDRESS = re.compile(
    r"(?i)^(?:mailto:\?|whatsapp:|sms:)|(?:/|[?&])(?:share|sharer|sharing|shareArticle|intent/\w+|pin/create)\b"
    r"|/(?:submit|send|add_to/\w+|bookmark\w*)/?\?.*=https?(?::|%3A)|wa\.me/\?|add[-_]?to[-_]?(?:cart|basket|wishlist|compare)"
)
_ROUTE = re.compile(r"#[!/]+\w")  # a page of an application in the browser
_SHARING_WORD = re.compile(r"(?i)share(?!d)|sharing|tweet|wishlist")


class Value(NamedTuple):
    """`read` is an attribute's name, `OWN_TEXT`, or empty for the text. A `spare` one is not worth a line."""

    slot: FieldSlot
    read: str = ""
    name: str = ""
    role: Role = Role.TEXT
    spare: bool = False
    filter: str = ""
    is_title: bool = False

    def text_of(self, box: Box) -> str:
        if self.read == OWN_TEXT:
            return HTML.tidy_own_text(box.node)
        if self.read.startswith(LINE):
            return next((line for i, line in enumerate(own_lines(box)) if line_read(i) == self.read), "")
        return box.attribute(self.read) if self.read else box.text

    @property
    def texts(self) -> list[str]:
        return list(map(self.text_of, self.slot.boxes)) if self.read else self.slot.texts


def is_for_screen_readers(box: Box) -> bool:
    return FOR_SCREEN_READERS.search(box.attribute("class")) is not None


def own_lines(box: Box) -> list[str]:
    """The texts directly in it, as XPath counts them."""
    pieces = (node.data for node in box.node if isinstance(node, Text))
    return [" ".join(piece.split()) for piece in pieces if piece.strip(" \t\r\n")]


def line_breaks(box: Box) -> int:
    return sum(getattr(node, "tag", "") == "br" for node in box.node)


def share(slot: FieldSlot, attribute: str) -> float:
    """The share of the slot's elements that have the attribute."""
    return fmean(bool(box.attribute(attribute).strip()) for box in slot.boxes)


def _is_value(slot: FieldSlot, attribute: str) -> bool:
    """Whether most elements have the attribute, and it varies."""
    varies = len(slot.boxes) == 1 or len({box.attribute(attribute) for box in slot.boxes}) > 1
    return varies and share(slot, attribute) > 0.5


def leads_to_a_page(link: Box) -> bool:
    """Whether it is neither a script's button nor one that shares or buys the record."""
    href = link.attribute("href").strip()
    if (leads_nowhere(href) and not _ROUTE.match(href)) or _SHARING_ADDRESS.search(href):
        return False
    names = [link.attribute("class"), (link.parent or link).word]
    if not link.size:
        names += [link.attribute("aria-label")[:6], link.attribute("title")[:6]]
    return _SHARING_WORD.search(" ".join(names)) is None


def states_its_text(time: Box) -> bool:
    """Whether a `datetime` says all that the element's text does, and is not only the start of a range."""
    text, stated = time.text, time.attribute("datetime")
    words = re.findall(r"[^\W\d]+", text)
    is_relative = len(re.findall(r"\d+", text)) <= 1 and words and not any(is_month(word, time.lang) for word in words)
    if is_relative and not has_clock(text):  # as "3 days ago" is
        return re.search(r"\d{4}", stated) is not None
    return keeps_numbers(text, stated)


def _of_link(slot: FieldSlot) -> list[Value]:
    if not _is_value(slot, "href"):
        return []
    return [Value(slot, "href", role=Role.LINK, spare=fmean(map(leads_to_a_page, slot.boxes)) <= 0.5)]


def _of_picture(slot: FieldSlot) -> list[Value]:
    found = []
    lazy = (pictures.lazy_source(box.attribute) for box in slot.boxes)
    # The first pictures of a page are often loaded at once. A `src` that all rows share is a placeholder too.
    for source in (*islice(filter(None, lazy), 1), *pictures.SOURCES):
        if _is_value(slot, source) and not slot.boxes[0].attribute(source).startswith("data:"):
            value = Value(slot, source, "images" if slot.many else "image", Role.LINK)
            if source.endswith("srcset"):
                value = value._replace(filter=r"@match '\S*[^\s,]' | @url")
            found.append(value)
            break
    return found


def description_of(slot: FieldSlot) -> Value | None:
    """What a picture or a link without words is said to be."""
    if slot.tag in ("img", "a") and not slot.many and not slot.size:
        return next((Value(slot, name, spare=True) for name in _DESCRIPTIONS if _is_value(slot, name)), None)
    return None


def _rating_in_class(slot: FieldSlot) -> list[Value]:
    classes = list(zip(*(box.attribute("class").split() for box in slot.boxes), strict=False))
    for index, words in enumerate(classes):
        if len(set(words)) > 1:
            regex = r"\S+$" if index == len(classes) - 1 else rf"(?:\S+\s+){{{index}}}(\S+)"
            return [Value(slot, "class", "rating", filter=f"@match '{regex}'")]
    return []


def _unwritten(slot: FieldSlot) -> list[Value]:
    """The value of an element without text, such as a row of stars."""
    if slot.many or not slot.boxes[0].word:
        return []
    for name in _UNWRITTEN:
        if _is_value(slot, name):
            return [Value(slot, name)]
    if re.search("rating|stars", slot.boxes[0].attribute("class")):
        return _rating_in_class(slot)
    return []


def _of_row(slot: FieldSlot) -> list[Value]:
    names = filter(IDENTIFYING.fullmatch, slot.boxes[0].node.attrs)
    found = [Value(slot, name, as_name(name.removeprefix("data-"))) for name in names]
    return found + [Value(slot, name, role=Role.LINK) for name in _CARD_LINKS if _is_value(slot, name)]


def values(slot: FieldSlot) -> list[Value]:
    found = []
    if slot.tag == "a":
        found = _of_link(slot)
    elif slot.tag == "img":
        found = _of_picture(slot)
    elif not any(slot.texts):
        found = _unwritten(slot)
    if not slot.parent:
        found += _of_row(slot)
    return found
