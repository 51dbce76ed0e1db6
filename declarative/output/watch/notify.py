"""Notifications through Apprise. Their URLs hold secrets, so they are called by their number and service."""

import logging
import re
from bisect import bisect_left
from collections.abc import Container, Sequence
from hashlib import sha256
from typing import Any
from urllib.parse import unquote

import apprise
from apprise import conversion

from declarative.base.errors import Failure, UsageError
from declarative.base.source import printable
from declarative.output.watch.environment import with_environment

_TEXT = apprise.NotifyFormat.TEXT
_HTML = apprise.NotifyFormat.HTML
_convert: Any = conversion.convert_between
# Apprise sends these plain text, which they show as Markdown.
_SHOW_MARKDOWN = frozenset({"Discord", "Guilded", "Mattermost", "Zulip"})
# These take only a few tags of HTML, and no table.
_NO_TABLES = frozenset({"Telegram"})
# In a chat, these would ring every member.
_MENTION = re.compile(r"(?<!\w)@(?=(?:all|channel|everyone|here)\b)", re.IGNORECASE)
# What a service puts between a title and the body that it joins it to.
_TITLE_GAP = 16
# A part of a URL that is this long may be a token.
_TOKEN = re.compile(r"[^/:@?&=#]{8,}")


class _BodyLimit:
    """How much of a message's body a service takes, counted as the service counts it."""

    def __init__(self, service: Any, title: str) -> None:
        self._form = service.resolve_format(_TEXT)
        self._in_bytes = service.maxlen_in_bytes
        self.size: int = service.body_maxlen - service.body_reserved
        self._lines = service.body_max_line_count or None
        has_no_title = service.title_maxlen <= 0
        if has_no_title or service.overflow_amalgamate_title:
            self.size -= self._size_of(_convert(_TEXT, self._form, title)) + _TITLE_GAP
        if has_no_title and self._lines:
            self._lines = max(1, self._lines - 1)

    def _size_of(self, text: str) -> int:
        if self._in_bytes:
            return len(text.encode())
        return len(text)

    def takes(self, body: str) -> bool:
        if len(body) > self.size or (self._lines and body.count("\n") >= self._lines):
            return False
        return self._size_of(_convert(_TEXT, self._form, body)) <= self.size


def _fitted(text: str, limit: _BodyLimit) -> str:
    """Return as much of the text as there is room for, with a last line that says how much was left out."""
    if limit.takes(text):
        return text
    lines = text.split("\n")

    def by_lines(count: int) -> str:
        return "\n".join([*lines[:count], f"… and {len(lines) - count:,} more lines left out"])

    def by_characters(count: int) -> str:
        return f"{text[:count]}… and {len(text) - count:,} more characters left out"

    if limit.takes(by_lines(1)):
        cut, most = by_lines, len(lines)
    else:
        cut, most = by_characters, len(lines[0])
    # The first count that does not fit.
    too_many = bisect_left(range(min(most, limit.size)), x=True, key=lambda count: not limit.takes(cut(count)))
    return cut(max(0, too_many - 1))


class Recipient:
    """One `--notify` URL. Making one raises UsageError."""

    def __init__(self, written: str, number: int, allowed: Container[str] | None) -> None:
        url = with_environment(written, "--notify", allowed)
        self._service: Any = apprise.Apprise.instantiate(url)
        if not self._service:
            raise UsageError(f"--notify: Apprise does not understand URL number {number}")
        tokens = {*_TOKEN.findall(url), *_TOKEN.findall(unquote(url)), self._service.password}
        self._tokens = sorted(filter(None, tokens), key=len, reverse=True)
        self.name = f"URL number {number} ({self._service.service_name})"
        # The state knows it by this, wherever it stands among the URLs.
        self.id = sha256(written.encode(errors="replace")).hexdigest()[:16]

    def _body(self, title: str, text: str) -> str:
        service = self._service
        body = "(empty)"
        if text.strip():
            body = _MENTION.sub("@\u200b", printable(text.strip("\n")))
        if service.service_name in _SHOW_MARKDOWN and service.resolve_format(_TEXT) == _TEXT:
            body = _convert(_TEXT, apprise.NotifyFormat.MARKDOWN, body)
        # With an `overflow` of its own, a URL has Apprise split, cut or attach what is too long.
        if service.overflow_mode != apprise.OverflowMode.UPSTREAM or service.body_maxlen <= 0:
            return body
        return _fitted(body, _BodyLimit(service, title))

    def _takes(self, html: str) -> bool:
        """Whether the service shows HTML unless it is told otherwise, and has room for this."""
        service = self._service
        if service.resolve_format() != _HTML or service.service_name in _NO_TABLES or service.body_max_line_count:
            return False
        return bool(service.body_maxlen <= 0 or len(html.encode()) < service.body_maxlen - service.body_reserved)

    def send(self, title: str, text: str, html: str = "") -> None:
        """Send a message, as its `html` where that is shown. It blocks, and raises Failure with the reason."""
        body, form = (html, _HTML) if html and self._takes(html) else (self._body(title, text), _TEXT)
        with apprise.Apprise(self._service).notify(body, title, body_format=form, log_level=logging.WARNING) as result:
            if result:
                return
            reasons = dict.fromkeys(entry.message.rstrip(".") for entry in result.logs())
        reason = "; ".join(reasons) or "it gave no reason"
        for token in self._tokens:
            reason = reason.replace(token, "…")
        raise Failure(f"the message did not reach {self.name}: {reason}")


def recipients_of(urls: Sequence[str], allowed_environment: Container[str] | None = None) -> list[Recipient]:
    """Return one recipient for each URL, however often it is given. Raises UsageError.

    With `allowed_environment`, a URL may use only those variables.
    """
    # These log URLs and payloads.
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).propagate = False
    logging.getLogger("urllib3").setLevel(logging.CRITICAL + 1)
    logging.getLogger("apprise").setLevel(logging.WARNING)
    return [Recipient(url, urls.index(url) + 1, allowed_environment) for url in dict.fromkeys(urls)]
