"""What went wrong in one run."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from msgspec import Struct

from declarative.base.errors import Span, printable
from declarative.base.secrets import Secrets
from declarative.tree.queries import Query
from declarative.tree.selections import Need, Selection
from declarative.tree.steps import Scrape

logger = logging.getLogger("declarative")

_SHOWN_FOR_A_LINE = 5
_KEPT = 100


class Observer(Protocol):
    """Sees what each line of a spec does, for `explain`."""

    def searched(self, line: Selection, query: Query, node: Any, document: Any, matches: Sequence[Any]) -> None: ...

    def gave(self, line: Selection, value: Any) -> None: ...

    def scraped(self, step: Scrape, url: str, html: str, records: list[dict[str, Any]]) -> None: ...


class Tally:
    """How often one line of the spec matched and missed."""

    __slots__ = ("hits", "misses", "need", "text", "where")

    def __init__(self, where: Span, text: str, need: Need) -> None:
        self.where, self.text, self.need = where, text, need
        self.hits = self.misses = 0


class Doubt(Struct, frozen=True):
    """A sign that the run may lack records. It is a warning, unless the run would cost data."""

    message: str
    where: Span


class Report:
    def __init__(self, secrets: Secrets, strict: bool = False) -> None:
        self.secrets = secrets
        self.failure_count = 0
        # Of the failures, those of pages that a record's link led to. Such a record is `flawed`.
        self.followed_failure_count = 0
        self.doubts: list[Doubt] = []
        # A site has turned a login down, which must then never be tried again.
        self.login_refused = False
        # The run's listing had more than one page, so it may have shifted while it was read.
        self.has_paged = False
        self.messages: list[str] = []
        self.warnings: list[str] = []
        self.tallies: dict[Span, Tally] = {}
        self.observer: Observer | None = None
        self.pages = 0
        self.records = 0
        self._strict = strict
        self._repeats: Counter[Span] = Counter()
        self._held: list[tuple[str, Span | None]] | None = None

    def fail(self, message: str, where: Span | None = None) -> None:
        """Of the failures of one line, only the first few are shown."""
        if self._held is not None:
            self._held.append((message, where))
            return
        self.failure_count += 1
        if where:
            self._repeats[where] += 1
            if self._repeats[where] > _SHOWN_FOR_A_LINE:
                return
        message = self._safe(message, where)
        if len(self.messages) < _KEPT:
            self.messages.append(message)
        logger.error("%s", message)

    def warn(self, message: str, where: Span | None = None) -> None:
        message = self._safe(message, where)
        if len(self.warnings) < _KEPT:
            self.warnings.append(message)
        logger.warning("%s", message)

    def _safe(self, message: str, where: Span | None) -> str:
        return printable(self.secrets.mask(f"{where}: {message}" if where else message))

    @contextmanager
    def tentatively(self) -> Iterator[Callable[[], None]]:
        """Gives a function that takes back the failures and matches so far, for a page that turns out to be none."""
        held: list[tuple[str, Span | None]] = []
        hits = [(tally, tally.hits) for tally in self.tallies.values()]

        def take_back() -> None:
            held.clear()
            for tally, before in hits:
                tally.hits = before

        self._held = held
        try:
            yield take_back
        finally:
            self._held = None
            for message, where in held:
                self.fail(message, where)

    def tally(self, where: Span, text: str, need: Need) -> Tally:
        return self.tallies.setdefault(where, Tally(where, text, need))

    def unmatched(self) -> list[Tally]:
        """The lines that were tried, matched nothing and may not."""
        tallies = (t for t in self.tallies.values() if t.misses and not t.hits and t.need is not Need.OPTIONAL)
        return sorted(tallies, key=lambda tally: tally.where.start)

    def judge_matches(self, strict: bool = False) -> None:
        """Report the unmatched lines."""
        for tally in self.unmatched():
            message = f"{tally.where}: {tally.text} matched nothing\n{tally.where.excerpt()}"
            if tally.need is Need.REQUIRED:
                self.fail(f'{message} if it may be absent, end its name with "?"')
            elif strict or self._strict:
                self.fail(message)
            else:
                self.warn(message)

    def sum_up(self) -> None:
        for where, count in self._repeats.items():
            if count > _SHOWN_FOR_A_LINE:
                logger.error("%s", self._safe(f"failed {count - _SHOWN_FOR_A_LINE} more times", where))
