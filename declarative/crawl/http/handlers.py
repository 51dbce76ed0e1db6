"""The download handlers for local files and for the browser."""

import asyncio
import shutil
from pathlib import Path

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.http import BodyFileResponse, Response, TextResponse
from w3lib.url import file_uri_to_path

from declarative.base import links
from declarative.base.errors import Failure
from declarative.crawl.http import meta


class LocalFiles(BaseDownloadHandler):
    """Serves only a block that starts at a local file, and only that file's folder."""

    lazy = True

    async def download_request(self, request: Request) -> Response:
        path, url = _allowed_path(request), links.without_fragment(request.url)
        if path.exists() and not path.is_file():
            raise Failure("it is not a plain file")
        limit = request.meta.get("download_maxsize", self.crawler.settings.getint("DOWNLOAD_MAXSIZE"))
        if 0 < limit < path.stat().st_size:
            raise Failure(f"the file is larger than the limit of {limit:,} bytes (DOWNLOAD_MAXSIZE)")
        target = request.meta.get("body_file")
        if target:
            await asyncio.to_thread(shutil.copyfile, path, target)
            return BodyFileResponse(url, body_file=target)
        return TextResponse(url, body=path.read_bytes())


def _allowed_path(request: Request) -> Path:
    client = meta.client_of(request)
    if client is None or not links.is_file(client.start):
        raise Failure("only a local page can lead to a local file")
    path = Path(file_uri_to_path(request.url)).resolve()
    if not path.is_relative_to(Path(file_uri_to_path(client.start)).resolve().parent):
        raise Failure("a local page can lead only to files in the first page's folder or below")
    return path


class Browser(BaseDownloadHandler):
    lazy = True

    async def download_request(self, request: Request) -> Response:
        from declarative.crawl.browser.render import render

        return await render(request, request.meta["declarative_chromium"])
