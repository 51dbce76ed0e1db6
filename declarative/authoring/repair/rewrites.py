"""An old CSS selector, changed as little as it must be to match one of today's elements."""

import re
from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import NamedTuple

from declarative.authoring.init.markup.boxes import Box
from declarative.authoring.init.markup.hooks import is_plain
from declarative.authoring.repair.renamed import classes_of, renamed
from declarative.base.scanning import bracket_end, find_outside

_MOST_KEPT = 40
_MOST_TRIED = 160
_LEVELS = 12
_CLASSES_OF_A_BOX = 12
_BOXES_INSIDE = 60


class Rewrite(NamedTuple):
    """A new name, tag or wrapper is one change, and a part that is dropped is two."""

    changes: int
    css: str


def is_list(css: str) -> bool:
    """Whether it is several selectors with commas between them."""
    return find_outside(css, ",") < len(css)


def _steps(css: str) -> list[tuple[str, str]]:
    """Each compound selector, and the combinator after it."""
    steps = []
    while css:
        end = find_outside(css, " >+~")
        rest = css[end:].lstrip(" >+~")
        steps.append((css[:end], css[end : len(css) - len(rest)].strip()))
        css = rest
    return steps


def _parts(compound: str) -> Iterator[str]:
    while compound:
        is_attribute = compound[0] == "["
        end = bracket_end(compound, 0) if is_attribute else find_outside(compound, ".#[:", 1)
        yield compound[:end]
        compound = compound[end or len(compound) :]


def _matches(box: Box, part: str) -> bool:
    try:
        return bool(box.node.matches(part))
    except ValueError:  # one of our own extensions
        return True


def _part_rewrites(part: str, box: Box) -> list[Rewrite]:
    if part.startswith(":has("):
        inside = list(islice(box.walk(), 1, _BOXES_INSIDE))
        return [Rewrite(int(css != part), css) for css in islice(renamed(part, inside[::-1]), _MOST_KEPT)]
    if part.startswith(":") or _matches(box, part):
        return [Rewrite(0, part)]
    if part[0] not in ".#[":
        return [Rewrite(1, box.tag)]
    names = [f".{name}" for name in classes_of(box)[:_CLASSES_OF_A_BOX]]
    if part[0] == "#":
        names = [f"#{name}" for name in [box.attribute("id")] if is_plain(name)]
    elif not re.match(r"\.|\[class", part):
        names = []
    return [*(Rewrite(1, name) for name in names), Rewrite(2, "")]


def _compound_rewrites(compound: str, box: Box) -> Iterator[Rewrite]:
    for parts in islice(product(*(_part_rewrites(part, box) for part in _parts(compound))), _MOST_TRIED):
        texts = [part.css for part in parts if part.css]
        if len(set(texts)) == len(texts):
            yield Rewrite(sum(part.changes for part in parts), "".join(texts) or box.tag)


def _places_before(box: Box, compound: str, combinator: str, top: Box | None) -> Iterator[tuple[Box, Rewrite]]:
    """The elements that the compound before an element's own may stand for, each with what joins the two."""
    if combinator in ("+", "~"):
        earlier = box.siblings[: box.place][::-1][: 1 if combinator == "+" else _LEVELS]
        yield from ((each, Rewrite(0, f" {combinator} ")) for each in earlier)
        return
    around = [each for each in islice(box.ancestors(), _LEVELS) if top is None or top.holds(each)]
    # A name that is still there has not become another.
    names = [part for part in _parts(compound) if part[0] in ".#["]
    named = [each for each in around if any(_matches(each, name) for name in names)]
    for level, each in enumerate(around):
        if named and each not in named:
            continue
        if not combinator:
            yield each, Rewrite(0, " ")
        elif level <= 1 or named:
            yield each, Rewrite(level, " >" + " * >" * level + " ")


def rewrites(css: str, box: Box, fits: Callable[[str], bool] = bool, top: Box | None = None) -> list[Rewrite]:
    """Those with the fewest changes come first. Each, and each of its endings, `fits`. None looks above `top`."""
    if not css or is_list(css) or css[0] in ">+~":
        return []
    found: list[tuple[Rewrite, Box]] = [(Rewrite(0, ""), box)]
    for compound, combinator in _steps(css)[::-1]:
        longer = []
        for ending, last in found:
            places = _places_before(last, compound, combinator, top) if ending.css else [(box, ending)]
            for each, joint in places:
                for own in _compound_rewrites(compound, each):
                    changes = own.changes + joint.changes + ending.changes
                    longer.append((Rewrite(changes, own.css + joint.css + ending.css), each))
        longer = sorted(dict.fromkeys(longer), key=lambda pair: pair[0].changes)[:_MOST_TRIED]
        found = list(islice((pair for pair in longer if fits(pair[0].css)), _MOST_KEPT))
    return list(dict.fromkeys(rewrite for rewrite, _ in found))
