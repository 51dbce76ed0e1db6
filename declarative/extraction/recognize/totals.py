"""Is this last row of a table the total of those above it?"""

import re
from collections.abc import Sequence

from declarative.base.errors import Failure

_LABEL = re.compile(
    r"\W*((grand|overall) )?(total(s|e|es|t)?|total g[ée]n[ée]ral|sum(me|ma)?|gesamt(summe|ergebnis)?|insgesamt"
    r"|totaal|suma|razem|celkem|yhteensä|összesen|toplam|итого|всего|разом|合計|合计|总计|總計|합계)\W*",
    re.IGNORECASE,
)
# Without a label, fewer rows may add up by chance.
_ROWS_WITHOUT_LABEL = 3


def _numbers(cells: Sequence[str], mark: str) -> list[float] | None:
    from declarative.extraction.filters.numbers import read_number

    try:
        return [read_number(cell, mark, "") for cell in cells if any(map(str.isdigit, cell))]
    except Failure:
        return None


def _is_sum(total: float, parts: list[float]) -> bool:
    """Each part may have been rounded to cents. In a column of ranks, 3 follows 1 and 2."""
    is_count = [*parts, total] == list(range(1, len(parts) + 2))
    return bool(total) and not is_count and abs(sum(parts) - total) <= 0.005 * len(parts)


def _kind_of_summary(cell: str, column: Sequence[str]) -> str | None:
    for mark in ".,":
        own = _numbers([cell], mark)
        parts = own and _numbers(column, mark)
        if own and parts and _is_sum(own[0], parts):
            return "sum"
        if own and parts and min(parts) <= own[0] <= max(parts):
            return "average"
    return None


def _lacks_a_name(row: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """An empty first cell sets a row apart only if all others have theirs filled."""
    return not row[0].strip() and len(above) >= _ROWS_WITHOUT_LABEL and all(other[0].strip() for other in above)


def is_total_row(row: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """Its label proves nothing, since a company is called Total. Its numbers must be sums, or sums and averages."""
    filled = [(index, cell) for index, cell in enumerate(row) if any(map(str.isalnum, cell))]
    has_label = bool(filled) and _LABEL.fullmatch(filled[0][1]) is not None
    if not has_label and not _lacks_a_name(row, above):
        return False
    kinds = set()
    for index, cell in filled[has_label:]:
        kinds.add(_kind_of_summary(cell, [other[index] for other in above if index < len(other)]))
        if None in kinds:
            return False
    return kinds == {"sum"} or (has_label and kinds == {"sum", "average"})
