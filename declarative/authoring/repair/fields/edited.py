"""For a field that few rows have, and whose old values are gone: the values that they seem to have become."""

import copy
from difflib import SequenceMatcher

from declarative.authoring.repair.old_fields import OldField
from declarative.authoring.repair.old_records import FEW_VALUES, OldRecords, is_edit, is_near, key_of
from declarative.authoring.repair.scopes import Scope

_COMPARED = 1000  # characters


def _todays_key(field: OldField, row: Scope) -> str | None:
    """The old value, or the one value in the row that is near to it and was no other field's."""
    old, keys = field.old_key(row.old), field.all_keys(row)
    near = {old} & keys or {
        key for key in keys - set(map(key_of, (row.old or {}).values())) if is_near(old, key) or is_edit(old, key)
    }
    # The elements around a value have it with more text, and those inside it with less.
    best = max(
        sorted(near), key=lambda key: SequenceMatcher(None, old[:_COMPARED], key[:_COMPARED]).ratio(), default=""
    )
    return best if best and all(best in key or key in best for key in near) else None


def with_edited_values(field: OldField, rows: list[Scope]) -> tuple[OldField, list[Scope]] | None:
    """The field and its rows as if the old records had today's values. None unless each of those is plain to see."""
    filled = [row for row in rows if field.old_key(row.old)]
    if not (field.can_identify and field.is_searchable) or not 0 < len(filled) <= min(FEW_VALUES, len(rows) / 2):
        return None
    keys = {row: _todays_key(field, row) for row in filled}
    if None in keys.values():
        return None
    edited = [copy.copy(row) for row in rows]
    for row, twin in zip(rows, edited, strict=True):
        if row in keys:
            twin.old = {**(row.old or {}), field.name: keys[row]}
    return OldField(field.leaf, OldRecords(row.old or {} for row in edited)), edited
