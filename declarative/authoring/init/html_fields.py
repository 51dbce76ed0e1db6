"""The fields of HTML records: a query and a name for each value."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import fmean

from msgspec import structs

from declarative.authoring.init import columns, naming
from declarative.authoring.init.draft import MOST_FIELDS, Field, Role, as_name, words_of
from declarative.authoring.init.examples import Hit
from declarative.authoring.init.hooks import FIELD_WORDS
from declarative.authoring.init.outline import Box, spread
from declarative.authoring.init.records import Group
from declarative.authoring.init.slot_query import Prober
from declarative.authoring.init.slots import Slot
from declarative.authoring.init.values import OWN_TEXT, Chooser, Value
from declarative.extraction.documents import Document

_SAMPLE = 200
_LONGEST_PATH = 4
_BOXES_SAMPLED = 20_000
_ACTIONS = re.compile(r"add|buy|compare|edit|flag|hide|like|more|reply|save|share|star|tweet|vote", re.IGNORECASE)


def _tops(group: Group, rows: list[Box]) -> Iterator[tuple[Slot, str]]:
    """The slot of the rows themselves, and one for each sibling that follows them, with the XPath to it."""
    yield Slot({row: [row] for row in rows}, None), ""
    followers = {row: group.followers(row) for row in rows}
    for index in range(max(map(len, followers.values()))):
        boxes = {row: later[index] for row, later in followers.items() if index < len(later)}
        tag, count = Counter(box.tag for box in boxes.values()).most_common(1)[0]
        if count < len(rows) / (2 if index else 10):
            continue
        slot = Slot({row: [box] for row, box in boxes.items() if box.tag == tag}, None)
        earlier = {sum(box.tag == tag for box in followers[row][:index]) for row in slot.found}
        if count == len(rows) and len(earlier) == 1:
            yield slot, f"following-sibling::{tag}[{earlier.pop() + 1}]"
        else:
            yield slot, f"following-sibling::*[{index + 1}][self::{tag}]"


def _shared_words(row: Box) -> set[str]:
    """The record's own name, and a prefix that the classes inside it share."""
    names = {hook.word for box in islice(row.walk(), 100) for hook in box.hooks[:1] if hook.word}
    starts = Counter(words[0] for words in map(words_of, names) if len(words) > 1)
    prefixes = {word for word, count in starts.items() if count > 2}
    return (prefixes | {word for hook in row.hooks for word in words_of(hook.word)}) - FIELD_WORDS


def _query(base: str, value: Value) -> str:
    if base.startswith("xpath="):
        return base if not value.read else f"{base}/text()" if value.read == OWN_TEXT else f"{base}/@{value.read}"
    if not value.read:
        return base
    return (base if value.slot.parent else "") + (OWN_TEXT if value.read == OWN_TEXT else f"::attr({value.read})")


def _overlap(one: Slot, other: Slot) -> bool:
    return one in other.lineage() or other in one.lineage()


def _is_telling(name: str) -> bool:
    return name.rpartition("_")[2] in FIELD_WORDS


def _own_name(value: Value, record_words: set[str]) -> str:
    if value.name or value.role is Role.LINK:
        return value.name
    slot = value.slot
    name = naming.given_name(slot, record_words).removesuffix("image").rstrip("_")
    if name in ("", "text", "meta", "label", "title", "money"):
        name = naming.name_by_content(slot.texts) or name or naming.name_by_neighbour(slot)
    return naming.plural(name or ("paragraph" if slot.tag == "p" else "tag")) if slot.many else name


def _is_linked(slot: Slot) -> bool:
    inside = (each for each in slot.children if each.texts == slot.texts)
    return any(each.tag == "a" for each in (*slot.lineage(), *inside))


def _title(values: list[Value], names: list[str], row_count: int) -> int | None:
    """The value that a reader would take for the record's title."""
    texts = [i for i, value in enumerate(values) if value.role is not Role.LINK and not value.spare]
    if named := [i for i in texts if names[i] in ("title", "name", "headline")]:
        return named[0]
    texts = [i for i in texts if len(values[i].slot.found) > row_count / 2]
    worded = [i for i in texts if naming.plain_name(values[i].slot.texts) != "number"]
    # A class such as "darkblue" says less than that the text is a link.
    links = [
        i
        for i in worded
        if _is_linked(slot := values[i].slot)
        and not (values[i].name or slot.many or slot.label or slot.is_constant or naming.name_by_content(slot.texts))
    ]
    titled = [i for i in links if names[i].endswith(("title", "name")) and names[i].split("_")[0] not in FIELD_WORDS]
    if linked := titled or [i for i in links if not _is_telling(names[i])]:
        # The first, unless it is a short one, such as a category's.
        sizes = {i: fmean(map(len, values[i].slot.texts)) for i in linked}
        return next(i for i in linked if sizes[i] >= max(sizes.values()) / 2)
    nameless = [i for i in worded if not names[i]]
    # Of a line and its bold start, the start.
    nameless = [i for i in nameless if not any(values[i].slot in values[j].slot.lineage()[:-1] for j in nameless)]
    taken = [i for i in texts if names[i] not in ("", "price", "date", "rank", "badge", "category", "number")]
    return next((i for i in nameless[:1] if values[i].slot.tag != "dd" and i < min(taken, default=len(values))), None)


def _names(values: list[Value], record_words: set[str], row_count: int) -> list[str]:
    """A value that is not worth a line gets no name."""
    names = [_own_name(value, record_words) for value in values]
    if (title := _title(values, names, row_count)) is not None:
        names[title] = names[title] if names[title] in ("name", "headline", "username") else "title"
    texts = [i for i, value in enumerate(values) if value.role is not Role.LINK]
    for index in texts:
        slot = values[index].slot
        is_badge = len(slot.found) <= row_count / 2 and len(set(slot.texts)) <= 3 and max(map(len, slot.texts)) < 20
        guess = "description" if slot.tag == "dd" else "badge" if is_badge else naming.plain_name(slot.texts)
        is_in_title = title is not None and values[title].slot in slot.lineage()[:-1]
        names[index] = names[index] or ("" if is_in_title else guess)
    links = [i for i, value in enumerate(values) if value.read == "href" and not value.spare]
    titled = [i for i in links if title is not None and _overlap(values[i].slot, values[title].slot)]
    # Without a linked title, the address that a record gives most often, as on its picture and its name.
    targets = {i: tuple(box.attribute("href") for box in values[i].slot.boxes) for i in links}
    repeated = [i for i in links if list(targets.values()).count(targets[i]) > 1]
    for main in (titled or repeated or [i for i in links if not names[i]] or links)[:1]:
        if len(links) == 1 or not names[main]:
            names[main] = "url"
    for index in links:
        slot = values[index].slot
        beside = [names[i] for i in texts if names[i] and not values[i].spare and _overlap(values[i].slot, slot)]
        if not beside and slot.is_constant and not _ACTIONS.search(slot.texts[0]):
            beside = [as_name(slot.texts[0]).lower()]
        # Further links in one text are seldom about the record: they share it, or they are its author's.
        if not names[index] and beside and beside[-1] and f"{beside[-1]}_url" not in names:
            names[index] = f"{beside[-1]}_url"
    return names


def _merged(fields: list[tuple[Field, Slot]]) -> list[Field]:
    """Fields of one name that never share a row are one field, as a price is with and without a discount."""
    kept: list[tuple[Field, set[Box]]] = []
    for field, slot in fields:
        for index, (other, rows) in enumerate(kept):
            is_same = field.name == other.name and field.name not in ("text", "badge") and rows.isdisjoint(slot.found)
            if is_same and not (field.many or other.many or field.spare or other.spare):
                (one, _, read), (two, _, same_read) = other.query.partition("::"), field.query.partition("::")
                if one and two and read == same_read and "xpath=" not in one + two:
                    kept[index] = structs.replace(other, query=f"{one}, {field.query}"), rows | set(slot.found)
                    break
        else:
            kept.append((field, set(slot.found)))
    return [field for field, _ in kept]


def html_fields(group: Group, document: Document, hits: Sequence[Hit]) -> tuple[list[Field], list[str]]:
    """The fields, and the titles of the columns that no query gets right."""
    mean_boxes = fmean(row.last - row.number + 1 for row in group.sample)
    rows = spread(group.rows, max(4, min(_SAMPLE, int(_BOXES_SAMPLED / mean_boxes))))
    rows = sorted({*rows, *filter(None, (group.row_of(hit.box) for hit in hits))}, key=lambda row: row.number)
    chooser, prober = Chooser(rows, group.members, hits), Prober(rows, document)
    chosen: dict[str, Value] = {}
    tops, lost = list(_tops(group, rows)), []
    if group.tag == "tr" and len(tops) == 1 and columns.are_shifted(group.rows):
        found = list(columns.column_slots(group.rows, rows))
        tops = [(slot, path) for _, slot, path in found if path]
        lost = [chooser.title(column) or str(column + 1) for column, _, path in found if not path]
    for top, sibling in tops:
        for value in (*chooser.values(top), *chooser.asked_attributes(top)):
            is_asked_for = chooser.is_asked_for(value) or any(hit.attribute == value.read != "" for hit in hits)
            is_wanted = is_asked_for or (not value.spare and len(chosen) < MOST_FIELDS)
            if not is_wanted or (base := prober.query(value.slot, sibling)) is None:
                continue
            # What only some rows have, and only a long path finds, is chance markup.
            if is_asked_for or base.count(" > ") < _LONGEST_PATH or len(value.slot.found) > 0.8 * len(rows):
                chosen.setdefault(_query(base, value), value)
    names = _names(list(chosen.values()), _shared_words(rows[0]), len(rows))
    fields = [
        (Field(name, query, value.role, value.slot.many, False, value.filter, value.spare or not name), value.slot)
        for name, (query, value) in zip(names, chosen.items(), strict=True)
    ]
    return _merged(fields), lost
