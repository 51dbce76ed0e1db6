"""The rows that some elements of an HTML page lie in."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, combinations, islice

from declarative.authoring.init.listings.groups import LIST_ITEMS, RowGroup
from declarative.authoring.init.listings.naming import records_name
from declarative.authoring.init.listings.ranking import all_groups, record_groups
from declarative.authoring.init.markup.boxes import Box
from declarative.authoring.init.markup.outline import boxes_by_node
from declarative.authoring.init.markup.row_selector import options_for, row_selector
from declarative.authoring.init.markup.slot_query import locate
from declarative.authoring.init.markup.tables import is_header
from declarative.authoring.init.search.choices import MOST_CHOICES, ParentChoice
from declarative.base.errors import Failure
from declarative.extraction.documents import Document, Kind
from declarative.extraction.queries import finder
from declarative.tree.queries import Css, XPath

_GROUPS_TRIED = 12


def rows_of(query: str, document: Document) -> list[Box]:
    """What a parent line's query matches. Nothing, if it is not valid."""
    by_node = boxes_by_node(document)
    compiled = XPath(query.removeprefix("xpath=")) if query.startswith("xpath=") else Css(query)
    try:
        return [by_node[node] for node in finder(compiled, Kind.HTML)(document.root, document) if node in by_node]
    except (Failure, ValueError):
        return []


def _choice(query: str, rows: Sequence[Box]) -> ParentChoice:
    return ParentChoice(records_name(rows), query, [row.node for row in rows])


def _marks(row: Box) -> set[Hashable]:
    """What may tell one sort of row from another."""
    inside = {("holds", hook.css) for box in islice(row.walk(), 1, 80) for hook in box.hooks[:2] if hook.word}
    around = {("in", box.number) for box in islice(row.ancestors(), 4)}
    return {("is", hook.css) for hook in row.hooks} | inside | around


def _without(rows: list[Box], kept: set[Box], unwanted: set[Box]) -> Iterator[list[Box]]:
    """The rows less the unwanted ones and their like, for each way of telling those from the kept ones."""
    marks = {row: _marks(row) for row in rows}
    counts = Counter(mark for each in marks.values() for mark in each)
    ours = [marks[row] for row in kept]
    ways = []
    for row in unwanted:
        # A mark that only the unwanted row has, or one that only it lacks. Those that take the fewest rows come first.
        has = [(counts[mark], str(mark), mark, True) for mark in marks[row].difference(*ours)]
        lacks = [(len(rows) - counts[mark], str(mark), mark, False) for mark in set.intersection(*ours) - marks[row]]
        ways.append([(mark, is_there) for _, _, mark, is_there in sorted(has + lacks, key=lambda way: way[:2])])
    for index in range(min(map(len, ways))):
        tests = [each[index] for each in ways]
        yield [row for row in rows if all((mark in marks[row]) != is_there for mark, is_there in tests)]
    yield [row for row in rows if row not in unwanted]


def _is_alike(one: Box, other: Box) -> bool:
    return one.kind == other.kind and (one.parent or one).tag == (other.parent or other).tag


def _parts_like_clicks(group: RowGroup, accepted: Sequence[Box]) -> bool:
    """Two clicks on like elements mean two rows."""
    pairs = combinations(accepted, 2)
    return all(group.row_of(one) is not group.row_of(other) for one, other in pairs if _is_alike(one, other))


def _likeliest(document: Document, accepted: Sequence[Box]) -> list[RowGroup]:
    found = record_groups(document, [[box] for box in accepted])
    groups = [group for group in islice(found, _GROUPS_TRIED) if all(map(group.row_of, accepted))]
    return sorted(groups, key=lambda group: not _parts_like_clicks(group, accepted))


def _inside(box: Box, document: Document) -> Iterator[RowGroup]:
    """For a click on the space between rows."""
    if box.descendant_count > 3:
        groups = islice(record_groups(document), _GROUPS_TRIED)
        yield from (group for group in groups if box.holds(group.rows[0]) and box is not group.rows[0])


def _joined(document: Document, accepted: Sequence[Box]) -> Iterator[tuple[str, list[Box]]]:
    """For rows of several sorts, which no group has together."""
    if len(accepted) > 1:
        groups = [group for box in accepted for group in _likeliest(document, [box])[:1]]
        query = ", ".join(dict.fromkeys(row_selector(group.rows, document) for group in groups))
        yield query, rows_of(query, document)


def _alone(document: Document, accepted: Sequence[Box]) -> Iterator[tuple[str, list[Box]]]:
    """For a page with one row today: the element that holds all the clicks."""
    holders = (accepted[0], *accepted[0].ancestors())
    holder = next(box for box in holders if all(map(box.holds, accepted)))
    if query := locate(holder, document):
        yield query.text, rows_of(query.text, document)


def _queries(
    groups: Iterable[RowGroup], document: Document, accepted: Sequence[Box], rejected: Sequence[Box]
) -> Iterator[tuple[str, list[Box]]]:
    seen = set()
    for group in groups:
        kept = {row for box in accepted if (row := group.row_of(box))} or {group.rows[0]}
        unwanted = {row for box in rejected if (row := group.row_of(box))}
        if kept & unwanted:
            continue
        for rows in islice(_without(group.rows, kept, unwanted), 6) if unwanted else [group.rows]:
            if tuple(rows) not in seen:
                seen.add(tuple(rows))
                query = row_selector(rows, document)
                matches = rows_of(query, document)
                if left := [row for row in matches if row in unwanted]:
                    query = f":is({query})" if ", " in query else query
                    query += f":not({', '.join(sorted({_place(row) for row in left}))})"
                    matches = rows_of(query, document)
                if kept.issubset(matches):
                    yield query, matches


def _place(row: Box) -> str:
    return f":nth-of-type({1 + sum(box.tag == row.tag for box in row.siblings[: row.place])})"


def _distinct(found: Iterable[tuple[str, list[Box]]], rejected: Sequence[Box], most: int) -> list[ParentChoice]:
    choices: dict[tuple[Box, ...], ParentChoice] = {}
    for query, rows in found:
        if rows and not any(row.holds(box) for box in rejected for row in rows):
            choices.setdefault(tuple(rows), _choice(query, rows))
        if len(choices) == most:
            break
    return list(choices.values())


def _plainest(rows: Sequence[Box], document: Document) -> Iterator[tuple[str, list[Box]]]:
    """The plainest selector for some rows, with whatever else of their sort it matches."""
    for option in options_for(rows):
        matches = rows_of(option.css, document)
        if not set(rows).issubset(matches) or RowGroup(matches).nested_count:
            continue
        if rows[0].tag == "tr" and any(map(is_header, matches)):
            yield f"{option.css}:has(td)", rows_of(f"{option.css}:has(td)", document)
        else:
            yield option.css, matches
        return


def _like_the_first(document: Document, accepted: Sequence[Box]) -> list[Box]:
    """The rows for the first click, and the element of their tag around each further click, if all have one."""
    first = _table_rows(accepted[0]) or [row for group in _likeliest(document, accepted[:1])[:1] for row in group.rows]
    others = [_nearest(box, first[0].tag, first[0].kind) for box in accepted[1:]] if first else [None]
    return sorted({*first, *filter(None, others)}, key=lambda row: row.number) if all(others) else []


def _nearest(box: Box, tag: str, kind: Hashable) -> Box | None:
    around = [each for each in (box, *box.ancestors()) if each.tag == tag]
    alike = (each for each in around if each.kind == kind or tag in LIST_ITEMS)
    return next(alike, None)


def _table_rows(box: Box) -> list[Box]:
    """The rows of the table of records that a box is in. A table of labels and values is none."""
    row = next((each for each in (box, *box.ancestors()) if each.tag == "tr"), None)
    if row is None or len(row.children) < 3 or is_header(row):
        return []
    return [each for each in row.siblings if len(each.children) == len(row.children) and not is_header(each)]


def _with_finer_rows(found: list[ParentChoice], finer: list[ParentChoice], document: Document) -> list[ParentChoice]:
    """The finer rows come first if the best ones only hold them, as a table holds its rows."""
    if not finer or any(choice.rows == finer[0].rows for choice in found[:1]):
        return found
    by_node = boxes_by_node(document)
    best = RowGroup([by_node[node] for node in found[0].rows]) if found else None
    held = [best.row_of(by_node[node]) for node in finer[0].rows if best and by_node[node] not in best.members]
    is_coarser = best is None or len(list(filter(None, held))) > 1.5 * len(set(held) - {None}) > 0
    others = [choice for choice in found if choice.rows != finer[0].rows]
    place = 0 if is_coarser else 1
    return [*others[:place], finer[0], *others[place:]][:MOST_CHOICES]


def choose(document: Document, accepted: Sequence[Box], rejected: Sequence[Box]) -> list[ParentChoice]:
    groups = _likeliest(document, accepted)
    # A click on a list's own element is about its items, even if the list has a twin.
    inner = [group for group in _inside(accepted[0], document) if not groups or group.score > groups[0].score]
    found = _distinct(_queries([*inner[:1], *groups], document, accepted, rejected), rejected, MOST_CHOICES)
    alike = _like_the_first(document, accepted) if len(accepted) > 1 or _table_rows(accepted[0]) else []
    if alike and (finer := _distinct(_plainest(alike, document), rejected, 1)):
        return _with_finer_rows(found, finer, document)
    if not found or (groups and not _parts_like_clicks(groups[0], accepted)):
        found = _distinct(_joined(document, accepted), rejected, 1) + found
    return found or _distinct(_alone(document, accepted), rejected, 1)


def likeliest(document: Document, most: int) -> list[ParentChoice]:
    return _distinct(_queries(islice(record_groups(document), 4 * most), document, (), ()), (), most)


def _as_rows(boxes: Iterable[Box], document: Document) -> ParentChoice | None:
    """The likeliest group of the first of the boxes that is one of several."""
    for box in boxes:
        groups = [group for group in all_groups(document) if group.tag == box.tag and box in group.members]
        best = sorted(groups, key=lambda group: -group.score)[:1]
        for choice in _distinct(_queries(best, document, [box], ()), (), 1):
            return choice
    return None


def _row_at(box: Box, query: str, document: Document) -> Box | None:
    rows = rows_of(query, document)
    return next(chain((row for row in reversed(rows) if row.holds(box)), rows), None)


def wider(document: Document, query: str, box: Box) -> ParentChoice | None:
    row = _row_at(box, query, document)
    return _as_rows(row.ancestors(), document) if row else None


def narrower(document: Document, query: str, box: Box) -> ParentChoice | None:
    row = _row_at(box, query, document)
    if row is None:
        return None
    way = [each for each in (box, *box.ancestors()) if row.holds(each) and each is not row][::-1]
    return _as_rows(way or sorted(row.children, key=lambda child: -child.size), document)
