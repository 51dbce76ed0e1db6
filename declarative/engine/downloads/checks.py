"""Telling a file from the page that a site sends in its place."""

import re
import zlib
from pathlib import Path

from msgspec import structs

from declarative.base.attachments import is_attachment
from declarative.base.diagnostics import Problem
from declarative.base.errors import Failure, FetchFailure, quoted
from declarative.base.responses import Headers, Response
from declarative.base.writing import SCRIPTS_WITHOUT_SPACES
from declarative.extraction.recognize.extensions import BINARY, DATA
from declarative.extraction.recognize.logins import asks_for_password
from declarative.extraction.recognize.notices import is_notice, phrases_in

_READ_SIZE = 1 << 20
_MARKUP = re.compile(rb"(\xef\xbb\xbf)?\s*<[a-z!?]", re.IGNORECASE)
_DOCUMENT = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*|<!--.*?-->\s*){0,5}+<(!doctype html|html|head|body)\b", re.I | re.S
)
# A script may print a notice with no page around it. A table or JSON starts otherwise than with a line that has tags.
_TEXT_WITH_TAGS = re.compile(rb"\s*[^\x00-\x1f<{\[%]{1,300}\s*<(a|b|br|div|font|h\d|p|script|span|strong)[ />]", re.I)
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|svg)\b", re.IGNORECASE)
_JSON_OBJECT = re.compile(rb'\s*\{\s*"')
_TITLE = re.compile(rb"<(?:title|h1)\b[^>]{0,200}>([^<]{1,200})", re.IGNORECASE)
# A line or two of words, where a table or JSON has other signs between them. Some scripts have no spaces.
_SENTENCE = re.compile(rf"(?=.*[^\W\d_])(?:[^\W_][\w'’-]*[.,:!?]? ){{2}}|[{SCRIPTS_WITHOUT_SPACES}]{{6}}")
_TERSE_NOTICE = re.compile(r"(?:\d{3} )?(?:(?:file )?not found|forbidden|error)\W*", re.IGNORECASE)
_LONGEST_NOTICE = 500

_PAGES = (".html", ".htm", ".xhtml")
_GZIP_START = b"\x1f\x8b"


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_READ_SIZE)


def is_login_page(path: Path, response: Response) -> bool:
    """Whether a downloaded body is a page that asks for a password."""
    start = _start_of(path)
    if not _MARKUP.match(start):
        return False
    text = start.decode(errors="replace")
    return asks_for_password(structs.replace(response, body=start, given_text=text, media_type="text/html"))


def is_own_packing(path: Path, headers: Headers, name: str) -> bool:
    """Whether a body that is labelled as gzip-encoded is the .gz file itself, and not that or a notice packed again."""
    name = name.lower()
    encoding = (headers.get("Content-Encoding") or "").strip().lower()
    if encoding not in ("gzip", "x-gzip") or not name.endswith((".gz", ".tgz", ".svgz")):
        return False
    try:
        inside = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(_start_of(path), _READ_SIZE)
    except zlib.error:
        return False
    if _DOCUMENT.match(inside):
        return name.removesuffix(".gz").endswith(_PAGES)
    if _JSON_OBJECT.match(inside) and name.endswith((".tar.gz", ".tgz")):
        return False
    return not inside.startswith(_GZIP_START)


def _is_stray_page(start: bytes, response: Response, extension: str) -> bool:
    """Whether it is HTML that neither its name nor the site offers as a file."""
    if _DOCUMENT.match(start):
        is_page = True
    else:
        is_markup = _MARKUP.match(start) or (extension not in DATA and _TEXT_WITH_TAGS.match(start))
        is_page = response.media_type == "text/html" and bool(is_markup) and not _XML.match(start)
        is_page = is_page and extension not in (".xml", ".rss")
    return is_page and extension not in _PAGES and not is_attachment(response.headers)


def _bare_notice(start: bytes, response: Response, extension: str) -> str | None:
    """The words that a script has printed, without any tags, where a file belongs."""
    if len(start) > _LONGEST_NOTICE or extension in _PAGES:
        return None
    text = " ".join(start.decode(errors="replace").lstrip("\ufeff").split())
    if not text.isprintable() or text.startswith(("%", "{", "[", "<")):
        return None
    is_known = is_notice(text) or _TERSE_NOTICE.fullmatch(text) is not None
    is_prose = _SENTENCE.match(text) is not None
    if extension in BINARY:  # no such file is text, so either its words or its type will do
        is_wrong = is_known or bool(phrases_in(text)) or (is_prose and response.media_type.startswith("text/"))
    elif is_attachment(response.headers) or response.media_type != "text/html":
        is_wrong = False
    else:  # careless scripts send real text files as HTML too
        is_line = is_prose and b"\n" not in start.strip()
        is_sentence = text.endswith((".", "!", "。")) and extension != ".txt"
        is_wrong = is_known or (is_line and (is_sentence or extension not in DATA or bool(phrases_in(text))))
    return text if is_wrong else None


def _what_came_instead(start: bytes, response: Response, extension: str) -> str | None:
    is_binary = extension in BINARY
    cannot_be_it = (is_binary and _MARKUP.match(start)) or (extension in DATA and _DOCUMENT.match(start))
    if cannot_be_it or _is_stray_page(start, response, extension):
        title = _TITLE.search(start)
        if title is None:
            return "a page"
        return f"the page {quoted(title[1].decode(errors='replace').strip())}"
    if is_binary and _JSON_OBJECT.match(start):
        return quoted(start[:200].decode(errors="replace"))
    if is_binary and not start:
        return "an empty body"
    notice = _bare_notice(start, response, extension)
    return notice and f"the notice {quoted(notice)}"


def check_content(path: Path, response: Response, name: str) -> None:
    """Raises Failure if the body is a login page, or cannot be what the file's name says."""
    moved = f" (from {response.url})" if response.redirects else ""
    if is_login_page(path, response):
        raise FetchFailure(f"a page that asks for a password came instead of the file{moved}")
    extension = Path(name).suffix.lower()
    instead = _what_came_instead(_start_of(path), response, extension)
    if instead and extension in BINARY | DATA:
        raise FetchFailure(f"{instead} came instead of a {extension} file{moved}")
    if instead:
        hint = "to save pages, give them a NAME that ends in .html"
        raise Failure(Problem(f"{instead} came instead of a file{moved}", hint))
