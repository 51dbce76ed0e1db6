"""A month's calendar: its records are the entries in its cells, and their day is the cell's."""

from collections.abc import Iterator, Sequence
from itertools import islice

from declarative.authoring.init.draft import Field
from declarative.authoring.init.listings.groups import RowGroup
from declarative.authoring.init.markup.boxes import INLINE, Box
from declarative.authoring.init.markup.hooks import is_plain
from declarative.authoring.init.markup.tables import is_header, is_in_calendar
from declarative.authoring.init.texts import tells_a_day, tells_a_time

_CELL = "ancestor-or-self::td[1]"
_NAMES = ("id", "class", "href", "headers", "aria-labelledby")  # these may have a date in them, and are none
_DAY_HEADING = 12  # the characters of a day's number and its weekday


def _cell_of(row: Box) -> Box | None:
    return next((box for box in (row, *islice(row.ancestors(), 6)) if box.tag == "td"), None)


def _day_cells(group: RowGroup) -> list[Box]:
    """The cell of each row in the sample, if they all lie in a calendar."""
    cells = list(filter(None, map(_cell_of, group.sample)))
    return cells if len(cells) == len(group.sample) and is_in_calendar(cells[0].parent or cells[0]) else []


def _is_entry(row: Box) -> bool:
    return row.size > 2 and not tells_a_time(row.text) and not tells_a_day(row.text, row.lang)


def _days_in(group: RowGroup) -> int:
    """How many rows are a whole cell, with the day's number."""
    return sum(row.size == (_cell_of(row) or row).size for row in group.rows)


def entries_of(days: RowGroup, groups: Sequence[RowGroup]) -> RowGroup:
    """If the rows are a calendar's days or weeks, the group of what is entered in them."""
    if days.tag == "tr" and is_in_calendar(days.rows[0]):
        weeks = (row for row in days.rows[0].siblings if not is_header(row))
        days = RowGroup([cell for week in weeks for cell in week.children if cell.tag == "td"] or days.rows)
    cells = _day_cells(days)
    if not cells or len(set(cells)) < len(cells):
        return days
    least = sum(max(row.size - _DAY_HEADING, 0) for row in days.rows)
    inner = [group for group in groups if 0 < least <= group.size and all(map(days.row_of, group.rows))]
    # The finest that keeps an entry's parts together, so that each row has a name and not only an hour.
    whole = [group for group in inner if all(map(_is_entry, group.rows)) and group.tag not in INLINE]
    whole = [group for group in whole if not group.nested_count and group.evenness > 0.7]
    return max(whole, key=lambda group: (len(group.rows), -_days_in(group), group.size), default=days)


def _stated_days(cell: Box, row: Box) -> Iterator[str]:
    """XPaths from the cell to the attributes that name its day."""
    for box in islice(cell.walk(), 6):
        if box is cell or box.last < row.number:
            names = (name for name in box.node.attrs if is_plain(name) and name not in _NAMES)
            for name in (name for name in names if tells_a_day(box.attribute(name), box.lang)):
                yield f"@{name}" if box is cell else f"descendant::{box.tag}[@{name}][1]/@{name}"


def day_field(group: RowGroup) -> Field | None:
    """The whole date where the cells state it, and else the day's number."""
    pairs = list(zip(_day_cells(group), group.sample, strict=False))
    if not pairs:
        return None
    paths = [list(_stated_days(cell, row)) for cell, row in pairs]
    if path := next((path for path in paths[0] if all(path in others for others in paths)), None):
        return Field("date", f"xpath={_CELL}/{path}")
    if all(cell.text[:1].isdigit() and row.size < cell.size for cell, row in pairs):
        return Field("day", f"xpath={_CELL}/descendant::text()[normalize-space()][1]")
    return None
