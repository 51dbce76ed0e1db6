"""The options of `submit`, which a project's job has too."""

from msgspec import Struct

# The greatest value of each option that is a number. The least is 1.
MOST_SHARDS, LONGEST_TIMEOUT, LONGEST_STALL = 10_000, 86_400, 30 * 86_400


class Remote(Struct, frozen=True, kw_only=True):
    """The Scrapyd servers that run a crawl, and how many seconds they are waited for."""

    to: tuple[str, ...]
    shards: int | None = None
    project: str = "declarative"
    timeout: float = 30
    stall_timeout: float = 1800
