"""scrapy-deltafetch's settings and stats, over our state. As shipped it marks pages before their items are stored."""

from scrapy.crawler import Crawler
from scrapy_deltafetch import DeltaFetch

from declarative.output.watch.state import State


class SeenRecords(DeltaFetch):  # type: ignore[misc]
    """Awaited requests pass by spider middlewares, so the walk asks. The finisher marks what was stored."""

    def __init__(self, state: State, crawler: Crawler) -> None:
        super().__init__(state.path.parent, crawler.settings.getbool("DELTAFETCH_RESET"), crawler.stats)
        self._state = state
        if self.reset:
            state.forget_seen()

    def has(self, key: bytes) -> bool:
        if seen := self._state.has_seen(key):
            self.stats.inc_value("deltafetch/skipped")
        return seen
