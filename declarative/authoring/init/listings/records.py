"""Where a record's values may lie: in its row, in the siblings after it, or in a wrapper that holds only this row."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice, takewhile

from declarative.authoring.init.draft import is_one_query
from declarative.authoring.init.listings.beside import queries_beside
from declarative.authoring.init.listings.groups import RowGroup
from declarative.authoring.init.markup.boxes import Box
from declarative.authoring.init.markup.slot_query import by_any_class, queries_for
from declarative.authoring.init.markup.slots import FieldSlot, slot_of
from declarative.tree.queries import Query

_QUERIES_FOR_A_BOX = 8
_WRAPPER_LEVELS = 5


def _wrappers(rows: Sequence[Box], group: RowGroup) -> dict[Box, Box]:
    """For each row, the outermost box around it alone that is a link, or of a kind that most rows have."""
    neighbours = {row: group.rows[max(i - 1, 0) : i + 2] for i, row in enumerate(group.rows)}

    def is_own(box: Box, row: Box) -> bool:
        is_near = len(rows) > 4 or box.size < 4 * row.size + 300  # few rows may each lie in a part of the page
        return is_near and all(other is row or not box.holds(other) for other in neighbours[row])

    around = {row: [box for box in islice(row.ancestors(), _WRAPPER_LEVELS) if is_own(box, row)] for row in rows}
    counts = Counter(kind for boxes in around.values() for kind in {box.kind for box in boxes})
    usual = {kind for kind, count in counts.items() if count > 0.8 * len(rows) > 2}
    return {row: box for row, boxes in around.items() for box in boxes if box.is_link or box.kind in usual}


def _path_up(row: Box, holder: Box) -> str:
    between = list(takewhile(lambda box: box is not holder, row.ancestors()))
    if holder.is_named and all(box.kind != holder.kind for box in between):
        return f"ancestor::{holder.tag}{holder.hooks[0].xpath}[1]"
    if all(box.tag != holder.tag for box in between) and holder.tag != "div":
        return f"ancestor::{holder.tag}[1]"
    return "/".join([".."] * (len(between) + 1))


class Records:
    """Those of some rows of a group."""

    def __init__(self, rows: Sequence[Box], group: RowGroup) -> None:
        self.rows = rows
        self.group = group
        wrappers = {} if any(map(group.followers, group.sample)) else _wrappers(rows, group)
        self._tops = {row: [wrappers.get(row, row), *group.followers(row)] for row in rows}

    def tops(self, row: Box) -> list[Box]:
        """The boxes that hold all of the record."""
        return self._tops[row]

    def holds(self, row: Box, box: Box) -> bool:
        return any(top.holds(box) for top in self._tops[row])

    def queries_at(self, row: Box, box: Box) -> list[Query]:
        """Short queries for a box of a record, which may find its like too."""
        if box is row:
            return queries_for(FieldSlot({row: [row]}))
        if not self._tops[row][0].holds(box):
            found = (query for each, query in queries_beside(self.group.rows, box) if each is row)
            return list(islice(found, 2 * _QUERIES_FOR_A_BOX))
        holder = next(each for each in (row, *row.ancestors()) if each.holds(box))
        top, path = FieldSlot({row: [holder]}), "" if holder is row else _path_up(row, holder)
        alike, alone = (queries_for(slot_of({row: [box]}, top, many=many), path) for many in (True, False))
        queries = (*alike[:_QUERIES_FOR_A_BOX], *alone[:_QUERIES_FOR_A_BOX], *alike[-2:], *alone[-2:])
        return [query for query in dict.fromkeys(queries) if is_one_query(query.text)]

    def last_resorts_at(self, row: Box, box: Box) -> list[Query]:
        if box is row or not row.holds(box):
            return []
        return list(by_any_class(slot_of({row: [box]}, FieldSlot({row: [row]}))))
