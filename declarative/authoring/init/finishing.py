"""From a draft and the values that it gives to the fields that are printed."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import structs

from declarative.authoring.init.draft import Draft, Field, Role, with_distinct_names
from declarative.authoring.init.examples import Example, Match
from declarative.authoring.init.filters import typed
from declarative.authoring.init.trial import Rows, is_filled
from declarative.extraction.documents import Document, Kind

_ALWAYS_THERE = ("name", "title", "text")


def _rank(example: Example, field: Field, values: Sequence[Any]) -> tuple[Any, ...] | None:
    """Lower is better. None if the example is not among the values."""
    match = example.best(values)
    if match is Match.NONE:
        return None
    shortest = min(len(str(value)) for value in values if example.match(value) == match)
    is_sparse = sum(map(is_filled, values)) <= len(values) / 2
    return -match, is_sparse, shortest, field.spare


def asked_names(draft: Draft, rows: Rows, examples: Mapping[str, Example]) -> dict[int, str] | None:
    """The name that the examples give to some fields, by index. None if one of them is in no field."""
    names: dict[int, str] = {}
    for name, example in examples.items():
        ranks = {}
        for index, field in enumerate(draft.fields):
            if index not in names and (rank := _rank(example, field, [row[index] for row in rows])):
                ranks[index] = rank
        if not ranks:
            return None
        names[min(ranks, key=ranks.__getitem__)] = name
    return names


def _is_needless(field: Field, values: list[Any], kept: Sequence[tuple[Field, list[Any]]]) -> bool:
    """Whether a field in markup is empty, or repeats another."""
    if not any(map(is_filled, values)):
        return True
    # Two columns that the page names differently may be equal by chance.
    is_nameless = field.name in ("text", "description", *(other.name for other, _ in kept))
    return (field.role is Role.LINK or is_nameless) and any(values == others for _, others in kept)


def _with_type(field: Field, asked_name: str, values: list[Any], document: Document, *, more: bool) -> Field:
    if field.role is Role.FINAL:
        may_be_absent = None in values or (more and field.name not in _ALWAYS_THERE)
        return structs.replace(field, name=asked_name or field.name, optional=may_be_absent)
    # The page's name and the user's both say what the values are: an id is no number.
    hinted = structs.replace(field, name=f"{field.name}_{asked_name}".rstrip("_"))
    return structs.replace(typed(hinted, values, document.place, more=more), name=asked_name or field.name)


def finished(draft: Draft, rows: Rows, names: Mapping[int, str], document: Document, *, more: bool) -> Draft:
    """The draft without needless fields, and with the asked `names`, `?` and filters.

    `more` says that there are pages whose rows are not among these.
    """
    is_markup = document.kind is Kind.HTML and not draft.source
    kept: dict[int, tuple[Field, list[Any]]] = {}

    def priority(index: int) -> tuple[bool, bool]:
        """Of two like fields, the one that was asked for stays, or else the one with the better name."""
        return index not in names, draft.fields[index].name not in ("url", "title")

    for index in sorted(range(len(draft.fields)), key=priority):
        field, values = draft.fields[index], [row[index] for row in rows]
        is_needless = field.spare or (is_markup and _is_needless(field, values, list(kept.values())))
        if index in names or not is_needless:
            kept[index] = _with_type(field, names.get(index, ""), values, document, more=more), values
    by_index = dict(zip(kept, with_distinct_names(field for field, _ in kept.values()), strict=True))
    return structs.replace(draft, fields=tuple(by_index[index] for index in sorted(by_index)))
