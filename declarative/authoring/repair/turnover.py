"""For a page that has none of the old records left: `init`'s rows and fields, under the old names.

Nothing here is proved. A field is taken for an old one if its values look like the old values.
"""

import re
from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from declarative.authoring.init import search
from declarative.authoring.init.draft import Field
from declarative.authoring.init.sampling import spread
from declarative.authoring.init.words import words_of
from declarative.authoring.repair.old_fields import OldField
from declarative.authoring.repair.outcomes import Change
from declarative.authoring.repair.scopes import FAILURE, Scope, group_with_query, with_query
from declarative.tree.selections import Group, Leaf, Link, Need

_GROUPS_TRIED = 3
_ROWS_READ = 40
_LEAST_LIKENESS = 0.5


class Guess(NamedTuple):
    """New queries for a parent and its children, and the names of the fields that nothing on the page is like."""

    changes: list[Change]
    lost: list[str]
    score: float


def _traits(key: str) -> Iterator[str]:
    """What values of one field tend to share: their size, their mix of letters, digits and signs, and some words."""
    outline = re.sub(r"\d+", "9", re.sub(r"[^\W\d]+(?:[ -][^\W\d]+)*", "a", key))
    yield from (f"size {len(key).bit_length()}", f"size {len(key).bit_length() + 1}", f"start {outline[:1]}")
    yield from (f"form {outline[:8]}", f"text {key[:30]}", f"end {key[-3:]}")


def _profile(keys: list[str]) -> dict[str, float]:
    """The share of the values that has each trait. One that few have says nothing about other records."""
    counts = Counter(trait for key in keys for trait in _traits(key))
    return {trait: count / len(keys) for trait, count in counts.items() if count > len(keys) / 4}


def _likeness(field: OldField, leaf: Leaf, rows: list[Scope]) -> float:
    """From 0 to 1, how much what a line gives in the rows looks like the field's old values."""
    values = [field.items({field.name: row.read((leaf,))[0].value}) for row in rows]
    keys = [key for items in values for key in items]
    old = _profile([key for record in spread(field.old.records, 200) for key in field.items(record)])
    if not keys or FAILURE in keys or not old:
        return 0
    new = _profile(keys)
    shared = sum(min(share, new.get(trait, 0)) for trait, share in old.items())
    filled = fmean(map(bool, values)) - fmean(bool(field.old_key(record)) for record in field.old.records)
    return 2 * shared / (sum(old.values()) + sum(new.values())) * (1 - abs(filled) / 2)


def _options(field: OldField, columns: list[Field], rows: list[Scope]) -> Iterator[tuple[float, str]]:
    """The queries that may be the field's, with their scores. Its own, which is empty, and a shared word count more."""
    if (likeness := _likeness(field, field.leaf, rows)) >= _LEAST_LIKENESS:
        yield likeness + 0.3, ""
    words = {*words_of(field.name), *words_of(field.leaf.queries[0].text)} - {"attr"}
    for column in columns:
        leaf = with_query(field.leaf, column.query)
        if leaf and (likeness := _likeness(field, leaf, rows)) >= _LEAST_LIKENESS:
            is_named_alike = not words.isdisjoint(words_of(f"{column.name} {column.query}"))
            yield likeness + 0.2 * is_named_alike, column.query


def _links(group: Group, columns: list[Field], rows: list[Scope]) -> Iterator[Change]:
    """A `>>` line that finds no link gets the rows' main one."""
    main = next((column for column in columns if column.name == "url"), None)
    for target in (line.target for line in group.children if isinstance(line, Link)):
        if main and isinstance(target, Leaf) and not any(row.read((target,))[0].value for row in rows):
            yield Change(target.where, main.link_query, (main.name,))


def _guess(group: Group, query: str, page: Scope, fields: list[OldField]) -> Guess | None:
    changed = group_with_query(group, query)
    rows = spread(page.rows(changed), _ROWS_READ) if changed else []
    if not rows:
        return None
    columns = [column for column in search.default_columns(page.document, query) if not column.of_page]
    options = [(score, field, each) for field in fields for score, each in _options(field, columns, rows)]
    chosen: dict[OldField, str] = {}
    total = 0.0
    for score, field, each in sorted(options, key=lambda option: -option[0]):
        if field not in chosen and not (each and each in chosen.values()):
            chosen[field] = each
            total += score
    lost = [field for field in fields if field not in chosen]
    if not chosen or sum(field.leaf.need is not Need.OPTIONAL for field in lost) > len(chosen):
        return None
    changes = [Change(field.leaf.where, each, (field.name,)) for field, each in chosen.items() if each]
    if query != group.queries[0].text:
        changes.append(Change(group.where, query))
    return Guess([*changes, *_links(group, columns, rows)], [field.name for field in lost], total)


def guess(group: Group, page: Scope, fields: list[OldField]) -> Guess | None:
    """The best for the parent as it is, or for one of the page's likeliest groups of records."""
    if group.source or not page.is_page:
        return None
    queries = [group.queries[0].text, *(each.query for each in search.likely_rows(page.document, _GROUPS_TRIED))]
    guesses = (_guess(group, query, page, fields) for query in dict.fromkeys(queries))
    # Of groups that fit about equally, the likelier one is taken.
    return max(filter(None, guesses), key=lambda each: round(2 * each.score / len(fields)), default=None)
