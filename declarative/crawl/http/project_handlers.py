"""Requests in a project that has download handlers of its own, which know nothing of a spec's proxy or TLS options.

A handler that extends Scrapy's, as scrapy-playwright's does, only fetches a plain request, so libcurl takes those that
need such an option. Any other may itself be the way that requests must go, so those are refused.
"""

from collections.abc import Iterator
from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers import DownloadHandlers
from scrapy.exceptions import DownloadCancelledError
from scrapy.http import Response
from scrapy.responsetypes import responsetypes
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from declarative.base import links
from declarative.base.diagnostics import Problem
from declarative.base.errors import Failure, UsageError
from declarative.crawl.http import compression, meta
from declarative.crawl.http.failures import too_large
from declarative.crawl.http.proxies import proxy_for
from declarative.tree.requests import RequestOptions, RequestTemplate
from declarative.tree.selections import Link
from declarative.tree.spec import Spec

BROWSER_HANDLER = "declarative-browser"
CURL_HANDLER = "declarative-curl"
_CHOICE = "download_handler"


def _project_handlers(settings: BaseSettings) -> dict[str, Any]:
    """By scheme or by name."""
    by_scheme = {scheme: settings.getdict("DOWNLOAD_HANDLERS").get(scheme) for scheme in ("http", "https")}
    handlers = {**settings.getdict("DOWNLOAD_HANDLERS_BY_NAME"), **by_scheme}
    return {name: each for name, each in handlers.items() if each and not str(each).startswith("declarative.crawl.")}


def _extends_scrapys(handler: Any) -> bool:
    from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler

    try:
        return issubclass(load_object(handler), HTTP11DownloadHandler)
    except (ImportError, NameError, ValueError, TypeError):
        return False


def _curl_options(options: RequestOptions) -> list[str]:
    """Those that only libcurl can follow, but for a proxy."""
    given = {
        "-k": options.insecure,
        "--cacert": options.ca_file,
        "--cert": options.certificate,
        "--digest": options.digest_login,
        "--http1.1": options.only_http1,
    }
    return [name for name, value in given.items() if value]


def _refusal(needs: list[str], handler: Any) -> Problem:
    name = getattr(handler, "__name__", handler)
    return Problem(
        f"{' and '.join(needs)} cannot be used with the project's download handler {name}",
        "take the handler out of DOWNLOAD_HANDLERS for this spider",
    )


def _templates(spec: Spec) -> Iterator[RequestTemplate]:
    for block in spec.blocks:
        for each in (block.source, *(line.target for line in block.all_lines() if isinstance(line, Link))):
            if isinstance(each, RequestTemplate) and not each.options.render:
                yield each


def check_project_handlers(settings: BaseSettings, spec: Spec) -> None:
    """Raises UsageError if the spec itself shows that a request would be refused."""
    handlers = _project_handlers(settings)
    for scheme, other in (("http", "https://"), ("https", "http://")):
        if scheme not in handlers or _extends_scrapys(handlers[scheme]):
            continue
        for template in _templates(spec):
            needs = ["a proxy"] * bool(template.options.proxy) + _curl_options(template.options)
            if needs and not str(template.url[0]).lower().startswith(other):
                raise UsageError(_refusal(needs, handlers[scheme]))


class HandlerRouter:
    """Gives each request to its handler, and does for a project's handler what libcurl's does by itself."""

    def __init__(self, handlers: DownloadHandlers, settings: BaseSettings) -> None:
        self._download = handlers.download_request_async
        self._settings = settings
        self._project_handlers = _project_handlers(settings)

    async def download(self, request: Request) -> Response:
        if not links.is_web(request.url):
            return await self._download(request)
        choice = request.meta.get(_CHOICE) or links.origin(request.url)[0]
        handler = self._project_handlers.get(choice)
        if handler is None:
            return await self._by_handler(choice, request)
        client = meta.client_of(request)
        needs = _curl_options(client.options) if client else []
        uses_environment = self._settings.getbool("HTTPPROXY_ENABLED")
        if "proxy" not in request.meta and proxy_for(request.url, client, uses_environment=uses_environment):
            needs.insert(0, "a proxy")
        is_plain = _extends_scrapys(handler) and not request.meta.get("playwright") and _CHOICE not in request.meta
        if is_plain and (needs or request.meta.get("proxy")):
            return await self._by_handler(CURL_HANDLER, request)
        if needs:
            raise Failure(_refusal(needs, handler))
        return await self._by_project(request)

    async def _by_handler(self, name: str, request: Request) -> Response:
        """`name` may be a scheme, which spares Scrapy the parsing of the URL."""
        if _CHOICE in request.meta:
            return await self._download(request)
        request.meta[_CHOICE] = name
        try:
            return await self._download(request)
        finally:
            del request.meta[_CHOICE]  # a redirect may need another

    async def _by_project(self, request: Request) -> Response:
        request.meta.setdefault("download_timeout", self._settings.getfloat("DOWNLOAD_TIMEOUT"))
        if request.meta.get("body_file"):
            return await self._download(request)
        if self._settings.getbool("COMPRESSION_ENABLED"):
            request.headers.setdefault(b"Accept-Encoding", compression.ACCEPTED)
        response = await self._download(request)
        decoders = compression.decoders_for(response.headers.getlist(b"Content-Encoding"))
        if not decoders or not response.body:
            return response
        limit = request.meta.get("download_maxsize", self._settings.getint("DOWNLOAD_MAXSIZE"))
        try:
            body = b"".join(compression.decompress(iter([response.body]), decoders, limit))
        except compression.TooLarge:
            raise DownloadCancelledError(too_large(limit)) from None
        del response.headers[b"Content-Encoding"]
        kind = responsetypes.from_args(headers=response.headers, url=response.url, body=body)
        return kind(response.url, response.status, response.headers, body, response.flags, protocol=response.protocol)
