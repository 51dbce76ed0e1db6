"""The signs that a text is the title of its record, and their weights."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import compress, islice
from math import log, sqrt
from statistics import fmean
from urllib.parse import unquote

from declarative.authoring.init.listings.attributes import Value, leads_to_a_page, line_breaks
from declarative.authoring.init.markup.boxes import HEADINGS, Box, shared_hooks
from declarative.authoring.init.markup.hooks import FIELD_WORDS
from declarative.authoring.init.markup.slot_query import LINE, attribute_of
from declarative.authoring.init.markup.slots import FieldSlot
from declarative.authoring.init.sampling import spread
from declarative.authoring.init.texts import PRICE_SIGN, has_clock, tells_a_day
from declarative.authoring.init.words import word_set, words_of
from declarative.extraction.filters import date_words

TITLES = ("title", "headline", "name")
PROFILE = re.compile(r"(?i)/(?:members?|users?|profile|u|people|authors?)[/.]|/~|viewprofile")
_ROWS_COMPARED = 12
_LONGEST = 400
NO_HEADING = 7
_TITLE_WORD = re.compile(
    r"(?!(?:sub|pre|sup|unter|ober|over|user))\w*(?:titt?le|titel|titre|titulo|name|headline)\d?|hed"
)
_ACT_WORD = re.compile(r"heading|head|headliners?|artists?|acts?|band|subject|topic")
_OTHER_WORDS = (FIELD_WORDS - {*TITLES, "content", "image", "size", "type"}) | word_set(
    "sub pre kicker overline topline untertitel subline subheadline support supporting seller username organizer "
    "promoter presenter genre city place ort desc meta label profile"
)
# In pixels, as the classes of Tailwind, Bootstrap and Webflow have them.
_TYPE_SIZES = {"xs": 12, "sm": 14, "small": 13, "lg": 18, "large": 20, "big": 20, "xl": 20}
_TYPE_SIZE = re.compile(
    r"(?:text-\[|font-size: ?)(?P<size>\d+\.?\d*)(?P<unit>px|pt|r?em)|\btext-(?P<times>\d)xl"
    r"|\b(?:h|display-|fs-)(?P<level>[1-6])\b|\b(?:text-(?=xs|sm|lg|xl)|(?=small|large|big))(?P<word>[a-z]+)\b"
)
_USUAL_TYPE = 16
_IDEOGRAPH = re.compile("[\\u4e00-\\u9fff]")
_ACTION = re.compile(
    r"(?i)\W*(?:(?:buy|get|book|read|learn|view|see|more|jetzt|mehr|zu[mr])\b.*|tickets?|karten|details?|infos?"
    r"|download.*|weiter\w*|sold out|ausverkauft)\W*$"
)
_BOLD = re.compile(r"bold|font-black|uppercase|font-weight: ?[6-9]")
_INDEX_PAGE = re.compile(r"(?i)[/?&](?:categor|kategorie|tags?\b|genre|venues?/|locations?/|compan|brands?/|maps\b)")
_ADDITION = re.compile(
    r"(?i)^(?:(?:with|w/|mit|support|special guests?|feat|by|von)\b|[+@(])|pr[eä]sent(?:s|ed by|iert(?: von)?)\b"
)

# Fitted to labelled listings, also with their headings, classes and links hidden, and then rounded.
_WEIGHTS = {
    "in a heading": 3.0,
    "in a lesser heading": -1.5,
    "named as a title": 2.5,
    "named as an act or a topic": 1.5,
    "named as something else": -1.5,
    "in large type": 2.0,
    "in bold type": 0.5,
    "the text of a link": 1.0,
    "linked to a person or a category": -2.0,
    "said by an address": 3.0,
    "said by an attribute": 1.5,
    "the start of a longer text": 1.5,
    "length": 2.0,
    "too long": -2.0,
    "a sentence": -0.5,
    "an addition": -1.5,
    "with a day, an hour or a price": -2.0,
    "digits": -2.0,
    "repeated": -4.5,
    "missing": -7.0,
    "late": -3.0,
    "several parts": -2.0,
    "a part of another value": -2.0,
    "the whole of other values": -3.5,
    "an attribute": -3.0,
    "a call to action": -3.0,
    "after a label": -2.5,
    "a button": -2.5,
    "hidden": -3.0,
}
_NAME_SIGNS = ("named as a title", "named as an act or a topic", "named as something else")

_Echoes = tuple[list[frozenset[str]], list[frozenset[str]]]


def _words(text: str) -> frozenset[str]:
    """Without accents, and with "ae" as "a", since addresses spell them in either way."""
    return frozenset(re.sub(r"(?<=[aou])e", "", word) for word in date_words.words_of(text[:_LONGEST]) if word[1:])


def _echoes(row: Box) -> _Echoes:
    """The words of the row's addresses, and of its descriptions for those who cannot see. Both repeat its title."""
    boxes = list(islice(row.walk(), 120))
    hrefs = {box.attribute("href").partition("?")[0] for box in boxes if box.is_link}
    hrefs = {href for href in hrefs if not PROFILE.search(href) and not _INDEX_PAGE.search(href)}
    said = {box.attribute(name) for box in boxes for name in ("alt", "title", "aria-label", "data-title")}
    return [_words(unquote(step)) for href in hrefs for step in href.split("/")[-3:]], list(map(_words, said))


def _likeness(words: frozenset[str], echoes: list[frozenset[str]]) -> float:
    """From 0 to 1. One word of a long address may as well be a brand or a town."""
    return max((len(words & echo) / sqrt(len(words) * max(len(echo), 2)) for echo in echoes if words), default=0)


def with_parts(slot: FieldSlot) -> list[FieldSlot]:
    """The slots around it, and those inside it that have all of its text."""
    found = list(slot.lineage())
    while inner := next((each for each in found[-1].children if each.size >= 0.95 * slot.size), None):
        found.append(inner)
    return found


def share_of(slot: FieldSlot, outer: FieldSlot) -> float:
    """How much of the other slot's text it is, in the rows that have it."""
    rows = spread([row for row in slot.found if row in outer.found], _ROWS_COMPARED)
    ours, theirs = (sum(box.size for row in rows for box in each.found[row]) for each in (slot, outer))
    return min(ours / max(theirs, 1), 1)


def heading_level(slot: FieldSlot) -> int:
    """That of the heading that it is or lies in."""
    tags = (each.boxes[0].tag for each in with_parts(slot))
    return next((int(tag[1]) for tag in tags if tag in HEADINGS), NO_HEADING)


def _pixels(found: re.Match[str]) -> float:
    if found["size"]:
        return float(found["size"]) * {"px": 1, "pt": 1.33}.get(found["unit"], _USUAL_TYPE)
    if found["times"]:
        return 12 + 6 * int(found["times"])
    return 44 - 4.5 * int(found["level"]) if found["level"] else _TYPE_SIZES.get(found["word"], _USUAL_TYPE)


def _type_size(slot: FieldSlot) -> float:
    """As far as the markup says. Of the sizes for several screens, it is the largest."""
    for each in reversed(with_parts(slot)[-4:]):
        box = each.boxes[0]
        looks = f"{box.attribute('class')} {box.attribute('style')} {'small' * (box.tag == 'small')}"
        if sizes := list(map(_pixels, _TYPE_SIZE.finditer(looks))):
            return max(sizes)
    return _USUAL_TYPE


def _names_of(slot: FieldSlot) -> list[str]:
    return [slot.column, *(hook.word.rpartition("__")[2] for hook in shared_hooks(slot.boxes))]


def _name_sign(words: set[str]) -> str:
    is_other = not words.isdisjoint(_OTHER_WORDS)
    tests = (_TITLE_WORD, _ACT_WORD)
    found = [not is_other and any(map(test.fullmatch, words)) for test in tests]
    return next(compress(_NAME_SIGNS, [*found, is_other]), "")


def _signs_in_markup(slot: FieldSlot) -> Iterator[tuple[str, float]]:
    chain = [(each, share_of(slot, each)) for each in with_parts(slot)]
    close = [each for each, share in chain[1:] or chain if share > 0.7]
    names = [[set(words_of(name)) for name in _names_of(each)] for each in close]
    # The name of a part overrules that of its holder.
    signs = next(filter(any, (set(map(_name_sign, each)) for each in reversed(names))), set())
    looks = " ".join(each.boxes[0].attribute(name) for each in close for name in ("class", "style"))
    links = [each.boxes[0] for each in close if each.tag == "a" and any(map(leads_to_a_page, each.boxes[:5]))]
    headings = [share / (1 + 2 * (each.tag == "dt")) for each, share in chain if each.boxes[0].tag in (*HEADINGS, "dt")]
    yield "in a heading", max(headings, default=0)
    yield from [(sign, 1) for sign in _NAME_SIGNS if sign in signs][:1]
    yield "in large type", not headings and min(max(log(max(_type_size(slot), 1) / _USUAL_TYPE, 1.5), -1), 1.5)
    yield "in bold type", not headings and bool(_BOLD.search(looks) or {"b", "strong"} & {each.tag for each in close})
    yield "the text of a link", bool(links)
    hrefs = " ".join(each.boxes[0].attribute("href") for each, _ in chain)
    yield "linked to a person or a category", bool(PROFILE.search(hrefs) or _INDEX_PAGE.search(hrefs))
    yield "the start of a longer text", slot.leads_a_text and not headings
    yield "after a label", any(each.label or (each.tag == "dd" and each in close) for each, _ in chain)
    yield "a button", any(each.tag == "button" for each in close) and not headings
    yield "hidden", any(each.boxes[0].is_hidden for each, _ in chain[1:])


def _has_parts(value: Value) -> bool:
    """Whether it is made of several texts, and not only of words with an element each."""
    slot = with_parts(value.slot)[-1]
    parts = [each for each in slot.children if each.size and len(each.found) > 0.4 * len(slot.found)]
    is_set_apart = any(each.boxes[0].word or each.tag == "small" for each in parts) and bool(slot.own_texts)
    has_lines = (
        bool(slot.own_texts) and heading_level(slot) == NO_HEADING and all(line_breaks(box) for box in slot.boxes[:20])
    )
    return not value.read and ((len(parts) > 1 and not slot.own_texts) or is_set_apart or has_lines)


def _signs_in_text(value: Value, echoes_of: Callable[[Box], _Echoes]) -> Iterator[tuple[str, float]]:
    slot = value.slot
    by_row = ((row, value.text_of(slot.found[row][0])) for row in spread(list(slot.found), 2 * _ROWS_COMPARED))
    pairs = [(row, text) for row, text in by_row if text] or [(next(iter(slot.found)), " ")]
    texts, lang = [text[:_LONGEST] for _, text in pairs], slot.boxes[0].lang
    length = fmean(len(text) + 2 * len(_IDEOGRAPH.findall(text)) for text in texts)
    echoes = [(_words(text), echoes_of(row)) for row, text in spread(pairs, _ROWS_COMPARED)]
    is_unseen = bool(attribute_of(value.read)) and not slot.size
    in_address = fmean(_likeness(words, addresses) for words, (addresses, _) in echoes)
    yield "said by an address", in_address
    yield "said by an attribute", not is_unseen and fmean(_likeness(words, said) for words, (_, said) in echoes)
    yield "an attribute", is_unseen
    yield "length", log(min(length, 30)) / log(30)
    yield "too long", min(max(length - 70, 0) / 130, 1.5)
    yield "a sentence", fmean(text.endswith((".", "…", "…]")) for text in texts)
    yield "a call to action", fmean(len(text) < 25 and _ACTION.match(text) is not None for text in texts)
    yield "an addition", fmean(_ADDITION.search(text) is not None for text in texts)
    yield "with a day, an hour or a price", fmean(_has_fact(text, lang) for text in texts)
    yield "digits", fmean(sum(map(str.isdigit, re.sub(r"\b20\d\d\b", "", text))) / len(text) for text in texts) ** 0.5
    # Several jobs or shows may have one title, which each spells in an address of its own.
    links = [each.boxes for each in with_parts(slot) if each.tag == "a"]
    has_own_pages = any(len({box.attribute("href") for box in boxes}) > 0.9 * len(boxes) for boxes in links)
    yield "repeated", (1 - len(set(texts)) / len(texts)) * (1 - min(2 * in_address**2, 0.7) * has_own_pages)
    yield "several parts", _has_parts(value)


def _has_fact(text: str, lang: str) -> bool:
    starts = (" ".join(text.split()[:count]) for count in (2, 3))
    return has_clock(text) or PRICE_SIGN.search(text) is not None or any(tells_a_day(each, lang) for each in starts)


def _filled(value: Value, others: Sequence[Value]) -> int:
    """The rows that have it, or a heading in its place."""
    rows = {row for row, boxes in value.slot.found.items() if value.text_of(boxes[0])}
    for other in others if heading_level(value.slot) < NO_HEADING else ():
        if not other.spare and heading_level(other.slot) < NO_HEADING and rows.isdisjoint(other.slot.found):
            return len(rows) + min(len(other.slot.found), len(rows))
    return len(rows)


def _signs(values: Sequence[Value], row_count: int) -> Iterator[dict[str, float]]:
    shown = [value.slot for value in values if not value.spare]
    common = [slot for slot in shown if len(slot.found) > row_count / 2]
    top_level = min((heading_level(slot) for slot in shown if len(slot.found) > row_count / 3), default=NO_HEADING)
    echoes_of = cache(_echoes)
    for value in values:
        slot, box = value.slot, value.slot.boxes[0]
        earlier = sum(_is_before(each, slot) for each in common)
        earlier += sum(each.slot is slot and LINE < each.read < value.read for each in values if LINE in value.read)
        is_part = bool(value.read) or not any(box.holds(other) for each in shown for other in each.boxes[:3])
        signs = {
            "late": min(earlier, 4) / 4,
            "in a lesser heading": top_level < heading_level(slot) < NO_HEADING,
            "missing": max(1 - _filled(value, values) / row_count, 0),
            "a part of another value": value.spare and is_part and not attribute_of(value.read),
            "the whole of other values": value.spare and not is_part,
        }
        yield signs | dict(_signs_in_markup(slot)) | dict(_signs_in_text(value, echoes_of))


def _is_before(one: FieldSlot, other: FieldSlot) -> bool:
    row = next((row for row in other.found if row in one.found), None)
    return row is not None and one.found[row][0].last < other.found[row][0].number


def title_scores(values: Sequence[Value], row_count: int) -> list[float]:
    """For the texts of one record, which are weighed against each other."""
    return [sum(_WEIGHTS[sign] * size for sign, size in signs.items()) for signs in _signs(values, row_count)]
