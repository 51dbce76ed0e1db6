"""Among pages of many kinds: those that give no record, and those that may stand in for others."""

from collections import Counter

from msgspec import structs

from declarative.base.errors import Span
from declarative.engine.report import Report
from declarative.engine.verdicts import looks
from declarative.engine.verdicts.frames import Frame, frame_of, sign_of_another_kind
from declarative.extraction.documents import Document
from declarative.extraction.findings import Findings

_SITE_FRAMES = 6
_MANY = 3
_MOST_SORTS = 1000


class Strangers:
    """For one block that finds its own pages."""

    def __init__(self) -> None:
        self._site: list[Frame] = []
        self._sorts: Counter[Frame] = Counter()
        self._examples: dict[Frame, str] = {}
        self._passed_over = 0
        self._has_records = False
        # Those of the page that came nearest to giving a record.
        self._nearest: Findings | None = None

    def know(self, document: Document, *, gives_record: bool = False) -> None:
        """For a page that is one of the site's own."""
        self._has_records |= gives_record
        if len(self._site) < _SITE_FRAMES:
            self._site.append(frame_of(document))

    def note(self, document: Document) -> None:
        """For a page that may stand in for another, since it gives nothing or leads nowhere."""
        frame = frame_of(document)
        if frame not in self._sorts and len(self._sorts) >= _MOST_SORTS:
            self._sorts = Counter(dict(self._sorts.most_common(_MOST_SORTS // 2)))
            self._examples = {each: self._examples[each] for each in self._sorts}
        self._sorts[frame] += 1
        if frame not in self._examples:
            self._examples[frame] = f"{document.place.url}, where {looks.describe(document)}"

    def pass_over(self, document: Document, findings: Findings) -> None:
        """For a page that gives no record."""
        self._passed_over += 1
        self.note(document)
        if not self._has_records and (self._nearest is None or len(findings.hits) > len(self._nearest.hits)):
            findings.matches.clear()
            self._nearest = findings

    def conclude(self, where: Span, report: Report) -> None:
        if self._nearest and not self._has_records:
            # The lines that it lacks are then reported as having matched nothing.
            self._nearest.failures.clear()
            report.accept(self._nearest)
        if self._passed_over:
            pages = "1 page lacks" if self._passed_over == 1 else f"{self._passed_over:,} pages lack"
            report.warn(f'{pages} a line without "?", and so gave no record', where)
        for frame, count in self._sorts.most_common():
            if count >= _MANY and self._is_strange(frame):
                message = f"{count:,} pages are alike and unlike the site, as a bot check is"
                report.doubt(f"{message}; one is {self._examples[frame]}", where)

    def _is_strange(self, frame: Frame) -> bool:
        # A site's own login form is one of its kinds of page.
        plain = structs.replace(frame, asks_for_password=False)
        return bool(self._site) and sign_of_another_kind(plain, self._site, gave_nothing=False) is not None
