"""Numbering names that repeat: `size`, `size_2`, `size_3`."""

from collections.abc import Iterable


class DistinctNames:
    """Hands out each name once. Spreadsheets and databases cannot tell apart two that differ only in case."""

    def __init__(self, taken: Iterable[str] = (), *, ignore_case: bool = True) -> None:
        self._key = str.casefold if ignore_case else str
        self._taken = set(map(self._key, taken))
        self._last_numbers: dict[str, int] = {}

    def take(self, name: str, longest: int | None = None, *, number: int = 2) -> str:
        """Return the name, with `number` or a later one if it is not free. It is cut to be no longer than `longest`."""
        free = name[:longest]
        while self._key(free) in self._taken:
            number = self._last_numbers[name] = max(number, self._last_numbers.get(name, 0) + 1)
            suffix = f"_{number}"
            free = name[: longest and longest - len(suffix)] + suffix
        self._taken.add(self._key(free))
        return free


def distinct_names(names: Iterable[str]) -> list[str]:
    """The names, with a number after those that repeat an earlier one. The first of each is never changed."""
    names = list(names)
    numbered = DistinctNames(names, ignore_case=False)
    firsts = {name: index for index, name in reversed(list(enumerate(names)))}
    return [name if firsts[name] == index else numbered.take(name) for index, name in enumerate(names)]
