"""Spider arguments that are too long for a command line, which is how Scrapyd hands them to a job."""

import json
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

from declarative.base.errors import UsageError

# Linux takes 128 KiB for one argument, and 2 MiB for all of them and the environment.
_PIECE = 100_000
_TOTAL = 1_500_000


def packed(arguments: dict[str, str]) -> dict[str, str]:
    """The arguments as they are if they fit, and otherwise compressed and in pieces. Raises UsageError."""
    if len(data := json.dumps(arguments).encode()) <= _PIECE:
        return arguments
    if len(text := urlsafe_b64encode(zlib.compress(data)).decode()) > _TOTAL:
        raise UsageError(
            f"the spec and its variables are {len(text):,} bytes when packed, and Scrapyd can pass on {_TOTAL:,};"
            " submit the values in parts, with -o"
        )
    return {f"_packed{number}": text[at : at + _PIECE] for number, at in enumerate(range(0, len(text), _PIECE))}


def unpacked(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Raises UsageError."""
    text = "".join(takewhile(bool, (arguments.get(f"_packed{number}", "") for number in count())))
    try:
        return {**arguments, **(json.loads(zlib.decompress(urlsafe_b64decode(text))) if text else {})}
    except (TypeError, ValueError, zlib.error):
        raise UsageError("the packed arguments are damaged") from None
