"""From a draft and the values that it gives to the fields that are printed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from msgspec import structs

from declarative.authoring.init.draft import Draft, Field, Role, with_distinct_names
from declarative.authoring.init.examples import Example, Match
from declarative.authoring.init.filters import loses_words, typed
from declarative.authoring.init.markup.slot_query import is_by_position
from declarative.authoring.init.texts import has_price, is_fact
from declarative.authoring.init.trial import Rows, is_filled
from declarative.base.jsontext import as_list
from declarative.base.links import without_fragment
from declarative.engine.discovery.urls import without_tracking
from declarative.extraction.documents import Document, Kind

BEST_FIT = 3
_LONGEST_TAG = 25
_KEPT_IF_CONSTANT = ("title", "day", "month", "year")
_NAMELESS = ("text", "description", "number", "badge", "link")


def _rank(name: str, example: Example, field: Field, values: Sequence[Any]) -> tuple[Any, ...] | None:
    """Lower is better. None if the example is not among the values."""
    match = example.best(values)
    if match is Match.NONE:
        return None
    items = (item for value in values for item in as_list(value))
    shortest = min(len(str(item)) for item in items if example.match(item) == match)
    is_sparse = sum(map(is_filled, values)) <= len(values) / 2
    # Of two that give the example, the one that more rows have. Of a list and one place in it, the list.
    fullness = round(4 * sum(map(is_filled, values)) / len(values))
    has_the_name = field.name == name and not field.spare
    is_placed = is_by_position(field.query) and not field.many
    return -match, is_sparse, shortest, -fullness, not has_the_name, is_placed, field.spare


def asked_names(draft: Draft, rows: Rows, examples: Mapping[str, Example]) -> dict[int, str] | None:
    """The name that the examples give to some fields, by index. None if one of them is in no field."""
    names: dict[int, str] = {}
    for name, example in examples.items():
        ranks = {}
        for index, field in enumerate(draft.fields):
            if index not in names and (rank := _rank(name, example, field, [row[index] for row in rows])):
                ranks[index] = rank
        if not ranks:
            return None
        names[min(ranks, key=ranks.__getitem__)] = name
    return names


def fit_of_examples(draft: Draft, rows: Rows, names: Mapping[int, str], examples: Mapping[str, Example]) -> int:
    """How well the fields that the examples have named suit them, from 0 to `BEST_FIT`."""
    columns = {index: [row[index] for row in rows] for index in names}
    is_whole = all(examples[names[index]].best(values) > Match.PART for index, values in columns.items())
    recurs = draft.is_one_thing or all(sum(map(is_filled, values)) > 1 for values in columns.values())
    # If every example is an item of a list, and no tag, the rows are only wrappers around the records.
    lists = [values for index, values in columns.items() if draft.fields[index].many]
    items = [item for values in lists for value in values for item in value or ()]
    are_titles = bool(items) and fmean(len(str(item)) for item in items) > _LONGEST_TAG
    is_flat = draft.is_one_thing or len(lists) < len(names) or (len(names) == 1 and not are_titles)
    return is_whole + recurs + is_flat


def _is_titled(field: Field) -> bool:
    """Whether the page names it by a header or a label. Two such may be equal or constant by chance."""
    return field.query.startswith(("column=", "label=")) and field.role is not Role.LINK


def _plain(values: list[Any], field: Field) -> list[Any]:
    """Two links to one page may differ in their fragments, and in what they tell the site about the click."""
    if field.role is not Role.LINK or field.many:
        return values
    pages = [without_tracking(without_fragment(value)) if isinstance(value, str) else value for value in values]
    # Where records share a page, the fragment is what leads to each.
    is_shared = len(set(map(str, pages))) <= len(set(map(str, values))) / 2
    return values if is_shared else pages


def _repeats(field: Field, values: list[Any], others: list[Any]) -> bool:
    """Whether each of the values is the other field's in its row. A list does not replace a field that says more."""
    pairs = [(value, other) for value, other in zip(values, others, strict=True) if is_filled(value)]
    says_more = field.name in ("date", "time", "price") or (field.role is Role.LINK and field.name != "link")
    return all(
        value == other or (isinstance(other, list) and not says_more and value in other) for value, other in pairs
    )


def _rephrases(values: list[Any], others: list[Any]) -> bool:
    """Whether each of the values is the other field's between the same words, as "Add Red mug to cart" is."""
    pairs = [(value, other) for value, other in zip(values, others, strict=True) if is_filled(value)]
    if len({str(other) for _, other in pairs}) < 3 or not all(isinstance(each, str) for pair in pairs for each in pair):
        return False
    rests = {value.replace(other, "", 1) if other else value for value, other in pairs}
    is_around = all(other and other in value for value, other in pairs)
    return is_around and len(rests) == 1 and not re.search(r"\d", rests.pop())


def _is_needless(field: Field, values: list[Any], kept: Iterable[list[Any]], lang: str) -> bool:
    """Whether a field in markup is empty, is the same in all rows, or repeats another."""
    # The commas between a cell's pictures are no value.
    if not any(is_filled(value) and str(value).strip(" ,;/|") for value in values):
        return True
    if _is_titled(field) or field.role is Role.FINAL:
        return False
    filled = list(filter(is_filled, values))
    is_constant = len(filled) > max(1, 0.95 * len(values)) and all(value == filled[0] for value in filled)
    if is_constant and not field.of_page and field.name not in _KEPT_IF_CONSTANT and not is_fact(str(filled[0]), lang):
        return True
    # Small numbers are equal by chance.
    is_telling = field.name in _NAMELESS or any(len(str(value)) > 3 for value in values if value)
    may_rephrase = field.role is Role.TEXT and field.name not in ("title", "name", "price", "date", "time")
    return is_telling and any(
        _repeats(field, values, others) or (may_rephrase and _rephrases(values, others)) for others in kept
    )


def _is_false_title(field: Field, values: list[Any]) -> bool:
    """Whether it is mostly the marks between a row's links."""
    texts = [value for value in values if value and isinstance(value, str)]
    return field.name == "title" and sum(re.search(r"\w", text) is None for text in texts) > len(texts) / 2


def _with_shown_price(draft: Draft, columns: list[list[Any]]) -> Draft:
    """Beside a price with its currency, one of bare digits is for scripts, and often counts cents."""
    named = (index for index, field in enumerate(draft.fields) if field.name == "price" and not field.spare)
    prices = {index: {row: text for row, text in enumerate(columns[index]) if text} for index in named}
    shown = {row for texts in prices.values() for row, text in texts.items() if has_price(str(text))}
    bare = [i for i, texts in prices.items() if texts.keys() <= shown and all(str(t).isdigit() for t in texts.values())]
    fields = (structs.replace(field, name="number") if i in bare else field for i, field in enumerate(draft.fields))
    return structs.replace(draft, fields=tuple(fields))


def _with_type(field: Field, asked_name: str, values: list[Any], document: Document, *, more: bool) -> Field:
    if field.role is Role.FINAL:
        # A page that was not read may say "Free".
        filter = re.sub(r"^@(?:number|date)\b", r"\g<0>?", field.filter) if more else field.filter
        is_absent = any(value in (None, []) for value in values)
        return structs.replace(field, name=asked_name or field.name, optional=is_absent, filter=filter)
    if _is_false_title(field, values):
        field = structs.replace(field, name="text")
    # The page's name and the user's both say what the values are: an id is no number.
    hinted = structs.replace(field, name=f"{field.name}_{asked_name}".rstrip("_"))
    return structs.replace(typed(hinted, values, document.place, more=more), name=asked_name or field.name)


def finished(draft: Draft, rows: Rows, names: Mapping[int, str], document: Document, *, more: bool) -> Draft:
    """The draft without needless fields, and with the asked `names`, `?` and filters.

    `more` says that there are pages whose rows are not among these.
    """
    is_markup = document.kind is Kind.HTML and not draft.source
    columns = [[row[index] for row in rows] for index in range(len(draft.fields))]
    if is_markup and not draft.is_one_thing:
        draft = _with_shown_price(draft, columns)
    kept: dict[int, list[Any]] = {}

    def priority(index: int) -> tuple[Any, ...]:
        """Of two like fields, the one that was asked for stays, else the fuller, else the better named."""
        name = draft.fields[index].name
        return (
            index not in names,
            name not in ("url", "title", "name"),
            -sum(map(is_filled, columns[index])),
            name in _NAMELESS,
        )

    for index in sorted(range(len(columns)), key=priority):
        field = draft.fields[index]
        values = _plain(columns[index], field)
        if index in names or not (
            field.spare or (is_markup and _is_needless(field, values, kept.values(), document.place.lang))
        ):
            kept[index] = values
    # The first to ask for a name keeps it.
    order = sorted(kept, key=lambda index: (index not in names, priority(index)[2] > -len(rows) / 2, index))
    typed_fields = (_with_type(draft.fields[i], names.get(i, ""), columns[i], document, more=more) for i in order)
    fields = []
    for index, field in sorted(zip(order, with_distinct_names(typed_fields), strict=True), key=lambda pair: pair[0]):
        fields.append(field)
        if field.role is not Role.FINAL and loses_words(field, columns[index]):
            fields.append(structs.replace(field, name=f"{field.name}_text", filter=""))
    return structs.replace(draft, fields=with_distinct_names(fields))
