"""Records as JSON Lines, JSON, CSV and XML, and how each can be appended to."""

import csv
import re
from collections.abc import Mapping
from functools import cache
from types import SimpleNamespace
from typing import Any, BinaryIO

from msgspec import MsgspecError, Raw, json, to_builtins

from declarative.base.errors import Failure, quoted
from declarative.base.jsontext import compact, encode

Record = Mapping[str, Any]

_FORMULA_STARTS = frozenset("=+-@\t\r")
_PLAIN_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_END_SIZE = 1 << 16


def _end_of(file: BinaryIO) -> tuple[int, bytes]:
    """The file's last bytes, less white space, and where they start."""
    start = file.seek(max(0, file.seek(0, 2) - _END_SIZE))
    return start, file.read().rstrip()


def _scalar(value: Any) -> str:
    """A value other than a string as text. A pipeline may have put in a date or the like."""
    plain = to_builtins(value)
    return plain if isinstance(plain, str) else "" if (text := compact(plain)) == "null" else text


class Format:
    """A document is `head`, the records with `between` between them, and `tail`."""

    between = b""
    tail = b""

    def __init__(self, columns: list[str], raw: bool) -> None:
        self.columns = columns
        self._raw = raw

    def head(self, first: Record | None) -> bytes:
        return b""

    def record(self, record: Record) -> bytes:
        """Raises Failure."""
        raise NotImplementedError

    def resume(self, file: BinaryIO) -> tuple[int, bytes]:
        """How many bytes of this document stay when records are added, and what goes before them. Raises ValueError."""
        raise NotImplementedError


class JsonLines(Format):
    def record(self, record: Record) -> bytes:
        return encode(record) + b"\n"

    def resume(self, file: BinaryIO) -> tuple[int, bytes]:
        start, end = _end_of(file)
        if end and not (
            end.endswith(b"}") and (start or end.rpartition(b"\n")[2].lstrip(b"\xef\xbb\xbf ")[:1] == b"{")
        ):
            raise ValueError("its last line is not a whole JSON object")
        return start + len(end), b"\n" * bool(end)


class Json(Format):
    between = b",\n"
    tail = b"\n]\n"

    def head(self, first: Record | None) -> bytes:
        return b"[\n" if first is not None else b"["

    def record(self, record: Record) -> bytes:
        return encode(record)

    def resume(self, file: BinaryIO) -> tuple[int, bytes]:
        data = file.read()
        try:
            items = json.decode(data.removeprefix(b"\xef\xbb\xbf"), type=list[Raw])
        except MsgspecError:
            raise ValueError("it is not one JSON list") from None
        return len(data.rstrip()[:-1].rstrip()), self.between if items else b"\n"


class Csv(Format):
    def __init__(self, columns: list[str], raw: bool) -> None:
        super().__init__(columns, raw)
        self._known = set(columns)
        # With a file whose write gives its text back, writerow gives the line.
        self._line = csv.writer(SimpleNamespace(write=str.encode)).writerow

    def _cell(self, value: Any) -> str:
        text = value if type(value) is str else "" if value is None else _scalar(value)
        if text[:1] in _FORMULA_STARTS and not self._raw and not _PLAIN_NUMBER.fullmatch(text):
            return f"'{text}"
        return text

    def head(self, first: Record | None) -> bytes:
        self.columns = [*self.columns, *(key for key in first or () if key not in self._known)]
        self._known = set(self.columns)
        return bytes(self._line(map(self._cell, self.columns)))

    def record(self, record: Record) -> bytes:
        if not self._known.issuperset(record):
            field = next(key for key in record if key not in self._known)
            raise Failure(f"the field {quoted(field)} has no column; list all columns in FEED_EXPORT_FIELDS")
        return bytes(self._line([self._cell(record.get(column)) for column in self.columns]))

    def resume(self, file: BinaryIO) -> tuple[int, bytes]:
        try:
            header = next(csv.reader(line.decode("utf-8-sig") for line in file), [])
        except csv.Error as error:
            raise ValueError(str(error)) from None
        ours = [self._cell(column) for column in self.columns]
        if "_url" in ours and header[: len(ours)] == ours:  # the fields that a pipeline adds come after it
            self.columns = self.columns + header[len(ours) :]
            self._known = set(self.columns)
        elif header != ours:
            raise ValueError(
                f"its columns are {quoted(','.join(header))}, and the records have {','.join(self.columns)}"
            )
        size = file.seek(-1, 2) + 1
        return size, b"" if file.read() == b"\n" else b"\r\n"


class Xml(Format):
    tail = b"</items>\n"

    def __init__(self, columns: list[str], raw: bool) -> None:
        from declarative.extraction.documents.xml import escape, is_name

        super().__init__(columns, raw)
        self._escape = escape

        @cache
        def tags(key: str) -> tuple[str, str]:
            if is_name(key):
                return f"<{key}>", f"</{key}>"
            name = escape(key).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")
            return f'<field name="{name}">', "</field>"

        self._tags = tags

    def _element(self, key: str, value: Any) -> str:
        if isinstance(value, Mapping):
            inner = "".join([self._element(str(name), item) for name, item in value.items()])
        elif isinstance(value, list | tuple):
            inner = "".join([self._element("value", item) for item in value])
        else:
            inner = self._escape(value if isinstance(value, str) else _scalar(value))
        return inner.join(self._tags(key))

    def head(self, first: Record | None) -> bytes:
        return b'<?xml version="1.0" encoding="utf-8"?>\n<items>\n'

    def record(self, record: Record) -> bytes:
        return f"{self._element('item', record)}\n".encode()

    def resume(self, file: BinaryIO) -> tuple[int, bytes]:
        start, end = _end_of(file)
        if not end.endswith(closer := self.tail.strip()):
            raise ValueError("it does not end in </items>")
        return start + len(end) - len(closer), b""


BY_NAME: dict[str, type[Format]] = {"jsonl": JsonLines, "json": Json, "csv": Csv, "xml": Xml}
