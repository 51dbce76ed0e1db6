"""Redirects, with a location resolved as any other link is. A page that only refreshes at once is one too."""

import sys
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from string import punctuation
from typing import TYPE_CHECKING, Self
from urllib.parse import quote

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import BodyFileResponse, HtmlResponse, Response, TextResponse

from declarative.base import links, responses
from declarative.base.attachments import is_attachment
from declarative.base.errors import Failure
from declarative.base.limits import MIB
from declarative.crawl.http import meta
from declarative.crawl.http.transfer import is_page, media_type
from declarative.extraction.recognize import refreshes

if TYPE_CHECKING:
    from scrapy.downloadermiddlewares.redirect import RedirectMiddleware


class Redirects:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._statuses = set(map(int, crawler.settings.getlist("REDIRECT_HTTP_CODES")))

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("REDIRECT_ENABLED"):
            raise NotConfigured
        return cls(crawler)

    @cached_property
    def _scrapys(self) -> "RedirectMiddleware":
        """It makes the next request. Not having met the Referer middleware, it adds no Referer, as curl does not."""
        from scrapy.downloadermiddlewares.redirect import RedirectMiddleware

        middleware = RedirectMiddleware(self._crawler.settings)
        middleware.crawler = self._crawler
        # A spec may allow more than the setting does, so each request's `redirect_ttl` is the only limit.
        middleware.max_redirect_times = sys.maxsize
        return middleware

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if response.status == HTTPStatus.OK and (target := _refresh_target(request, response)):
            response = response.replace(status=HTTPStatus.SEE_OTHER.value)
            response.headers[b"Location"] = target
        if response.status not in self._statuses and "redirect_http_codes" not in request.meta:
            return response
        location = response.headers.get(b"Location")
        if location is None:
            return response
        request.meta.setdefault("redirect_ttl", self._crawler.settings.getint("REDIRECT_MAX_TIMES"))
        try:
            target = links.join(request.url, quote(location, safe=punctuation))
            response.headers[b"Location"] = target
            if not _may_follow(request, target):
                return response
            result = self._scrapys.process_response(request, response)
            if isinstance(result, Request):
                links.origin(result.url)
        except ValueError as error:
            raise Failure(f"it redirects to a bad URL: {error}") from None
        return result


def _as_stub(download: Response, path: Path) -> Response:
    """A download with its body, if that may be a page that only leads to the file."""
    headers = responses.Headers(download.headers)
    is_html = media_type(download.headers.get(b"Content-Type")) == "text/html"
    if not is_html or is_attachment(headers) or path.stat().st_size > MIB:
        return download
    return HtmlResponse(download.url, headers=download.headers, body=path.read_bytes())


def _refresh_target(request: Request, response: Response) -> str | None:
    wanted = meta.wanted_by(request)
    if wanted is None or not wanted.client.options.follows_refreshes or wanted.scripts is not None:
        return None
    if isinstance(response, BodyFileResponse):
        response = _as_stub(response, Path(request.meta["body_file"]))
    if not isinstance(response, TextResponse) or not links.is_web(response.url):
        return None
    if b"Refresh" not in response.headers and not refreshes.may_have_refresh(response.body):
        return None
    kind = media_type(response.headers.get(b"Content-Type"))
    if meta.SKIPPED in response.flags or not (is_page(kind) or kind == "text/plain"):
        return None
    headers = responses.Headers(response.headers)
    page = responses.Response(response.url, None, kind, response.encoding, headers=headers, body=response.body)
    refresh = refreshes.refresh_of(page, refreshes.AT_ONCE)
    return refresh.url if refresh else None


def _may_follow(request: Request, url: str) -> bool:
    wanted = meta.wanted_by(request)
    return wanted is None or wanted.follows is None or wanted.follows(url)
