"""Which elements stand where the old records do, and look like them."""

from collections import Counter
from functools import cached_property
from itertools import islice

from declarative.authoring.init.markup import tables
from declarative.authoring.init.markup.boxes import Box, Zone, shared_hooks
from declarative.authoring.repair.old_fields import known
from declarative.authoring.repair.old_records import OldRecords
from declarative.authoring.repair.renamed import classes_of
from declarative.authoring.repair.scopes import Scope


def tag_path(box: Box) -> tuple[str, ...]:
    return tuple(each.tag for each in (box, *box.ancestors()))


def _common_ancestor(rows: list[Box]) -> Box:
    return next(box for box in rows[0].ancestors() if box.holds(rows[-1]))


def _parts(row: Scope) -> set[str]:
    """The tags and classes in a row."""
    return {name for top in row.tops for box in islice(top.walk(), 1, None) for name in (box.tag, *classes_of(box))}


class Placement:
    """Compares what else a loose selector matches with the known `rows`, which the `query` matched before."""

    def __init__(self, rows: list[Scope], query: str) -> None:
        self._rows = rows
        self._query = query
        self._boxes = [row.box for row in rows if row.box]
        self._holder = _common_ancestor(self._boxes)
        self._hooks = set(shared_hooks(self._boxes))
        self._class_sets = [set(classes_of(box)) for box in self._boxes]
        self._classes = set.intersection(*self._class_sets)
        self._paths = set(map(tag_path, self._boxes))
        self._settings = {(box.zone, (box.parent or box).kind) for box in self._boxes}
        self._members = set(self._boxes)

    def _is_placed_alike(self, box: Box) -> bool:
        return self._holder.holds(box) and (box.zone, (box.parent or box).kind) in self._settings

    def _is_apart(self, box: Box) -> bool:
        return self._members.isdisjoint(box.ancestors()) and self._members.isdisjoint(islice(box.walk(), 200))

    def is_among_them(self, row: Scope) -> bool:
        """Whether it stands where a row would."""
        box = row.box
        if box is None or not (self._is_placed_alike(box) and self._is_apart(box)):
            return False
        return not tables.is_header(box)

    def has_their_marks(self, row: Scope) -> bool:
        box = row.box
        if box is None or not self._hooks <= set(box.hooks):
            return False
        own = set(classes_of(box))
        return self._classes <= own and any(own & other or not other for other in self._class_sets)

    def is_as_deep(self, row: Scope) -> bool:
        return row.box is not None and tag_path(row.box) in self._paths

    def is_their_like_elsewhere(self, row: Scope) -> bool:
        """Whether it has their classes, in another part of the page's content."""
        box = row.box
        is_alike = box is not None and box.zone is Zone.CONTENT and self._is_apart(box) and self.has_their_marks(row)
        return is_alike and bool(self._classes) and row.old is None

    def may_have_been_left_out(self, row: Scope) -> bool:
        """Whether it differs from them all in a way that the old query may have asked about."""
        own = set(classes_of(row.box)) if row.box else set()
        if ":not(." in self._query and not own <= set().union(*self._class_sets):
            return True
        return ":has(" in self._query and not self._shared_parts <= _parts(row)

    @cached_property
    def _shared_parts(self) -> set[str]:
        return set.intersection(*map(_parts, self._rows))


def _within_the_list(rows: list[Scope]) -> list[Scope]:
    """The rows, less the copies of records that stand outside the element which holds all the others."""
    counts = Counter(id(row.old) for row in rows)
    single = [row.box for row in rows if row.box and counts[id(row.old)] == 1]
    if len(single) < max(2, len(counts) / 2):
        return rows
    holder = _common_ancestor(single)
    inside = {row for row in rows if row.box and holder.holds(row.box)}
    listed = {id(row.old) for row in inside}
    return [row for row in rows if row in inside or id(row.old) not in listed]


def without_repeats(rows: list[Scope], old: OldRecords) -> list[Scope]:
    """The known rows, less those that show a record again in another place, as a carousel does.

    A row that the list itself repeats stays, and so does one that came twice before.
    """
    rows = [row for row in known(rows) if row.box]
    settings = {row: (row.box.zone, tag_path(row.box), (row.box.parent or row.box).kind) for row in rows if row.box}
    sizes = Counter(settings.values())
    best: dict[int, int] = {}
    for row in rows:
        best[id(row.old)] = max(best.get(id(row.old), 0), sizes[settings[row]])
    listing = {settings[row] for row in rows if sizes[settings[row]] == best[id(row.old)]}
    first = set(_within_the_list([row for row in rows if settings[row] in listing]))
    repeated = old.repeated()
    rows = [row for row in rows if row in first or id(row.old) in repeated]
    content = [row for row in rows if settings[row][0] is Zone.CONTENT]
    if len(content) >= len(rows) / 2:
        return [row for row in rows if settings[row][0] in (Zone.CONTENT, Zone.DOUBTFUL)]
    return rows
