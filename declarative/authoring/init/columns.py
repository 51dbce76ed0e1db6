"""Queries for the columns of a table in which cells that span rows or columns shift their neighbours."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from declarative.authoring.init.outline import Box
from declarative.authoring.init.slots import Slot


def are_shifted(rows: Sequence[Box]) -> bool:
    """Whether the nth cell is not in the same column in all rows."""
    columns: dict[int, int] = {}
    for row in rows:
        if any(cell.parent is not row for cell in row.grid):
            return True
        for column, cell in enumerate(row.grid):
            is_start = not column or row.grid[column - 1] is not cell
            if is_start and columns.setdefault(cell.place, column) != column:
                return True
    return False


def _cells(row: Box, tag: str) -> list[Box]:
    return [cell for cell in row.children if tag in ("*", cell.tag)]


class _Way(NamedTuple):
    """The cell `at` an index of a row that has `least` cells. With `carries`, a shorter row takes it from above."""

    tag: str
    at: int
    least: int
    carries: bool

    def __str__(self) -> str:
        place = str(self.at + 1) if self.at >= 0 else f"last(){self.at + 1 or ''}"
        step, full = f"{self.tag}[{place}]", f"tr[{self.tag}[{self.least}]]"
        if self.carries:
            return f"(self::{full}|preceding-sibling::{full}[1])[last()]/{step}"
        return f"self::{full}/{step}" if self.least > max(self.at + 1, -self.at) else step

    def cell(self, row: Box | None) -> Box | None:
        while row and len(cells := _cells(row, self.tag)) < self.least:
            row = row.sibling(-1) if self.carries else None
        return cells[self.at] if row else None


def _ways(model: Box) -> Iterator[_Way]:
    """Those that give the model cell in its own row, simplest first."""
    assert model.parent
    for carries in (False, True):
        for tag in (model.tag, "*"):
            siblings = _cells(model.parent, tag)
            for index in (siblings.index(model), siblings.index(model) - len(siblings)):
                for least in range(max(index + 1, -index), len(siblings) + 1):
                    yield _Way(tag, index, least, carries)


def _value(row: Box, column: int) -> Box | None:
    """A cell that spans columns is the value of the first of them."""
    cell = row.grid[column] if column < len(row.grid) else None
    return None if cell and column and row.grid[column - 1] is cell else cell


def column_slots(rows: Sequence[Box], sample: Sequence[Box]) -> Iterator[tuple[int, Slot, str | None]]:
    """Each column's number, its cells in the sample, and an XPath that is right in every row, if there is one."""
    for column in range(max(len(row.grid) for row in sample)):
        if found := {row: [cell] for row in sample if (cell := _value(row, column))}:
            (model,) = max(found.values(), key=lambda cells: len(cells[0].parent.children) if cells[0].parent else 0)
            right = (way for way in _ways(model) if all(way.cell(row) is _value(row, column) for row in rows))
            yield column, Slot(found, None), next(map(str, right), None)
