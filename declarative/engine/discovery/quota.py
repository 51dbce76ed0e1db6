"""Counting a block's pages against `--max-pages`."""


class Quota:
    """A lead that is to be read holds a place while it is fetched, so that no page is fetched in vain."""

    def __init__(self, limit: int | None) -> None:
        """Neither None nor 0 is a limit."""
        self._limit = limit or float("inf")
        self._used = 0
        self._held = 0

    @property
    def has_room(self) -> bool:
        return self._used + self._held < self._limit

    @property
    def is_used_up(self) -> bool:
        return self._used >= self._limit

    def hold(self) -> None:
        self._held += 1

    def release(self) -> None:
        self._held -= 1

    def use(self) -> None:
        self._used += 1
