"""Spider arguments that are too long for a command line, which is how Scrapyd hands them to a job."""

import json
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from typing import Any

from declarative.base.errors import UsageError

# Linux takes 128 KiB in one argument.
_PIECE_BYTES = 100_000
# macOS takes 1 MiB for all arguments and the environment, and nginx as much in a request.
_TOTAL_BYTES = 800_000
# Settings cannot be packed, since Scrapy reads them, and a form's escapes may triple them.
_SETTINGS_BYTES = 50_000


def packed(arguments: dict[str, str]) -> dict[str, str]:
    """The arguments as they are if they fit, and otherwise compressed and in pieces. Raises UsageError."""
    data = json.dumps(arguments).encode()
    if len(data) <= _PIECE_BYTES:
        return arguments
    text = urlsafe_b64encode(zlib.compress(data)).decode()
    if len(text) > _TOTAL_BYTES:
        raise UsageError(
            f"the spec and its variables are {len(text):,} bytes when packed, and Scrapyd can pass on {_TOTAL_BYTES:,};"
            " submit the values in parts, with -o"
        )
    starts = range(0, len(text), _PIECE_BYTES)
    return {f"_packed{number}": text[start : start + _PIECE_BYTES] for number, start in enumerate(starts)}


def unpacked(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, with those that `packed` put into pieces. Raises UsageError."""
    pieces: list[str] = []
    while f"_packed{len(pieces)}" in arguments:
        pieces.append(arguments[f"_packed{len(pieces)}"])
    if not pieces:
        return dict(arguments)
    try:
        return {**arguments, **json.loads(zlib.decompress(urlsafe_b64decode("".join(pieces))))}
    except (TypeError, ValueError, zlib.error):
        raise UsageError("the packed arguments are damaged") from None


def setting_pairs(settings: Mapping[str, Any]) -> list[str]:
    """The settings as Scrapyd takes them, each NAME=VALUE. Raises UsageError if they would not fit."""
    pairs = [f"{name}={value}" for name, value in settings.items()]
    size = sum(len(pair.encode(errors="replace")) for pair in pairs)
    if size > _SETTINGS_BYTES:
        raise UsageError(
            f"the settings are {size:,} bytes, and Scrapyd can pass on {_SETTINGS_BYTES:,};"
            " put the long ones into the deployed project's settings.py"
        )
    return pairs
