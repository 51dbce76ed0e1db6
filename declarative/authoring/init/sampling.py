"""Looking at some of many, so that time does not grow faster than the page."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def spread(items: Sequence[T], most: int) -> list[T]:
    """A sample from end to end. It takes neighbours in pairs, as even steps could fall in with alternating rows."""
    if len(items) <= most:
        return list(items)
    pairs = most // 2
    starts = (index * (len(items) - 2) // (pairs - 1) for index in range(pairs))
    return [items[index] for index in dict.fromkeys(start + step for start in starts for step in (0, 1))]
