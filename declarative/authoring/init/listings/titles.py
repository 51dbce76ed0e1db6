"""Which of a record's texts a reader would take for its title: the one with the best score over all signs of that."""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from math import log
from statistics import fmean
from urllib.parse import unquote

from declarative.authoring.init.listings import naming
from declarative.authoring.init.listings.attributes import Value, leads_to_a_page
from declarative.authoring.init.markup.boxes import HEADINGS, Box, shared_hooks
from declarative.authoring.init.markup.hooks import FIELD_WORDS
from declarative.authoring.init.markup.slots import FieldSlot
from declarative.authoring.init.sampling import spread
from declarative.authoring.init.texts import PRICE_SIGN, has_clock, is_fact
from declarative.authoring.init.words import word_set, words_of
from declarative.extraction.filters import date_words

TITLES = ("title", "headline", "name")
PROFILE = re.compile(r"(?i)/(?:members?|users?|profile|u|people|authors?)[/.]|/~|viewprofile")
_NEVER = word_set("price old_price date time availability rank rating day month year weekday")
_ROWS_COMPARED = 12
_LONGEST = 400
_TITLE_WORD = re.compile(r"(?!(?:sub|pre|sup|unter|ober|over|user))\w*(?:title|titel|titre|titulo|name|headline)|hed")
_ACT_WORD = re.compile(r"heading|head|headliners?|artists?|acts?|band|subject|topic")
_OTHER_WORDS = (FIELD_WORDS - {*TITLES, "content", "image", "size", "type"}) | word_set(
    "sub pre kicker overline topline untertitel subline subheadline support supporting seller username organizer "
    "promoter presenter genre city place ort desc meta label"
)
_LARGE = re.compile(
    r"(?:^|[\s:_-])(?:text-(?:lg|\d?xl)|h[1-5]|display-\d|fs-[1-4]|large|big)(?![a-z\d])|font-size: ?(?:[2-9]\d|1[89])p"
)
_BOLD = re.compile(r"bold|font-black|uppercase|font-weight: ?[6-9]")
_INDEX_PAGE = re.compile(r"(?i)[/?&](?:categor|kategorie|tags?\b|genre|venues?/|locations?/|compan|brands?/|maps\b)")
_ADDITION = re.compile(r"(?i)(?:with|w/|mit|support|special guests?|feat|by|von|presented|präsentiert)\b|[+@(]")

# Fitted to labelled listings, also with their headings, classes and links hidden, and then rounded.
WEIGHTS = {
    "in a heading": 3.0,
    "in a lesser heading": -1.0,
    "named as a title": 2.5,
    "named as an act or a topic": 1.5,
    "named as something else": -2.0,
    "in large type": 1.5,
    "in bold type": 0.5,
    "the text of a link": 1.0,
    "linked to a person or a category": -2.0,
    "said by an address": 3.0,
    "said by an attribute": 2.0,
    "the start of a longer text": 1.5,
    "length": 1.5,
    "too long": -2.0,
    "a sentence": -0.5,
    "an addition": -1.5,
    "with an hour or a price": -1.0,
    "digits": -1.5,
    "repeated": -4.0,
    "missing": -6.5,
    "late": -2.5,
    "several parts": -2.0,
    "spare": -3.0,
    "a button": -4.0,
    "hidden": -2.5,
}
_LEAST, _LEAST_IF_NEEDED = 2.0, -4.0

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
    return max((len(words & echo) ** 2 / len(words) / max(len(echo), 2) for echo in echoes if words), default=0) ** 0.5


def _with_parts(slot: FieldSlot) -> list[FieldSlot]:
    """The slots around it, and those inside it that have all of its text."""
    found = slot.lineage()
    while inner := next((each for each in found[-1].children if each.size >= 0.95 * slot.size), None):
        found.append(inner)
    return found


def _share(slot: FieldSlot, outer: FieldSlot) -> float:
    """How much of the other slot's text it is, in the rows that have it."""
    rows = spread([row for row in slot.found if row in outer.found], _ROWS_COMPARED)
    ours, theirs = (sum(box.size for row in rows for box in each.found[row]) for each in (slot, outer))
    return min(ours / max(theirs, 1), 1)


def _level(slot: FieldSlot) -> int:
    """That of the heading that it is or lies in."""
    tags = (each.boxes[0].tag for each in _with_parts(slot))
    return next((int(tag[1]) for tag in tags if tag in HEADINGS), 9)


def _signs_in_markup(slot: FieldSlot) -> Iterator[tuple[str, float]]:
    chain = [(each, _share(slot, each)) for each in _with_parts(slot)]
    close = [each for each, share in chain[1:] or chain if share > 0.7]
    names = [set(words_of(hook.word.rpartition("__")[2])) for each in close for hook in shared_hooks(each.boxes)]
    plain = [word for words in names if words.isdisjoint(_OTHER_WORDS) for word in words]
    is_named = any(map(_TITLE_WORD.fullmatch, plain))
    looks = " ".join(each.boxes[0].attribute(name) for each in close for name in ("class", "style"))
    links = [each.boxes[0] for each in close if each.tag == "a" and any(map(leads_to_a_page, each.boxes[:5]))]
    headings = [share / (1 + 2 * (each.tag == "dt")) for each, share in chain if each.boxes[0].tag in (*HEADINGS, "dt")]
    yield "in a heading", max(headings, default=0)
    yield "named as a title", is_named
    yield "named as an act or a topic", not is_named and any(map(_ACT_WORD.fullmatch, plain))
    yield "named as something else", not is_named and any(words & _OTHER_WORDS for words in names)
    yield "in large type", not headings and _LARGE.search(looks) is not None
    yield "in bold type", not headings and bool(_BOLD.search(looks) or {"b", "strong"} & {each.tag for each in close})
    yield "the text of a link", bool(links)
    hrefs = " ".join(each.boxes[0].attribute("href") for each, _ in chain)
    yield "linked to a person or a category", bool(PROFILE.search(hrefs) or _INDEX_PAGE.search(hrefs))
    yield "the start of a longer text", slot.leads_a_text and not headings
    parts = [each for each in chain[-1][0].children if each.size and len(each.found) > len(slot.found) / 2]
    yield "several parts", len(parts) > 1
    yield "a button", any(each.tag == "button" for each, _ in chain[1:]) and not headings
    yield "hidden", any(each.boxes[0].is_hidden for each, _ in chain[1:])


def _signs_in_text(value: Value, row_count: int, echoes_of: Callable[[Box], _Echoes]) -> Iterator[tuple[str, float]]:
    slot = value.slot
    every = [text for text in value.texts if text]
    pairs = [(row, slot.found[row][0]) for row in spread(list(slot.found), _ROWS_COMPARED)]
    texts = spread(every, 2 * _ROWS_COMPARED)
    length = fmean(map(len, texts))
    echoes = [(_words(box.text), echoes_of(row)) for row, box in pairs]
    yield "said by an address", fmean(_likeness(words, addresses) for words, (addresses, _) in echoes)
    yield "said by an attribute", fmean(_likeness(words, said) for words, (_, said) in echoes)
    yield "length", log(min(length, 30)) / log(30)
    yield "too long", min(max(length - 70, 0) / 130, 1)
    yield "a sentence", fmean(text.endswith((".", "…", "…]")) for text in texts)
    yield "an addition", fmean(_ADDITION.match(text) is not None for text in texts)
    yield (
        "with an hour or a price",
        fmean(bool(has_clock(box.text) or PRICE_SIGN.search(box.text)) for _, box in pairs),
    )
    yield "digits", fmean(sum(map(str.isdigit, text)) / len(text) for text in texts) ** 0.5
    yield "repeated", 1 - len(set(texts)) / len(texts)
    yield "missing", max(1 - len(every) / row_count, 0)
    yield "spare", value.spare


def _signs(values: Sequence[Value], row_count: int) -> Iterator[dict[str, float]]:
    common = [value.slot for value in values if not value.spare and len(value.slot.found) > row_count / 2]
    top_level = min(map(_level, common), default=9)
    echoes_of = cache(_echoes)
    for value in values:
        slot = value.slot
        earlier = sum(_is_before(each, slot) for each in common)
        signs = {"late": min(earlier, 4) / 4, "in a lesser heading": top_level < _level(slot) < 9}
        yield signs | dict(_signs_in_markup(slot)) | dict(_signs_in_text(value, row_count, echoes_of))


def _is_before(one: FieldSlot, other: FieldSlot) -> bool:
    row = next((row for row in other.found if row in one.found), None)
    return row is not None and one.found[row][0].last < other.found[row][0].number


def _may_be_title(value: Value, name: str) -> bool:
    slot, texts = value.slot, spread([text for text in value.texts if text], 2 * _ROWS_COMPARED)
    if not texts or slot.many or name in _NEVER or any(each.label for each in slot.lineage()):
        return False
    if value.name and all(each.tag not in HEADINGS for each in slot.lineage()):
        return False
    if value.spare and (value.read or fmean(map(len, texts)) > _LONGEST or _is_a_whole_cell(slot)):
        return False
    if fmean(re.search(r"[^\W\d]", text) is not None for text in texts) < 0.5:
        return False
    if slot.is_constant and (value.spare or _level(slot) == 9):
        return False
    return slot.tag != "dd" and _NEVER.isdisjoint((naming.plain_name(slot), naming.name_by_content(slot)))


def _is_a_whole_cell(slot: FieldSlot) -> bool:
    """Whether it has the text of a cell, which its column names."""
    return any(each.column and _share(slot, each) > 0.9 for each in slot.lineage())


def title_among(names: Mapping[Value, str], row_count: int, *, is_needed: bool = True) -> Value | None:
    """`names` has the record's texts in order, with the page's name for each. One that `is_needed` may be weak."""
    if named := [value for value in names if value.name in TITLES and not value.spare]:
        return named[0]
    likely = [value for value, name in names.items() if _may_be_title(value, name)]
    scores = [sum(WEIGHTS[sign] * size for sign, size in signs.items()) for signs in _signs(likely, row_count)]
    has_columns = sum(bool(value.name and value.slot.column) for value in names) > 1
    least = _LEAST_IF_NEEDED if is_needed and not has_columns else _LEAST
    return likely[scores.index(max(scores))] if max(scores, default=least) > least else None


def likeliest_title(row: Box, taken: Container[Box]) -> Box | None:
    """For a row by itself: its heading, or else its longest link with words."""
    boxes = [box for box in islice(row.walk(), 200) if box.size and (box.tag in HEADINGS or box.is_link)]
    boxes = [box for box in boxes if box not in taken and not box.is_hidden and not is_fact(box.text, box.lang)]
    return max(boxes, key=lambda box: (box.tag in HEADINGS, box.size * box.is_link), default=None)
