"""One page loaded in the browser, as a Scrapy response: its HTML once the network is idle, or its scripts' values."""

import math
import re
from html import escape
from typing import Any
from urllib.parse import unquote, urlsplit

from msgspec import to_builtins
from scrapy import Request
from scrapy.exceptions import DownloadFailedError
from scrapy.http import Response, TextResponse

from declarative.base import links
from declarative.base.errors import Failure
from declarative.base.jsontext import MOST_DEPTH
from declarative.crawl.browser.chromium import Chromium
from declarative.crawl.browser.tab import NavigationFailure, Tab, brief
from declarative.crawl.fetch import too_large
from declarative.engine.client import Client
from declarative.engine.cookies import domain_of, make_cookie
from declarative.tree.requests import Cookies

_HTML = "text/html; charset=utf-8"
_SENT_HEADERS = ("accept-language",)


class BrowserError(Failure, DownloadFailedError):
    """Worth another try."""


def plain(value: Any, depth: int = 0) -> Any:
    """A script's value as JSON data. Raises Failure."""
    if depth > MOST_DEPTH:
        raise Failure(f"its value holds itself, or has more than {MOST_DEPTH} levels")
    if isinstance(value, str):
        return re.sub("[\ud800-\udfff]", "\ufffd", value)
    if isinstance(value, dict):
        return {plain(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value.geturl() if hasattr(value, "geturl") else to_builtins(value, enc_hook=str)


def _context_options(trip: Client, url: str) -> dict[str, Any]:
    headers = {name: ", ".join(values) for name, values in trip.headers_for(url).items() if values}
    options: dict[str, Any] = {
        "user_agent": headers.get("user-agent"),
        "extra_http_headers": {name: headers[name] for name in _SENT_HEADERS if name in headers},
        "ignore_https_errors": trip.options.insecure,
    }
    if trip.proxy:
        parts = urlsplit(trip.proxy)
        login = {"username": unquote(parts.username or ""), "password": unquote(parts.password or "")}
        options["proxy"] = {"server": links.without_user(trip.proxy), **login}
    if trip.trusts(url) and (start := urlsplit(trip.start)).username:
        origin = f"{start.scheme}://{start.netloc.rpartition('@')[2]}"
        login = {"username": unquote(start.username or ""), "password": unquote(start.password or "")}
        options["http_credentials"] = {"origin": origin, **login}
    return options


async def _set_cookies(tab: Tab, trip: Client, url: str) -> None:
    """Through the protocol itself, since Playwright cannot say which port a cookie belongs to."""
    scheme, host, port = links.origin(url)
    home = {"url": url, "sourcePort": port, "sourceScheme": "Secure" if scheme == "https" else "NonSecure"}
    pairs = (
        pair.strip().partition("=") for text in trip.headers_for(url).get("cookie", ()) for pair in text.split(";")
    )
    cookies = [{"name": name, "value": value, "path": "/"} for name, _, value in pairs if name]
    cookies += [
        {"name": cookie.name, "value": cookie.value or "", "path": cookie.path}
        for cookie in trip.session.cookies.of(url)
        if f".{host}".endswith(f".{domain_of(cookie).lstrip('.')}") and not cookie.is_expired()
        if scheme == "https" or not cookie.secure
    ]
    if cookies:
        await tab.session.send("Network.setCookies", {"cookies": [home | cookie for cookie in cookies]})


async def _keep_cookies(tab: Tab, trip: Client) -> None:
    """Each page has a context of its own, so the jars carry its cookies to the next: each in the jar of its origin."""
    own = links.origin(tab.page.url)[1]
    for c in (await tab.session.send("Network.getAllCookies"))["cookies"]:
        host = own if f".{own}".endswith(c["domain"]) and c["domain"][0] == "." else c["domain"].lstrip(".")
        jar = trip.session.cookies.at(host.strip("[]"), c["sourcePort"])
        jar.set_cookie(make_cookie(c["domain"], c["path"], c["secure"], c["expires"], c["name"], c["value"]))


async def _run_scripts(tab: Tab, scripts: tuple[str, ...]) -> list[Any]:
    values: list[Any] = []
    for script in scripts:
        before = tab.before_action()
        try:
            value = plain(await tab.bounded(tab.page.evaluate(script)))
            await tab.finish_navigation(before)
            tab.check()
        except NavigationFailure as error:
            value = Failure(f"{error.url}: {error}")
        except Failure as error:
            value = error
        except Exception as error:  # a killed driver raises plain ones
            value = Failure(brief(error))
        values.append(value)
    return values


async def _response(tab: Tab, request: Request, trip: Client) -> Response:
    try:
        await tab.goto(request.url, "networkidle", request.meta["download_timeout"])
    except NavigationFailure as error:
        if error.status is None or tab.response is None:
            raise BrowserError(str(error)) from None
        if error.status < 400:
            raise Failure(str(error)) from None
        return Response(error.url, error.status, {"Retry-After": tab.response.headers.get("retry-after", "")})
    url, kind = tab.page.url, tab.response.headers.get("content-type", "") if tab.response else ""
    if not links.is_web(url):
        raise Failure(f"the page went on to {url}")
    if request.meta["declarative_request"].scripts is not None:
        # Filters need no more of the page than this.
        base, lang = plain(await tab.bounded(tab.page.evaluate("[document.baseURI, document.documentElement?.lang]")))
        kind, body = _HTML, f'<html lang="{escape(lang or "")}"><base href="{escape(base)}">'.encode()
        request.meta["declarative_values"] = await _run_scripts(tab, request.meta["declarative_request"].scripts)
    elif kind and "html" not in kind.lower() and tab.response:
        body = await tab.bounded(tab.response.body())  # the browser would wrap it in HTML
    else:
        kind, body = _HTML, plain(await tab.bounded(tab.page.content())).encode()
    if request.meta["declarative_request"].scripts is None:
        tab.check()  # the page may have gone on to one that failed
    if trip.options.cookies is not Cookies.NONE and (
        request.meta["declarative_request"].scripts is None or trip.options.save_cookies
    ):
        await tab.bounded(_keep_cookies(tab, trip))
    return TextResponse(
        links.without_fragment(url) if "#" not in request.url else url, 200, {"Content-Type": kind}, body
    )


async def render(request: Request, chromium: Chromium) -> Response:
    trip: Client = request.meta["declarative_trip"]
    limit = request.meta.get("download_maxsize", chromium.crawler.settings.getint("DOWNLOAD_MAXSIZE"))
    try:
        async with chromium.tab(limit, **_context_options(trip, request.url)) as tab:
            await tab.bounded(_set_cookies(tab, trip, request.url))
            response = await _response(tab, request, trip)
    except Failure:
        raise
    except Exception as error:  # a killed driver raises plain ones
        raise BrowserError(brief(error)) from None
    if 0 < limit < len(response.body):  # as its scripts may have made it
        raise Failure(too_large(limit))
    return response
