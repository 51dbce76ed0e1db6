"""Regular expressions that cannot hang a run: RE2, or backtracking ones under a time limit."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from declarative.base.errors import Failure, quoted

# The engine unrolls counted repeats when it compiles them, so their product must stay small.
_MOST_REPEATS = 100_000
_COUNTED = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|([()])|\{(\d{1,12})", re.DOTALL)
_TIMEOUTS_ALLOWED = 3
_SHORTENED_SECONDS = 0.02
_LONGEST = 20_000


@lru_cache(maxsize=256)
def re2(source: str) -> Any:
    """A compiled expression in Go's syntax, which runs in linear time. Raises ValueError."""
    import re2 as engine

    options = engine.Options()
    options.log_errors = False
    try:
        return engine.compile(source, options)
    except (engine.error, UnicodeError) as error:
        reason = error.args[0]
        if isinstance(reason, bytes):
            reason = reason.decode(errors="replace")
        raise ValueError(f"bad regular expression {quoted(source)}: {reason}") from None


def _unrolled_size(source: str) -> int:
    """About how many parts an expression has once its counted repeats are written out."""
    sizes, last = [1], 1
    for bracket, count in _COUNTED.findall(source):
        if bracket == "(":
            sizes.append(1)
            last = 1
        elif bracket and len(sizes) > 1:
            last = sizes.pop()
            sizes[-1] += last
        elif count:
            last *= max(1, int(count))
            sizes[-1] += last
    return sum(sizes)


class Timed:
    """A regular expression in Python's syntax. Making one raises ValueError, and using one Failure."""

    def __init__(self, source: str, seconds: float) -> None:
        import regex

        if len(source) > _LONGEST:
            raise ValueError(f"bad regular expression {quoted(source)}: it has more than {_LONGEST:,} characters")
        if _unrolled_size(source) > _MOST_REPEATS:
            raise ValueError(f"bad regular expression {quoted(source)}: its counted repeats are too large")
        try:
            self._compiled = regex.compile(source)
        except Exception as error:  # the engine lets several kinds out for odd input
            raise ValueError(f"bad regular expression {quoted(source)}: {error}") from None
        self._source = source
        self._seconds = seconds
        self._timeouts = 0

    def search(self, text: str) -> Any:
        return self._run(self._compiled.search, text)

    def replace(self, text: str, plain: str) -> str:
        return str(self._run(self._compiled.sub, lambda _: plain, text))

    def _run(self, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments, timeout=self._seconds)
        except (TimeoutError, MemoryError):
            message = f"the regular expression {quoted(self._source)} took more than {self._seconds:g} s"
        # A page of many bad rows must not cost the full limit for each, and its good rows need far less.
        self._timeouts += 1
        if self._timeouts == _TIMEOUTS_ALLOWED:
            self._seconds = min(self._seconds, _SHORTENED_SECONDS)
        raise Failure(f"{message} (DECLARATIVE_REGEX_TIMEOUT)")


_WORD = "A-Za-z0-9_"
_JAVASCRIPT_TOKEN = re.compile(r"\\u\{[0-9a-fA-F]+\}|\\k<\w+>|\\c[A-Za-z]|\\.|\[\^?\]|.", re.DOTALL)
_SETS = frozenset(f"\\{letter}" for letter in "dDsSwW")
_IN_CLASS = {
    r"\d": "0-9",
    r"\w": _WORD,
    r"\D": r"\x00-/:-\U0010ffff",
    r"\W": r"\x00-/:-@\[-^`{-\U0010ffff",
    "[": r"\[",
    "[]": r"\[]",
    "[^]": r"\[^]",
}
_OUTSIDE = {
    **{name: f"[{_IN_CLASS[name]}]" for name in (r"\d", r"\w")},
    r"\D": "[^0-9]",
    r"\W": f"[^{_WORD}]",
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
    "[]": "(?!)",
    "[^]": "(?s:.)",
}


def _escape_in_python(token: str) -> str | None:
    """An escape that Python writes in another way, or None for any other token."""
    if token.startswith("\\u{"):
        return f"\\U{token[3:-1]:0>8}"
    if token.startswith("\\k<"):
        return f"(?P={token[3:-1]})"
    if token.startswith("\\c") and len(token) == 3:
        return f"\\x{ord(token[2]) % 32:02x}"
    if token[0] == "\\" and token[1:].isalpha() and token[1] not in "bBdDfnpPrsStuvwWx":
        return token[1]
    return None


def from_javascript(source: str, flags: str) -> str:
    """The same expression in Python's syntax."""
    pieces, in_class = [], False
    inline_flags = "".join(sorted(set(flags) - {"u"}))
    if inline_flags:
        pieces.append(f"(?{inline_flags})")
    tokens = _JAVASCRIPT_TOKEN.findall(source)
    for index, token in enumerate(tokens):
        escape = _escape_in_python(token)
        if escape:
            pieces.append(escape)
        elif in_class and token == "-" and not _SETS.isdisjoint(tokens[index - 1 : index + 2]):
            pieces.append(r"\-")  # a set cannot be the end of a range
        elif in_class:
            pieces.append(_IN_CLASS.get(token, token))
            in_class = token not in ("]", "[]", "[^]")
        elif token == "$" and "m" not in flags:
            pieces.append(r"\Z")
        else:
            pieces.append(_OUTSIDE.get(token, token))
            in_class = token == "["
    return "".join(pieces)
