"""What differs between two rounds of records."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from declarative.base.jsontext import compact, encode_sorted
from declarative.base.source import printable
from declarative.extraction.documents.invisible import without_invisible

Fields = dict[str, Any]
Change = dict[str, Any]
# The fields that are not compared: None for a whole field, or those inside it.
Ignored = dict[str, Any]

SIGNS = {"added": "+", "removed": "-", "changed": "~"}
_TERMINAL_COLOURS = {"added": 32, "removed": 31, "changed": 33}
_SPACED_NON_ASCII = re.compile(r"(?<![^ ])[^\x00-\x7f]+(?: |$)")


def as_seen(text: str) -> str:
    """Return the text without the characters that show nothing, or the space that one of them stood apart by."""
    if text.isascii():
        return text
    visible = without_invisible(text)
    if len(visible) == len(text):
        return text
    closed = _SPACED_NON_ASCII.sub(lambda word: word[0] if without_invisible(word[0]).strip(" ") else "", text)
    return without_invisible(closed).strip(" ")


def in_one_only(old: Mapping[str, Any], new: Mapping[str, Any]) -> Ignored:
    """Return the fields that only one of two schemas has."""
    ignored: Ignored = dict.fromkeys(old.keys() ^ new.keys())
    for name in old.keys() & new.keys():
        if inner := in_one_only(old[name], new[name]):
            ignored[name] = inner
    return ignored


def _is_compared(name: str, ignored: Ignored) -> bool:
    return ignored.get(name, {}) is not None


def _comparable(value: Any, ignored: Ignored) -> Any:
    """Return the value less the ignored fields, and with lists sorted."""
    if isinstance(value, str):
        return as_seen(value)
    if isinstance(value, dict):
        return {
            name: _comparable(inner, ignored.get(name, {}))
            for name, inner in value.items()
            if _is_compared(name, ignored)
        }
    # In a list of numbers, such as a score, order counts.
    if not isinstance(value, list) or all(type(item) in (int, float) for item in value):
        return value
    return sorted([_comparable(item, ignored) for item in value], key=encode_sorted)


def content_of(record: Fields, ignored: Ignored) -> bytes:
    """Return what is the same for two records that do not differ."""
    return encode_sorted(_comparable(record, ignored))


def key_of(record: Fields, key: Sequence[str]) -> bytes | None:
    """Return what a record has in the `key` fields, or None if it has nothing there."""
    values = [as_seen(value) if isinstance(value, str) else value for value in map(record.get, key)]
    return None if values.count(None) == len(values) else encode_sorted(values)


def _differing_fields(old: Fields, new: Fields, ignored: Ignored) -> list[str]:
    # Most records have not changed at all, which is quick to see.
    if encode_sorted(old) == encode_sorted(new):
        return []
    was, now = _comparable(old, ignored), _comparable(new, ignored)
    return [name for name in now | was if encode_sorted(was.get(name)) != encode_sorted(now.get(name))]


def repeated_key(records: Iterable[Fields], key: Sequence[str]) -> str | None:
    """Return the first key that several records share, as it is shown."""
    seen: set[bytes | None] = set()
    for record in records:
        found = key_of(record, key)
        if found and found in seen:
            return key_text(record, key)
        seen.add(found)
    return None


def _places_by_key(records: list[Fields], key: Sequence[str]) -> dict[bytes | None, list[int]]:
    places: defaultdict[bytes | None, list[int]] = defaultdict(list)
    for place, record in enumerate(records):
        places[key_of(record, key)].append(place)
    return places


def _pairs(old: list[Fields], new: list[Fields], key: Sequence[str], ignored: Ignored) -> dict[int, int]:
    """Return the place of the old record for that of each new one which has one.

    Records that share a key, or have none, pair with an equal one. If one old and one new record of a key are left,
    they are a pair. Of more, nothing says which became which.
    """
    old_places = _places_by_key(old, key)
    pairs = {}
    for found, after in _places_by_key(new, key).items():
        before = old_places.get(found, [])
        if before and (found is None or len(before) + len(after) > 2):
            by_content: defaultdict[bytes, list[int]] = defaultdict(list)
            for place in reversed(before):
                by_content[content_of(old[place], ignored)].append(place)
            for place in after:
                if twins := by_content.get(content_of(new[place], ignored)):
                    pairs[place] = twins.pop()
            before, after = list(chain(*by_content.values())), [place for place in after if place not in pairs]
        if found is not None and len(before) == len(after) == 1:
            pairs[after[0]] = before[0]
    return pairs


def compared_key(key: Sequence[str], ignored: Ignored) -> list[str]:
    """Return the fields of a key that both rounds have. `_url` is no change, but may be a key."""
    return [name for name in key if name == "_url" or _is_compared(name, ignored)]


def compare(old: list[Fields], new: list[Fields], key: Sequence[str], ignored: Ignored) -> list[Change]:
    """Return added and changed records in the new order, then removed ones in the old."""
    pairs = _pairs(old, new, compared_key(key, ignored), ignored)
    changes: list[Change] = []
    for place, record in enumerate(new):
        if place not in pairs:
            changes.append({"change": "added", "old": None, "new": record})
        elif fields := _differing_fields(old[pairs[place]], record, ignored):
            changes.append({"change": "changed", "old": old[pairs[place]], "new": record, "fields": fields})
    kept = set(pairs.values())
    gone = (record for place, record in enumerate(old) if place not in kept)
    return changes + [{"change": "removed", "old": record, "new": None} for record in gone]


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else compact(value)


def key_text(record: Fields, key: Sequence[str]) -> str:
    """Return a record's key as it is shown, which is empty if it has none."""
    return " ".join(_shown(record.get(name)) for name in key) if key_of(record, key) else ""


def as_line(change: Change, key: Sequence[str], *, show: Sequence[str] = (), colour: bool = False) -> str:
    """Return a change as one line of text, which starts with the record's key and the fields to `show`."""
    record = change["new"] or change["old"] or {}
    left_out = {"_url", *show}
    name = key_text(record, key)
    if name:
        left_out.update(key)
    if show:
        name = f"{name} ({', '.join(_shown(record.get(field)) for field in show)})".lstrip()
    parts = [name] if name else []
    if "fields" in change:
        old = change["old"]
        values = [f"{name}: {_shown(old.get(name))} → {_shown(record.get(name))}" for name in change["fields"]]
    else:
        values = [f"{name}: {_shown(value)}" for name, value in record.items() if name not in left_out]
    parts.append(", ".join(values))

    sign, code = SIGNS[change["change"]], _TERMINAL_COLOURS[change["change"]]
    line = printable(f"{sign} {'  '.join(parts)}".rstrip().replace("\n", "\\n"))
    if colour:
        return f"\x1b[{code}m{line}\x1b[0m\n"
    return f"{line}\n"
