"""The cheapest CSS selector that matches a group's rows and nothing else."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, pairwise
from typing import Any

from declarative.authoring.init.draft import word_set
from declarative.authoring.init.hooks import LOOKS, MEANINGFUL, POSITION, STABLE, Hook, id_hook
from declarative.authoring.init.outline import Box, spread

Option = tuple[int, str]

_LEVELS = 8
_MOST_TRIED = 80
_TELLING_TAGS = word_set("article main table dl dt ol ul li tr h1 h2 h3 h4 blockquote figure section")


def shared_hooks(boxes: Sequence[Box]) -> list[Hook]:
    common = set(boxes[0].hooks).intersection(*{box.hooks for box in boxes})
    return [hook for hook in boxes[0].hooks if hook in common]


def _tag(boxes: Sequence[Box]) -> str:
    return boxes[0].tag if all(box.tag == boxes[0].tag for box in boxes) else "*"


def _compounds(boxes: Sequence[Box]) -> list[Option]:
    """Selectors without combinators that match all the boxes."""
    tag, hooks = _tag(boxes), shared_hooks(boxes)[:4]
    if len(boxes) == 1 and (own := id_hook(boxes[0].node)):
        hooks.insert(0, own)
    options = [(STABLE + 2 if tag in _TELLING_TAGS else LOOKS + 10, tag)]
    for hook in hooks:
        if hook.cost < LOOKS:
            options.append((hook.cost, hook.css))
        # Of the classes for looks, one that lays out a list says most.
        options.append((hook.cost + (0 if hook.css == ".grid" else 2), tag.strip("*") + hook.css))
    options += [(a.cost + b.cost, tag.strip("*") + a.css + b.css) for a, b in combinations(hooks[:3], 2)]
    return sorted(options)


def _levels(rows: Sequence[Box]) -> Iterator[list[Box]]:
    """The rows' parents, then theirs, and so on."""
    boxes = list(rows)
    while all(box.parent for box in boxes):
        boxes = list(dict.fromkeys(box.parent for box in boxes if box.parent))
        yield boxes


def _options(rows: Sequence[Box]) -> list[Option]:
    own = _compounds(rows)
    tag = rows[0].tag
    # A bare tag or a matter of looks may fit this page by luck, so alone they cost more than with a scope.
    options = [(cost if cost < STABLE + 2 or css == "article" else cost + 20, css) for cost, css in own]
    own = sorted((MEANINGFUL if css == tag else cost, css) for cost, css in own)[:3]
    path: list[str] = []
    for level, boxes in enumerate(islice(_levels(rows), _LEVELS)):
        for scope_cost, scope in _compounds(boxes)[:3]:
            for cost, css in own:
                total = scope_cost + cost + level
                if level or tag in ("tr", "dt"):
                    options.append((total + (LOOKS if css in ("div", "span") else 0), f"{scope} {css}"))
                if level and tag == "tr":
                    options.append((total + 2, f"{scope} tbody {css}"))
                if level > 1:
                    options.append((total + 5, f"{scope} {path[-1]} > {css}"))
                options.append((total + 1 + 4 * level, " > ".join([scope, *path, css])))
        path.insert(0, _tag(boxes))
    return sorted(options)[:_MOST_TRIED]


def _place(box: Box) -> str:
    twins = [other for other in (box.parent.children if box.parent else [box]) if other.tag == box.tag]
    return box.tag if len(twins) == 1 or box.tag == "*" else f"{box.tag}:nth-of-type({twins.index(box) + 1})"


def _by_position(rows: Sequence[Box], root: Any) -> str:
    """The path from the nearest ancestor that can be named on its own."""
    path = [_compounds(rows)[0][1] if rows[0].is_named else rows[0].tag]
    for boxes in _levels(rows):
        if len(boxes) == 1:
            named = (css for cost, css in _compounds(boxes) if cost < LOOKS or css == "body")
            if anchor := next((css for css in islice(named, 3) if len(root.select(css)) == 1), None):
                return " > ".join([anchor, *path])
        path.insert(0, _place(boxes[0]) if len(boxes) == 1 else _tag(boxes))
    return " > ".join(path)


def _conditions(rows: Sequence[Box], extra: Sequence[Box]) -> Iterator[Option]:
    """Tests that may tell the rows from the extra matches."""
    inside: Counter[Option] = Counter()
    sample = spread(rows, 40)
    for row in sample:
        options: set[Option] = set()
        for box in islice(row.walk(), 1, 60):
            options.update((hook.cost, hook.css) for hook in box.hooks[:2])
            # A record on a later page may well lack a link.
            options.add((LOOKS if box.tag in ("div", "span") else STABLE + 3, box.tag))
        inside.update(options)
    shared = sorted(option for option, count in inside.items() if count == len(sample))
    yield from ((cost, f":has({css})") for cost, css in shared[:8])
    usual = {hook for row in rows for hook in row.hooks}
    marks = {next((hook.css for hook in box.hooks if hook not in usual), "") for box in extra} - {""}
    if 0 < len(marks) <= 3:
        yield STABLE, f":not({', '.join(sorted(marks))})"
    if rows[0].tag == "tr":
        yield 0, ":has(td)"
        yield STABLE, ":not(:has([colspan]))"
        yield STABLE + 1, f":has(> :nth-child({max(1, min(len(row.children) for row in rows))}))"
    yield STABLE + 2, ":not(:first-child)"
    yield POSITION, ":nth-child(n+3)"
    yield POSITION, ":not(:last-child)"
    yield POSITION + 1, ":not(:first-child, :last-child)"
    if len(gaps := {b.place - a.place for a, b in pairwise(rows)}) == 1 and (gap := gaps.pop()) > 1:
        yield POSITION + 2, f":nth-child({gap}n+{rows[0].place + 1})"


def row_selector(rows: Sequence[Box], root: Any, boxes: Sequence[Box]) -> str:
    """If no selector is exact, the one with the fewest extra matches."""
    wanted = {row.node for row in rows}
    # Each is its number of extra matches, its cost and its text.
    tried: list[tuple[int, int, str]] = []

    def attempt(cost: int, css: str) -> bool:
        matches = root.select(css)
        if len(matches) < len(wanted) or not wanted.issubset(matches):
            return False
        tried.append((len(matches) - len(wanted), cost, css))
        return len(matches) == len(wanted)

    if not any(attempt(*option) for option in _options(rows)):
        attempt(3 * POSITION, _by_position(rows, root))
    if not tried:
        return rows[0].tag
    if min(tried)[:2] > (0, 2 * LOOKS):
        by_node = {box.node: box for box in boxes}
        loose = [option for option in tried if option[0]]
        for _, cost, css in dict.fromkeys([*sorted(loose)[:2], *sorted(loose, key=lambda option: option[1])[:1]]):
            extra = [by_node[node] for node in root.select(css) if node not in wanted and node in by_node]
            any(attempt(cost + more, css + test) for more, test in sorted(_conditions(rows, extra)))
    return min(tried)[2]
