"""A row of another layout, such as a featured one, has its title and its link in other places."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from declarative.authoring.init.listings.attributes import leads_to_a_page
from declarative.authoring.init.listings.leftovers import RowColumn
from declarative.authoring.init.listings.readings import link_at
from declarative.authoring.init.listings.records import Records
from declarative.authoring.init.listings.titles import likeliest_title
from declarative.authoring.init.markup.boxes import Box
from declarative.authoring.init.markup.slot_query import Prober
from declarative.tree.queries import Css, Query

_MOST_LAYOUTS = 4
_ROWS_TRIED = 8


def _unions(query: Css, others: list[Query]) -> Iterator[Css]:
    """One query for both places is better than a list of two."""
    selectors = [other for other in others if isinstance(other, Css)]
    yield from selectors[:4]
    yield from (Css(f"{query.text}, {other.text}") for other in selectors)


class Completer:
    """Widens a column's query to the rows in which it finds nothing, and changes nothing in the others."""

    def __init__(self, records: Records, prober: Prober, columns: Sequence[RowColumn]) -> None:
        self._records = records
        self._prober = prober
        self._columns = [each for each in columns if not each.value.spare and not each.value.slot.many]

    def _taken(self, column: RowColumn) -> set[Box]:
        """The elements of the fields that stand beside this one in most of their rows, and so are something else."""
        taken: set[Box] = set()
        for other in self._columns:
            pairs = [(boxes[0], column.matches[row]) for row, boxes in other.matches.items() if boxes]
            apart = sum(bool(ours) and not box.holds(ours[0]) and not ours[0].holds(box) for box, ours in pairs)
            is_comparable = column.value.read in ("", other.value.read)
            if is_comparable and apart > len(pairs) / 2:
                taken.update(box for box, _ in pairs)
        return taken

    def _widened(self, column: RowColumn, row: Box, box: Box) -> RowColumn | None:
        attribute = "href" * (column.value.read == "href")
        filled = [each for each, boxes in column.matches.items() if _has_value(boxes, column)]
        assert isinstance(column.query, Css)
        for query in _unions(column.query, self._records.queries_at(row, box) if box is not row else []):
            for rows in ([row], filled[:_ROWS_TRIED], filled):
                found = self._prober.matches(query, rows, many=False, attribute=attribute)
                if any(found[each] != ([box] if each is row else column.matches[each]) for each in rows):
                    break
            else:
                matches = self._prober.matches(query, list(column.matches), many=False, attribute=attribute)
                return column._replace(query=query, matches=matches)
        return None

    def _completed(self, column: RowColumn, box_in: Callable[[Box, set[Box]], Box | None]) -> RowColumn:
        if not isinstance(column.query, Css) or not column.query.text or column.value.slot.many:
            return column
        if all(_has_value(boxes, column) for boxes in column.matches.values()):
            return column
        taken = self._taken(column)
        lacking = (row for row in column.matches if not _has_value(column.matches[row], column))
        wanted = ((row, box) for row in lacking if (box := box_in(row, taken)))
        layouts = 0
        for row, box in islice(wanted, _ROWS_TRIED):
            if layouts < _MOST_LAYOUTS and (wider := self._widened(column, row, box)):
                column, layouts = wider, layouts + 1
        return column

    def title(self, column: RowColumn) -> RowColumn:
        return column if column.value.read else self._completed(column, likeliest_title)

    def url(self, column: RowColumn, title: RowColumn | None) -> RowColumn:
        def main_link(row: Box, taken: set[Box]) -> Box | None:
            link = link_at(((title and title.matches[row]) or [row])[0], row)
            return link.box if link and link.box not in taken and leads_to_a_page(link.box) else None

        return self._completed(column, main_link) if column.value.read == "href" else column


def _has_value(boxes: Sequence[Box], column: RowColumn) -> bool:
    return bool(boxes and (column.value.read or boxes[0].size))
