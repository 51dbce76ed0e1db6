"""Queries for an element that belongs to a row but lies outside it: a heading above, or a line below."""

from collections.abc import Iterator, Sequence
from itertools import islice

from declarative.authoring.init.listings.runs import MOST_FOLLOWERS
from declarative.authoring.init.markup.boxes import Box
from declarative.authoring.init.markup.slot_query import queries_for
from declarative.authoring.init.markup.slots import FieldSlot, slot_of
from declarative.tree.queries import Query, XPath

_PATHS_INSIDE = 8


def _below(path: str, top: Box, box: Box) -> list[Query]:
    """Queries that go along a path to `top`, and from there down to the box."""
    queries = queries_for(slot_of({top: [box]}, FieldSlot({top: [top]})), path)
    return list(dict.fromkeys(queries[:_PATHS_INSIDE] + queries[-2:]))


def _tests(box: Box) -> list[str]:
    tests = [box.tag + hook.xpath for hook in box.hooks[:2]]
    if box.tag == "tr" and len(box.children) == 1:
        tests.append("tr[count(*)=1]")
    return [*tests, box.tag] if box.is_named else [box.tag, *tests]


def _after(row: Box, box: Box) -> Iterator[Query]:
    for distance, top in enumerate(row.siblings[row.place + 1 : row.place + 1 + MOST_FOLLOWERS], start=1):
        if top.holds(box):
            for test in _tests(top):
                yield from _below(f"following-sibling::*[{distance}][self::{test}]", top, box)


def _before(row: Box, box: Box) -> Iterator[Query]:
    """The nearest element of its sort before the row. The heading's own name is better than that of its holder."""
    for top in islice((box, *box.ancestors()), 4):
        if top.holds(row):
            break
        axis = "preceding-sibling" if top.parent is row.parent else "preceding"
        tests = _tests(top)
        if top.tag == row.tag and len(tests) > 1:  # the tag alone would find the record before
            tests.remove(top.tag)
        for test in tests:
            yield from _below(f"{axis}::{test}[1]", top, box)[:3]


def _around(row: Box, box: Box) -> Iterator[Query]:
    level, holder = next((level, each) for level, each in enumerate(row.ancestors(), start=1) if each.holds(box))
    if holder.tag not in ("html", "body"):
        yield from _below("/".join([".."] * level), holder, box)


def queries_beside(rows: Sequence[Box], box: Box) -> Iterator[tuple[Box, Query]]:
    """Each query, with the row in which it should find the box."""
    earlier = next((row for row in reversed(rows) if row.last < box.number), None)
    later = next((row for row in rows if row.number > box.number), None)
    if earlier:
        yield from ((earlier, query) for query in _after(earlier, box))
    if later and not box.holds(later):
        yield from ((later, query) for query in _before(later, box))
    for row in filter(None, (later, earlier)):
        yield from ((row, query) for query in _around(row, box))


def path_by_position(row: Box, box: Box) -> Query:
    """The last resort, which finds any element inside a row."""
    steps = []
    for each in (box, *box.ancestors()):
        if each is row:
            break
        steps.append(f"*[{1 + sum(hasattr(node, 'tag') for node in each.node.previous_siblings)}]")
    return XPath("/".join(["/*" if row.parent is None else ".", *reversed(steps)]))
