"""Where to start the search for a parent line: the elements that each hold the values of one old record."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from declarative.authoring.init.markup.boxes import Box, Zone, shared_hooks
from declarative.authoring.init.markup.outline import outline
from declarative.authoring.repair.old_fields import OldField
from declarative.authoring.repair.renamed import classes_of
from declarative.authoring.repair.rows.placement import tag_path
from declarative.authoring.repair.scopes import Scope

MOST_FOLLOWERS = 6
_ANCHORS_TRIED = 4
_ROW_TAGS = ("li", "tr", "article", "dt")


class CandidateRows(NamedTuple):
    """Elements that each hold one old record. With `reach`, so many siblings after each belong to it too."""

    rows: list[Box]
    reach: int


def followers_of(rows: list[Box], reach: int) -> dict[Box, list[Box]]:
    """For each row, the siblings before the next row."""
    members = set(rows)
    found: dict[Box, list[Box]] = {}
    for row in rows:
        found[row] = []
        for box in row.siblings[row.place + 1 : row.place + 1 + reach]:
            if box in members:
                break
            found[row].append(box)
    return found


def _anchors(page: Scope, fields: list[OldField]) -> list[dict[Box, int]]:
    """Sets of like elements in which each has the telling value of another old record, the largest first."""
    clusters: defaultdict[tuple[object, ...], dict[int, Box]] = defaultdict(dict)
    for field in fields:
        for hit, key in field.hits(outline(page.document), page.document):
            indexes = field.old.with_value(field.name, key)
            if indexes and len(key) > 1:
                signature = (field.name, hit.read, hit.box.zone, tag_path(hit.box))
                clusters[signature].setdefault(indexes[-1], hit.box)

    def rank(signature: tuple[object, ...]) -> tuple[float, int]:
        boxes = clusters[signature].values()
        return -len(boxes) * (1 if signature[2] is Zone.CONTENT else 0.5), min(box.number for box in boxes)

    best = sorted(clusters, key=rank)[:_ANCHORS_TRIED]
    return [{box: index for index, box in clusters[signature].items()} for signature in best]


def _has_fellow_items(box: Box) -> bool:
    """Whether it is an item of a list, with a like one beside it."""
    return box.tag in ("li", "article") and any(
        other.kind == box.kind for other in filter(None, map(box.sibling, (-1, 1)))
    )


def _look(box: Box) -> tuple[str, ...]:
    """Its further classes may tell of one record only."""
    return box.tag, *classes_of(box)[:1]


def _has_twin(box: Box) -> bool:
    """Whether a sibling has its tag and first class, and about as many parts."""
    alike = (other for other in filter(None, map(box.sibling, (-1, 1))) if _look(other) == _look(box))
    return bool(classes_of(box)) and any(2 * other.descendant_count > box.descendant_count for other in alike)


def _any_has_twin(rows: list[Box], page: Scope) -> bool:
    """Their like in the same sort of place count too, since those may be the rows of new records."""
    places = {(_look(row), _look(row.parent or row)) for row in rows}
    return any(_has_twin(box) for box in outline(page.document) if (_look(box), _look(box.parent or box)) in places)


def _levels(anchors: dict[Box, int]) -> Iterator[dict[Box, int]]:
    """The anchors, then their parents, and so on, while each holds a record of its own."""
    level = anchors
    while len(level) == len(anchors) and all(box.tag != "body" and box.parent for box in level):
        yield level
        if any(map(_has_fellow_items, level)):  # their parents would also hold records that are not known
            return
        level = {box.parent: index for box, index in level.items() if box.parent}


def _coverage(level: dict[Box, int], reach: int, page: Scope, fields: list[OldField]) -> int:
    """How many of their records' values the rows of a level hold."""
    count = 0
    followers = followers_of(list(level), reach)
    for row, index in islice(level.items(), 50):
        boxes = [box for top in (row, *followers[row]) for box in top.walk()]
        for field in fields:
            wanted = field.items(field.old.records[index])
            count += any(key in wanted for _, key in field.hits(boxes, page.document))
    return count


def _best_level(anchors: dict[Box, int], page: Scope, fields: list[OldField]) -> CandidateRows | None:
    """The level that holds the most values: best the outermost one that the page has a name for."""
    levels = list(_levels(anchors))
    if not levels:
        return None
    inside = [_coverage(level, 0, page, fields) for level in levels]
    if _coverage(levels[-1], MOST_FOLLOWERS, page, fields) > 1.1 * max(inside):
        return CandidateRows(sorted(levels[-1], key=lambda box: box.number), MOST_FOLLOWERS)
    # Above a row that has its like beside it, an element would hold two records, and so a few more values.
    whole = (number for number, count in enumerate(inside) if count >= 0.9 * max(inside))
    top = next((number for number in whole if _any_has_twin(list(levels[number]), page)), len(levels))
    del inside[top + 1 :]
    full = [list(level) for level, count in zip(levels, inside, strict=False) if count == max(inside)]
    named = [rows for rows in full if rows[0].tag in _ROW_TAGS or any(hook.word for hook in shared_hooks(rows))]
    return CandidateRows(sorted((named or full)[-1], key=lambda box: box.number), 0)


def candidate_rows(page: Scope, fields: list[OldField]) -> list[CandidateRows]:
    scalars = [field for field in fields if not field.leaf.many]
    anchors = _anchors(page, scalars) or _anchors(page, fields)
    candidates = filter(None, (_best_level(each, page, fields) for each in anchors))
    distinct = {(candidate.rows[0], candidate.reach): candidate for candidate in candidates}.values()
    # Of a record that spans siblings, the first is the row. Of equal choices, the first is taken.
    return sorted(distinct, key=lambda candidate: candidate.rows[0].number if candidate.reach else 0)
