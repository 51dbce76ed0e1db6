"""Which of several nested elements is the record: not a section that holds records, and not a part of one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import fmean, median

from declarative.authoring.init.listings.days import LONGEST_CAPTION, is_only_a_day, words_besides_days
from declarative.authoring.init.listings.groups import LIST_ITEMS, LONG_LISTING, RowGroup, best_of
from declarative.authoring.init.listings.parts import BOXES_READ
from declarative.authoring.init.markup.boxes import CELLS, HEADINGS, Box, shared_hooks, shared_tag
from declarative.authoring.init.markup.hooks import LOOKS
from declarative.authoring.init.sampling import spread

_NAME = 20  # the letters that tell one row from another
_LEVELS_WIDENED = 6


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
    if inner.tag in ("li", "p", "tr") and inner.is_dated_lines and not outer.is_dated_lines and not outer.is_titled:
        return len(inner.rows) >= 4 * len(outer.rows) or (inner.tag != "p" and inner.is_linked)  # a year's meetings
    if inner.tag in LIST_ITEMS and inner.is_linked:
        return inner.evenness >= 0.75
    is_tile = inner.tag in CELLS and len(inner.shared) > 2
    return inner.evenness >= 0.9 and (is_tile or len(inner.shared) >= max(2, len(outer.shared) - 2))


def _are_under_captions(inner: RowGroup, outer: RowGroup) -> bool:
    """Whether the outer rows add only a caption, such as a day or a month, to records that have names of their own."""
    if len(inner.shared) < 2 or inner.evenness < 0.8 or inner.nested_count or outer.tag == "tr" or not inner.has_names:
        return False
    held: defaultdict[Box | None, list[Box]] = defaultdict(list)
    for row in inner.rows:
        held[outer.row_of(row)].append(row)
    rows = [row for row in outer.sample if row in held and row not in inner.members]
    empty = [row for row in outer.sample if row not in held and outer.record_size(row) <= LONGEST_CAPTION]
    if len(rows) + len(empty) < 0.85 * len(outer.sample) or not rows:
        return False
    counts = {len(held[row]) for row in rows}
    if counts == {1} and not empty and not (held[None] and outer.followers(rows[0])):
        return False
    if len({row.kind for row in inner.sample}) > 1 and len(counts) == 1 < min(counts):
        return False  # the parts of one record
    return _are_captions([_beside(held[row], (row, *outer.followers(row))) for row in rows], inner)


def _are_captions(captions: list[list[Box]], inner: RowGroup) -> bool:
    if median(sum(box.own for box in caption) for caption in captions) > LONGEST_CAPTION:
        return False
    if fmean(any(box.tag == "img" for box in caption) for caption in captions) > 0.5:
        return False
    if fmean(is_only_a_day([box for box in caption if box.own]) for caption in captions) > 0.7:
        if inner.tag == "p":  # and not the lines about one event
            return inner.is_timed or all(any(box.is_link for box in row.walk()) for row in inner.sample)
        return inner.is_linked or len({row.kind for row in inner.sample}) == 1
    if inner.tag == "p" and not inner.is_dated_lines:
        return False
    has_links = fmean(any(box.is_link for box in caption) for caption in captions) > 0.5
    return not has_links and (inner.is_plainly_records or inner.is_headlines)


def _beside(rows: list[Box], tops: Sequence[Box]) -> list[Box]:
    """What the tops hold outside the rows."""
    found: list[Box] = []
    todo, members = list(reversed(tops)), set(rows)
    while todo and len(found) < BOXES_READ:
        if (box := todo.pop()) not in members:
            found.append(box)
            todo += reversed(box.children)
    return found


def _wraps(outer: RowGroup, inner: RowGroup, share: float) -> bool:
    """Whether the rows of `outer` are only holders, such as a grid's lines or a list's chapters."""
    if not any(outer.row_of(row) not in (None, row) for row in inner.sample):
        return False
    if inner.tag == "p" and not inner.is_dated_lines:
        return False
    if _are_under_captions(inner, outer):
        return True
    if len(inner.rows) <= len(outer.rows):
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


def _adds_values(wider: list[Box], rows: list[Box]) -> bool:
    """Whether the wider rows have a link, a picture or a varying text that the rows inside them lack."""
    added = set()
    for outer, row in spread(list(zip(wider, rows, strict=True)), 10):
        others = [box for box in islice(outer.walk(), 300) if not row.holds(box)]
        texts = (box.attribute("href") or box.attribute("src") or (box.text if box.own else "") for box in others)
        added.add(tuple(filter(None, texts)))
    return len(added - {()}) > min(len(rows), 10) / 2


def _is_marked(rows: list[Box]) -> bool:
    """Whether their tag or a name of theirs gives a good selector."""
    return shared_tag(rows) in LIST_ITEMS or any(hook.cost < LOOKS for hook in shared_hooks(rows)[:1])


def whole_records(group: RowGroup) -> RowGroup:
    """If each row is a part of something that holds no other row and has more to it, those are the records."""
    best = level = group.rows
    if any(map(group.followers, group.sample)):
        parents = [row.parent for row in group.rows if row.parent]
        is_alone = len(set(parents)) == len(group.rows) and shared_tag(parents) != "*"
        return RowGroup(parents) if is_alone and not RowGroup(parents).nested_count else group
    for _ in range(_LEVELS_WIDENED):
        level = [box.parent for box in level if box.parent]
        if len(set(level)) < len(group.rows) or shared_tag(level) in ("*", "body") or RowGroup(level).nested_count:
            break
        if sum(box.size for box in level) > 4 * group.size + 100 * len(level) or any(map(_holds_title, level[:3])):
            break
        if _adds_values(level, best) or (_is_marked(level) and not _is_marked(best)):
            best = level
    return group if best is group.rows else RowGroup(best)


def _holds_title(box: Box) -> bool:
    return box.tag == "main" or any(child.tag == "h1" for child in box.children)


def _repeated_inside(outer: RowGroup) -> Iterator[RowGroup]:
    """The groups of like elements that are more than the rows, and have most of their text."""
    todo = [(1, [top for row in outer.rows for top in outer.followers(row) or row.children])]
    for depth, boxes in todo if len(outer.rows) <= LONG_LISTING else ():
        by_tag: defaultdict[str, list[Box]] = defaultdict(list)
        for box in boxes:
            by_tag[box.tag].append(box)
        for rows in (rows for rows in by_tag.values() if sum(row.size for row in rows) > outer.size / 2):
            if len(rows) > len(outer.rows) and len({row.kind for row in rows}) == 1:
                yield RowGroup(rows)
            elif depth < _LEVELS_WIDENED:
                todo.append((depth + 1, [child for row in rows for child in row.children]))


def innermost(group: RowGroup, groups: list[RowGroup], share: float) -> RowGroup:
    """The records inside the rows, if those only hold them. They must have this `share` of the rows' text."""
    passed = {group}
    while True:
        captioned = (inner for inner in _repeated_inside(group) if _are_under_captions(inner, group))
        wrapped = (other for other in groups if other not in passed and _wraps(group, other, share))
        inner = next(captioned, None) or best_of(wrapped)
        if inner is None:
            return group
        passed.add(group := inner)


def _is_card_around(outer: RowGroup, inner: RowGroup) -> bool:
    if len(outer.rows) >= len(inner.rows) or len(outer.rows) < 3 or outer.nested_count:
        return False
    if not all(outer.row_of(row) not in (None, row) for row in inner.sample) or outer.evenness < 0.8:
        return False
    captions = [_beside(inner.rows, [row]) for row in outer.sample[:10]]
    headings = [next((box.text for box in caption if box.tag in HEADINGS), "") for caption in captions]
    has_pictures = fmean(any(box.tag == "img" for box in caption) for caption in captions) > 0.7
    return has_pictures and len(set(headings) - {""}) > 0.7 * len(headings)


def cards_around(group: RowGroup, groups: list[RowGroup]) -> RowGroup:
    """Rows whose words recur, in cards that have a picture and a heading, are those cards' details, as showings are."""
    rows = group.rows[:LONG_LISTING]
    if (
        len({row.parent for row in rows}) < 3
        or len({words_besides_days([row])[:_NAME] for row in rows}) > len(rows) / 2
    ):
        return group
    return best_of(outer for outer in groups if _is_card_around(outer, group)) or group
