"""XML that is well-formed whatever the records hold."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from lxml import etree

from declarative.extraction.documents.xml import escape, is_name
from declarative.output.feeds.files import Join
from declarative.output.feeds.formats.base import END_SIZE, TextFormat, end_of, text_of
from declarative.output.feeds.schema import Record

_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_END_TAG = b"</items>"


@lru_cache(maxsize=4096)
def _tags(key: str) -> tuple[str, str]:
    """Return the start tag and the end tag for a key, which need not be an XML name."""
    if is_name(key):
        return f"<{key}>", f"</{key}>"
    name = escape(key).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")
    return f'<field name="{name}">', "</field>"


def _element(key: str, value: Any) -> str:
    if isinstance(value, str):
        content = escape(value)
    elif isinstance(value, Mapping):
        content = "".join([_element(str(name), item) for name, item in value.items()])
    elif isinstance(value, list | tuple):
        content = "".join([_element("value", item) for item in value])
    else:
        content = escape(text_of(value))
    start_tag, end_tag = _tags(key)
    return start_tag + content + end_tag


class Xml(TextFormat):
    tail = _END_TAG + b"\n"

    def _head(self, first: Record | None) -> bytes:
        return b'<?xml version="1.0" encoding="utf-8"?>\n<items>\n'

    def _encode(self, record: Record) -> bytes:
        text = _element("item", record)
        if self._target.indent:
            item = etree.fromstring(text, etree.XMLParser(huge_tree=True))
            etree.indent(item, " " * self._target.indent)
            text = etree.tostring(item, encoding="unicode")
        return f"{text}\n".encode()

    def _join(self, old: BinaryIO) -> Join:
        declared = _DECLARED_ENCODING.search(old.read(END_SIZE))
        if declared and declared[1].lower() not in (b"utf-8", b"utf8"):
            raise ValueError(f"it is in {declared[1].decode()}, and the records are in UTF-8")
        start, end = end_of(old)
        if not end.endswith(_END_TAG):
            raise ValueError("it does not end in </items>")
        return Join(start + len(end) - len(_END_TAG))

    def read(self, old: Path) -> Iterator[Record]:
        for _, item in etree.iterparse(old, tag="item", resolve_entities=False, huge_tree=True):
            # A field may be called item too.
            if len(list(item.iterancestors())) == 1:
                yield {field.get("name", str(field.tag)): "".join(field.itertext()).strip() for field in item}
                item.clear()
