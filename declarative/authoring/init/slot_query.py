"""The cheapest query that finds a slot's element in every row, checked by running it as the engine would."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from declarative.authoring.init.hooks import LOOKS, MEANINGFUL, POSITION, STABLE
from declarative.authoring.init.outline import CELLS, HEADINGS, Box
from declarative.authoring.init.row_selector import shared_hooks
from declarative.authoring.init.slots import Slot
from declarative.extraction.documents import Document, Kind
from declarative.extraction.documents.html import HTML
from declarative.extraction.queries import finder
from declarative.tree.queries import Css, XPath

_TELLING_TAGS = HEADINGS | {"img", "time", "address", "blockquote", "cite", "del", "ins", "figcaption", "th", "dd"}
_MOST_TRIED = 60
_LEAST_AGREEMENT = 0.8


class _Step(NamedTuple):
    cost: int
    css: str
    xpath: str


def _index(box: Box, same_tag: bool) -> int:
    # Boxes leave out elements that a selector counts, such as `br` and `svg`.
    siblings = (node for node in box.node.previous_siblings if HTML.name(node))
    return 1 + sum(not same_tag or node.tag == box.node.tag for node in siblings)


def _positions(slot: Slot) -> Iterator[_Step]:
    tag, first = slot.tag, slot.boxes[0]
    if first.tag in CELLS:
        number = _index(first, same_tag=False)
        xpath = f"*[{number}][parent::tr]" if tag == "*" else f"{tag}[{_index(first, same_tag=True)}]"
        yield _Step(STABLE + 4, f"{tag.strip('*') or 'tr > '}:nth-child({number})", xpath)
    elif not slot.many:
        number = _index(first, same_tag=True)
        yield _Step(POSITION, f"{tag}:nth-of-type({number})", f"{tag}[{number}]")
        yield _Step(POSITION + 2, f"{tag}:last-of-type", f"{tag}[last()]")


def _steps(slot: Slot) -> list[_Step]:
    """Ways to tell the slot's elements from their siblings, cheapest first."""
    tag, hooks = slot.tag, shared_hooks(slot.boxes)[:5]
    prefix = tag.strip("*")
    vague = tag in ("div", "span", "*", "td")
    steps = [_Step(MEANINGFUL + 2 if tag in _TELLING_TAGS else POSITION + 5 if vague else STABLE + 2, tag, tag)]
    for hook in hooks:
        if hook.cost < LOOKS:
            steps.append(_Step(hook.cost, hook.css, tag + hook.xpath))
        steps.append(_Step(hook.cost + 3, prefix + hook.css, tag + hook.xpath))
    for a, b in combinations(hooks[:4], 2):
        steps.append(_Step(max(a.cost, b.cost) + 12, prefix + a.css + b.css, tag + a.xpath + b.xpath))
    if slot.label and (before := slot.boxes[0].sibling(-1)):
        css = f'{before.tag}:contains("{slot.label}") + {tag}'
        steps.append(_Step(MEANINGFUL + 1, css, f'{tag}[preceding-sibling::*[1][contains(., "{slot.label}")]]'))
    if tag == "a" and all(box.size and not box.children for box in slot.boxes):  # and not the link of its picture
        steps.append(_Step(POSITION - 1, "a:not(:has(img))", "a[not(.//img)]"))
    ours = {hook for box in slot.boxes for hook in box.hooks}
    for rival in slot.parent.children if slot.parent and hooks else ():
        theirs = shared_hooks(rival.boxes)
        if hooks[0] in theirs and (mark := next((hook for hook in theirs if hook not in ours), None)):
            xpath = f"{tag}{hooks[0].xpath}[not(self::*{mark.xpath})]"
            steps.append(_Step(hooks[0].cost + mark.cost, f"{hooks[0].css}:not({mark.css})", xpath))
    return sorted([*steps, *_positions(slot)])


def _paths(slot: Slot, top: str) -> list[_Step]:
    """Ways from the top of the record, whose selector is `top`, to the slot."""
    levels = [_steps(each) for each in slot.lineage()[1:]]
    own = levels[-1]
    paths = [_Step(step.cost, step.css, f"//{step.xpath}") for step in own]
    if slot.tag not in ("*", "div"):  # inside a named part, a bare tag is enough
        own = sorted(_Step(4, *step[1:]) if step.css == slot.tag else step for step in own)
    for distance, level in enumerate(reversed(levels[:-1])):
        for outer in level[:4]:
            for step in own[:6]:
                cost = outer.cost + step.cost + distance
                paths.append(_Step(cost, f"{outer.css} {step.css}", f"//{outer.xpath}//{step.xpath}"))
                if not distance:
                    paths.append(_Step(cost + 2, f"{outer.css} > {step.css}", f"//{outer.xpath}/{step.xpath}"))
    if len(levels) == 1:
        paths += [_Step(step.cost + STABLE, f"{top} > {step.css}", f"/{step.xpath}") for step in levels[0]]
    paths = sorted(paths)[:_MOST_TRIED]
    for by_position in (False, True):
        steps = [
            next(_positions(each), level[0]) if by_position or level[0].cost > LOOKS else level[0]
            for each, level in zip(slot.lineage()[1:], levels, strict=True)
        ]
        css = " > ".join([top if top == "tr" else f"body > {top}", *(step.css for step in steps)])
        paths.append(_Step(0, css, "".join(f"/{step.xpath}" for step in steps)))
    return paths


class Prober:
    """Runs queries on some rows."""

    def __init__(self, rows: Sequence[Box], document: Document) -> None:
        self._rows, self._document = rows, document
        self._copies: dict[Box, Any] = {}
        self._originals: dict[Any, Any] = {}
        for row in rows:
            self._copies[row], copy = HTML.isolate(row.node)
            self._originals[copy] = row.node
            self._originals.update(zip(HTML.elements(copy), HTML.elements(row.node), strict=False))

    def _search(self, query: str, many: bool) -> Callable[[Box], list[Any]]:
        if query.startswith("xpath="):
            by_path = finder(XPath(query.removeprefix("xpath=")), Kind.HTML, top=False)
            return lambda row: list(by_path(row.node, self._document))[: None if many else 1]
        find = finder(Css(query), Kind.HTML, first=not many)
        return lambda row: [
            self._originals.get(node) for node in find(self._copies[row], self._document)[: None if many else 1]
        ]

    def _mistakes(self, query: str, slot: Slot, most: float) -> int:
        """The number of rows in which the query finds something else, counted no further than past `most`."""
        search, count = self._search(query, slot.many), 0
        for row in self._rows:
            count += search(row) != [box.node for box in slot.found.get(row, ())]
            if count > most:
                break
        return count

    def query(self, slot: Slot, sibling: str = "") -> str | None:
        """`sibling` is the XPath from the row to the slot's top, if that is not the row itself."""
        top = slot.lineage()[0]
        if slot is top:
            if sibling and top.boxes[0].tag in CELLS:  # a column, whose path is proved already
                return f"xpath={sibling}"
            options = [f"xpath={sibling}"] if sibling else [_steps(slot)[0].css.partition(":")[0], slot.tag]
        else:
            options = [f"xpath={sibling}{path.xpath}" if sibling else path.css for path in _paths(slot, top.tag)]
        best, most = None, (1 - _LEAST_AGREEMENT) * len(slot.found)
        for query in dict.fromkeys(options):
            if (count := self._mistakes(query, slot, most)) <= most:
                best, most = query, count - 1
            if not count:
                break
        return best
