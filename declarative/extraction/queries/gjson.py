"""GJSON paths, compiled to functions on parsed JSON. A step that does not apply gives MISSING."""

import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from declarative.base.jsontext import MISSING, compact, parse_or, whole
from declarative.base.scanning import bracket_end, find_outside, quote_end, split_outside

Getter = Callable[[Any], Any]
# A step gets the rest of its path, since `#` and wildcards decide where that applies.
Step = Callable[[Getter | None], Getter]

_MOST_NESTING = 32
_MOST_STEPS = 100
_KEY = re.compile(r"(?:\\.|[^.|\\])*\\?", re.DOTALL)
_MODIFIER = re.compile(r"@(\w+)(?=[:.|]|$)")
_OPERATOR = re.compile(r"==|!=|<=|>=|!%|[=<>%]")
_COMPARISONS = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _flatten(value: Any, deep: bool) -> Any:
    if not isinstance(value, list):
        return value
    lists = ((_flatten(item, True) if deep else item) if isinstance(item, list) else [item] for item in value)
    return [item for part in lists for item in part]


def _reverse(value: Any) -> Any:
    if isinstance(value, dict):
        return dict(reversed(value.items()))
    return value[::-1] if isinstance(value, list) else value


def _join(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return {key: member for item in value if isinstance(item, dict) for key, member in item.items()}


def _group(value: Any) -> Any:
    if not isinstance(value, dict):
        return MISSING
    lists = {key: items for key, items in value.items() if isinstance(items, list)}
    longest = max(map(len, lists.values()), default=0)
    return [{key: items[index] for key, items in lists.items() if index < len(items)} for index in range(longest)]


def _values(value: Any) -> Any:
    if isinstance(value, dict):
        return list(value.values())
    return [] if value is MISSING else value if isinstance(value, list) else [value]


def _below(value: Any) -> Iterator[Any]:
    todo = [value]
    while todo:
        yield (value := todo.pop())
        if isinstance(value, dict | list):
            todo.extend(reversed(_values(value)))


def _itself(value: Any) -> Any:
    return value


_MODIFIERS: dict[str, Getter] = {
    **dict.fromkeys(("this", "valid", "ugly", "pretty"), _itself),
    "reverse": _reverse,
    "keys": lambda value: list(value) if isinstance(value, dict) else [] if value is MISSING else MISSING,
    "values": _values,
    "flatten": lambda value: _flatten(value, False),
    "join": _join,
    "group": _group,
    "fromstr": lambda value: parse_or(value, MISSING) if isinstance(value, str) else value,
    "tostr": lambda value: value if value is MISSING else compact(whole(value)),
}


def _then(getter: Getter) -> Step:
    return lambda rest: getter if rest is None else lambda value: rest(getter(value))


def _each(items: Any, getter: Getter | None) -> list[Any]:
    return list(items) if getter is None else [found for item in items if (found := getter(item)) is not MISSING]


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL)


def _wildcard(pattern: str) -> Callable[[str], Any]:
    runs = [""]
    for token in re.findall(r"\\.|.", pattern, re.DOTALL):
        if token == "*":
            runs.append("")
        else:
            runs[-1] += "." if token == "?" else re.escape(token[-1])
    # Atomic groups take the earliest fit of each run, so that many stars cannot backtrack without end.
    middle = "".join(f"(?>.*?{run})" for run in runs[1:-1])
    return re.compile(runs[0] + middle + (f".*{runs[-1]}" if len(runs) > 1 else ""), re.DOTALL).fullmatch


def _member(text: str) -> Step:
    if re.search(r"[*?]", re.sub(r"\\.", "", text)):
        fits = _wildcard(text)

        def step(rest: Getter | None) -> Getter:
            def first(value: Any) -> Any:
                members = (member for key, member in value.items() if fits(key)) if isinstance(value, dict) else ()
                return next((found for found in map(rest or _itself, members) if found is not MISSING), MISSING)

            return first

        return step
    key = _unescape(text)
    index = int(key) if key.isascii() and key.isdigit() and len(key) < 19 else None

    def get(value: Any) -> Any:
        if isinstance(value, dict):
            return value.get(key, MISSING)
        return value[index] if index is not None and isinstance(value, list) and index < len(value) else MISSING

    return _then(get)


def _count_or_each(rest: Getter | None) -> Getter:
    as_key = _member("#")(rest)
    return lambda value: (_each(value, rest) if rest else len(value)) if isinstance(value, list) else as_key(value)


def _is_like(value: Any, word: str) -> bool:
    """The `~` tests."""
    if word == "*":
        return value is not MISSING
    if value is MISSING or value is None:
        return word in ("false", "null")
    if isinstance(value, str):
        return value.lower() in {"true": ("true", "t", "1"), "false": ("false", "f", "0")}.get(word, ())
    return isinstance(value, int | float) and word == ("true" if value else "false")


def _comparison(sign: str, literal: str) -> Callable[[Any], bool]:
    if len(literal) > 1 and literal[0] == literal[-1] == '"':
        literal = parse_or(literal, literal[1:-1])
    if sign in ("%", "!%"):
        fits = _wildcard(literal)
        return lambda value: isinstance(value, str) and bool(fits(value)) == (sign == "%")
    compare = _COMPARISONS[sign]
    if literal in ("~true", "~false", "~null", "~*") and sign in ("=", "==", "!="):
        return lambda value: _is_like(value, literal[1:]) != (sign == "!=")
    number: float | None = None
    with suppress(ValueError):
        number = int(literal) if literal.lstrip("-").isdigit() else float(literal)

    def test(value: Any) -> bool:
        if isinstance(value, str):
            return bool(compare(value, literal))
        if not isinstance(value, int | float):
            return False
        other = {"true": True, "false": False}.get(literal) if isinstance(value, bool) else number
        return sign == "!=" if other is None else bool(compare(value, other))

    return test


def _query(text: str, every: bool, depth: int) -> Step:
    at = find_outside(text, "!=<>%", quotes='"')
    path = text[:at].strip()
    get = _compile(path, depth) if path else _itself
    sign = _OPERATOR.match(text, at)
    passes = _comparison(sign[0], text[sign.end() :].strip()) if sign else lambda value: value is not MISSING

    def passing(value: list[Any]) -> Iterator[Any]:
        return (item for item in value if passes(get(item)))

    if every:
        return lambda rest: lambda value: _each(passing(value), rest) if isinstance(value, list) else MISSING
    return _then(lambda value: next(passing(value), MISSING) if isinstance(value, list) else MISSING)


def _multipath(text: str, depth: int) -> Getter:
    members = []
    for part in split_outside(text[1:-1], ",", '"') if text[1:-1].strip() else ():
        path = part.strip()
        if path[:1] == '"' and (end := quote_end(path, 0)) and path[end:].lstrip().startswith(":"):
            key, path = parse_or(path[:end], path[1 : end - 1]), path[end:].lstrip()[1:].strip()
        else:
            last = re.split(r"(?<!\\)[.|]", path)[-1]
            key = "_" if re.search(r"[\[\]{}()#!]", last) else _unescape(last)
        members.append((key, _compile(path, depth)))

    def build(value: Any) -> Any:
        if value is MISSING:
            return MISSING
        found = [(key, member) for key, get in members if (member := get(value)) is not MISSING]
        return dict(found) if text[0] == "{" else [member for _, member in found]

    return build


def _modifier(name: str, path: str, start: int, depth: int) -> tuple[Step, int]:
    end, argument = start, ""
    if path[start : start + 1] == ":":
        is_json = name != "dig" and path[start + 1 : start + 2] in ("{", "[", '"')
        end = find_outside(path, ".|" if is_json else "|", start + 1, '"')
        argument = path[start + 1 : end]
    if name == "dig":
        get = _compile(argument, depth)
        return _then(lambda value: [] if value is MISSING else _each(_below(value), get)), end
    if name == "flatten" and isinstance(options := parse_or(argument, None), dict) and options.get("deep"):
        return _then(lambda value: _flatten(value, True)), end
    return _then(_MODIFIERS[name]), end


def _step(path: str, start: int, depth: int) -> tuple[Step, int]:
    """The step at `start`, and the index after it."""
    head = path[start : start + 2]
    if head in ("#(", "#[") and (end := bracket_end(path, start + 1, '"')):
        every = path[end : end + 1] == "#"
        if path[end + every : end + every + 1] in ".|":
            return _query(path[start + 2 : end - 1], every, depth), end + every
    if head[:1] in ("[", "{") and (end := bracket_end(path, start, '"')) and path[end : end + 1] in ".|":
        return _then(_multipath(path[start:end], depth)), end
    if head[:1] == "!":
        end = find_outside(path, "|" if head[1:] in "-0123456789" else ".|", start, '"')
        if (literal := parse_or(path[start + 1 : end], MISSING)) is not MISSING:
            return _then(lambda _: literal), end
    if (found := _MODIFIER.match(path, start)) and (found[1] in _MODIFIERS or found[1] == "dig"):
        return _modifier(found[1], path, found.end(), depth)
    key = _KEY.match(path, start)
    assert key
    return _count_or_each if key[0] == "#" else _member(key[0]), key.end()


def _compile(path: str, depth: int) -> Getter:
    if depth > _MOST_NESTING:
        raise ValueError("it is nested too deeply")
    segments: list[list[Step]] = [[]]
    index = 0
    for _ in range(_MOST_STEPS):
        step, index = _step(path, index, depth + 1)
        segments[-1].append(step)
        if index >= len(path):
            break
        if path[index] == "|":
            segments.append([])
        index += 1
    else:
        raise ValueError(f"it has more than {_MOST_STEPS} steps")
    getter: Getter | None = None
    for steps in reversed(segments):
        segment: Getter | None = None
        for step in reversed(steps):
            segment = step(segment)
        getter = _then(segment or _itself)(getter)
    return getter or _itself


def compile_path(path: str) -> Getter:
    """Raises ValueError."""
    index = 0
    while (index := find_outside(path, "([{", index, quotes="")) < len(path):
        if (end := bracket_end(path, index, '"')) is None:
            raise ValueError(f'its "{path[index]}" is not closed')
        index = end
    return _compile(path, 0)
