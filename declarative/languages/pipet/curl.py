"""A curl command line, as a request."""

import math
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

from declarative.base import links
from declarative.base.errors import Span, SpecError, nearest, quoted
from declarative.base.escapes import Escape, to_bytes
from declarative.languages.context import VARIABLE, Context
from declarative.languages.pipet.globs import read_url
from declarative.languages.words import Word
from declarative.tree.requests import Axis, Base64, Cookies, Header, RequestOptions, RequestTemplate, Slot, Text
from declarative.tree.spec import Reach

_SHORT = dict(
    pair.split("=")
    for pair in (
        "X=request H=header d=data G=get F=form b=cookie c=cookie-jar u=user A=user-agent e=referer x=proxy m=max-time "
        "k=insecure g=globoff s=silent S=show-error v=verbose #=progress-bar f=fail L=location N=no-buffer "
        "4=ipv4 6=ipv6"
    ).split()
)
_DATA = ("data", "data-ascii", "data-binary", "data-raw", "data-urlencode", "json")
_FORM = ("form", "form-string")
_WITH_VALUE = {
    *_DATA,
    *_FORM,
    *"url request header cookie cookie-jar user oauth2-bearer user-agent referer proxy max-time".split(),
    *"retry retry-delay connect-timeout max-redirs".split(),
}
_OPTIONS = {*_SHORT.values(), *_WITH_VALUE, *"no-progress-meter compressed http1.1 http2 http3 tlsv1.2".split()}
# Stale when pasted: they would cut the body, or bring an answer that cannot be read.
_DROPPED = frozenset({"content-length", "accept-encoding", "if-none-match", "if-modified-since"})
_FORM_TYPE = "application/x-www-form-urlencoded"


def _options(words: list[Word]) -> Iterator[tuple[str, Word]]:
    """Each option's long name and its value, or the option itself if it has none. A bare word is a `url`."""
    remaining = iter(words)
    for word in remaining:
        if not word.text.startswith("-"):
            yield "url", word
            continue
        is_long = word.text[:2] in ("--", "-")
        for end in [len(word.text)] if is_long else range(2, len(word.text) + 1):
            written = word.text if is_long else f"-{word.text[end - 1]}"
            name = written[2:] if is_long else _SHORT.get(written[1:], "")
            if name not in _OPTIONS:
                close = nearest(written[2:], _OPTIONS)
                hint = f"; did you mean --{close}?" if close else ""
                raise SpecError.at(word.where, f"the curl option {written} is not supported{hint}")
            if name in _WITH_VALUE:
                rest = word.text[end:]
                if (value := Word(rest, word.where) if rest else next(remaining, None)) is None:
                    raise SpecError.at(word.where, f"the curl option {written} needs a value")
                yield name, value
                break
            yield name, word


def _joined(pieces: list[Text], separator: str) -> Text:
    return tuple(part for piece in pieces for part in (separator, *piece))[1:]


class _Reader:
    def __init__(self, words: list[Word], where: Span, context: Context) -> None:
        self._context = context
        self._where = where
        self._given = list(_options(words))
        self._last = dict(self._given)

    def _all(self, *names: str) -> list[tuple[str, Word]]:
        return [(name, word) for name, word in self._given if name in names]

    def _path(self, text: str, where: Span) -> tuple[str, bool]:
        if "\0" in (path := self._context.constant(text, where)):
            raise SpecError.at(where, "a file's name cannot hold a zero byte")
        return path, self._context.use(Reach.FILE, text, where)

    def _file(self, text: str, where: Span) -> str:
        path, may_read = self._path(text, where)
        most = 16 * self._context.inputs.limits.max_spec_size
        if not may_read:
            return ""
        try:
            with open(path, "rb") as file:
                data = file.read(most + 1)
        except (OSError, ValueError) as error:
            raise SpecError.at(where, f"cannot read {text}: {getattr(error, 'strerror', error)}") from None
        if len(data) > most:
            raise SpecError.at(where, f"{text} is larger than {most:,} bytes")
        return data.decode(errors="surrogateescape")

    def _stated_headers(self) -> list[Header]:
        headers = []
        for _, word in self._all("header"):
            if not (found := re.fullmatch(r"([^:;]*)(?:;\s*|:[ \t]*(.*))", word.text, re.DOTALL)):
                raise SpecError.at(word.where, 'a header is written "Name: value"')
            value = () if found[2] is None else self._context.text(found[2].rstrip(" \t"), word.where) or None
            header = self._context.header(found[1].strip(), value, word.where)
            if header.name.lower() not in _DROPPED:
                headers.append(header)
        return headers

    def _implied_headers(self) -> Iterator[Header]:
        context = self._context
        cookies = [context.text(word.text, word.where) for _, word in self._all("cookie") if self._is_cookie(word)]
        if cookies:
            yield context.header("Cookie", _joined(cookies, "; "), self._last["cookie"].where)
        if word := self._last.get("oauth2-bearer"):
            yield context.header("Authorization", ("Bearer ", *context.text(word.text, word.where)), word.where)
        elif word := self._last.get("user"):
            login = word.text if ":" in word.text or VARIABLE.search(word.text) else f"{word.text}:"
            yield Header("Authorization", ("Basic ", Base64(context.text(login, word.where))))
        for option, name in (("user-agent", "User-Agent"), ("referer", "Referer")):
            if word := self._last.get(option):
                yield context.header(name, context.text(word.text, word.where) or None, word.where)
        if "json" in self._last:
            yield Header("Accept", ("application/json",))

    def _is_cookie(self, word: Word) -> bool:
        """A variable is data, so it never names a file."""
        return "=" in word.text or VARIABLE.search(word.text) is not None

    def _url_encoded(self, word: Word) -> Text:
        found = re.match(r"([^=]*)=|([^@]*)@", word.text)
        name, rest = (found[1] or found[2], word.text[found.end() :]) if found else ("", word.text)
        from_file = found is not None and found[2] is not None
        text = (self._file(rest, word.where),) if from_file else self._context.text(rest, word.where, Escape.PERCENT)
        encoded = (quote_plus(to_bytes(part)) if isinstance(part, str) else part for part in text)
        return (*self._context.text(f"{name}=" if name else "", word.where, Escape.PERCENT), *encoded)

    def _data(self, escape: Escape) -> Text:
        pieces: list[Text] = []
        for name, word in self._all(*_DATA):
            if name == "data-urlencode":
                pieces.append(self._url_encoded(word))
            elif word.text.startswith("@") and name != "data-raw":
                content = self._file(word.text[1:], word.where)
                pieces.append((content if name in ("data-binary", "json") else re.sub("[\r\n]", "", content),))
            else:
                pieces.append(self._context.text(word.text, word.where, escape))
        return _joined(pieces, "" if {name for name, _ in self._all(*_DATA)} == {"json"} else "&")

    def _form(self) -> tuple[Text, str]:
        from mimetypes import guess_type

        parts: list[Text] = []
        for option, word in self._all(*_FORM):
            name, equals, value = word.text.partition("=")
            if not equals:
                raise SpecError.at(word.where, 'a form part is written "name=text" or "name=@file"')
            head = f'Content-Disposition: form-data; name="{_quoted_name(self._context.constant(name, word.where))}"'
            sign, value, stated = _form_value(value) if option == "form" else ("", value, {})
            kind = stated.get("type")
            if sign == "@":
                kind = kind or guess_type(value)[0] or "application/octet-stream"
                head += f'; filename="{_quoted_name(stated.get("filename", Path(value).name))}"'
            head += f"\r\nContent-Type: {kind}" if kind else ""
            content = (self._file(value, word.where),) if sign else self._context.text(value, word.where)
            parts.append((f"{head}\r\n\r\n", *content, "\r\n"))
        # No value can hold a digest of itself, and the same request gets the same boundary, which the cache needs.
        values = [self._context.choices(slot) for part in parts for slot in part if isinstance(slot, Slot)]
        boundary = "-" * 8 + sha256(ascii((parts, values)).encode()).hexdigest()[:32]
        body = _joined([(), *parts], f"--{boundary}\r\n")
        return (*body, f"--{boundary}--\r\n"), f"multipart/form-data; boundary={boundary}"

    def _body(self, stated: list[Header]) -> tuple[Text, str | None]:
        """The body and its type, which is None if there is no body."""
        if self._all(*_FORM):
            if self._all(*_DATA) or "get" in self._last:
                raise SpecError.at(self._all(*_FORM)[0][1].where, "a form cannot go with data options or -G")
            return self._form()
        if not self._all(*_DATA):
            return (), None
        kind = "application/json" if "json" in self._last else _FORM_TYPE
        sent = next((str(h.value).lower() for h in stated if h.name.lower() == "content-type"), kind)
        # A script that sends JSON often leaves its type as text/plain, or a user leaves it out.
        looks_like_json = re.match(r'\s*(\{\s*"|\[\s*[{"])', self._all(*_DATA)[0][1].text)
        is_json = "json" in sent or (looks_like_json and (sent is kind or _FORM_TYPE not in sent))
        escape = Escape.JSON if is_json else Escape.XML if "xml" in sent else Escape.PERCENT
        return self._data(Escape.PERCENT if "get" in self._last else escape), kind

    def _url(self) -> tuple[Text, list[Axis]]:
        urls = [word for _, word in self._all("url")]
        if len(urls) != 1:
            problem = f"a second URL, {quoted(urls[1].text)}; quote a word that has spaces" if urls else "no URL"
            raise SpecError.at(urls[1].where if urls else self._where, f"this line has {problem}")
        text, globs = read_url(urls[0], "globoff" not in self._last, self._context)
        if not links.is_file(urls[0].text):
            if text and isinstance(text[0], Slot) and globs and text[0].name == globs[0].name:
                for choice in globs[0].values[:1000]:
                    self._context.url((choice, *text[1:]), urls[0].where, assume_http=True)
                return text, globs
            return self._context.url(text, urls[0].where, assume_http=True), globs
        self._context.use(Reach.FILE, urls[0].text, urls[0].where)
        assert isinstance(text[0], str)
        path = text[0][len("file:") :]
        start = "file:" if path.startswith("//") else "file://" if path.startswith("/") else f"{Path.cwd().as_uri()}/"
        return (start + path, *text[1:]), globs

    def _manner(self, headers: list[Header]) -> RequestOptions:
        chosen: dict[str, Any] = {}
        if (word := self._last.get("proxy")) and word.text:
            chosen["proxy"] = self._context.proxy(word.text, word.where)
        if word := self._last.get("cookie-jar"):
            chosen["save_cookies"] = self._path(word.text, word.where)[0]
        if word := self._last.get("max-time"):
            seconds = self._context.constant(word.text, word.where)
            if not re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", seconds) or not math.isfinite(float(seconds)):
                raise SpecError.at(word.where, f"the time limit is a number of seconds, not {quoted(word.text)}")
            chosen["timeout"] = float(seconds) or None
        files = [word for _, word in self._all("cookie") if word.text and not self._is_cookie(word)]
        return RequestOptions(
            headers=tuple(headers),
            curl_defaults=True,
            cookies=Cookies.OWN,
            cookie_files=tuple(self._path(word.text, word.where)[0] for word in files),
            insecure="insecure" in self._last,
            **chosen,
        )

    def read(self) -> tuple[RequestTemplate, tuple[Axis, ...]]:
        written, globs = self._url()
        url = written
        stated = self._stated_headers()
        implied = list(self._implied_headers())
        body, kind = self._body(stated)
        if kind and "get" in self._last:
            if isinstance(url[-1], str):
                url = (*url[:-1], url[-1].partition("#")[0])
            url = (*url, "&" if any(isinstance(part, str) and "?" in part for part in url) else "?", *body)
            body, kind = (), None
        elif kind:
            implied.append(Header("Content-Type", (kind,)))
        method = "POST" if kind else "GET"
        if word := self._last.get("request"):
            method = self._context.constant(word.text, word.where).upper()
            if not re.fullmatch("[A-Z0-9_-]+", method):
                raise SpecError.at(word.where, f"{quoted(word.text)} is not a method")
        named = {header.name.lower() for header in stated}
        manner = self._manner([header for header in implied if header.name.lower() not in named] + stated)
        # The first variable in the line changes slowest.
        texts = (written if name == "url" else self._context.text(word.text, word.where) for name, word in self._given)
        return RequestTemplate(url, method, body, manner), self._context.axes(texts, globs)


def _form_value(written: str) -> tuple[str, str, dict[str, str]]:
    """The `@` or `<` that makes it a file's name, the value without its quotes, and its type and file name."""
    sign = written[:1] if written[:1] in "@<" else ""
    value, *extras = re.split(r";\s*(?=type=|filename=)", written[len(sign) :])
    stated = {key: _unquoted(text) for key, _, text in (extra.partition("=") for extra in extras)}
    return sign, _unquoted(value), stated


def _unquoted(text: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", text[1:-1]) if len(text) > 1 and text[0] == text[-1] == '"' else text


def _quoted_name(name: str) -> str:
    return name.replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A")


def read_curl(words: list[Word], where: Span, context: Context) -> tuple[RequestTemplate, tuple[Axis, ...]]:
    """The request of the words after `curl`, and the list variables and globs that it uses."""
    return _Reader(words, where, context).read()
