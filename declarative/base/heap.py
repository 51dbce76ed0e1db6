"""Keeping the memory of one page for the next."""

from declarative.base.limits import MIB


def keep_freed_memory() -> None:
    """glibc would give each page's tree back to the system and fault it in again, which adds a quarter to parsing.

    It keeps twice the largest block that was ever freed (see mallopt(3)), so one is made and freed here, untouched.
    """
    bytes(4 * MIB)
