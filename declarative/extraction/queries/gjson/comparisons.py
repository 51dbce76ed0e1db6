"""The comparisons in GJSON's `#(…)`, and its wildcards."""

import operator
import re
from collections.abc import Callable
from typing import Any

from declarative.base.jsontext import MISSING, parse_or

_COMPARISONS = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_TRUTH_WORDS = {"true": ("true", "t", "1"), "false": ("false", "f", "0")}


def wildcard(pattern: str) -> Callable[[str], Any]:
    """A test of whether a text fits a pattern with `*` and `?`."""
    runs = [""]
    for token in re.findall(r"\\.|.", pattern, re.DOTALL):
        if token == "*":
            runs.append("")
        elif token == "?":
            runs[-1] += "."
        else:
            runs[-1] += re.escape(token[-1])
    # Atomic groups take the earliest fit of each run, so that many stars cannot backtrack without end.
    source = runs[0] + "".join(f"(?>.*?{run})" for run in runs[1:-1])
    if len(runs) > 1:
        source += f".*{runs[-1]}"
    return re.compile(source, re.DOTALL).fullmatch


def _is_like(value: Any, word: str) -> bool:
    """The `~` tests."""
    if word == "*":
        return value is not MISSING
    if value is MISSING or value is None:
        return word in ("false", "null")
    if isinstance(value, str):
        return value.lower() in _TRUTH_WORDS.get(word, ())
    return isinstance(value, int | float) and word == str(bool(value)).lower()


def _number(literal: str) -> float | None:
    try:
        if literal.lstrip("-").isdigit():
            return int(literal)
        return float(literal)
    except ValueError:
        return None


def comparison(sign: str, literal: str) -> Callable[[Any], bool]:
    """A test of a value against a literal, which is read as the value's own type."""
    if len(literal) > 1 and literal[0] == literal[-1] == '"':
        literal = parse_or(literal, literal[1:-1])
    if sign in ("%", "!%"):
        fits = wildcard(literal)
        return lambda value: isinstance(value, str) and bool(fits(value)) == (sign == "%")
    if literal in ("~true", "~false", "~null", "~*") and sign in ("=", "==", "!="):
        return lambda value: _is_like(value, literal[1:]) != (sign == "!=")
    compare = _COMPARISONS[sign]
    number = _number(literal)
    by_type = {str: literal, bool: {"true": True, "false": False}.get(literal), int: number, float: number}

    def test(value: Any) -> bool:
        if type(value) not in by_type:
            return False
        other = by_type[type(value)]
        if other is None:
            return sign == "!="
        return bool(compare(value, other))

    return test
