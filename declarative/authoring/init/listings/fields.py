"""The fields of HTML records: a query and a name for each value."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import starmap
from statistics import fmean

from msgspec import structs

from declarative.authoring.init.draft import MOST_FIELDS, Field, Role
from declarative.authoring.init.examples import Hit
from declarative.authoring.init.listings import naming
from declarative.authoring.init.listings.attributes import Value, own_lines
from declarative.authoring.init.listings.calendars import day_field
from declarative.authoring.init.listings.dated_titles import with_days_apart
from declarative.authoring.init.listings.groups import RowGroup
from declarative.authoring.init.listings.headings import heading_fields
from declarative.authoring.init.listings.leftovers import LeftoverSearch, RowColumn, includes
from declarative.authoring.init.listings.other_layouts import Completer
from declarative.authoring.init.listings.record_names import names_for, with_title
from declarative.authoring.init.listings.records import Records
from declarative.authoring.init.listings.title_parts import title_parts
from declarative.authoring.init.listings.title_signs import TITLES
from declarative.authoring.init.listings.values import Chooser, asked_attributes
from declarative.authoring.init.markup.boxes import Box
from declarative.authoring.init.markup.slot_query import LINE, OWN_TEXT, Prober, attribute_of, sibling_path, written
from declarative.authoring.init.markup.slots import FieldSlot, row_slot
from declarative.authoring.init.sampling import spread
from declarative.extraction.documents import Document
from declarative.tree.queries import Column, Css, Labelled, Query, XPath

_SAMPLE = 200
_ROWS_CHECKED = 600
_LONGEST_PATH = 4
_BOXES_SAMPLED = 20_000

_Named = tuple[str, RowColumn]


def _sample(group: RowGroup, hits: Sequence[Hit], most: int) -> list[Box]:
    """Some rows from end to end, and all that hold an example."""
    boxes_in_a_row = fmean(row.descendant_count + 1 for row in group.sample)
    rows = spread(group.rows, max(4, min(most, int(_BOXES_SAMPLED / boxes_in_a_row))))
    return sorted({*rows, *filter(None, (group.row_of(hit.box) for hit in hits))}, key=lambda row: row.number)


def _follower_slots(group: RowGroup, rows: list[Box]) -> Iterator[tuple[FieldSlot, str]]:
    """A slot for each sibling that follows the rows in their records, with the XPath to it."""
    followers = {row: group.followers(row) for row in rows}
    found: set[Box] = set()
    # A named sibling that each record has is found by its name, since one that some lack shifts it.
    for hook in dict.fromkeys(box.hooks[0] for box in followers[rows[0]] if box.is_named):
        named = {
            row: [box for box in later if hook in box.hooks or hook.css[1:] in box.attribute("class")]
            for row, later in followers.items()
        }
        if all(len(boxes) == 1 for boxes in named.values()):
            found.update(boxes[0] for boxes in named.values())
            yield FieldSlot(named), f"following-sibling::*{hook.xpath}[1]"
    for index in range(max(map(len, followers.values()))):
        boxes = {row: later[index] for row, later in followers.items() if index < len(later)}
        boxes = {row: box for row, box in boxes.items() if box not in found}
        tag, count = next(iter(Counter(box.tag for box in boxes.values()).most_common(1)), ("", 0))
        if count >= len(rows) / (2 if index else 10):
            tops = {row: box for row, box in boxes.items() if box.tag == tag}
            yield FieldSlot({row: [box] for row, box in tops.items()}), sibling_path(tops, len(rows))


def _is_asked_for(value: Value, hits: Sequence[Hit]) -> bool:
    if value.read in ("", OWN_TEXT):
        return any(hit.box in value.slot.boxes for hit in hits)
    return any(hit.attribute == value.read for hit in hits)


class _Queries:
    """Collects a query for each value that is worth one. `tops` has the XPath from the row to each part of a record."""

    def __init__(self, tops: dict[FieldSlot, str], prober: Prober, hits: Sequence[Hit]) -> None:
        self._tops = tops
        self._row_count = len(next(iter(tops)).found)
        self._probed = cache(prober.query)
        self._prober = prober
        self._hits = hits
        self.chosen: dict[tuple[Query, str], Value] = {}

    def _query(self, value: Value) -> Query | None:
        path = self._tops[value.slot.lineage()[0]] or "." * value.read.startswith(LINE)
        if value.read and not value.slot.parent and not path:
            return Css("")  # the row's own attribute
        return self._probed(value.slot, path)

    def has_query(self, value: Value) -> bool:
        return self._query(value) is not None

    def add(self, value: Value) -> None:
        is_wanted = value.is_title or _is_asked_for(value, self._hits)
        if not is_wanted and (value.spare or len(self.chosen) >= MOST_FIELDS):
            return
        query = self._query(value)
        if query is None:
            return
        if isinstance(query, XPath) and value.read == OWN_TEXT and max(map(len, map(own_lines, value.slot.boxes))) > 1:
            value = value._replace(read="")  # XPath would give only the first
        # What only some rows have, and only a long path finds, is chance markup.
        is_chance = query.text.count(" > ") >= _LONGEST_PATH and len(value.slot.found) <= 0.8 * self._row_count
        if (is_wanted or not is_chance) and (value.is_title or (query, value.read) not in self.chosen):
            self.chosen[query, value.read] = value

    def columns(self, rows: list[Box]) -> Iterator[RowColumn]:
        for (query, read), value in self.chosen.items():
            matches = {row: [row] for row in rows}
            if query.text:
                matches = self._prober.matches(query, rows, many=value.slot.many, attribute=attribute_of(read))
            yield RowColumn(value, query, matches)


def _either(one: RowColumn, other: RowColumn) -> RowColumn | None:
    """A column for what either finds, if they never share a row and CSS can join them."""
    if one.value.read != other.value.read or any(boxes and other.matches[row] for row, boxes in one.matches.items()):
        return None
    for each in (one, other):
        if each.value.slot.many or each.value.spare or not isinstance(each.query, Css) or not each.query.text:
            return None
    matches = {row: boxes or other.matches[row] for row, boxes in one.matches.items()}
    return RowColumn(one.value, Css(f"{one.query.text}, {other.query.text}"), matches)


def _merged(named: list[_Named]) -> list[_Named]:
    """Fields of one name that never share a row are one field, as a price is with and without a discount."""
    kept: list[_Named] = []
    for name, column in named:
        for index, (other_name, other) in enumerate(kept):
            if name == other_name and name not in ("text", "badge") and (both := _either(other, column)):
                kept[index] = name, both
                break
        else:
            kept.append((name, column))
    return kept


def _in_every_row(named: list[_Named], records: Records, prober: Prober) -> list[_Named]:
    """With the title and the link widened to the rows that lack them."""
    names, columns = [name for name, _ in named], [column for _, column in named]
    completer, title = Completer(records, prober, columns), None
    if (index := next((names.index(name) for name in TITLES if name in names), None)) is not None:
        columns[index] = title = completer.title(columns[index])
    if "url" in names:
        index = names.index("url")
        columns[index] = completer.url(columns[index], title)
    return list(zip(names, columns, strict=True))


def _without_included(named: list[_Named], added: list[RowColumn]) -> list[_Named]:
    """A list of links takes the place of those among them that have no name of their own."""
    lists = [column for column in added if column.value.slot.many and column.value.role is Role.LINK]
    return [
        (name, column)
        for name, column in named
        if name not in ("link", "links") or not any(each is not column and includes(each, column) for each in lists)
    ]


def _link_query(column: RowColumn) -> str:
    """One that skips a script's button, which some rows have where the others have a link."""
    query, hrefs = column.query, (box.attribute("href") for boxes in column.matches.values() for box in boxes)
    dead = sorted({found[0] for href in hrefs if (found := re.match(r"(?i)javascript:|#$", href))})
    if isinstance(query, XPath):
        return written(query, "href") + "".join(f'[not(starts-with(., "{start}"))]' for start in dead)
    selector = query.inner if isinstance(query, Column | Labelled) else query.text
    if not dead or not selector:
        return written(query, "href")
    text = f":is({selector})" if isinstance(query, Css) and "," in selector else query.text
    return text + "".join(f':not([href^="{start}"])' for start in dead) + "::attr(href)"


def _field(name: str, column: RowColumn) -> Field:
    value = column.value
    query = _link_query(column) if value.read == "href" else written(column.query, value.read)
    return Field(name, query, value.role, many=value.slot.many, filter=value.filter, spare=value.spare or not name)


def _lost_columns(top: FieldSlot, columns: list[RowColumn]) -> list[str]:
    reached = {slot for column in columns for slot in column.value.slot.lineage()}
    cells = enumerate(top.children, start=1)
    return [slot.column or str(n) for n, slot in cells if slot.is_shifted and slot.size and slot not in reached]


def _above(rows: list[Box], group: RowGroup, document: Document, names: list[str]) -> list[Field]:
    if day := day_field(group):
        return [day]
    fields = heading_fields(rows, group, document)
    if set(names).isdisjoint(TITLES):
        return fields
    return [structs.replace(field, name="section") if field.name == "title" else field for field in fields]


def fields_of(group: RowGroup, document: Document, hits: Sequence[Hit]) -> tuple[list[Field], list[str]]:
    """The fields, and the titles or numbers of the columns that merged cells put out of every query's reach."""
    rows = _sample(group, hits, _SAMPLE)
    checked = sorted({*rows, *_sample(group, hits, _ROWS_CHECKED)}, key=lambda row: row.number)
    top, prober = row_slot(rows, group.rows), Prober(rows, document)
    tops, record = dict([(top, ""), *_follower_slots(group, rows)]), naming.record_words(rows[0])
    chooser, queries = Chooser(len(rows), group.members), _Queries(tops, prober, hits)
    values = [value for slot in tops for value in (*chooser.values(slot), *asked_attributes(slot, hits))]
    for value in with_title([*values, *title_parts(list(tops), values)], record, len(rows), queries.has_query):
        queries.add(value)
    columns = list(queries.columns(checked))
    lost = _lost_columns(top, columns)
    shown = [column for column in columns if not column.value.spare]
    records = Records(checked, group)
    search = LeftoverSearch(records, prober, shown)
    columns = list(map(search.with_all_links, columns))
    added = search.link_columns() if lost else [*search.text_columns(), *search.link_columns()]
    columns += added
    names = names_for([column.value for column in columns], record, len(rows))
    named = _merged(_without_included(list(zip(names, columns, strict=True)), added))
    named = _in_every_row(named, records, prober)
    fields = [*_above(rows, group, document, names), *starmap(_field, named)]
    texts = {
        column.query: [box.text for boxes in column.matches.values() for box in boxes]
        for _, column in named
        if not column.value.read
    }
    return with_days_apart(fields, {written(query): each for query, each in texts.items()}, rows[0].lang), lost
