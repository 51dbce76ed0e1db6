"""The body of a curl command line: its data options, its form, and the files that they read."""

import re
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote_plus

from declarative.base.errors import SpecError, reason_of
from declarative.base.escapes import Escape, to_bytes
from declarative.base.source import Span
from declarative.languages.context import Context
from declarative.languages.pipet.curl_options import DATA, FORM, CurlOptions
from declarative.languages.words import Word
from declarative.tree.requests import Header, Slot, Text
from declarative.tree.spec import Reach

_FORM_TYPE = "application/x-www-form-urlencoded"
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[{"])')
_FILE_SIZE = 16  # in the limits of a spec's size


class Body(NamedTuple):
    text: Text
    media_type: str


def joined(pieces: list[Text], separator: str) -> Text:
    return tuple(part for piece in pieces for part in (separator, *piece))[1:]


def file_name(text: str, where: Span, context: Context) -> tuple[str, bool]:
    """The path that a word names, and whether it may be touched now."""
    path = context.constant(text, where)
    if "\0" in path:
        raise SpecError.at(where, "a file's name cannot hold a zero byte")
    return path, context.use(Reach.FILE, text, where)


def _file_content(text: str, where: Span, context: Context) -> str:
    path, may_read = file_name(text, where, context)
    if not may_read:
        return ""
    most = _FILE_SIZE * context.inputs.limits.max_spec_size
    try:
        with open(path, "rb") as file:
            data = file.read(most + 1)
    except (OSError, ValueError) as error:
        raise SpecError.at(where, f"cannot read {text}: {reason_of(error)}") from None
    if len(data) > most:
        raise SpecError.at(where, f"{text} is larger than {most:,} bytes")
    return data.decode(errors="surrogateescape")


def url_encoded(word: Word, context: Context) -> Text:
    """A value of `--data-urlencode`: `text`, `=text`, `name=text`, `@file` or `name@file`."""
    name, sign, rest = word.text.partition("=")
    if not sign:
        name, sign, rest = word.text.partition("@")
    if not sign:
        name, rest = "", word.text
    if sign == "@":
        value: Text = (_file_content(rest, word.where, context),)
    else:
        value = context.text(rest, word.where, Escape.PERCENT)
    encoded = tuple(quote_plus(to_bytes(part)) if isinstance(part, str) else part for part in value)
    if not name:
        return encoded
    return (*context.text(f"{name}=", word.where, Escape.PERCENT), *encoded)


def _data_piece(option: str, word: Word, escape: Escape, context: Context) -> Text:
    if option == "data-urlencode":
        return url_encoded(word, context)
    if option == "data-raw" or not word.text.startswith("@"):
        return context.text(word.text, word.where, escape)
    content = _file_content(word.text[1:], word.where, context)
    if option in ("data-binary", "json"):
        return (content,)
    return (re.sub("[\r\n]", "", content),)


def _escape(options: CurlOptions, headers: list[Header]) -> Escape:
    """How a variable is kept as data in this body."""
    if "get" in options:
        return Escape.PERCENT
    stated = next((str(header.value).lower() for header in headers if header.name.lower() == "content-type"), None)
    if stated is None:
        stated = "json" if "json" in options else ""
    if "json" in stated:
        return Escape.JSON
    # A script that sends JSON often leaves its type as text/plain, or a user leaves it out.
    if _FORM_TYPE not in stated and _JSON_START.match(options.all(*DATA)[0][1].text):
        return Escape.JSON
    if "xml" in stated:
        return Escape.XML
    return Escape.PERCENT


def _data(options: CurlOptions, headers: list[Header], context: Context) -> Body:
    given, escape = options.all(*DATA), _escape(options, headers)
    pieces = [_data_piece(option, word, escape, context) for option, word in given]
    if all(option == "json" for option, _ in given):
        return Body(joined(pieces, ""), "application/json")
    if "json" in options:
        return Body(joined(pieces, "&"), "application/json")
    return Body(joined(pieces, "&"), _FORM_TYPE)


def _unquoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] == '"':
        return re.sub(r'\\(["\\])', r"\1", text[1:-1])
    return text


def _quoted_name(name: str) -> str:
    return name.replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A")


def _form_value(written: str) -> tuple[str, str, dict[str, str]]:
    """The `@` or `<` that makes it a file's name, the value without its quotes, and its type and file name."""
    sign = written[0] if written.startswith(("@", "<")) else ""
    value, *extras = re.split(r";\s*(?=type=|filename=)", written.removeprefix(sign))
    stated = {}
    for extra in extras:
        key, _, text = extra.partition("=")
        stated[key] = _unquoted(text)
    return sign, _unquoted(value), stated


def _form_part(option: str, word: Word, context: Context) -> Text:
    from mimetypes import guess_type

    name, equals, value = word.text.partition("=")
    if not equals:
        raise SpecError.at(word.where, 'a form part is written "name=text" or "name=@file"')
    sign, stated = "", dict[str, str]()
    if option == "form":
        sign, value, stated = _form_value(value)

    head = f'Content-Disposition: form-data; name="{_quoted_name(context.constant(name, word.where))}"'
    kind = stated.get("type")
    if sign == "@":
        kind = kind or guess_type(value)[0] or "application/octet-stream"
        head += f'; filename="{_quoted_name(stated.get("filename", Path(value).name))}"'
    if kind:
        head += f"\r\nContent-Type: {kind}"
    if sign:
        return (f"{head}\r\n\r\n", _file_content(value, word.where, context), "\r\n")
    return (f"{head}\r\n\r\n", *context.text(value, word.where), "\r\n")


def _form(options: CurlOptions, context: Context) -> Body:
    parts = [_form_part(option, word, context) for option, word in options.all(*FORM)]
    # No value can hold a digest of itself, and the same request gets the same boundary, which the cache needs.
    values = [context.choices(slot) for part in parts for slot in part if isinstance(slot, Slot)]
    boundary = "-" * 8 + sha256(ascii((parts, values)).encode()).hexdigest()[:32]
    text = joined([(), *parts], f"--{boundary}\r\n")
    return Body((*text, f"--{boundary}--\r\n"), f"multipart/form-data; boundary={boundary}")


def read_body(options: CurlOptions, headers: list[Header], context: Context) -> Body | None:
    """None if no option gives one. `headers` are those of `-H`. Raises SpecError."""
    form, data = options.all(*FORM), options.all(*DATA)
    if form and (data or "get" in options):
        raise SpecError.at(form[0][1].where, "a form cannot go with data options or -G")
    if form:
        return _form(options, context)
    if data:
        return _data(options, headers, context)
    return None
