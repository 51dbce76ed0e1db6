"""Naming the values of one record together: which is its title, which its own address, and what the others are."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from statistics import fmean

from declarative.authoring.init.draft import Role
from declarative.authoring.init.listings import naming
from declarative.authoring.init.listings.attributes import Value
from declarative.authoring.init.listings.title_signs import PROFILE, TITLES
from declarative.authoring.init.listings.titles import likely_titles
from declarative.authoring.init.markup.boxes import HEADINGS, Box
from declarative.authoring.init.markup.slot_query import LINE, OWN_TEXT
from declarative.authoring.init.markup.slots import FieldSlot
from declarative.authoring.init.texts import has_price
from declarative.authoring.init.words import last_word, plural, word_set
from declarative.base.errors import Failure
from declarative.extraction.filters.numbers import read_number
from declarative.extraction.recognize.old_values import is_struck

_TITLES_OF_THEIR_OWN = word_set("address username question")
# The words by which a page's own name for a price, a date or a time says so.
_WHEN = "time|day|hour|publish|update|post|creat|modif|start|end|age|durat|length|deliver|expir|due|open"
_SAID_BY = {
    "price": re.compile("pri[cx]|preis|cost|salary|amount|fee|discount|sav|ship|msrp|total|budget|rent|bid|pay|tax"),
    "date": re.compile(f"date|{_WHEN}"),
    "time": re.compile(f"door|einlass|begin|{_WHEN}"),
}
_ABOUT_PROSE = re.compile("desc|summ|excerpt|snippet|teaser|text|content|body|comment|review|quote|title|name|abstract")
_PROSE = 120
_TITLES_TRIED = 4
_GUESSES = word_set("text number description paragraphs button")
_LONGEST_OWN_NAME = 2  # in words


def _short_name(slot: FieldSlot, record: frozenset[str]) -> str:
    """The page's name for a slot. A long class says where a thing is, and at most its last word what it is."""
    name = naming.given_name(slot, record).removesuffix("image").rstrip("_")
    if name.count("_") < _LONGEST_OWN_NAME or any(each.label for each in slot.lineage()):
        return name
    if naming.is_telling(name):
        return last_word(name)
    return ""


def _may_be_price(text: str) -> bool:
    return has_price(text) or re.fullmatch(r"[^\W\d]{0,4}\W*\d[\d\W]*[^\W\d]{0,8}\W*", text) is not None


def _own_name(value: Value, record: frozenset[str]) -> str:
    if value.name or value.role is Role.LINK:
        return value.name
    slot = value.slot
    if value.read.startswith(LINE):
        return ""
    name = _short_name(slot, record)
    if name == "price" and not value.read and not any(map(_may_be_price, slot.texts)):
        return "text"  # the caption of a price, or a text in its style
    is_labelled = any(each.label for each in slot.lineage())
    content = "" if is_labelled else naming.name_by_content(slot)
    if not is_labelled and not slot.many and not value.read and (part := naming.part_of_a_day(slot)):
        return part
    if content in _SAID_BY and not _SAID_BY[content].search(name):
        return plural(content) if slot.many else content
    if not is_labelled and fmean(map(len, slot.texts)) > _PROSE and not _ABOUT_PROSE.search(name):
        name = ""  # a class such as "font-size" or "userContent"
    if not is_labelled and (name == "text" or not naming.says_what(name)):
        name = naming.name_by_caption(slot) or content or name or naming.name_by_neighbour(slot)
    if slot.many:
        return plural(name or {"p": "paragraph"}.get(slot.tag, "tag"))
    return name


def _amount(box: Box) -> float | None:
    with suppress(Failure):
        return read_number(box.text, None, box.lang)
    return None


def _is_lowest(price: Value, others: list[Value]) -> bool:
    """Whether it is below the other prices of its row, as a former price is not."""
    rows = islice(price.slot.found.items(), 10)
    pairs = [(boxes[0], box) for row, boxes in rows for other in others for box in other.slot.found.get(row, ())]
    amounts = [(_amount(ours), _amount(theirs)) for ours, theirs in pairs]
    return bool(amounts) and all(ours and theirs and ours < theirs for ours, theirs in amounts)


class _Namer:
    def __init__(self, values: list[Value], record: frozenset[str], row_count: int) -> None:
        self.names = {value: _own_name(value, record) for value in values}
        self._row_count = row_count
        self._texts = [value for value in values if value.role is not Role.LINK]
        self._links = [value for value in values if value.role is Role.LINK and not value.spare]
        self._links = [value for value in self._links if not value.name.endswith(("image", "images"))]

    def _is_common(self, value: Value) -> bool:
        return len(value.slot.found) > self._row_count / 2

    def name_title(self) -> Value | None:
        shown = {value: self.names[value] for value in self._texts if not value.spare}
        title = next(iter(likely_titles(shown, self._row_count)), None)
        if title is None:
            return None
        if self.names[title] not in (*TITLES, *_TITLES_OF_THEIR_OWN):
            links = (each.boxes[0].attribute("href") for each in title.slot.lineage())
            self.names[title] = "name" if any(map(PROFILE.search, links)) else "title"
        # Rows of another layout have their title in another place, and the two become one field.
        others = {value: name for value, name in shown.items() if value.slot.found.keys().isdisjoint(title.slot.found)}
        for other in likely_titles(others, self._row_count - len(title.slot.found) or 1, is_needed=False)[:1]:
            self.names[other] = self.names[title]
        for value in self._texts:
            if value is not title and not value.name and self.names[value] in TITLES:
                is_apart = value.slot.found.keys().isdisjoint(title.slot.found)
                if is_apart:
                    self.names[value] = self.names[title]
                elif self.names[value] != "name" or self.names[title] != "title" or value.slot.overlaps(title.slot):
                    self.names[value] = "subtitle" * (value.slot.tag in HEADINGS)
        return title

    def name_texts(self, title: Value | None) -> None:
        for value in self._texts:
            slot = value.slot
            if self.names[value] or (title and not title.read and title.slot in slot.lineage()[:-1]):
                continue
            if not slot.size:  # its value is in an attribute
                self.names[value] = "number" if slot.boxes[0].attribute(value.read).isdigit() else "text"
                continue
            is_badge = not self._is_common(value) and len(set(slot.texts)) <= 3 and max(map(len, slot.texts)) < 20
            self.names[value] = "badge" if is_badge and slot.tag != "dd" else naming.plain_name(slot)

    def name_times(self) -> None:
        """Of several hours, each is named by its caption."""
        times = [value for value in self._texts if self.names[value] == "time" and not value.spare]
        for value in times if len(times) > 1 else ():
            self.names[value] = f"{naming.word_before(value.slot)}_time".lstrip("_")

    def _main_link(self, title: Value | None) -> Value | None:
        """The title's link, or else the address that a record gives most often, as on its picture and its name."""
        addresses = {value: tuple(box.attribute(value.read) for box in value.slot.boxes) for value in self._links}
        counts = Counter(addresses.values())

        def rank(value: Value) -> tuple[bool, ...]:
            is_title = title is not None and value.slot.overlaps(title.slot)
            is_card = value.slot.parent is None
            return is_title, is_card, self._is_common(value), counts[addresses[value]] > 1, not self.names[value]

        return max((link for link in self._links if not link.slot.many), key=rank, default=None)

    def name_links(self, title: Value | None) -> None:
        main = self._main_link(title)
        if main and (len(self._links) == 1 or self.names[main] in ("", "title_url")):
            self.names[main] = "url"
        for link in self._links:
            beside = (text for text in self._texts if not text.spare and text.slot.overlaps(link.slot))
            for name in (self.names[text] for text in beside):
                is_free = not self.names[link] and f"{name}_url" not in self.names.values()
                if is_free and name and name not in _GUESSES:
                    self.names[link] = f"{name}_url"
            self.names[link] = self.names[link] or ("links" if link.slot.many else "link")

    def name_prices(self) -> None:
        """A price is old only beside another one."""
        current = [value for value in self._texts if not value.spare and self.names[value] != "old_price"]
        priced = {row for value in current if fmean(map(has_price, value.slot.texts)) > 0.5 for row in value.slot.found}
        for value in (value for value in self._texts if self.names[value] == "old_price"):
            # A class such as "original" is often on the one price of a row that has no discount.
            most_alone = 0.5 if any(is_struck(each.boxes[0].node) for each in value.slot.lineage()) else 0.2
            is_alone = len(value.slot.found.keys() - priced) > most_alone * len(value.slot.found)
            if is_alone or _is_lowest(value, [other for other in current if self.names[other] == "price"]):
                self.names[value] = "price"


def with_title(
    values: list[Value], record: frozenset[str], row_count: int, has_query: Callable[[Value], bool]
) -> list[Value]:
    """The values with their title marked. It is worth a line even if it is a part of another, or the whole of some."""
    names = {value: _own_name(value, record) for value in values if value.role is not Role.LINK}
    title = next(filter(has_query, likely_titles(names, row_count)[:_TITLES_TRIED]), None)
    if title is None or not title.spare:
        return [value._replace(is_title=value is title) for value in values]
    values = [value for value in values if value is not title]
    if title.read == OWN_TEXT:  # what else the element holds gets lines of its own
        values = [each._replace(spare=True) if each.slot is title.slot and not each.read else each for each in values]
    index = next((i for i, value in enumerate(values) if value.slot.overlaps(title.slot)), 0)
    return [*values[:index], title._replace(name="title", spare=False, is_title=True), *values[index:]]


def names_for(values: list[Value], record: frozenset[str], row_count: int) -> list[str]:
    """A name for each value, which is empty if it is not worth a line. `record` has the words for the whole record."""
    namer = _Namer(values, record, row_count)
    title = namer.name_title()
    namer.name_texts(title)
    namer.name_times()
    namer.name_links(title)
    namer.name_prices()
    return [namer.names[value] for value in values]
