"""Stored responses, for Scrapy's HTTP cache. docs/watching.md gives the format.

An entry is sealed with a key made from its request. So what a response echoes of a secret, or sets as a cookie, can be
read only by who has the secret, and an entry that was cut short does not open.
"""

import os
import tempfile
import time
from hashlib import sha512
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import msgpack
from scrapy import Request, Spider
from scrapy.extensions.httpcache import DummyPolicy
from scrapy.http import Response, TextResponse
from scrapy.settings import BaseSettings
from scrapy.utils.project import data_path

from declarative.base import links
from declarative.base.errors import Failure
from declarative.engine.client import Client
from declarative.tree.requests import Header

FORMAT_VERSION = 1
_NONCE_SIZE = 12


class GoodResponses(DummyPolicy):
    def should_cache_request(self, request: Request) -> bool:
        return links.is_web(request.url) and not request.meta.get("dont_obey_robotstxt")

    def should_cache_response(self, response: Response, request: Request) -> bool:
        is_redirect = response.status in (301, 302, 303, 307, 308) and b"Location" in response.headers
        return (
            200 <= response.status < 300
            or is_redirect
            or response.status in request.meta.get("declarative_tolerated", ())
        )

    def is_cached_response_fresh(self, cachedresponse: Response, request: Request) -> bool:
        """A 404 that ended a paging is no answer for a request that needs the page."""
        return self.should_cache_response(cachedresponse, request)

    def is_cached_response_valid(self, cachedresponse: Response, response: Response, request: Request) -> bool:
        return False


def _session(request: Request) -> bytes:
    """Stands for a request's cookies, whose values may differ each time that the same crawl runs."""
    trip: Client | None = request.meta.get("declarative_trip")
    return sha512(ascii((trip and trip.session.cache_key, request.meta.get("redirect_urls"))).encode()).digest()


class SealedFiles:
    def __init__(self, settings: BaseSettings) -> None:
        self._folder = Path(data_path(settings["HTTPCACHE_DIR"]), f"v{FORMAT_VERSION}")
        self._project_headers = sorted(
            header for header in settings.getdict("DEFAULT_REQUEST_HEADERS").items() if Header(header[0], ()).is_private
        )
        self._lifetime = settings.getint("HTTPCACHE_EXPIRATION_SECS")

    def open_spider(self, spider: Spider) -> None:
        pass

    def close_spider(self, spider: Spider) -> None:
        pass

    def _entry(self, request: Request, session: bytes = b"") -> tuple[Path, AESGCM]:
        trip: Client | None = request.meta.get("declarative_trip")
        url = trip.page_name(request.url) if trip else request.url
        manner = (sorted(trip.headers_for(url).items()), trip.options.render) if trip else ()
        login = (request.headers.getlist("Authorization"), self._project_headers)
        # A page may redirect to itself to set a cookie, so each visit within one chain of redirects is its own entry.
        visits = request.meta.get("redirect_urls", []).count(request.url)
        digest = sha512(ascii((request.method, url, request.body, manner, login, visits, session)).encode()).digest()
        name = digest[:16].hex()
        return self._folder / name[:2] / name, AESGCM(digest[32:])

    def retrieve_response(self, spider: Spider, request: Request) -> Response | None:
        """A request takes its own session's entry, or else one that was fetched without cookies.

        If it has cookies itself, that one must be its session's too: whether a session has its first cookie by the time
        of a request is a matter of chance.
        """
        session = _session(request)
        for path, cipher in (self._entry(request, session), self._entry(request)):
            try:
                data = path.read_bytes()
                if 0 < self._lifetime < time.time() - path.stat().st_mtime:
                    continue
                content = cipher.decrypt(data[:_NONCE_SIZE], data[_NONCE_SIZE:], None)
                url, status, headers, body, stored_by = msgpack.decode(content)
            except (OSError, InvalidTag, ValueError):
                continue
            if stored_by == session or b"Cookie" not in request.headers:
                request.meta.get("declarative_stored", []).append(path)
                return TextResponse(url, status, headers, body)
        return None

    def store_response(self, spider: Spider, request: Request, response: Response) -> None:
        session, nonce = _session(request), os.urandom(_NONCE_SIZE)
        path, cipher = self._entry(request, session if b"Cookie" in request.headers else b"")
        request.meta.get("declarative_stored", []).append(path)
        headers = dict(response.headers.items())
        content = msgpack.encode((response.url, response.status, headers, response.body, session))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
            try:
                with open(descriptor, "wb") as file:
                    file.write(nonce + cipher.encrypt(nonce, content, None))
                os.replace(draft, path)
            except OSError:
                os.unlink(draft)
                raise
        except OSError as error:
            raise Failure(f"cannot store it in {self._folder.parent}: {error.strerror}") from None
