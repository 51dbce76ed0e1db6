"""Notifications through Apprise. Their URLs hold secrets, so they are called by their number and service."""

import logging
import os
import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

import apprise
from apprise import conversion

from declarative.base.errors import UsageError, printable
from declarative.base.secrets import SECRET_PREFIX
from declarative.languages.context import VARIABLE

_TEXT = apprise.NotifyFormat.TEXT
_convert: Any = conversion.convert_between
# Apprise sends these plain text, which they show as Markdown.
_SHOW_MARKDOWN = frozenset({"Discord", "Guilded", "Mattermost", "Zulip"})
# In a chat, these would ring every member.
_MENTION = re.compile(r"(?<!\w)@(?=(?:all|channel|everyone|here)\b)", re.IGNORECASE)


def _with_environment(url: str) -> str:
    def value(found: re.Match[str]) -> str:
        if (name := found[1].removeprefix(SECRET_PREFIX)) == found[1]:
            return found[0]
        if name not in os.environ:
            raise UsageError(f"--notify: the environment variable {name} is not set")
        return os.environ[name]

    return VARIABLE.sub(value, url)


def _fitted(text: str, title: str, service: Any) -> str:
    """As much of the text as the service takes, with a last line that says how much was left out."""
    form = service.resolve_format(_TEXT)
    # Some services have no title of their own, or count it with the body.
    shares = service.title_maxlen <= 0 or service.overflow_amalgamate_title
    room = service.body_maxlen - (len(_convert(_TEXT, form, title)) + 16 if shares else 0)
    most_lines = service.body_max_line_count - (service.title_maxlen <= 0) if service.body_max_line_count else None
    lines = text.split("\n")

    def too_long(body: str) -> bool:
        many = most_lines is not None and body.count("\n") >= max(1, most_lines)
        return many or len(body) > room or len(_convert(_TEXT, form, body)) > room

    def by_lines(count: int) -> str:
        return "\n".join([*lines[:count], f"… and {len(lines) - count:,} more lines left out"])

    def by_characters(count: int) -> str:
        return f"{text[:count]}… and {len(text) - count:,} more characters left out"

    if not too_long(text):
        return text
    cut, most = (by_characters, len(lines[0])) if too_long(by_lines(1)) else (by_lines, len(lines))
    return cut(max(0, bisect_right(range(min(most, room)), False, key=lambda count: too_long(cut(count))) - 1))


class Notifier:
    """Making one raises UsageError."""

    def __init__(self, urls: Sequence[str], sandbox: bool) -> None:
        # Apprise logs URLs and payloads.
        for name in ("apprise", "urllib3"):
            logging.getLogger(name).propagate = False
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        self._services: list[Any] = []
        for number, url in enumerate(urls, 1):
            if sandbox and "{{env." in url:
                raise UsageError("the sandbox allows no environment variable: --notify")
            if not (service := apprise.Apprise.instantiate(_with_environment(url))):
                raise UsageError(f"--notify: Apprise does not understand URL number {number}")
            self._services.append(service)

    def send(self, title: str, text: str) -> list[str]:
        """Tries every service, and names those that did not take the message. It blocks."""
        text, failed = printable(text.strip("\n")) if text.strip() else "(empty)", []
        text = _MENTION.sub("@\u200b", text)
        for number, service in enumerate(self._services, 1):
            is_raw = service.service_name in _SHOW_MARKDOWN and service.resolve_format(_TEXT) == _TEXT
            body = _convert(_TEXT, apprise.NotifyFormat.MARKDOWN, text) if is_raw else text
            if not apprise.Apprise(service).notify(_fitted(body, title, service), title, body_format=_TEXT):
                failed.append(f"number {number} ({service.service_name})")
        return failed
