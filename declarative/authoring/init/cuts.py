"""Fields that cut an example's like out of a longer text, as the day out of "Quiz night (4 June)"."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import structs

from declarative.authoring.init.draft import Draft, Field, Role
from declarative.authoring.init.examples import Example, Match
from declarative.authoring.init.texts import is_price, tells_a_day, tells_a_time
from declarative.authoring.init.trial import Rows

_TOKEN = re.compile(r"\d+|[^\W\d]+|\S")
_LONGEST_GAP = 12


def _shape(text: str) -> str:
    """A pattern for texts that are written as this one is, with other numbers and words."""
    parts = []
    for token in _TOKEN.findall(text):
        if token.isdecimal():
            parts.append(r"\d{4}" if len(token) == 4 else r"\d+")
        else:
            parts.append(r"[^\W\d]+" if token.isalpha() else re.escape(token))
    return " ?".join(parts)


def _says_one_thing(text: str, lang: str) -> bool:
    return "'" not in text and (tells_a_day(text, lang) or tells_a_time(text) or is_price(text))


def _cuts(pattern: str, texts: Sequence[str], example: Example) -> bool:
    """Whether it finds the example itself, and something in most texts."""
    found = [match[1] for text in texts if (match := re.search(pattern, text))]
    return "'" not in pattern and len(found) >= 0.7 * len(texts) and example.best(found) > Match.PART


def _patterns(example: Example, facts: Sequence[Example], text: str) -> Iterator[str]:
    if example in facts:
        yield f"({_shape(example.text)})"
    elif text.casefold().startswith(example.text):  # a title, which ends where a day follows
        rest = text[len(example.text) :]
        for fact in facts:
            if 0 < (gap := rest.casefold().find(fact.text)) <= _LONGEST_GAP:
                yield f"^(.+?)(?:{' '.join(map(re.escape, rest[:gap].split(' ')))}{_shape(fact.text)}|$)"


def _cut_fields(field: Field, values: list[Any], examples: Sequence[Example], lang: str) -> Iterator[Field]:
    texts = [value for value in values if value and isinstance(value, str)]
    facts = [example for example in examples if _says_one_thing(example.text, lang)]
    for example in examples:
        text = next((text for text in texts if example.match(text) is Match.PART), None)
        # A day with its weekday or its hour is better left whole.
        if text and not _says_one_thing(text, lang):
            for pattern in _patterns(example, facts, text):
                if _cuts(pattern, texts, example):
                    yield structs.replace(field, filter=f"@match '{pattern}'", spare=True)


def with_cuts(draft: Draft, rows: Rows, examples: Mapping[str, Example], lang: str) -> Draft:
    """The draft with such a spare field for each example that no field gives whole."""
    columns = [[row[index] for row in rows] for index in range(len(draft.fields))]
    if all(any(example.best(values) > Match.PART for values in columns) for example in examples.values()):
        return draft
    cuts = (
        cut
        for field, values in zip(draft.fields, columns, strict=True)
        if field.role is Role.TEXT and not (field.many or field.filter)
        for cut in _cut_fields(field, values, list(examples.values()), lang)
    )
    return structs.replace(draft, fields=(*draft.fields, *dict.fromkeys(cuts)))
