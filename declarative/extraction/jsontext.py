"""JSON as text, in and out."""

import re
from typing import Any, Final

from msgspec import MsgspecError, json

MISSING: Final[Any] = object()

_decode = json.Decoder().decode
encode = json.Encoder().encode
_STARTS = frozenset('{["-0123456789tfn \t\r\n')
_SURROGATES = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)


def parse(text: str) -> Any:
    """The one JSON value that the text is. Raises ValueError."""
    if "\\ud" in text or "\\uD" in text:
        # Half a surrogate pair is valid JSON but no character, and would break every output.
        text = _SURROGATES.sub(lambda found: found[1] or "\ufffd", text)
    try:
        return _decode(text)
    except MsgspecError as error:
        raise ValueError(str(error)) from None


def parse_or(text: str, otherwise: Any) -> Any:
    if text[:1] not in _STARTS:
        return otherwise
    try:
        return parse(text)
    except ValueError:
        return otherwise


def whole(value: Any) -> Any:
    """The value with each float that is a whole number as an integer, as JSON itself draws no such line."""
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, list):
        return [whole(item) for item in value]
    if isinstance(value, dict):
        return {key: whole(item) for key, item in value.items()}
    return value


def compact(value: Any) -> str:
    return encode(value).decode()


def indented(value: Any) -> str:
    return json.format(encode(value), indent=2).decode()


def as_text(value: Any) -> str:
    """A string as it is, null as nothing, and anything else as compact JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else compact(whole(value))
