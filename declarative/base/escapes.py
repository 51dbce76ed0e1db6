"""Keeping a value as data inside a URL, a form, JSON or XML."""

import json
import re
from enum import Enum, auto
from typing import assert_never
from urllib.parse import quote


class Escape(Enum):
    """How a variable's value is kept as data in its place."""

    NONE = auto()
    PERCENT = auto()
    JSON = auto()
    XML = auto()

    def __call__(self, value: str) -> str:
        match self:
            case Escape.NONE:
                return value
            case Escape.PERCENT:
                return quote(value, safe="", errors="surrogateescape")
            case Escape.JSON:
                return json.dumps(value, ensure_ascii=False)[1:-1]
            case Escape.XML:
                return re.sub("[&<>\"']", lambda found: f"&#{ord(found[0])};", value)
            case _:
                assert_never(self)


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
