"""The queries that find some elements of an HTML page in their rows, and the like of them in the other rows."""

import re
from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from itertools import islice, product
from typing import Any, NamedTuple

from declarative.authoring.init.draft import Field, Role, is_one_query
from declarative.authoring.init.examples import Hit
from declarative.authoring.init.listings.aria import column_at
from declarative.authoring.init.listings.attributes import Value
from declarative.authoring.init.listings.beside import path_by_position, queries_beside
from declarative.authoring.init.listings.naming import given_name, name_by_hooks, record_words
from declarative.authoring.init.listings.readings import Reading
from declarative.authoring.init.listings.record_names import names_for
from declarative.authoring.init.listings.values import Chooser
from declarative.authoring.init.markup.boxes import Box
from declarative.authoring.init.markup.slot_query import Prober, is_by_position, queries_for, written
from declarative.authoring.init.markup.slots import FieldSlot, row_slot, slot_of
from declarative.authoring.init.markup.tables import is_header
from declarative.authoring.init.sampling import spread
from declarative.authoring.init.words import as_name
from declarative.extraction.documents import Document
from declarative.tree.queries import Column, Css, Query, XPath

_SAMPLE = 30
_QUERIES_FOR_A_SLOT = 30
_ITSELF = XPath(".")


class FoundColumn(NamedTuple):
    """A field without its filter, and the boxes that it reads in each row."""

    field: Field
    matches: list[list[Box]]
    read: str


class _Candidate(NamedTuple):
    query: Query
    many: bool
    matches: dict[Box, list[Box]]


def _shape(box: Box) -> tuple[bool, ...]:
    """Roughly what sort of text it has."""
    text = box.text if box.size < 60 else "long text"
    return tuple(re.search(sign, text) is not None for sign in (r"\d", r"[^\W\d]{4}", r"[$€£¥₹]", r"\d:\d\d"))


def _may_be_list(slot: FieldSlot) -> bool:
    """Whether it is a list, or one of a varying number of like elements that stand alone."""
    if slot.many or not slot.parent or slot.is_told_by_content or slot.tag not in ("a", "span", "li"):
        return slot.many
    holders = slot.parent.boxes
    is_alone = all(not box.own and all(child.kind == slot.boxes[0].kind for child in box.children) for box in holders)
    return is_alone and len({len(box.children) for box in holders}) > 1


def _slot_holding(top: FieldSlot, row: Box, box: Box) -> FieldSlot | None:
    slot: FieldSlot | None = top
    while slot and box not in slot.found[row]:
        slot = next((each for each in slot.children if any(b.holds(box) for b in each.found.get(row, ()))), None)
    return slot


class ColumnSearch:
    """Searches within fixed rows. For a value of the page itself, the one row is its `html` element.

    Queries that find none of the `taken` boxes, which other fields have, come first.
    """

    def __init__(
        self, rows: Sequence[Box], document: Document, pointed_at: Sequence[Box], taken: Container[Box] = ()
    ) -> None:
        self._taken = taken
        self._rows = rows
        self._members = frozenset(rows)
        self._document = document
        self._prober = Prober(rows, document)
        self._is_page = rows[0].parent is None
        own = filter(None, map(self.row_of, pointed_at))
        records = [row for row in spread(rows, _SAMPLE) if row.tag != "tr" or not is_header(row)] or rows[:1]
        self._sample = sorted({*records, *own}, key=lambda row: row.number)

    def row_of(self, box: Box) -> Box | None:
        return next((each for each in (box, *box.ancestors()) if each in self._members), None)

    @cached_property
    def _top(self) -> FieldSlot:
        return FieldSlot({self._rows[0]: [self._rows[0]]}) if self._is_page else row_slot(self._sample, self._rows)

    @cached_property
    def _values(self) -> list[Value]:
        return Chooser(len(self._sample), self._members).values(self._top)

    def _lined_up(self, box: Box, *, many: bool = False) -> FieldSlot | None:
        """The box with its counterparts in the other rows, as `init` lines them up."""
        row = self.row_of(box)
        slot = _slot_holding(self._top, row, box) if row and not self._is_page else None
        if many and slot and slot.parent and not slot.many and _may_be_list(slot):
            items = {each: holders[0].children for each, holders in slot.parent.found.items() if holders[0].children}
            return FieldSlot(items, slot.parent, many=True)
        return slot

    def _queries(self, reading: Reading, *, many: bool) -> Iterator[tuple[Box, Query]]:
        """Each with the row in which it should find the reading's box. Those that make a better spec come first."""
        box, row = reading.box, self.row_of(reading.box)
        if row is None:
            yield from queries_beside(self._rows, box)
            return
        if box is row and reading.attribute:
            yield row, _ITSELF
        if not reading.read and (column := column_at(box, row, self._document)):
            yield row, column
        alone = slot_of({row: [box]}, FieldSlot({row: [row]}), many=many)
        for slot in filter(None, (self._lined_up(box, many=many), alone)):
            # A heading says more about a text than the `span` in it does.
            around = [each for each in slot.lineage()[1:-1] if each.size == slot.size and not reading.read]
            named = [each for each in around if each.boxes[0].is_named or each.tag not in ("div", "span", "a")]
            for each in [slot, *named] if slot.boxes[0].is_named else [*reversed(named), slot]:
                queries = queries_for(each)
                yield from ((row, query) for query in queries[:_QUERIES_FOR_A_SLOT] + queries[-5:])
        yield row, path_by_position(row, box)

    def _with_exclusions(self, query: Query, reading: Reading, rejected: Sequence[Box]) -> Iterator[Query]:
        yield query
        if rejected and isinstance(query, Css):
            ours = {hook for box in (reading.box, *reading.box.ancestors()) for hook in box.hooks}
            marks = set()
            for box in rejected:
                own = (hook.css for hook in box.hooks if hook not in ours)
                outer = (
                    f"{hook.css} *" for each in islice(box.ancestors(), 3) for hook in each.hooks if hook not in ours
                )
                marks.add(next(own, "") or next(outer, ""))
            if "" not in marks:
                yield Css(f"{query.text}:not({', '.join(sorted(marks))})")

    def _candidates(self, reading: Reading, rejected: Sequence[Box], *, many: bool) -> Iterator[_Candidate]:
        """Those that find the reading's box."""
        tried = set()
        for row, plain in self._queries(reading, many=many):
            for query in self._with_exclusions(plain, reading, rejected[:5]):
                if query not in tried and is_one_query(query.text):
                    tried.add(query)
                    if _has(self._prober.matches(query, [row], many=many, attribute=reading.attribute)[row], reading):
                        rows = list(dict.fromkeys([*self._sample, row]))
                        yield _Candidate(
                            query, many, self._prober.matches(query, rows, many=many, attribute=reading.attribute)
                        )

    def _is_right(self, found: _Candidate, readings: Sequence[Reading], rejected: Sequence[Box]) -> bool:
        boxes = [box for each in found.matches.values() for box in each]
        is_rejected = any(_has(boxes, Reading(box, readings[0].read)) for box in rejected)
        return not is_rejected and all(_has(boxes, reading) for reading in readings)

    def _united(self, each: list[list[_Candidate]], attribute: str) -> Iterator[_Candidate]:
        """For a value that stands in one of several places, as a price does with and without a discount."""
        best = [[found for found in some if isinstance(found.query, Css)][:4] for some in each]
        for parts in islice(product(*best), 32):
            query, many = Css(", ".join(dict.fromkeys(part.query.text for part in parts))), parts[0].many
            yield _Candidate(query, many, self._prober.matches(query, self._sample, many=many, attribute=attribute))

    def _ranked(self, candidates: list[_Candidate], readings: Sequence[Reading]) -> list[_Candidate]:
        many = any(found.many for found in candidates)
        judge = _Judge(
            readings, [slot for reading in readings if (slot := self._lined_up(reading.box, many=many))], self._taken
        )
        return sorted(candidates, key=lambda found: -judge.score(found))

    def _is_unique(self, found: _Candidate) -> bool:
        return len(self._prober.matches(found.query, self._rows, many=True, attribute="")[self._rows[0]]) == 1

    def _best(self, readings: Sequence[Reading], rejected: Sequence[Box], *, many: bool) -> list[_Candidate]:
        each = [list(self._candidates(reading, rejected, many=many)) for reading in readings[:4]]
        right = [found for some in each for found in some if self._is_right(found, readings, rejected)]
        if len(each) > 1:
            ranked = [self._ranked(some, [reading]) for some, reading in zip(each, readings, strict=False)]
            united = self._united(ranked, readings[0].attribute)
            right += [found for found in united if self._is_right(found, readings, rejected)]
        if self._is_page and not many:
            # One that matches nothing else is the likelier to find the same value on another page.
            return sorted(right[:20], key=lambda found: (is_by_position(found.query.text), not self._is_unique(found)))
        by_matches: dict[tuple[tuple[Box, ...], ...], _Candidate] = {}
        for found in self._ranked(right, readings):
            texts = (tuple(_outermost(box, readings[0]) for box in found.matches[row]) for row in self._sample)
            by_matches.setdefault(tuple(texts), found)
        return list(by_matches.values())

    def _name(self, reading: Reading, found: _Candidate) -> str:
        """The name that `init` would give it among the row's other values."""
        slot, row = self._lined_up(reading.box, many=found.many), self.row_of(reading.box)
        values: list[Value] = []
        if slot is None:
            top = row or reading.box.parent or reading.box
            slot = slot_of({top: [reading.box]}, FieldSlot({top: [top]}), many=found.many)
        else:
            values = list(self._values)
        same = [value for value in values if value.slot.overlaps(slot) and value.slot.size == slot.size]
        same = [value for value in same if (value.read or reading.read) in (reading.read, "title")]
        same = [value for value in same if value.read or not reading.read]
        value = min(same, key=lambda each: each.spare, default=None)
        is_alone = not values
        if value is None or value.spare:
            name = "image" if reading.box.tag == "img" else ""
            values.append(value := Value(slot, reading.read, name, reading.role))
        elif value.role is Role.LINK and value.name:
            return value.name
        values = [each for each in values if not each.spare]
        name = names_for(values, record_words(self._rows[0]), len(self._sample))[values.index(value)]
        if is_alone and name == "title" and not reading.box.tag.startswith("h"):
            name = given_name(slot, frozenset())  # a lone text is a title only if the page says so
        if name in ("", "text", "tags") and reading.box.tag == "li" and slot.parent:
            name = name_by_hooks(slot.parent) or name  # a list's class names its items
        if isinstance(found.query, Column) and not found.query.text.count(" "):
            return as_name(found.query.header).lower() or name
        if row is None and name in ("", "title"):
            return "heading"
        return name or ("link" if reading.role is Role.LINK else "text")

    def columns(self, readings: Sequence[Reading], rejected: Sequence[Box], most: int) -> Iterator[FoundColumn]:
        """Best first. The readings are those of one column."""
        first, slot = readings[0], self._lined_up(readings[0].box)
        rows = [row for reading in readings if (row := self.row_of(reading.box))]
        forms = [True] if len(set(rows)) < len(rows) else [True, False] if slot and _may_be_list(slot) else [False]
        for many in forms:
            best = self._best(readings, rejected, many=many)[:most]
            if many and len(forms) > 1:  # a list needs a row with two items
                best = [found for found in best if max(map(len, found.matches.values())) > 1]
            name = self._name(first, best[0]) if best else ""
            for found in best:
                query = written(Css("") if found.query == _ITSELF and first.attribute else found.query, first.read)
                matches = self._prober.matches(found.query, self._rows, many=many, attribute=first.attribute)
                field = Field(name, query, first.role, many=many, of_page=self._is_page)
                yield FoundColumn(field, list(matches.values()), first.read)


def _outermost(box: Box, reading: Reading) -> Box:
    """Elements with the same text, one inside the other, are the same match."""
    while not reading.read and box.parent and box.parent.size == box.size and box.parent.parent:
        box = box.parent
    return box


def _has(boxes: Sequence[Box], reading: Reading) -> bool:
    wanted = _outermost(reading.box, reading)
    return any(_outermost(box, reading) is wanted for box in boxes)


class _Judge:
    """Weighs what a query finds in each row against what was pointed at."""

    def __init__(self, readings: Sequence[Reading], slots: list[FieldSlot], taken: Container[Box]) -> None:
        self._taken = taken
        self._readings = readings
        self._expected: dict[Box, set[Box]] = {}
        for slot in slots:
            for row, boxes in slot.found.items():
                self._expected.setdefault(row, set()).update(_outermost(box, readings[0]) for box in boxes)
        self._shapes = {_shape(reading.box) for reading in readings}
        self._worths: dict[tuple[Box, Box], float] = {}

    def _is_named_alike(self, box: Box) -> bool:
        pairs = ((box, reading.box) for reading in self._readings)
        return any(one.tag == other.tag and one.kind == other.kind for one, other in pairs)

    def _worth(self, row: Box, box: Box) -> float:
        if box in self._taken:
            return -1.0
        expected = self._expected.get(row)
        if expected:
            return 1.0 if _outermost(box, self._readings[0]) in expected else -1.0
        if not self._expected:
            return 1.0 if _shape(box) in self._shapes else 0.5
        # A row that is laid out otherwise may have the value in another place.
        first = self._readings[0]
        if not first.read and (not box.size or _shape(box) not in self._shapes):
            return -1.0
        if box.is_superseded != first.box.is_superseded:
            return -1.0
        return 0.5 if self._is_named_alike(box) and (box.hooks or box.tag not in ("div", "span", "p", "a")) else -0.2

    def score(self, found: _Candidate) -> float:
        total = 0.0
        for row, boxes in found.matches.items():
            for box in boxes:
                if (row, box) not in self._worths:
                    self._worths[row, box] = self._worth(row, box)
                total += self._worths[row, box]
        return total * (0.85 if is_by_position(found.query.text) and total > 0 else 1.0)


def value_in(boxes: Sequence[Box], read: str, *, many: bool) -> Any:
    """What a field gives for its matches in one row, before any filter."""
    texts = [Hit(box, read).text for box in boxes]
    return texts if many else next(iter(texts), None)
