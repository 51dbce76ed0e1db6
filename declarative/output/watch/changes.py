"""What differs between two rounds of records."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from declarative.base.errors import printable
from declarative.base.jsontext import compact, encode_sorted

Record = dict[str, Any]
Change = dict[str, Any]
# The fields that are not compared: None for a whole field, or those inside it.
Ignored = dict[str, Any]

_SIGNS = {"added": ("+", 32), "removed": ("-", 31), "changed": ("~", 33)}


def in_one_only(old: Mapping[str, Any], new: Mapping[str, Any]) -> Ignored:
    """The fields that only one of two schemas has."""
    inner = {key: in_one_only(old[key], new[key]) for key in old.keys() & new.keys()}
    return dict.fromkeys(old.keys() ^ new.keys()) | {key: ignored for key, ignored in inner.items() if ignored}


def _comparable(value: Any, ignored: Ignored) -> Any:
    """The value less the ignored fields, and with lists sorted. In a list of numbers, such as a score, order counts."""
    if type(value) is dict:
        return {
            key: _comparable(item, ignored.get(key, {})) if type(item) in (dict, list) else item
            for key, item in value.items()
            if ignored.get(key, True) is not None
        }
    if type(value) is not list or all(type(item) in (int, float) for item in value):
        return value
    return sorted([item if type(item) is str else _comparable(item, ignored) for item in value], key=encode_sorted)


def _keys(records: list[Record], fields: Sequence[str]) -> list[bytes | None]:
    nothing = encode_sorted([None] * len(fields))
    keys = (encode_sorted([record.get(field) for field in fields]) for record in records)
    return [None if key == nothing else key for key in keys] if fields else [None] * len(records)


def compare(old: list[Record], new: list[Record], key: Sequence[str], ignored: Ignored) -> list[Change]:
    """Added and changed records in the new order, then removed ones in the old."""
    key = [field for field in key if field == "_url" or ignored.get(field, True) is not None]
    old_keys, new_keys = _keys(old, key), _keys(new, key)
    unusable = {None, *(found for keys in (old_keys, new_keys) for found, count in Counter(keys).items() if count > 1)}
    by_key = {found: index for index, found in enumerate(old_keys) if found not in unusable}
    by_content: dict[bytes, list[int]] = {}
    for index in reversed(range(len(old))):
        if old_keys[index] in unusable:
            by_content.setdefault(encode_sorted(_comparable(old[index], ignored)), []).append(index)
    changes: list[Change] = []
    for record, found in zip(new, new_keys, strict=True):
        if found in by_key:
            before = old[by_key.pop(found)]
            # Most records have not changed at all, which is quick to see.
            if encode_sorted(before) != encode_sorted(record):
                was, now = _comparable(before, ignored), _comparable(record, ignored)
                if fields := [
                    name for name in now | was if encode_sorted(was.get(name)) != encode_sorted(now.get(name))
                ]:
                    changes.append({"change": "changed", "old": before, "new": record, "fields": fields})
        elif found in unusable and (twins := by_content.get(encode_sorted(_comparable(record, ignored)))):
            twins.pop()
        else:
            changes.append({"change": "added", "old": None, "new": record})
    gone = sorted([*by_key.values(), *(index for twins in by_content.values() for index in twins)])
    return changes + [{"change": "removed", "old": old[index], "new": None} for index in gone]


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else compact(value)


def as_line(change: Change, key: Sequence[str], colour: bool = False) -> str:
    record = change["new"] or change["old"] or {}
    named = any(record.get(field) is not None for field in key)
    if "fields" in change:
        parts = [f"{name}: {_shown(change['old'].get(name))} → {_shown(record.get(name))}" for name in change["fields"]]
    else:
        parts = [f"{name}: {_shown(v)}" for name, v in record.items() if name != "_url" and not (named and name in key)]
    title = [" ".join(_shown(record.get(field)) for field in key)] * named
    sign, code = _SIGNS[change["change"]]
    line = printable(f"{sign} {'  '.join([*title, ', '.join(parts)])}".rstrip().replace("\n", "\\n"))
    return f"\x1b[{code}m{line}\x1b[0m\n" if colour else f"{line}\n"
