"""Grouping a page's elements in several ways, and putting the likeliest records first."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice, tee
from statistics import fmean

from declarative.authoring.init.listings.calendars import entries_of
from declarative.authoring.init.listings.groups import LIST_ITEMS, SAMPLE, RowGroup, has_one_headline
from declarative.authoring.init.markup import tables
from declarative.authoring.init.markup.boxes import CELLS, Box, Zone, shared_hooks, shared_tag
from declarative.authoring.init.markup.outline import outline
from declarative.authoring.init.sampling import spread
from declarative.authoring.init.words import word_set
from declarative.extraction.documents import Document

_GROUPS_SCORED = 120
_LEVELS_WIDENED = 6
_LONG_LISTING = 300
_CLOSE = 0.6
_NEVER_ROWS = word_set("html body thead tfoot dd button label pre")


def _keys(box: Box, parent: Box, table: Hashable) -> Iterator[Hashable]:
    """The groups that a box may be in: with its siblings, with its cousins, and with all that share a hook."""
    above = parent.parent or parent
    setting = (parent.kind, above.kind, (above.parent or above).kind)
    yield parent.number
    yield setting, table
    if box.tag == "tr":
        yield parent.number, len(box.children)
    if box.hooks:
        yield parent.number, box.hooks
        yield setting, box.hooks, table
    if box.is_named:
        for hook in box.hooks[:3]:
            yield hook.css, table
            yield parent.number, hook.css


def _may_be_row(box: Box, parent: Box) -> bool:
    if box.tag in _NEVER_ROWS or not (box.size or box.children):
        return False
    if box.tag in CELLS:
        return len(box.children) > 1
    return box.tag != "tr" or (parent.tag == "tbody" and not tables.is_header(box))


def _kind_of_table(row: Box) -> Hashable:
    titles = row.table.likely_headers if row.table else []
    # The first title may say what a table's records are, as in "Class" and "Enum" beside "Description".
    return len(titles), *(titles[1:] or titles)


def _groups(boxes: list[Box]) -> list[RowGroup]:
    found: defaultdict[Hashable, list[Box]] = defaultdict(list)
    for box in boxes:
        if box.parent and _may_be_row(box, box.parent):
            for key in _keys(box, box.parent, _kind_of_table(box) if box.table else None):
                found[box.tag, box.zone.name, key].append(box)
    distinct = {(rows[0], len(rows), sum(row.number for row in rows)): rows for rows in found.values() if len(rows) > 1}
    return [RowGroup(rows) for rows in distinct.values()]


def _rank(group: RowGroup, title: Box | None) -> float:
    """The score, less what hints at a menu that nothing marks as one: short links, or a place above the title."""
    rank = group.score
    if group.is_terse:
        rank *= 0.5
    if title is not None and group.rows[-1].last < title.number:
        rank *= 0.4
    return rank


def _is_rich_enough(inner: RowGroup, outer: RowGroup) -> bool:
    """Whether the inner rows have as much to them as records do."""
    if len(inner.shared) == 2 and inner.variety < 0.4:
        return False
    if outer.is_priced and not inner.is_priced:
        return False
    if inner.is_headlines and len(inner.rows) >= 2 * len(outer.rows):
        return True  # the stories in a front page's sections, however their other parts differ
    if inner.zone is not outer.zone and len(inner.shared) < 3:
        return False
    if inner.tag in ("li", "p", "tr") and inner.is_dated and not outer.is_dated and not outer.is_titled:
        return len(inner.rows) >= 4 * len(outer.rows) or (inner.tag != "p" and inner.is_linked)  # a year's meetings
    if inner.tag in LIST_ITEMS and inner.is_linked:
        return inner.evenness >= 0.75
    is_tile = inner.tag in CELLS and len(inner.shared) > 2
    return inner.evenness >= 0.9 and (is_tile or len(inner.shared) >= max(2, len(outer.shared) - 2))


def _wraps(outer: RowGroup, inner: RowGroup, share: float) -> bool:
    """Whether the rows of `outer` are only holders, such as a grid's lines or a list's chapters."""
    if len(inner.rows) <= len(outer.rows) or (inner.tag == "p" and not inner.is_dated):
        return False
    are_items_in_holders = inner.tag in LIST_ITEMS and inner.is_linked and outer.tag not in LIST_ITEMS
    if len(inner.rows) < 1.5 * len(outer.rows) and not are_items_in_holders:
        return False
    if not _is_rich_enough(inner, outer):
        return False
    if inner.is_headlines:  # a section's heading, links and controls are nearly as long as its headlines
        share = min(share, 0.5)
    held = sum(outer.row_of(row) not in (None, row) for row in inner.sample)
    return inner.size * held / len(inner.sample) > share * sum(map(outer.record_size, outer.rows))


def _widens(group: RowGroup, wider: RowGroup) -> bool:
    """Whether `wider` adds rows of the same kind, such as the cards that are not on sale."""
    if wider.tag != group.tag or len(wider.rows) <= len(group.rows) or not group.members < wider.members:
        return False
    added = spread([row for row in wider.rows if row not in group.members], SAMPLE)
    if any(map(group.row_of, added)) or wider.nested_count:
        return False
    if group.is_dated and wider.is_dated and group.tag in ("li", "p"):
        return True
    # Under the same header, a table row that only leaves cells empty is of the same kind.
    return (
        fmean(
            group.fit(r) >= 0.6 or group.leads_alike(r) or (r.tag == "tr" and group.parts(r) <= group.shared)
            for r in added
        )
        > 0.7
    )


def _build(row: Box) -> Hashable:
    return row.hooks, row.descendant_count, tuple(child.kind for child in row.children[:10])


class _Strays:
    """Tells spacers, subheadings and advertisements from the `usual` rows. A record that only lacks values is none."""

    def __init__(self, group: RowGroup, usual: list[Box]) -> None:
        self._group = group
        self._builds = set(map(_build, usual)) if len(group.rows) > _LONG_LISTING else set()
        self._any_hooks = {hook for row in usual for hook in row.hooks}
        self._constant_hooks = set(shared_hooks(usual))
        self._width = Counter(len(row.children) for row in usual).most_common(1)[0][0]

    def __contains__(self, row: Box) -> bool:
        if not row.size:
            return not any(box.tag == "img" or box.is_link for box in row.walk())
        if row.tag == "tr" and len(row.children) < self._width and all(cell.parent is row for cell in row.grid):
            return self._is_subheading(row)
        if row.tag in ("li", "p") and self._group.is_dated and not re.search(r"\d", row.text):
            return not any(box.is_link for box in row.walk())
        # In a long listing, most rows are built just as one of the sample is.
        if _build(row) in self._builds or (fit := self._group.fit(row)) >= 0.4 or self._group.leads_alike(row):
            return False
        if self._group.is_headlines and has_one_headline(row):
            return False
        if self._group.is_teasers and fit < 0.25 and not any(box.is_link for box in row.walk()):
            return True
        return self._is_of_another_kind(row)

    def _is_subheading(self, row: Box) -> bool:
        if len(row.children) == 1:
            return True
        return self._group.fit(row) < 0.5 and any(cell.span() > 1 for cell in row.children)

    def _is_of_another_kind(self, row: Box) -> bool:
        group = self._group
        own_parts = len(group.parts(row) - group.shared)
        if own_parts > max(2, len(group.shared) / 2) or (own_parts > 1 and group.fit(row) < 0.2):
            return True
        looks_usual = self._constant_hooks <= set(row.hooks) <= self._any_hooks
        return not (looks_usual and (row.tag in LIST_ITEMS or row.is_named))


def _without_strays(group: RowGroup, kept: set[Box | None]) -> RowGroup:
    usual = [row for row in group.sample if group.fit(row) >= 0.5]
    if not usual:
        return group
    strays = _Strays(group, usual)
    rows = group.rows
    if tables.is_head_of(rows[0], rows[1]):
        rows = rows[1:]
    rows = [row for row in rows if row in kept or row not in strays]
    if 1 < len(rows) < len(group.rows):
        return RowGroup(rows)
    return group


def _adds_values(wider: list[Box], rows: list[Box]) -> bool:
    """Whether the wider rows have a link, a picture or a varying text that the rows inside them lack."""
    added = set()
    for outer, row in spread(list(zip(wider, rows, strict=True)), 10):
        others = [box for box in islice(outer.walk(), 300) if not row.holds(box)]
        texts = (box.attribute("href") or box.attribute("src") or (box.text if box.own else "") for box in others)
        added.add(tuple(filter(None, texts)))
    return len(added - {()}) > min(len(rows), 10) / 2


def _whole_records(group: RowGroup) -> RowGroup:
    """If each row is a part of something that holds no other row and has more to it, those are the records."""
    best = level = group.rows
    if any(map(group.followers, group.sample)):
        return group
    for _ in range(_LEVELS_WIDENED):
        level = [box.parent for box in level if box.parent]
        if len(set(level)) < len(group.rows) or shared_tag(level) in ("*", "body") or RowGroup(level).nested_count:
            break
        if sum(box.size for box in level) > 4 * group.size + 100 * len(level) or any(map(_holds_title, level[:3])):
            break
        if _adds_values(level, best):
            best = level
    return group if best is group.rows else RowGroup(best)


def _holds_title(box: Box) -> bool:
    return box.tag == "main" or any(child.tag == "h1" for child in box.children)


def _innermost(group: RowGroup, groups: list[RowGroup], share: float) -> RowGroup:
    while inner := next((other for other in groups if _wraps(group, other, share)), None):
        group = inner
    return group


def _widest(group: RowGroup, groups: list[RowGroup]) -> RowGroup:
    while wider := next((other for other in groups if _widens(group, other)), None):
        group = wider
    return group


def all_groups(document: Document) -> list[RowGroup]:
    """Every set of like elements, however unlike records they are."""
    if _groups not in document.cache:
        document.cache[_groups] = _groups(outline(document))
    found: list[RowGroup] = document.cache[_groups]
    return found


def _ranked(document: Document, wanted: Sequence[list[Box]]) -> list[RowGroup]:
    boxes = outline(document)
    groups = [group for group in all_groups(document) if all(any(map(group.row_of, hits)) for hits in wanted)]
    groups = sorted(groups, key=lambda group: group.promise, reverse=True)[:_GROUPS_SCORED]
    title = next((box for box in boxes if box.tag == "h1" and box.zone is not Zone.DOUBTFUL), None)
    return sorted(groups, key=lambda group: _rank(group, title), reverse=True)


def record_groups(document: Document, wanted: Sequence[list[Box]] = ()) -> Iterator[RowGroup]:
    """The likely groups of records, best first. Each holds a box from every list in `wanted`."""
    if wanted:
        yield from _refined(_ranked(document, wanted), wanted)
        return
    # Many steps ask for the first few, so those that have been worked out are kept.
    if record_groups not in document.cache:
        document.cache[record_groups] = _refined(_ranked(document, ()), ())
    document.cache[record_groups], groups = tee(document.cache[record_groups])
    yield from groups


def boxes_without_repeats(document: Document) -> list[Box]:
    """The page's boxes, less the later rows of a very long listing, which say nothing new about the page."""
    boxes, group = outline(document), next(record_groups(document), None)
    if group is None or len(group.rows) <= _LONG_LISTING:
        return boxes
    kept, start = [], 0
    for row in group.rows[_LONG_LISTING:]:
        kept += boxes[start : row.number]
        start = max(start, row.last + 1)
    return kept + boxes[start:]


def _refined(groups: list[RowGroup], wanted: Sequence[list[Box]]) -> Iterator[RowGroup]:
    for outer in groups:
        if wanted:
            # An example inside an inner list is a sign that the list is what the user wants.
            group = _innermost(outer, groups, share=0.4)
        elif outer.is_credible:
            group = _innermost(outer, groups, share=0.75)
            if group is not outer and group.is_terse:
                continue  # the columns of a footer, perhaps: it waits for its own turn
        else:
            continue
        group = entries_of(_widest(group, groups), groups)
        kept = {group.row_of(hit) for hits in wanted for hit in hits}
        yield _whole_records(_without_strays(group, kept))


def close_rival(group: RowGroup, document: Document) -> RowGroup | None:
    """Records elsewhere on the page that are nearly as likely."""
    for other in islice(record_groups(document), 6):
        is_apart = not any(map(group.row_of, other.sample)) and not any(map(other.row_of, group.sample))
        if is_apart:
            return other if other.score > _CLOSE * group.score else None
    return None
