"""What a page says of itself: its title, its error, and whether it asks for a password."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from declarative.base import jsontext
from declarative.base.errors import Failure, FetchFailure, quoted
from declarative.base.responses import Response
from declarative.extraction import documents
from declarative.extraction.documents import Document, Kind
from declarative.extraction.queries import Find, finder
from declarative.tree.queries import Css

_SHOWN = 160
_ERROR_MEMBERS = ("error", "errors")
_MESSAGE_MEMBERS = ("message", "msg", "detail", "error_description", "description", "reason", "title")
_NOTICES = '[role="alert"], [class*="error" i], [id*="error" i], [class*="alert" i], [class*="invalid" i], .flash'
# Pages that stand in for any other say so in a few well-known titles.
_GATE_TITLE = re.compile(
    r"(just a moment|one moment|attention required|access denied|are you a (robot|human|person)|robot check"
    r"|(please )?verify (that )?you are|checking your browser|pardon our interruption|making sure you.re not a bot"
    r"|(\d{3} )?(too many requests|service (temporarily )?unavailable|bad gateway)|down for maintenance)\b",
    re.IGNORECASE,
)
# Far too loose to fail a page by. It only keeps a page on which nothing matched out of the cache.
_NOTICE_WORDS = re.compile(
    r"captcha|are you (a )?(robot|human|person)|maintenance|unavailable|(back|again) (soon|shortly|later)|right back"
    r"|blocked|denied|too many|rate.limit|\berror\b|overloaded",
    re.IGNORECASE,
)


@cache
def _compiled(selector: str) -> Find:
    return finder(Css(selector), Kind.HTML)


def select(document: Document, selector: str) -> Sequence[Any]:
    """The matches in a page of HTML, and none in any other."""
    if document.kind is not Kind.HTML:
        return ()
    return _compiled(selector)(document.root, document)


def text_of(node: Any) -> str:
    markup = Kind.HTML.markup
    assert markup
    return " ".join(markup.tidy_text(node).split())


def as_sent(document: Document) -> Document:
    """The page's own HTML or JSON, where lines ran on something that stands for it."""
    if document.kind in (Kind.VALUES, Kind.JSON_TREE):
        response = document.response
        return documents.parse(Response(response.url, response.text, response.media_type))
    return document


def title(document: Document) -> str:
    return next(map(text_of, select(document, "title:not(svg *)")), "")


def asks_for_password(document: Document) -> bool:
    return bool(select(document, 'input[type="password" i]:not(template *)'))


def is_gate(document: Document) -> bool:
    return _GATE_TITLE.match(title(document)) is not None


def _words_of(value: Any) -> str:
    """The part of a JSON error that is meant for people."""
    if isinstance(value, list) and value:
        return _words_of(value[0])
    if isinstance(value, dict):
        for name in _MESSAGE_MEMBERS:
            if isinstance(value.get(name), str):
                return str(value[name])
    return jsontext.as_text(value)


def json_error(document: Document) -> str:
    """What an `error` or `errors` member says, if there is one that is not empty."""
    if document.kind is not Kind.JSON or not isinstance(document.root, dict):
        return ""
    for name, value in document.root.items():
        if name.lower() in _ERROR_MEMBERS and value:
            return _words_of(document.root if value is True else value)
    return ""


def notice(document: Document) -> str:
    """What a page points out, such as why it has refused a form."""
    texts = (text_of(node) for node in select(document, _NOTICES))
    return next((text for text in texts if 0 < len(text) < 2 * _SHOWN), "")


def first_words(document: Document) -> str:
    if document.kind is Kind.JSON:
        return json_error(document) or _words_of(document.root)
    if document.kind is Kind.HTML:
        return next(filter(None, map(text_of, [*select(document, "main"), *select(document, "body")])), "")
    return " ".join(document.response.text[: 4 * _SHOWN].split())


def may_be_notice(document: Document) -> bool:
    """Whether a page starts like one that stands in for another."""
    words = f"{title(document)} {first_words(document)[:_SHOWN]}"
    return not words.strip() or is_gate(document) or asks_for_password(document) or bool(_NOTICE_WORDS.search(words))


def describe(document: Document, *, prefers_text: bool = False) -> str:
    """What came, as the end of a sentence: where a redirect led, and the page's title or first words."""
    response = document.response
    words = notice(document) or first_words(document) if prefers_text else ""
    words = words or title(document) or first_words(document)
    said = f"it says {quoted(words, _SHOWN)}" if words else "it is empty"
    if response.redirects:
        return f"it was redirected to {response.url}, and {said}"
    return said


def with_site_words(error: FetchFailure) -> str:
    """The failure's message, and for a 4xx what its body adds to that."""
    if error.response is None or not 400 <= (error.status or 0) < 500:
        return str(error)
    try:
        document = documents.parse(error.response)
    except Failure:
        return str(error)
    words = title(document) or first_words(document)
    if words.lower() in str(error).lower():
        return str(error)
    return f"{error}; it says {quoted(words, _SHOWN)}"
