"""One reply as libcurl delivers it: its headers, its body within the limit, and what an error of libcurl's means."""

import asyncio
import re
import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pycurl
from scrapy import Request, exceptions, signals
from scrapy.crawler import Crawler
from scrapy.http import BodyFileResponse, Headers, Response, TextResponse
from scrapy.responsetypes import responsetypes

from declarative.base import links, responses
from declarative.base.diagnostics import Problem
from declarative.base.errors import Failure
from declarative.crawl.http import meta
from declarative.crawl.http.compression import Decoder, TooLarge, decoders_for, decompress
from declarative.crawl.http.failures import too_large
from declarative.crawl.internals import TitledHeaders

_STOP = -1
_FILE_CHUNK = 1 << 18
_LONGEST_NUMBER = 20
_PAGE_TYPES = ("text/html", "application/xhtml+xml", "")

# libcurl's codes that pycurl has no name for.
_E_WEIRD_SERVER_REPLY = 8
_E_HTTP2_STREAM = 92
_E_TOO_LARGE = 100

_NOT_HTTP = (exceptions.DownloadFailedError, "the reply is not HTTP")
_ERRORS: dict[int, tuple[type[Exception], str]] = {
    pycurl.E_UNSUPPORTED_PROTOCOL: _NOT_HTTP,
    _E_WEIRD_SERVER_REPLY: (exceptions.DownloadFailedError, "the reply is not valid HTTP: {detail}"),
    pycurl.E_URL_MALFORMAT: (Failure, "it is not a valid URL: {detail}"),
    pycurl.E_COULDNT_RESOLVE_HOST: (exceptions.CannotResolveHostError, "the host was not found"),
    pycurl.E_COULDNT_CONNECT: (
        exceptions.DownloadConnectionRefusedError,
        "the connection was refused, or has no route",
    ),
    pycurl.E_SSL_CONNECT_ERROR: (exceptions.DownloadFailedError, "the TLS handshake failed: {detail}"),
    pycurl.E_PEER_FAILED_VERIFICATION: (
        Failure,
        "its TLS certificate cannot be trusted (curl's -k turns the check off)",
    ),
    pycurl.E_SSL_CERTPROBLEM: (Failure, "the client's certificate cannot be used: {detail}"),
    pycurl.E_BAD_FUNCTION_ARGUMENT: (Failure, "the request cannot be sent: {detail}"),
    pycurl.E_SSL_CACERT_BADFILE: (Failure, "the root certificates cannot be read: {detail}"),
    pycurl.E_PARTIAL_FILE: (exceptions.ResponseDataLossError, "the body was cut off"),
    pycurl.E_GOT_NOTHING: (exceptions.DownloadFailedError, "the connection was reset before the reply was whole"),
    _E_TOO_LARGE: (Failure, "the reply's headers are larger than 300 KiB, or one of them than 100 KiB"),
}
HTTP2_ERRORS = (pycurl.E_HTTP2, _E_HTTP2_STREAM)
_BROKEN = (pycurl.E_RECV_ERROR, pycurl.E_SEND_ERROR, *HTTP2_ERRORS)
# As OpenSSL, GnuTLS and Schannel word it.
_NO_TLS_GOODBYE = re.compile("unexpected (tls )?eof|missing close_notify", re.IGNORECASE)
_OLD_TLS = Problem(
    "the server's TLS lacks secure renegotiation (RFC 5746), so OpenSSL refuses it",
    "open it with browser in place of curl",
)


def media_type(content_type: bytes | None) -> str:
    return (content_type or b"").partition(b";")[0].strip().lower().decode("latin-1")


def is_page(media_type: str) -> bool:
    return media_type in _PAGE_TYPES


def _parse_head(lines: list[bytes]) -> tuple[int, Headers]:
    """The last status and its headers. Those of a proxy, a `100 Continue` or a digest's challenge come before it."""
    status = 0
    fields: dict[bytes, list[bytes]] = {}
    for line in lines:
        if line.startswith(b"HTTP/"):
            status, fields = int(line.split(None, 2)[1][:3]), {}
            continue
        name, colon, value = line.partition(b":")
        if colon:
            fields.setdefault(name.title(), []).append(value.strip())
    headers = TitledHeaders()
    dict.update(headers, fields)  # they are in its form already
    return status, headers


class Transfer:
    """libcurl appends to `head_lines` and calls `write`. With Scrapy's `body_file`, the body goes to that `file`."""

    # Set together with the status.
    headers: Headers

    def __init__(self, request: Request, limit: int, file: BinaryIO | None) -> None:
        self.head_lines: list[bytes] = []
        self.status = 0
        self._request = request
        self._has_file = bool(request.meta.get("body_file"))
        self._wanted = meta.wanted_by(request)
        self._limit = limit
        self._file = file
        self._chunks: list[bytes] = []
        self._size = 0
        self._is_skipped = False
        self._error: Exception | None = None

    def write(self, chunk: bytes) -> int | None:
        if not self.status:
            self._begin_body()
        self._size += len(chunk)
        if 0 < self._limit < self._size:
            self._error = self._too_large()
        if self._error or self._is_skipped:
            return _STOP
        if self._file is None:
            self._chunks.append(chunk)
            return None
        try:
            self._file.write(chunk)
        except OSError as error:
            self._error = Failure(f"cannot write it: {error.strerror}")
            return _STOP
        return None

    def _read_head(self) -> None:
        self.status, self.headers = _parse_head(self.head_lines)

    def _stated_size(self) -> int | None:
        stated = self.headers.get(b"Content-Length") or b""
        if stated.isdigit() and len(stated) < _LONGEST_NUMBER:
            return int(stated)
        return None

    def _begin_body(self) -> None:
        self._read_head()
        if self._has_file and not self._is_success:
            # Only the status counts. A short body is still read, which keeps the connection open.
            self._file, self._limit = None, _FILE_CHUNK
        if self._is_success and self._wanted is not None and self._wanted.wants_only_pages:
            self._is_skipped = not is_page(media_type(self.headers.get(b"Content-Type")))
        if 0 < self._limit < (self._stated_size() or 0):
            self._error = self._too_large()

    @property
    def _is_success(self) -> bool:
        return 200 <= self.status < 300

    def _too_large(self) -> Exception:
        if self._wanted is not None and self._has_file:
            message = too_large(self._limit, setting="DECLARATIVE_MAX_DOWNLOAD_SIZE")
        else:
            message = too_large(self._limit, is_from_spec="download_maxsize" in self._request.meta)
        return exceptions.DownloadCancelledError(message)

    def error_for(self, code: int, detail: str) -> Exception | None:
        """What an error of libcurl's means, or None if the response is as whole as it needs to be."""
        if self._is_skipped or (self.status and self._has_file and not self._is_success):
            return None
        if self._error is not None:
            return self._error
        if self._ends_with_connection() and _NO_TLS_GOODBYE.search(detail):
            return None  # many servers close TLS without its goodbye, which is still no reset
        if "unsafe legacy renegotiation" in detail:
            return Failure(_OLD_TLS)
        if code in _BROKEN:
            if "too large" in detail.lower():
                code = _E_TOO_LARGE
            elif self.status:
                code = pycurl.E_PARTIAL_FILE
            elif "reset" in detail.lower():
                code = pycurl.E_GOT_NOTHING
        kind, message = _ERRORS.get(code, (exceptions.DownloadFailedError, "{detail}"))
        return kind(message.format(detail=detail))

    def _ends_with_connection(self) -> bool:
        if not self.status:
            return False
        is_measured = b"Content-Length" in self.headers or b"Transfer-Encoding" in self.headers
        statuses = [line for line in self.head_lines if line.startswith(b"HTTP/")]
        return not is_measured and statuses[-1].startswith(b"HTTP/1")

    async def response(self, protocol: str | None) -> Response:
        """Raises one of Scrapy's download errors, or Failure."""
        if not self.status:
            self._read_head()
        url = links.without_fragment(self._request.url)
        try:
            if self._has_file:
                await self._finish_file()
                path = self._request.meta["body_file"]
                return BodyFileResponse(url, self.status, self.headers, protocol=protocol, body_file=path)
            body = self._body()
        except TooLarge:
            raise self._too_large() from None
        kind: type[Response] = TextResponse
        if self._wanted is None:
            kind = responsetypes.from_args(headers=self.headers, url=url, body=body)
        response = kind(url, self.status, body=body, protocol=protocol)
        response.headers = self.headers
        if self._is_skipped:
            response.flags.append(meta.SKIPPED)
        return response

    def _take_decoders(self) -> list[Decoder]:
        decoders = decoders_for(self.headers.getlist(b"Content-Encoding"))
        if decoders:
            del self.headers[b"Content-Encoding"]
        return decoders

    def _body(self) -> bytes:
        body = b"".join(self._chunks)
        self._chunks.clear()
        decoders = self._take_decoders()
        if not body or not decoders:
            return body
        try:
            return b"".join(decompress(iter([body]), decoders, self._limit))
        except (exceptions.DecompressionError, TooLarge):
            if self._is_success:
                raise
            return b""  # the status of an error or a redirect counts, however broken its body

    async def _finish_file(self) -> None:
        if self._file is None or not self._size:
            return
        try:
            self._file.close()
            path = Path(self._request.meta["body_file"])
            stays_packed = self._wanted and self._wanted.stays_packed
            if stays_packed and stays_packed(path, responses.Headers(self.headers)):
                return
            if decoders := self._take_decoders():
                await asyncio.to_thread(_decompress_file, path, decoders, self._limit)
        except OSError as error:
            raise Failure(f"cannot write it: {error.strerror}") from None


class ObservedTransfer(Transfer):
    """Sends Scrapy's signals for headers and bytes. A receiver that stops the download makes it fail."""

    def __init__(self, request: Request, limit: int, file: BinaryIO | None, crawler: Crawler) -> None:
        super().__init__(request, limit, file)
        self._crawler = crawler

    def write(self, chunk: bytes) -> int | None:
        if super().write(chunk) is None:
            self._send(signals.bytes_received, data=chunk)
        return _STOP if self._error or self._is_skipped else None

    def _read_head(self) -> None:
        super()._read_head()
        self._send(signals.headers_received, headers=self.headers, body_length=self._stated_size())

    def _send(self, signal: object, **arguments: object) -> None:
        crawler = self._crawler
        for _, result in crawler.signals.send_catch_log(
            signal, request=self._request, spider=crawler.spider, **arguments
        ):
            if isinstance(getattr(result, "value", None), exceptions.StopDownload):
                self._error = exceptions.DownloadCancelledError("a component of the project stopped the download")


def _decompress_file(path: Path, decoders: list[Decoder], limit: int) -> None:
    with path.open("r+b") as file, tempfile.TemporaryFile(dir=path.parent) as packed:
        shutil.copyfileobj(file, packed)
        packed.seek(0)
        file.seek(0)
        file.writelines(decompress(iter(partial(packed.read, _FILE_CHUNK), b""), decoders, limit))
        file.truncate()
