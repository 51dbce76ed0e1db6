"""The headers and cookies of each hop. They are set anew, so that none follows a redirect to another origin."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response
from scrapy.settings import BaseSettings

from declarative.base import links
from declarative.base.errors import Failure
from declarative.base.escapes import to_bytes
from declarative.crawl.http import meta
from declarative.crawl.provenance import record_client
from declarative.engine.fetching import requests
from declarative.engine.fetching.client import Client, HeaderValues, is_downgrade, is_within
from declarative.engine.fetching.cookies import CookieJar
from declarative.tree.requests import Cookies, is_public_header

_CURL_HEADERS = {"user-agent": ["curl/8.11.1"], "accept": ["*/*"]}
# They are about the file, wherever a redirect finds it.
_CONDITIONS = ("if-none-match", "if-modified-since")


def user_agent_for(url: str, client: Client | None, settings: BaseSettings) -> str | None:
    """The User-Agent that the spec or the user has chosen, if any."""
    if client is not None and client.headers_for(url).get("user-agent"):
        return ", ".join(client.headers_for(url)["user-agent"])
    if settings.getpriority("USER_AGENT"):
        return str(settings["USER_AGENT"] or "") or None
    return None


def _decoded(values: list[bytes]) -> list[str]:
    return [value.decode(errors="surrogateescape") for value in values]


def _project_headers(settings: BaseSettings) -> HeaderValues:
    headers = Headers(settings.getdict("DEFAULT_REQUEST_HEADERS"))
    return {name.decode().lower(): _decoded(values) for name, values in headers.items() if values}


class HeadersAndCookies:
    """Takes the place of Scrapy's middlewares for default headers, User-Agent and cookies, which know no origins."""

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._uses_cookies = settings.getbool("COOKIES_ENABLED")
        # For requests without a client, by Scrapy's `cookiejar` key.
        self._other_jars: defaultdict[object, CookieJar] = defaultdict(CookieJar)

        project = _project_headers(settings)
        public = {name: values for name, values in project.items() if is_public_header(name)}
        agent = {"user-agent": [settings["USER_AGENT"]]} if settings["USER_AGENT"] else {}
        self._private = {name: values for name, values in project.items() if name not in public}
        self._scrapy_defaults = agent | public
        # Only what the user has set beats curl's defaults.
        self._curl_defaults = dict(_CURL_HEADERS)
        if settings.getpriority("USER_AGENT"):
            self._curl_defaults |= agent
        if settings.getpriority("DEFAULT_REQUEST_HEADERS"):
            self._curl_defaults |= public

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        if meta.CLIENT not in request.meta:
            request.meta[meta.CLIENT] = record_client()
        client, headers = meta.client_of(request), request.headers
        for name in request.meta.get(meta.HEADER_NAMES, ()):
            headers.pop(name, None)
        given = {name.decode("latin-1").lower() for name in headers}

        chosen = {name: values for name, values in self._defaults(client).items() if name not in given}
        stated = self._stated(request, client)
        if meta.wanted_by(request) is None:
            stated = {name: values for name, values in stated.items() if name not in given}
        chosen |= stated
        cookies = self._cookie_header(request, chosen.pop("cookie", []), has_own="cookie" in given)
        if cookies:
            chosen["cookie"] = [cookies]

        for name, values in chosen.items():
            if values:
                headers[name.title()] = list(map(to_bytes, values))
        request.meta[meta.HEADER_NAMES] = tuple(chosen)

    def process_response(self, request: Request, response: Response) -> Response:
        values = response.headers.getlist(b"Set-Cookie")
        if values and _may_set_cookies(request, response):
            jar = self._jar(request)
            if jar is not None:
                jar.receive(request.url, _decoded(values))
        return response

    def _defaults(self, client: Client | None) -> HeaderValues:
        if client is not None and client.options.curl_defaults:
            return self._curl_defaults
        return self._scrapy_defaults

    def _stated(self, request: Request, client: Client | None) -> HeaderValues:
        """The project's credentials, the spec's headers and the request's own, where each may go. Raises Failure."""
        if client is None:
            is_home = is_within(links.origin(request.url), links.origin(_first_url(request)))
            return self._private if is_home else {}
        stated = dict(client.headers_for(request.url))
        if self._private and client.trusts(request.url):
            stated = self._private | stated
        if "content-type" in stated and not _needs_content_type(request, client):
            del stated["content-type"]
        wanted = meta.wanted_by(request)
        if wanted is not None:
            _check_body(request, wanted)
            stated.update(_own_headers(request, wanted))
            if wanted.referrer and (referer := _referer(wanted.referrer, request.url)):
                stated.setdefault("referer", [referer])
        return stated

    def _jar(self, request: Request) -> CookieJar | None:
        if not self._uses_cookies or request.meta.get("dont_merge_cookies"):
            return None
        client = meta.client_of(request)
        if client is None:
            return self._other_jars[request.meta.get("cookiejar")]
        if client.options.cookies is Cookies.NONE:
            return None
        return client.session.cookies

    def _cookie_header(self, request: Request, stated: list[str], *, has_own: bool) -> str:
        """`has_own` says that a project has given the request a Cookie header."""
        if has_own:
            stated = [*stated, *_decoded(request.headers.getlist(b"Cookie"))]
        jar = self._jar(request)
        if request.cookies:
            if jar is None:
                stated = [*stated, *_cookie_pairs(request)]
            else:
                jar.receive(request.url, [f"{pair}; Path=/" for pair in _cookie_pairs(request)])
        pasted = "; ".join(stated)
        return pasted if jar is None else jar.header(request.url, pasted)


def _referer(page: str, url: str) -> str:
    from declarative.extraction.forms.encoding import origin_and_referer

    return origin_and_referer(page, url)[1]


def _first_url(request: Request) -> str:
    return str(request.meta.get("redirect_urls", [request.url])[0])


def _cookie_pairs(request: Request) -> list[str]:
    """Scrapy's `cookies` argument, which has two forms."""
    if isinstance(request.cookies, dict):
        pairs = list(request.cookies.items())
    else:
        pairs = [(cookie["name"], cookie["value"]) for cookie in request.cookies]
    return [f"{_text(name)}={_text(value)}" for name, value in pairs]


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return str(value)


def _may_set_cookies(request: Request, response: Response) -> bool:
    """A guess may be thrown away, and a stored page has the cookies of an earlier login."""
    client = meta.client_of(request)
    if "cached" in response.flags and client is not None and client.session.shared.has_login:
        return False
    return not meta.is_guess(request)


def _needs_content_type(request: Request, client: Client) -> bool:
    """Some services want it on a GET and its next pages. It goes with no GET that a link or a form leads to."""
    wanted = meta.wanted_by(request)
    if wanted is None or request.method != wanted.method:
        return False
    if request.body or request.method != "GET":
        return True
    is_curl_link = client.is_for_links and client.options.curl_defaults
    return not (is_curl_link or client.options.has_body or wanted.headers)


def _check_body(request: Request, wanted: requests.Request) -> None:
    if not request.body or not wanted.has_secret_body:
        return
    refusal = f"its body holds a secret, which is not sent to another origin ({request.url})"
    if any(is_downgrade(url, request.url) for url in request.meta.get("redirect_urls", ())):
        raise Failure(refusal)
    if not wanted.client.may_send_password(request.url):
        raise Failure(wanted.client.password_refusal(refusal, request.url))


def _own_headers(request: Request, wanted: requests.Request) -> Iterator[tuple[str, list[str]]]:
    if wanted.is_conditional:
        yield "if-none-match", [wanted.etag]
    for written, value in wanted.headers:
        name = written.lower()
        if name in ("content-type", "origin") and request.method != wanted.method:
            continue
        if (
            name in _CONDITIONS
            or is_public_header(name)
            or is_within(links.origin(request.url), links.origin(wanted.url))
        ):
            yield name, [value]
