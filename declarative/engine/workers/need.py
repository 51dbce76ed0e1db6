"""Whether a run needs a worker, and whether it can have one."""

import os
import sys
from contextlib import suppress
from time import monotonic, thread_time, time

# The load is weighed after so many pages, and so many seconds of reading them.
_STRETCH_PAGES = 16
_STRETCH_SECONDS = 0.02
# Or after fewer pages, if they have so many links to follow.
_MANY_LINKS = 500
# A worker is worth its memory if this thread is busy for most of the time, and reading is a good part of its work.
_BUSY_SHARE = 0.75
_READING_SHARE = 0.2

_IMPORTED_AT = time()


class Load:
    """How this thread has spent its time since a stretch of pages began."""

    def __init__(self) -> None:
        self._began = monotonic()
        self._cpu_at_start = thread_time()
        self._pages = 0
        self._links = 0
        self._reading_seconds = 0.0

    def add_page(self, seconds: float, links: int) -> None:
        self._pages += 1
        self._links += links
        self._reading_seconds += seconds

    @property
    def can_be_weighed(self) -> bool:
        is_long = self._pages >= _STRETCH_PAGES or self._links >= _MANY_LINKS
        return is_long and self._reading_seconds >= _STRETCH_SECONDS

    @property
    def needs_worker(self) -> bool:
        busy = thread_time() - self._cpu_at_start
        return busy >= _BUSY_SHARE * (monotonic() - self._began) and self._reading_seconds >= _READING_SHARE * busy


def spare_cores() -> int:
    # Windows cannot give a process a socket as its input, and the executable of a frozen program is that program.
    if sys.platform == "win32" or not os.path.basename(sys.executable or "").lower().startswith("python"):
        return 0
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0)) - 1
    return (os.cpu_count() or 1) - 1


def has_code_changed() -> bool:
    """Whether a worker would import other code than this process has, as after an upgrade under a long watch."""
    for module in list(sys.modules.values()):
        # Some modules have no file, and those of an egg none of their own.
        with suppress(AttributeError, TypeError, OSError):
            if os.stat(module.__spec__.origin).st_ctime > _IMPORTED_AT:  # type: ignore[union-attr, arg-type]
                return True
    return False
