"""GJSON's `@` modifiers. Each takes a value, which may be MISSING, and gives one."""

from collections.abc import Callable, Iterator
from typing import Any

from declarative.base.jsontext import MISSING, compact, parse_or, whole


def itself(value: Any) -> Any:
    return value


def flatten(value: Any, *, deep: bool = False) -> Any:
    if not isinstance(value, list):
        return value
    flat = []
    for item in value:
        if not isinstance(item, list):
            flat.append(item)
        elif deep:
            flat += flatten(item, deep=True)
        else:
            flat += item
    return flat


def descendants(value: Any) -> Iterator[Any]:
    """The value and all values inside it, in their order in the text."""
    todo = [value]
    while todo:
        value = todo.pop()
        yield value
        if isinstance(value, dict | list):
            todo.extend(reversed(_values(value)))


def _reverse(value: Any) -> Any:
    if isinstance(value, dict):
        return dict(reversed(value.items()))
    if isinstance(value, list):
        return value[::-1]
    return value


def _keys(value: Any) -> Any:
    if isinstance(value, dict):
        return list(value)
    if value is MISSING:
        return []
    return MISSING


def _values(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, list):
        return value
    if value is MISSING:
        return []
    return [value]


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


def _from_string(value: Any) -> Any:
    if isinstance(value, str):
        return parse_or(value, MISSING)
    return value


def _to_string(value: Any) -> Any:
    if value is MISSING:
        return MISSING
    return compact(whole(value))


MODIFIERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("this", "valid", "ugly", "pretty"), itself),
    "reverse": _reverse,
    "keys": _keys,
    "values": _values,
    "flatten": flatten,
    "join": _join,
    "group": _group,
    "fromstr": _from_string,
    "tostr": _to_string,
}
