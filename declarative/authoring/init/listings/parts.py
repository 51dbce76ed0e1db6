"""The parts of a row, by which two rows are compared."""

from collections.abc import Hashable
from itertools import islice

from declarative.authoring.init.markup.boxes import CELLS, Box

BOXES_READ = 150

# The way from a row to one of its values.
Part = tuple[Hashable, ...]


def _are_twins(boxes: list[Box]) -> bool:
    return all(box.hooks == boxes[0].hooks and box.descendant_count < 2 for box in boxes)


def _is_told_by_place(child: Box, box: Box, row: Box) -> bool:
    """Whether only its place tells the child from its siblings, as with a table's cells."""
    if child.tag in CELLS:
        return True
    is_small = child.tag in ("div", "span", "p") and child.descendant_count < 2
    if not is_small or box.own or len(box.children) > 12:
        return False
    return not child.is_named or (box is row and _are_twins(box.children))


def _children_with_paths(box: Box, path: Part, row: Box) -> list[tuple[Box, Part]]:
    found: list[tuple[Box, Part]] = []
    for place, child in enumerate(box.grid[:BOXES_READ]):
        if not (place and child is box.grid[place - 1]):
            found.append((child, (*path, child.tag, place if _is_told_by_place(child, box, row) else None)))
    return found


def parts_of(row: Box) -> set[Part]:
    """The kinds of value in a row. A run of like items is one kind, so that a wrapper gains nothing from it."""
    if parts_of not in row.cache:
        row.cache[parts_of] = _parts(row)
    found: set[Part] = row.cache[parts_of]
    return found


def _parts(row: Box) -> set[Part]:
    found: set[Part] = set()
    todo: list[tuple[Box, Part]] = [(row, ())]
    for box, path in islice(todo, BOXES_READ):
        if box.own or box.tag == "img":
            found.add((*path, box.kind[1] if box.is_named and box is not row else ""))
        if box.tag in CELLS and box.size and len(path) == 2:
            found.add((*path, ""))
        if len(todo) < BOXES_READ:
            todo += _children_with_paths(box, path, row)
    return found


def likeness(one: set[Part], other: set[Part]) -> float:
    return len(one & other) / max(len(one | other), 1)


def are_alike(one: Box, other: Box) -> bool:
    cells = [cell.kind for cell in one.children if cell.tag in CELLS and cell.is_named]
    if len(cells) > 1 and cells == [cell.kind for cell in other.children if cell.is_named]:
        return True  # the stripes of one table, whatever their cells hold
    return likeness(parts_of(one), parts_of(other)) > 0.6
