"""Download handlers: Scrapy's own, built when first needed, and the way into the browser."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response, TextResponse
from w3lib.url import file_uri_to_path

from declarative.base import links
from declarative.base.errors import Failure
from declarative.crawl.http.connections import Connections


class Http(HTTP11DownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._pool._factory = Connections
        factory: Any = self._contextFactory
        # Each call loads the root certificates again, which costs more than a handshake.
        factory.creatorForNetloc = lru_cache(maxsize=64)(factory.creatorForNetloc)


class InsecureHttp(Http):
    """For `-k`. It has connections of its own, so that no other block is handed one that was not checked."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._contextFactory._verify_certificates = False  # type: ignore[attr-defined]


class LocalFiles(BaseDownloadHandler):
    lazy = True

    async def download_request(self, request: Request) -> Response:
        urls = (request.url, request.meta["declarative_trip"].start)
        path, first = (Path(file_uri_to_path(url)).resolve() for url in urls)
        if not path.is_relative_to(first.parent):
            raise Failure("a local page can lead only to files in the first page's folder or below")
        if path.exists() and not path.is_file():
            raise Failure("it is not a plain file")
        if 0 < (limit := self.crawler.settings.getint("DOWNLOAD_MAXSIZE")) < path.stat().st_size:
            raise Failure(f"the file is larger than the limit of {limit:,} bytes (DOWNLOAD_MAXSIZE)")
        return TextResponse(links.without_fragment(request.url), body=path.read_bytes())


class Browser(BaseDownloadHandler):
    lazy = True

    async def download_request(self, request: Request) -> Response:
        from declarative.crawl.browser.render import render

        return await render(request, request.meta["declarative_chromium"])
