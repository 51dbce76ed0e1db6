"""The download handler for http and https, on libcurl. It makes one hop, and keeps no cookies."""

import math
import re
from contextlib import ExitStack, closing, suppress
from typing import BinaryIO

import pycurl
from scrapy import Request, signals
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
)
from scrapy.http import Headers, Response

from declarative.base import links
from declarative.base.diagnostics import Problem
from declarative.base.errors import Failure
from declarative.base.escapes import to_bytes
from declarative.crawl.http import compression, meta
from declarative.crawl.http.address_guard import AddressGuard, GuardedConnection, bound_secrets, check_secrets
from declarative.crawl.http.failures import proxy_refusal
from declarative.crawl.http.proxies import proxy_for
from declarative.crawl.http.retries import is_repeatable
from declarative.crawl.http.tls import CurlOptions, Tls
from declarative.crawl.http.transfer import HTTP2_ERRORS, ObservedTransfer, Transfer
from declarative.crawl.internals import receivers
from declarative.engine.fetching.client import Origin
from declarative.engine.fetching.retries import RETRIED_STATUSES

_LINE_BREAK = re.compile(rb"[\r\n\0]")
# libcurl sends these of its own accord, unless it is given them with no value.
_UNASKED_HEADERS = (b"accept", b"content-type", b"expect", b"user-agent")
_BODY_METHODS = ("POST", "PUT", "PATCH")
_PROTOCOLS = {
    pycurl.CURL_HTTP_VERSION_1_0: "HTTP/1.0",
    pycurl.CURL_HTTP_VERSION_1_1: "HTTP/1.1",
    pycurl.CURL_HTTP_VERSION_2_0: "h2",
}
_ALWAYS: CurlOptions = {
    pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
    pycurl.PATH_AS_IS: 1,
    pycurl.NOSIGNAL: 1,
    pycurl.BUFFERSIZE: 1 << 17,
}
_IDLE_CONNECTIONS = 64
# A file may take as long as it needs, but not below so many bytes a second.
_SLOWEST_FILE = 1024
_LONGEST_TIMEOUT = 2_000_000


class _BrokenHttp2(Exception):
    """The same request may well work over HTTP/1.1."""


class CurlHandler(BaseDownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._max_size = settings.getint("DOWNLOAD_MAXSIZE")
        self._bind_address = settings["DOWNLOAD_BIND_ADDRESS"]
        self._asks_for_compression = settings.getbool("COMPRESSION_ENABLED")
        self._uses_proxy_variables = settings.getbool("HTTPPROXY_ENABLED")
        self._is_observed = receivers(crawler, signals.headers_received) or receivers(crawler, signals.bytes_received)
        self._tls = Tls(settings)
        self._guard = AddressGuard.from_settings(settings)
        self._bound_secrets = bound_secrets(settings)
        self._http1_origins: set[Origin] = set()
        self._last_route: object = None
        self._last_proxy: str | None = None
        # Each with the options that it still has.
        self._idle_handles: list[tuple[pycurl.Curl, CurlOptions]] = []
        self._multi = pycurl.AsyncCurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, max(_IDLE_CONNECTIONS, settings.getint("CONCURRENT_REQUESTS")))

    async def close(self) -> None:
        await self._multi.aclose()
        while self._idle_handles:
            self._idle_handles.pop()[0].close()

    async def download_request(self, request: Request) -> Response:
        try:
            return await self._download(request)
        except _BrokenHttp2 as error:
            self._http1_origins.add(links.origin(request.url))
            if not is_repeatable(request):
                hint = "add --http1.1, since a request that may have arrived is not sent again"
                raise DownloadFailedError(Problem(f"the site's HTTP/2 broke: {error}", hint)) from None
        return await self._download(request)

    async def _download(self, request: Request) -> Response:
        if not request.meta.get("body_file"):
            return await self._perform(request, self._transfer(request, None))
        with ExitStack() as stack:
            return await self._perform(request, self._transfer(request, _open_body_file(request, stack)))

    def _transfer(self, request: Request, file: BinaryIO | None) -> Transfer:
        limit = request.meta.get("download_maxsize", self._max_size)
        if self._is_observed:
            return ObservedTransfer(request, limit, file, self.crawler)
        return Transfer(request, limit, file)

    async def _perform(self, request: Request, transfer: Transfer) -> Response:
        options = self._options(request)
        if self._bound_secrets:
            check_secrets(request, self._bound_secrets)
        if self._guard is None:
            return await self._send(request, transfer, options)
        with closing(GuardedConnection(self._guard, request)) as connection:
            options |= await connection.options(has_proxy=bool(options[pycurl.PROXY]))
            try:
                return await self._send(request, transfer, options)
            except DownloadConnectionRefusedError as error:
                raise connection.refusal or error from None

    async def _send(self, request: Request, transfer: Transfer, options: CurlOptions) -> Response:
        handle, last_options = self._idle_handles.pop() if self._idle_handles else (pycurl.Curl(), {})
        try:
            # Most requests differ only in their URL. A digest's nonce must not go with the next one.
            if options != last_options or pycurl.HTTPAUTH in options:
                handle.reset()
                for option, value in options.items():
                    handle.setopt(option, value)
            # A login in a link is a page's doing. The spec's own is in the headers.
            handle.setopt(pycurl.URL, links.without_user(request.url) if meta.wanted_by(request) else request.url)
            handle.setopt(pycurl.HEADERFUNCTION, transfer.head_lines.append)
            handle.setopt(pycurl.WRITEFUNCTION, transfer.write)
            await self._multi.add_handle(handle)
        except pycurl.error as error:
            request.meta[meta.UNSENT] = handle.getinfo(pycurl.REQUEST_SIZE) == 0
            failure = _tunnel_failure(handle.getinfo(pycurl.HTTP_CONNECTCODE))
            failure = failure or self._failure(request, transfer, *error.args)
            if failure is not None and error.args[0] in HTTP2_ERRORS and pycurl.HTTP_VERSION not in options:
                failure = _BrokenHttp2(error.args[-1])
            if failure is not None:
                self._idle_handles.append((handle, {}))
                raise failure from None
        request.meta["download_latency"] = handle.getinfo(pycurl.STARTTRANSFER_TIME)
        protocol = _PROTOCOLS.get(handle.getinfo(pycurl.INFO_HTTP_VERSION))
        # The handle of a cancelled request is not reused, since libcurl lets go of it only later.
        self._idle_handles.append((handle, options))
        return await transfer.response(protocol)

    def _failure(self, request: Request, transfer: Transfer, code: int, detail: str = "") -> Exception | None:
        if code == pycurl.E_OPERATION_TIMEDOUT:
            seconds = request.meta.get("download_timeout", self._timeout)
            return DownloadTimeoutError(f"timed out after {seconds:g} s (DOWNLOAD_TIMEOUT, unless the spec sets it)")
        if code == pycurl.E_COULDNT_CONNECT and self._proxy(request):
            return DownloadConnectionRefusedError("the connection to the proxy was refused, or has no route")
        if code == pycurl.E_COULDNT_RESOLVE_PROXY:  # libcurl's words may hold the whole URL, with its password
            proxy = (self._proxy(request) or "").rpartition("@")[2]
            return CannotResolveHostError(f"the proxy was not found: {proxy}")
        return transfer.error_for(code, detail)

    def _options(self, request: Request) -> CurlOptions:
        url, client = request.url, meta.client_of(request)
        options: CurlOptions = {
            **_ALWAYS,
            pycurl.HTTPHEADER: _header_lines(request.headers, self._accepted_encodings(request)),
            **_method_options(request),
            **self._time_options(request),
            **self._route_options(request),
        }
        if url[:6].lower() == "https:":
            options |= self._tls.for_site(url, client)
        if (client and client.options.only_http1) or (self._http1_origins and links.origin(url) in self._http1_origins):
            options[pycurl.HTTP_VERSION] = pycurl.CURL_HTTP_VERSION_1_1
        login = client and client.digest_login_for(url)
        if login:
            options |= {pycurl.HTTPAUTH: pycurl.HTTPAUTH_DIGEST, pycurl.USERPWD: to_bytes(login)}
        return options

    def _accepted_encodings(self, request: Request) -> bytes:
        if self._asks_for_compression and not request.meta.get("body_file"):
            return compression.ACCEPTED
        return b"identity"

    def _time_options(self, request: Request) -> CurlOptions:
        seconds = min(request.meta.get("download_timeout", self._timeout), _LONGEST_TIMEOUT)
        wanted = meta.wanted_by(request)
        if wanted is not None and request.meta.get("body_file") and not wanted.client.options.timeout:
            return {
                pycurl.CONNECTTIMEOUT: math.ceil(seconds),
                pycurl.LOW_SPEED_TIME: math.ceil(seconds),
                pycurl.LOW_SPEED_LIMIT: _SLOWEST_FILE,
            }
        return {pycurl.TIMEOUT_MS: math.ceil(seconds * 1000)}

    def _proxy(self, request: Request) -> str | None:
        if "proxy" in request.meta:  # from a middleware of the project
            chosen: str | None = request.meta["proxy"]
            return chosen
        client = meta.client_of(request)
        # Reading the environment is slow, and most requests go the way of the one before.
        route = (links.origin(request.url), client, client and client.proxy, client and client.session.shared.version)
        if route != self._last_route:
            self._last_proxy = proxy_for(request.url, client, uses_environment=self._uses_proxy_variables)
            self._last_route = route
        return self._last_proxy

    def _route_options(self, request: Request) -> CurlOptions:
        proxy = self._proxy(request)
        # Empty, and not unset, or libcurl would read the environment again.
        options: CurlOptions = {pycurl.PROXY: to_bytes(proxy or ""), pycurl.NOPROXY: ""}
        request.meta[meta.SEEN_BY_PROXY] = links.is_web(proxy or "") and request.url[:5].lower() == "http:"
        if proxy:
            logins = request.headers.getlist(b"Proxy-Authorization")
            options[pycurl.PROXYHEADER] = [_header_line(b"Proxy-Authorization", login) for login in logins]
            options |= self._tls.for_proxy
        address = request.meta.get("bindaddress", self._bind_address)
        if address:
            options[pycurl.INTERFACE] = address if isinstance(address, str) else address[0]
        return options


def _tunnel_failure(status: int) -> Exception | None:
    """For a proxy's answer to CONNECT. Its refusal stands, and its other failures may pass."""
    if status < 300:
        return None
    kind = DownloadConnectionRefusedError if status in RETRIED_STATUSES else Failure
    return kind(proxy_refusal(status))


def _open_body_file(request: Request, stack: ExitStack) -> BinaryIO:
    try:
        file = open(request.meta["body_file"], "wb")  # noqa: SIM115
    except OSError as error:
        raise Failure(f"cannot write it: {error.strerror}") from None
    # The transfer closes a file that is whole. This one is closed after an error, which says more.
    stack.enter_context(suppress(OSError))
    stack.callback(file.close)
    return file


def _method_options(request: Request) -> CurlOptions:
    if request.method == "GET" and not request.body:
        return {}
    if request.method == "HEAD":
        return {pycurl.NOBODY: 1}
    options: CurlOptions = {pycurl.CUSTOMREQUEST: request.method}
    if request.body or request.method in _BODY_METHODS:
        options[pycurl.POSTFIELDS] = request.body
    if not is_repeatable(request):
        # libcurl silently sends a request again when a reused connection closes without a reply.
        options[pycurl.FRESH_CONNECT] = 1
    return options


def _header_line(name: bytes, value: bytes) -> bytes:
    """Raises Failure, since libcurl would send a line break as it is."""
    line = name + b": " + value if value else name + b";"
    if _LINE_BREAK.search(line):
        raise Failure(f"the header {name.decode(errors='replace')} cannot hold a line break")
    return line


def _header_lines(headers: Headers, accepted_encodings: bytes) -> list[bytes]:
    lines = []
    sent = set()
    for name, values in dict.items(headers):
        # In a tunnel the proxy's login would reach the site, and libcurl measures the body itself.
        if values and name.lower() not in (b"proxy-authorization", b"content-length"):
            sent.add(name.lower())
            lines += [_header_line(name, value) for value in values]
    if b"accept-encoding" not in sent:
        lines.append(b"Accept-Encoding: " + accepted_encodings)
    return lines + [name + b":" for name in _UNASKED_HEADERS if name not in sent]
