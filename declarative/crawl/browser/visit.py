"""One tab that gives pages one after another."""

from declarative.crawl.browser.chromium import Chromium
from declarative.engine.report import Report
from declarative.engine.requests import Browsing, Request, Visit


def open_visit(request: Request | None, browsing: Browsing, chromium: Chromium, report: Report) -> Visit:
    raise NotImplementedError
