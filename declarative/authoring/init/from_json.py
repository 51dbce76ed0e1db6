"""Drafts for a JSON body."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import structs

from declarative.authoring.init.draft import MOST_FIELDS, Draft, Field, Role, as_name, word_set, words_of
from declarative.authoring.init.examples import Example
from declarative.authoring.init.outline import spread
from declarative.extraction.documents import Document

# A key, an index, or None for "each element".
Path = tuple[str | int | None, ...]

_SAMPLE = 500
_DEEPEST = 12
_DEEPEST_FIELD = 4
_MOST_MEMBERS = 200
_ENVELOPES = frozenset({"node", "data", "attributes", "_source", "fields", "properties", "item"})
_GENERIC = word_set("@graph children content data docs edges hits itemListElement list nodes response value")
_TYPE_KEYS = ("@type", "@context", "__typename")
_ASIDES = word_set(
    "aggregations breadcrumbs buckets columns errors facets filters included links menu meta nav navigation "
    "pagination sort sorts warnings"
)
_LINK_WORDS = word_set("avatar href image img link permalink photo src thumb thumbnail uri url")


def path_query(path: Path) -> str:
    """A GJSON path where the keys allow one. JMESPath can quote any key, so that none is read as syntax."""
    if not path:
        return "@this"
    if all(not isinstance(key, str) or re.fullmatch(r"[\w.@$:/-]+(?: [\w.@$:/-]+)*", key) for key in path):
        steps = ("#" if key is None else re.sub(r"[.@:/]", r"\\\g<0>", str(key)) for key in path)
        return ".".join(steps) + "|@flatten" * path.count(None)
    quoted = ("[]" if key is None else f"[{key}]" if isinstance(key, int) else f".{json.dumps(key)}" for key in path)
    return "jmespath=" + "".join(quoted).removeprefix(".") + "[]" * (None in path)


def _is_keyed(value: dict[str, Any]) -> bool:
    """Whether an object is a collection, with one record under each id."""
    members = spread(list(value.values()), 20)
    if len(members) < 2 or not all(isinstance(member, dict) and member for member in members):
        return False
    shared = set(members[0]).intersection(*members)
    return len(shared) >= max(map(len, members)) / 2


def _collections(value: Any, path: Path) -> Iterator[tuple[Path, list[Any]]]:
    if len(path) > _DEEPEST:
        return
    if isinstance(value, dict):
        if _is_keyed(value):
            yield path, list(value.values())
        if len(value) <= _MOST_MEMBERS:
            for key, member in value.items():
                yield from _collections(member, (*path, key))
    elif isinstance(value, list) and value:
        yield path, value
        if None in path:
            return
        if len(value) <= 2 and len({type(item) for item in value}) == len(value):  # an envelope: [meta, [records]]
            for index, item in enumerate(value):
                yield from _collections(item, (*path, index))
            return
        inner: dict[str, list[Any]] = {}
        for item in value:
            for key, member in item.items() if isinstance(item, dict) else ():
                if isinstance(member, list) and member and isinstance(member[0], dict):
                    inner.setdefault(key, []).extend(member)
        yield from (((*path, None, key), items) for key, items in inner.items())


def leaves(value: Any, path: Path = (), deepest: int = _DEEPEST_FIELD) -> Iterator[tuple[Path, Any]]:
    """The values of a record, with objects inside it opened up."""
    is_map = isinstance(value, dict) and len(value) > MOST_FIELDS and bool(path) and path[-1] not in _ENVELOPES
    if isinstance(value, dict) and value and len(path) < deepest and not is_map:
        for key, member in value.items():
            yield from leaves(member, (*path, key), deepest)
    elif isinstance(value, list) and not path:
        yield from (((index,), item) for index, item in enumerate(value[:MOST_FIELDS]))
    else:
        yield path, value


def _words(path: Path) -> set[str]:
    return {word for key in path if isinstance(key, str) for word in words_of(key)}


def is_aside(path: Path) -> bool:
    return not _ASIDES.isdisjoint(_words(path))


def _score(path: Path, items: list[Any]) -> float:
    sample = spread(items, 20)
    counts = Counter(leaf for item in sample for leaf, _ in leaves(item))
    shared = sum(count > len(sample) / 2 for count in counts.values())
    factor = 0.1 if is_aside(path) else 1.5 if _words(path) & {"results", "items", "data", "records", "hits"} else 1.0
    if not isinstance(sample[-1], dict | list):
        factor *= 0.2
    elif len({type(item) for item in sample}) > 1:
        factor *= 0.1
    # Lists inside records are the main thing only if their holders have little else.
    return float(factor * (0.25 if None in path else 1) * len(items) ** 0.6 * min(shared, 12))


def _field(path: Path, values: list[Any]) -> Field:
    keys = [f"column_{key + 1}" if isinstance(key, int) else str(key) for key in path]
    name = as_name("_".join(keys[1:] if len(keys) > 1 and keys[0] in _ENVELOPES else keys))
    present = [value for value in values if value is not None and value != ""]
    many = bool(present) and all(isinstance(value, list) for value in present)
    texts = [item for value in present for item in (value if many else [value])]
    is_link = bool(texts) and all(
        isinstance(text, str) and re.fullmatch(r"(/|\.\./|https?://)\S*", text) for text in texts
    )
    is_relative = is_link and not _LINK_WORDS.isdisjoint(words_of(name)) and not all("://" in text for text in texts)
    return Field(name, path_query(path), Role.LINK if is_relative else Role.TYPED, many)


def _fields(items: list[Any], examples: Sequence[Example]) -> Iterator[Field]:
    asked = [next((item for item in items if _holds([item], example)), items[0]) for example in examples]
    found: dict[Path, list[Any]] = {}
    for item in (*spread(items, _SAMPLE), *asked):
        for path, value in leaves(item):
            found.setdefault(path, []).append(value)
    # An object that is null in some records has its members as fields already.
    opened = {path[:end] for path in found for end in range(len(path))}
    paths = [path for path, values in found.items() if path not in opened or any(values)]
    paths = [path for path in paths if not (path and path[-1] in _TYPE_KEYS and len(set(map(str, found[path]))) == 1)]
    # Where there are too many, flags and nulls give way.
    telling = {path: sum(bool(value) and value is not True for value in found[path]) for path in paths}
    kept = set(sorted(paths, key=lambda path: (-telling[path], len(path)))[:MOST_FIELDS])
    for path in paths:
        if path in kept:
            yield _field(path, found[path])
        elif any(example.best(found[path]) for example in examples):
            yield structs.replace(_field(path, found[path]), spare=True)


def _holds(items: list[Any], example: Example) -> int:
    """How well the records hold the example. One that is deep in a nested list is held only in part."""
    return example.best(value for item in items for _, value in leaves(item))


def candidates(root: Any, examples: Sequence[Example]) -> Iterator[tuple[tuple[int, float], Path, list[Any]]]:
    """The lists that may be the records, each with its rank and its path."""
    for path, items in _collections(root, ()):
        held = [_holds(items, example) for example in examples]
        is_plain_list = not isinstance(items[-1], dict | list)
        # A list of words beside other values is a part of one record, as its tags are.
        is_part = is_plain_list and bool(path) and not examples and len(items) < 10
        if all(held) and not is_part and (score := _score(path, items)) > (0 if examples or not path else 0.5):
            yield (sum(held), score), path, items


def draft(path: Path, items: list[Any], examples: Sequence[Example]) -> Draft:
    names = [as_name(key) for key in path if isinstance(key, str) and key not in _GENERIC]
    return Draft(names[-1] if names and names[-1] else "items", path_query(path), tuple(_fields(items, examples)))


def drafts(document: Document, examples: Sequence[Example]) -> Iterator[Draft]:
    for _, path, items in sorted(candidates(document.root, examples), key=lambda entry: entry[0], reverse=True):
        yield draft(path, items, examples)
