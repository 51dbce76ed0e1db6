"""Fields for what lining up the rows has left out. Where no query finds just that, a list or a wider element does."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from declarative.authoring.init.draft import Role
from declarative.authoring.init.listings.attributes import Value
from declarative.authoring.init.listings.coverage import Coverage, Matches, Shown
from declarative.authoring.init.listings.records import Records
from declarative.authoring.init.markup.boxes import Box
from declarative.authoring.init.markup.slot_query import OWN_TEXT, Prober, is_by_position
from declarative.authoring.init.markup.slots import FieldSlot, slot_among
from declarative.authoring.init.sampling import spread
from declarative.authoring.init.words import plural
from declarative.tree.queries import Css, Query, XPath

_MOST_TEXT_LINES = 10
_MOST_LINK_LINES = 3
_ROWS_TRIED = 12  # of those that lack something, and as many of the others


class RowColumn(NamedTuple):
    """A value, its query, and what that finds in each row."""

    value: Value
    query: Query
    matches: Matches


class _LeftoverQuery(NamedTuple):
    """A way to read some of what is left. `excess` weighs what else it reads, which other fields have."""

    query: Query
    read: str
    many: bool
    gain: int
    excess: float

    @property
    def worth(self) -> float:
        clumsiness = len(self.query.text) / 400 + 0.2 * is_by_position(self.query.text) + 0.03 * self.many
        return self.gain * (1 - min(clumsiness, 0.9)) - self.excess - 3 * clumsiness


def _slot_for(matches: Matches, *, many: bool) -> FieldSlot:
    return slot_among(matches, FieldSlot({row: [row] for row in matches}), many=many)


class LeftoverSearch:
    def __init__(self, records: Records, prober: Prober, known: Sequence[RowColumn]) -> None:
        self._records = records
        self._rows = records.rows
        self._prober = prober
        self._coverage = Coverage(records)
        self._has_link = any(column.value.read == "href" and not column.value.slot.many for column in known)
        for column in known:
            self._coverage.add(column.matches, column.value.read)

    def with_all_links(self, column: RowColumn) -> RowColumn:
        """A table's column that has several links in some rows gives a list."""
        value = column.value
        if value.read != "href" or value.spare or value.slot.many or not value.name:
            return column
        matches = self._prober.matches(column.query, self._rows, many=True, attribute="href")
        further = {box for boxes in matches.values() for box in boxes[1:]}
        if not further or not further <= {each.box for each in self._coverage.left() if each.is_link}:
            return column
        self._coverage.add(matches, "href")
        value = value._replace(slot=_slot_for(matches, many=True), name=plural(value.name))
        return RowColumn(value, column.query, matches)

    def _candidates(self, shown: Shown, *, may_widen: bool) -> Iterator[tuple[Query, str]]:
        row, box = shown.row, shown.box
        if shown.is_link:
            yield from ((query, "href") for query in (*self._records.queries_at(row, box), Css("a")))
            return
        for query in self._records.queries_at(row, box):
            yield query, ""
            if 0 < box.own < box.size and not isinstance(query, XPath):
                yield query, OWN_TEXT
        around = list(takewhile(lambda each: self._records.holds(row, each), box.ancestors()))
        for wider in dict.fromkeys(around[:3] + around[-2:] if may_widen else around[:1]):
            yield from ((query, "") for query in self._records.queries_at(row, wider))

    def _offers(self, query: Query, read: str, left: dict[Box, list[Shown]]) -> Iterator[_LeftoverQuery]:
        """For the query's first match in each row, and for all its matches."""
        matches = self._prober.matches(query, list(left), many=True, attribute="href" * (read == "href"))
        if not all(self._records.holds(row, box) for row, boxes in matches.items() for box in boxes):
            return
        for many in (False, True) if any(len(boxes) > 1 for boxes in matches.values()) else (False,):
            gain, excess = 0, 0.0
            for row, found in matches.items():
                boxes = found if many else found[:1]
                got = [each for each in left[row] if each.box in boxes or (not read and _any_holds(boxes, each.box))]
                got = list({each.text: each for each in got}.values())  # a price may be there twice, for two screens
                gain += len(got)
                if read == "href":
                    excess += 0.1 * (len(boxes) - len(got))
                else:
                    size = sum(box.own if read else box.size for box in boxes) - sum(each.box.own for each in got)
                    excess += 0.1 * bool(size) + size / 200
            yield _LeftoverQuery(query, read, many, gain, excess)

    def _stays_in_records(self, offer: _LeftoverQuery) -> bool:
        """In all rows, and not only in those that were tried. Only XPath can leave a row."""
        if not isinstance(offer.query, XPath):
            return True
        matches = self._prober.matches(offer.query, self._rows, many=True)
        return all(self._records.holds(row, box) for row, boxes in matches.items() for box in boxes)

    def _best(self, left: list[Shown], *, is_last: bool) -> _LeftoverQuery | None:
        """For the commonest sort of what is left. The last line takes as much as any can."""
        ((sort, _),) = Counter(map(_sort, left)).most_common(1)
        like = [each for each in left if _sort(each) == sort]
        lacking = list(dict.fromkeys(each.row for each in (left if is_last else like)))
        # Until the last line, a narrow element with one sort of value is better than a wide one with several.
        left = left if is_last or like[0].is_link else like
        by_row: dict[Box, list[Shown]] = {
            row: [] for row in (like[0].row, *spread(lacking, _ROWS_TRIED), *spread(self._rows, _ROWS_TRIED))
        }
        for each in left:
            by_row.get(each.row, []).append(each)
        is_vital = any(each.is_vital for each in like)
        candidates = dict.fromkeys(self._candidates(like[0], may_widen=is_vital))
        offers = [offer for query, read in candidates for offer in self._offers(query, read, by_row) if offer.gain]
        if not is_last and not like[0].is_link and all(offer.excess > offer.gain / 4 for offer in offers):
            unstable = self._records.last_resorts_at(like[0].row, like[0].box)
            offers += [offer for query in unstable for offer in self._offers(query, "", by_row) if offer.gain]
        offers.sort(key=lambda offer: (is_last and offer.gain, offer.worth), reverse=True)
        return next(
            (each for each in offers[:5] if (is_vital or each.worth > 0) and self._stays_in_records(each)), None
        )

    def _column(self, offer: _LeftoverQuery) -> RowColumn:
        is_link = offer.read == "href"
        matches = self._prober.matches(offer.query, self._rows, many=True, attribute="href" * is_link)
        # The rows that were not tried may have more matches.
        left = {each.box for each in self._coverage.left() if each.is_link is is_link}
        lists = filter(None, matches.values())
        further = (box for first, *others in lists for box in others if is_link or box.text != first.text)
        many = offer.many or not left.isdisjoint(further)
        if is_link and not self._has_link:  # a record's own address is no list
            many, self._has_link = False, True
        matches = {row: boxes if many else boxes[:1] for row, boxes in matches.items()}
        value = Value(_slot_for(matches, many=many), offer.read, role=Role.LINK if is_link else Role.TEXT)
        return RowColumn(value, offer.query, matches)

    def _columns(self, most: int, *, of_links: bool) -> Iterator[RowColumn]:
        given_up: set[object] = set()
        for turn in range(1, 3 * most):
            left = [each for each in self._coverage.left() if each.is_link is of_links and _sort(each) not in given_up]
            left = [each for each in left if each.is_vital] or (left if turn < most else [])
            if not left:
                return
            if offer := self._best(left, is_last=turn >= most):
                column = self._column(offer)
                self._coverage.add(column.matches, offer.read)
                yield column
            else:
                given_up.add(Counter(map(_sort, left)).most_common(1)[0][0])

    def text_columns(self) -> list[RowColumn]:
        return _without_replaced(list(self._columns(_MOST_TEXT_LINES, of_links=False)))

    def link_columns(self) -> list[RowColumn]:
        return _without_replaced(list(self._columns(_MOST_LINK_LINES, of_links=True)))


def _without_replaced(found: list[RowColumn]) -> list[RowColumn]:
    """Less those that a later and wider one has made needless."""
    return [each for i, each in enumerate(found) if not any(_replaces(later, each) for later in found[i + 1 :])]


def _replaces(later: RowColumn, column: RowColumn) -> bool:
    return (column.value.slot.many or column.value.read != "href") and includes(later, column)


def includes(wider: RowColumn, column: RowColumn) -> bool:
    """Whether it reads all that the other column does."""
    if wider.value.read != column.value.read:
        return False
    pairs = ((wider.matches[row], box) for row, boxes in column.matches.items() for box in boxes)
    return all(box in boxes if column.value.read else _any_holds(boxes, box) for boxes, box in pairs)


def _any_holds(boxes: Sequence[Box], box: Box) -> bool:
    return any(each.holds(box) for each in boxes)


def _sort(shown: Shown) -> tuple[object, ...]:
    box = shown.box
    return box.kind, "" if box.hooks else box.attribute("class"), (box.parent or box).kind
