"""Bodies that hold data without being plain JSON: guarded JSON, JSONP, JSON Lines, CSV, and gzipped files."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from msgspec import structs

from declarative.base import jsontext
from declarative.base.errors import Failure, quoted
from declarative.base.jsontext import MISSING
from declarative.base.responses import Response
from declarative.tree.dialect import RowFields

_GZIP_START = b"\x1f\x8b"
_CSV = "text/csv"
_TSV = "text/tab-separated-values"
_JSON_LINES = "application/jsonl"
_SAME_TYPES = {
    **dict.fromkeys(("application/csv", "application/x-csv", "text/x-csv", "text/comma-separated-values"), _CSV),
    **dict.fromkeys(("application/x-ndjson", "application/ndjson", "application/x-jsonl"), _JSON_LINES),
    **dict.fromkeys(("application/jsonlines", "application/x-jsonlines", "application/json-lines"), _JSON_LINES),
}
_TYPES_BY_EXTENSION = {
    "csv": _CSV,
    "tsv": _TSV,
    "jsonl": _JSON_LINES,
    "ndjson": _JSON_LINES,
    "json": "application/json",
    **dict.fromkeys(("xml", "rss", "atom"), "application/xml"),
}
# These types say nothing of what a file holds, so its name is asked. Windows gives CSV files Excel's type.
_VAGUE_TYPE = re.compile(r"|text/plain|.*/(?:octet-stream|(?:x-)?g(?:un)?zip|(?:force-|x-)?download|vnd\.ms-excel)")
_HTML_START = re.compile(r"\s*<(?:!doctype|!--|html|head|body|meta|title|script|div|h1|p|br)\b", re.IGNORECASE)
_JSON_START = re.compile(r"\s*[\[{]")
_GUARD = re.compile(r"\s*(?:\)\]\}'?,?|while\s*\((?:1|true)\);?|for\s*\(\s*;\s*;\s*\);?|\{\}\s*&&)(?=\s*\S)")
_CALLBACK = re.compile(
    r"\s*(?:/\*\*/\s*)?(?:(?:typeof )?[\w$.]+(?: ?===? ?.function.)? ?&& ?)?[\w$.]+\s*(?=\(\s*[\[{])"
)
_NO_TABLE = re.compile(r"\s*[<\[{]")


def _file_type(page: Response) -> str:
    """Return the media type of the file, by its name where the server's is vague."""
    if not _VAGUE_TYPE.fullmatch(page.media_type):
        return _SAME_TYPES.get(page.media_type, page.media_type)
    from declarative.base.attachments import stated_name

    name = stated_name(page.headers).strip() or urlsplit(page.url).path
    extension = name.lower().removesuffix(".gz").rpartition(".")[2]
    return _TYPES_BY_EXTENSION.get(extension, page.media_type)


def _gunzip(data: bytes, max_size: int) -> bytes:
    import gzip
    import zlib

    content = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            while chunk := file.read(1 << 20):
                content.write(chunk)
                if max_size and content.tell() > max_size:
                    raise Failure(f"the gzipped file holds more than {max_size:,} bytes (DOWNLOAD_MAXSIZE)")
    except (OSError, EOFError, zlib.error) as error:
        raise Failure(f"the gzipped file is damaged or cut short: {error}") from None
    return content.getvalue()


def is_packed(page: Response) -> bool:
    return page.body.startswith(_GZIP_START)


def unpacked(page: Response, max_size: int) -> Response:
    """Return a gzipped file's content as a response, and any other response as it is.

    Raises Failure, also past `max_size` bytes, where 0 means no limit.
    """
    if not is_packed(page):
        return page
    from w3lib.encoding import html_to_unicode

    body = _gunzip(page.body, max_size)
    encoding, text = html_to_unicode(f"text/plain; charset={_encoding(body)}", body)
    media_type = _file_type(page)
    if _VAGUE_TYPE.fullmatch(media_type) and text.startswith("<?xml"):
        media_type = "application/xml"
    return structs.replace(page, body=body, given_text=text, encoding=encoding, media_type=media_type)


def _encoding(body: bytes) -> str:
    """Return the encoding of a file's content, about which the headers of its archive say nothing."""
    from w3lib.encoding import html_body_declared_encoding

    try:
        body.decode()
    except UnicodeDecodeError:
        return html_body_declared_encoding(body) or "cp1252"
    return "utf-8"


def data_text(page: Response) -> str:
    """Return the text of a body that is data: UTF-8 unless the header says otherwise, whatever a `<meta>` says."""
    is_declared = "charset" in (page.headers.get("Content-Type") or "").lower()
    if page.text.isascii() or page.encoding == "utf-8" or not page.body or is_declared:
        return page.text.removeprefix("\ufeff")
    try:
        return page.body.decode("utf-8-sig")
    except UnicodeDecodeError:
        return page.text


def _json_lines(text: str) -> Iterator[Any]:
    # Not splitlines(), which also splits at characters that a JSON string may hold.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield jsontext.parse(line)
            except ValueError as error:
                raise Failure(f"malformed JSON in line {number}: {error}") from None


def _is_sentence(text: str) -> bool:
    """Whether a body is a message, which as a header alone would pass for a table without rows."""
    if "\n" in text or "\r" in text:
        return False
    return text.endswith((".", "!")) or (" " in text and not re.search(r"[,;\t|]", text))


def rows(page: Response, tables: Sequence[RowFields] = ()) -> list[Any] | None:
    """Return the rows of a file whose type or name says CSV or JSON Lines, else None. Raises Failure."""
    file_type = _file_type(page)
    # A login or error page often keeps the type or the name of the download that it stands in for.
    if file_type not in (_CSV, _TSV, _JSON_LINES) or _HTML_START.match(page.text):
        return None
    text = data_text(page)
    if file_type == _JSON_LINES:
        return list(_json_lines(text))
    if _JSON_START.match(text) and jsontext.parse_or(text, MISSING) is not MISSING:
        return None
    if _is_sentence(text.strip()):
        raise Failure(f"it is no table, but says {quoted(text.strip())}")
    from declarative.extraction.documents import csv_files

    return csv_files.read(text, "\t" if file_type == _TSV and "\t" in text else csv_files.SEPARATORS, tables)


def untyped_rows(page: Response, tables: Sequence[RowFields]) -> Any:
    """Return the rows of separated values that neither type nor name says to be so, else MISSING. Raises Failure."""
    is_vague = _VAGUE_TYPE.fullmatch(page.media_type) or page.media_type == "text/html"  # which is PHP's default
    if not tables or not is_vague or _NO_TABLE.match(page.text) or "\0" in page.text:
        return MISSING
    from declarative.extraction.documents import csv_files

    if page.media_type == "text/plain" and not page.text.strip():
        raise Failure(csv_files.EMPTY)
    found = csv_files.read_if_table(data_text(page), tables)
    return MISSING if found is None else found


def wrapped_json(page: Response) -> Any:
    """Return the JSON behind a guard or in a JSONP call, or the rows of untyped JSON Lines.

    Returns MISSING if the body is none of these. Raises Failure.
    """
    wrapper = _GUARD.match(page.text) or _CALLBACK.match(page.text)
    if wrapper:
        from declarative.extraction.documents import loose_json

        try:
            return loose_json.parse(data_text(page)[wrapper.end() :])
        except ValueError as error:
            raise Failure(f"malformed JSON: {error}") from None

    if _JSON_START.match(page.text):
        first, _, rest = page.text.lstrip().partition("\n")
        if _JSON_START.match(rest) and jsontext.parse_or(first, MISSING) is not MISSING:
            return list(_json_lines(data_text(page)))
    return MISSING
