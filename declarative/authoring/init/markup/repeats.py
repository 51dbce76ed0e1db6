"""Telling apart elements that look alike and stand side by side, where what they hold shows that they differ."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache
from itertools import islice, takewhile

from declarative.authoring.init.markup.boxes import HEADINGS, Box
from declarative.authoring.init.texts import LONGEST_VALUE, PRICE_SIGN, has_clock, is_fact, tells_a_day

Found = dict[Box, list[Box]]
_LONGEST_VALUE = 40
_SPARE_SORTS = 4
_MOST_CLASS_LISTS = 20


def _structure(box: Box) -> Hashable:
    first = box.children[0] if box.children else None
    inner = first.children[0] if first and first.children else None
    return bool(box.own), first.kind if first else None, inner.kind if inner else None


def _by_classes(found: Found) -> Callable[[Box], Hashable]:
    """Generated classes are poor for a selector, but they tell parts apart as well as any."""
    rows: defaultdict[str, set[Box]] = defaultdict(set)
    for row, boxes in found.items():
        for box in boxes:
            rows[box.attribute("class")].add(row)
    usual = sorted(rows, key=lambda classes: -len(rows[classes]))[:_MOST_CLASS_LISTS]

    @cache
    def sort_of(classes: str) -> str:
        """A class more or less may be a state of the same part."""
        ours = set(classes.split())
        for other in takewhile(lambda each: each != classes, usual):
            theirs = set(other.split())
            if 2 * len(ours & theirs) >= max(len(ours | theirs), 1) and rows[classes].isdisjoint(rows[other]):
                return other
        return classes

    return lambda box: sort_of(box.attribute("class"))


def _shape(box: Box) -> Hashable:
    """For a short text with a number, its unit or its label."""
    text = box.text if box.size <= _LONGEST_VALUE else "long"
    if PRICE_SIGN.search(text):
        return "price"
    if tells_a_day(text, box.lang):
        return "day"
    if not re.search(r"\d", text):
        return text == "long", text.partition(":")[0] if ":" in text else ""
    return "".join(word.casefold().removesuffix("s") for word in re.findall(r"[^\W\d]+", text)[:1])


def _caption(box: Box) -> Hashable:
    """For a pair of a caption and a value."""
    parts = [child for child in box.children if child.size]
    is_pair = len(parts) == 2 and not box.own and parts[0].size <= _LONGEST_VALUE
    return parts[0].text if is_pair and not is_fact(parts[0].text, box.lang) else _structure(box)


def _sort_of_value(box: Box) -> Hashable:
    text = box.text if box.size <= LONGEST_VALUE else ""
    is_linked = any(each.is_link and each.size == box.size for each in islice(box.walk(), 4))
    signs = (tells_a_day(text, box.lang), has_clock(text), PRICE_SIGN.search(text), is_linked)
    return next((index for index, sign in enumerate(signs) if sign), None)


def _rough_shape(box: Box) -> Hashable:
    shape = _shape(box)
    return shape if shape == "price" else isinstance(shape, str)


def _sorted_by(found: Found, sort_of: Callable[[Box], Hashable]) -> list[Found]:
    """Nothing, unless the same few sorts recur in the rows, and each about once in a row."""
    sorts: dict[Hashable, Found] = {}
    for row, boxes in found.items():
        for box in boxes:
            sorts.setdefault(sort_of(box), {}).setdefault(row, []).append(box)
    count, most = sum(map(len, found.values())), max(map(len, found.values()))
    repeats = count - sum(map(len, sorts.values()))
    has_parts = sum(bool(boxes[0].children) for boxes in found.values()) > len(found) / 2
    allowed = (0.35 if has_parts and sort_of is _structure else 0.15) * (count - len(found))
    is_few = len(sorts) <= most + _SPARE_SORTS and len(sorts) < 0.6 * count
    return list(sorts.values()) if len(sorts) > 1 and is_few and repeats <= allowed else []


def _main_blocks(boxes: list[Box]) -> list[int]:
    """The places of those with a heading, or else of one that has far more in it than all the others."""
    headed = [i for i, box in enumerate(boxes) if any(each.tag in HEADINGS for each in islice(box.walk(), 60))]
    total = sum(box.descendant_count for box in boxes)
    return headed or [i for i, box in enumerate(boxes) if box.descendant_count > 0.75 * total + 1]


def _around_main_block(found: Found) -> list[Found]:
    """The one block that holds most of a card is no item of a list."""
    before: Found = {}
    heads: Found = {}
    after: Found = {}
    for row, boxes in found.items():
        headed = _main_blocks(boxes)
        if len(headed) > 1:
            return []
        index = headed[0] if headed else len(boxes)
        for sort, some in ((before, boxes[:index]), (heads, boxes[index : index + 1]), (after, boxes[index + 1 :])):
            if some:
                sort[row] = some
    several = [row for row, boxes in found.items() if len(boxes) > 1]
    is_usual = sum(row in heads for row in several) > 0.8 * len(several)
    return [sort for sort in (before, heads, after) if sort] if is_usual else []


def sorts_of(found: Found) -> list[Found]:
    """The elements of each sort, by row. Nothing if they are all of one, as the items of a list are."""
    ways = (_by_classes(found), _caption, _structure, _shape, _sort_of_value, _rough_shape)
    return next(filter(None, (_sorted_by(found, way) for way in ways)), []) or _around_main_block(found)
