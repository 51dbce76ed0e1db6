"""The rows and fields that a user's examples ask for."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import structs

from declarative.authoring.init.draft import Field, Role
from declarative.authoring.init.examples import Example, Hit, hits_of
from declarative.authoring.init.listings.attributes import ADDRESSES
from declarative.authoring.init.listings.columns import ColumnSearch, FoundColumn
from declarative.authoring.init.listings.groups import RowGroup
from declarative.authoring.init.listings.headings import is_above_rows
from declarative.authoring.init.listings.parts import are_alike
from declarative.authoring.init.listings.ranking import record_groups
from declarative.authoring.init.listings.readings import Reading
from declarative.authoring.init.markup.boxes import HEADINGS, Box, Zone
from declarative.authoring.init.markup.outline import outline
from declarative.authoring.init.sampling import spread
from declarative.extraction.documents import Document

_HITS_TRIED = 2
_GROUPS_TRIED = 5
_ROWS_TRIED = 200
_HUGE = 500
_LEAST_VARIETY = 0.3


def _columns(hits: Sequence[Hit], rows: Sequence[Box], document: Document) -> Iterator[FoundColumn]:
    for hit in hits[:_HITS_TRIED]:
        near = [row for row in rows if row.number <= hit.box.number][-1:]
        near += islice((row for row in rows if row.number > hit.box.number), 1)
        sample = sorted({*spread(rows, _ROWS_TRIED), *near}, key=lambda row: row.number)
        reading = Reading(hit.box, hit.read, Role.LINK if hit.read in ADDRESSES else Role.TEXT)
        yield from islice(ColumnSearch(sample, document, [hit.box]).columns([reading], (), 1), 1)


def _above(hits: Sequence[Hit], group: RowGroup, document: Document) -> list[FoundColumn]:
    near = [hit for hit in hits if hit.box.zone is group.zone and hit.box.number < group.rows[-1].number]
    # The title of a record that the group has missed is no heading.
    first = group.rows[0]
    near = [hit for hit in near if not first.is_named or all(box.hooks != first.hooks for box in hit.box.ancestors())]
    return list(filter(is_above_rows, _columns(near, group.rows, document)))


def _is_inside(hits: Sequence[Hit], group: RowGroup) -> bool:
    return any(group.row_of(hit.box) for hit in hits)


def _is_loose(hits: Sequence[Hit], group: RowGroup) -> bool:
    """Whether the example is in the text between the rows."""
    return bool(group.loose_texts) and any(hit.box is row.parent for hit in hits for row in group.sample)


def fields_for(hits: Sequence[Hit], group: RowGroup, document: Document) -> list[Field]:
    """Spare fields for one example, which stands in the rows, above some of them, or elsewhere on the page."""
    if _is_loose(hits, group):
        return []
    if inside := [hit for hit in hits if group.row_of(hit.box)]:
        found = list(_columns(inside, group.rows, document))
    else:
        found = _above(hits, group, document) or list(_columns(hits, outline(document)[:1], document))
    return [structs.replace(column.field, spare=True) for column in found]


def _with_the_examples(group: RowGroup, hits: Sequence[Sequence[Hit]], document: Document) -> RowGroup:
    """The group less the rows that have the like of none of several examples, and so are of another sort."""
    if len(hits) < 2 or len(group.rows) > _ROWS_TRIED:
        return group
    inside = ([hit for hit in each if group.row_of(hit.box)] for each in hits)
    columns = [column for each in inside for column in _columns(each, group.rows, document)]
    kept = [row for index, row in enumerate(group.rows) if any(column.matches[index] for column in columns)]
    odd = [row for row in group.rows if row not in kept and (len(kept) > 0.8 * len(group.rows) or group.fit(row) < 0.6)]
    odd = [row for row in odd if not group.leads_alike(row)]
    return RowGroup([row for row in group.rows if row not in odd]) if odd and len(kept) > 1 else group


def _splits_a_record(group: RowGroup, hits: Sequence[Sequence[Hit]]) -> bool:
    """Whether the examples stand in rows of different sorts, which are then the parts of one record."""
    rows = [{row for hit in each if (row := group.row_of(hit.box))} for each in hits]
    if not all(rows) or set.intersection(*rows):
        return False
    one, *others = (min(each, key=lambda row: row.number) for each in rows)
    if all(any(hit.box.size == row.size for hit in each) for each, row in zip(hits, (one, *others), strict=True)):
        return True
    return not all(one.kind == other.kind and are_alike(one, other) for other in others)


def _divides(inner: RowGroup, outer: RowGroup) -> bool:
    is_inside = all(outer.row_of(row) not in (None, row) for row in inner.sample)
    return len(inner.rows) > len(outer.rows) and is_inside and inner.evenness > 0.8


def _is_own_heading(hits: Sequence[Sequence[Hit]], group: RowGroup) -> bool:
    """Whether an example is the linked heading of one of the rows."""
    for hit in (each[0] for each in hits):
        near = [box for box in (hit.box, *islice(hit.box.ancestors(), 2)) if group.row_of(box)]
        if any(box.is_link for box in near) and any(box.tag in HEADINGS for box in near):
            return True
    return False


def _are_beside(outside: Sequence[Sequence[Hit]], group: RowGroup, document: Document) -> bool:
    """Whether each row has the like of these examples above it or after it."""
    if not outside or group.variety < _LEAST_VARIETY:
        return False
    return all(_is_loose(each, group) or _above(each, group, document) for each in outside)


def groups_for(hits: Sequence[Sequence[Hit]], document: Document) -> Iterator[RowGroup]:
    """Likeliest first. `hits` has the places of each example."""
    if not all(hits):
        return
    wanted = [[hit.box for hit in each] for each in hits]
    likeliest = list(islice(record_groups(document), 1))
    by_one = [group for boxes in wanted for group in islice(record_groups(document, [boxes]), 1)]
    by_all = [group for group in islice(record_groups(document, wanted), _GROUPS_TRIED) if not _is_huge(group)]
    for group in likeliest:
        # Examples that the likeliest rows hold confirm those, unless they point at records inside them.
        is_confirmed = all(_is_inside(each, group) for each in hits) and not _splits_a_record(group, hits)
        if is_confirmed and not (by_all and _divides(by_all[0], group) and not _splits_a_record(by_all[0], hits)):
            yield _with_the_examples(group, hits, document)
    # A heading lies in no row, but in a wrapper around some. That is no record, unless it is as a film to its showings.
    for group in sorted([*likeliest, *by_one], key=lambda group: -group.score):
        outside = [each for each in hits if not _is_inside(each, group)]
        is_part = bool(by_all) and by_all[0].is_titled and _is_own_heading(outside, by_all[0])
        if not is_part and _are_beside(outside, group, document):
            yield group
    doubtful = [group for group in by_all if _splits_a_record(group, hits) or _holds_better(group, by_one)]
    yield from (_with_the_examples(group, hits, document) for group in by_all if group not in doubtful)
    for group in by_one:
        if all(_is_inside(each, group) or each[0].box.zone is not Zone.SUGGESTED for each in hits):
            yield group
    yield from doubtful


def lone_record(hits: Sequence[Sequence[Hit]]) -> RowGroup | None:
    """For a list that has one record today: the element that holds all the examples."""
    if len(hits) < 2 or not all(hits):
        return None
    first, *others = (each[0].box for each in hits)
    holder = next(box for box in (first, *first.ancestors()) if all(map(box.holds, others)))
    return None if holder.tag in ("html", "body") else RowGroup([holder])


def _holds_better(group: RowGroup, others: list[RowGroup]) -> bool:
    return any(other.score > 2 * group.score and _divides(other, group) for other in others)


def _is_huge(group: RowGroup) -> bool:
    """Whether its rows are the parts of the page, and not of a list."""
    return len(group.rows) < 10 and group.evenness < 0.8 and max(row.descendant_count for row in group.rows) > _HUGE


def _is_label_and_value(row: Box) -> bool:
    head = row.children[0] if row.children else row
    return row.tag == "dt" or (row.tag == "tr" and len(row.children) == 2) or head.text.endswith(":")


def are_in_records(examples: Sequence[Example], document: Document) -> bool:
    """Whether the examples stand only in the rows of a list, and so are not about the page's one thing."""
    if not examples:
        return False
    hits = hits_of(examples, outline(document))
    group = next(record_groups(document, [[hit.box for hit in each] for each in hits]), None)
    if (
        group is None
        or (len(group.rows) + len(hits) < 4 and not (group.is_priced and group.is_teasers))
        or len(group.shared) < 2
        or group.evenness < 0.8
    ):
        return False
    shown = [hit for each in hits for hit in each if not hit.attribute]
    return all(group.row_of(hit.box) for hit in shown) and not _is_label_and_value(group.rows[0])
