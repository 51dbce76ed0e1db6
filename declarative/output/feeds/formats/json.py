"""JSON Lines, and one JSON list."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import MsgspecError, Raw, json

from declarative.base.jsontext import encode
from declarative.output.feeds.files import Join
from declarative.output.feeds.formats.base import END_SIZE, TextFormat, end_of
from declarative.output.feeds.schema import Record

_decode_record = json.Decoder(dict[str, Any]).decode
_LIST_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[")
_LIST_END = re.compile(rb"\}\s*\]\Z")


def _is_json(data: bytes, kind: Any) -> bool:
    try:
        json.decode(data.removeprefix(BOM_UTF8), type=kind)
    except (MsgspecError, UnicodeDecodeError):
        return False
    return True


class JsonLines(TextFormat):
    concatenates = True

    def _encode(self, record: Record) -> bytes:
        return encode(record) + b"\n"

    def _join(self, old: BinaryIO) -> Join:
        start, end = end_of(old)
        if not start and not end.removeprefix(BOM_UTF8):
            return Join(0)
        _, line_break, last_line = end.rpartition(b"\n")
        is_whole = last_line.endswith(b"}")
        # A line that is longer than what was read is judged by its end alone.
        if line_break or not start:
            is_whole = _is_json(last_line, dict[str, Raw])
        if not is_whole:
            raise ValueError("its last line is not a whole JSON object")
        return Join(start + len(end), b"\n")

    def read(self, old: Path) -> Iterator[Record]:
        with old.open(encoding="utf-8-sig") as file:
            for line in file:
                if line.strip():
                    yield _decode_record(line)


class Json(TextFormat):
    between = b",\n"
    tail = b"\n]\n"

    def _head(self, first: Record | None) -> bytes:
        if first is None:
            return b"["
        return b"[\n"

    def _encode(self, record: Record) -> bytes:
        if self._target.indent:
            return json.format(encode(record), indent=self._target.indent)
        return encode(record)

    def _join(self, old: BinaryIO) -> Join:
        beginning = old.read(END_SIZE)
        start, end = end_of(old)
        is_list = bool(_LIST_START.match(beginning) and _LIST_END.search(end))
        # A document that is longer than what was read is judged by its ends alone.
        if not start:
            is_list = _is_json(end, list[Raw])
        if not is_list:
            raise ValueError("it is not one JSON list")
        kept = end.removesuffix(b"]").rstrip()
        if kept.endswith(b"["):
            return Join(start + len(kept), b"\n")
        return Join(start + len(kept), self.between)

    def read(self, old: Path) -> Iterator[Record]:
        for item in json.decode(old.read_bytes().removeprefix(BOM_UTF8), type=list[Raw]):
            yield _decode_record(item)
