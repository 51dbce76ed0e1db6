"""Stored responses, for Scrapy's HTTP cache. docs/watching.md gives the format.

An entry is sealed with a key made from its request. So what a response echoes of a secret, or sets as a cookie, can be
read only by who has the secret, and an entry that was cut short does not open.
"""

import os
import tempfile
from hashlib import sha512
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import msgpack
from scrapy import Request, Spider
from scrapy.extensions.httpcache import DummyPolicy
from scrapy.http import Response, TextResponse
from scrapy.settings import BaseSettings

from declarative.extraction import links
from declarative.tree.errors import Failure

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


class SealedFiles:
    def __init__(self, settings: BaseSettings) -> None:
        self._folder = Path(settings["HTTPCACHE_DIR"], f"v{FORMAT_VERSION}")

    def open_spider(self, spider: Spider) -> None:
        pass

    def close_spider(self, spider: Spider) -> None:
        pass

    def _entry(self, request: Request) -> tuple[Path, AESGCM]:
        url, trip = links.without_fragment(request.url), request.meta.get("declarative_trip")
        manner = (sorted(trip.headers_for(url).items()), trip.manner.cookie_files, trip.manner.render) if trip else ()
        # A page may redirect to itself to set a cookie, so each visit within one chain of redirects is its own entry.
        visits = request.meta.get("redirect_urls", []).count(request.url)
        digest = sha512(ascii((request.method, url, request.body, manner, visits)).encode()).digest()
        name = digest[:16].hex()
        return self._folder / name[:2] / name, AESGCM(digest[32:])

    def retrieve_response(self, spider: Spider, request: Request) -> Response | None:
        path, cipher = self._entry(request)
        try:
            data = path.read_bytes()
            url, status, headers, body = msgpack.decode(cipher.decrypt(data[:_NONCE_SIZE], data[_NONCE_SIZE:], None))
        except (OSError, InvalidTag, ValueError):
            return None
        return TextResponse(url, status, headers, body)

    def store_response(self, spider: Spider, request: Request, response: Response) -> None:
        path, cipher = self._entry(request)
        nonce = os.urandom(_NONCE_SIZE)
        content = msgpack.encode((response.url, response.status, dict(response.headers.items()), response.body))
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
