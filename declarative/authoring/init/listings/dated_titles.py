"""A text that gives a day and a title, as "4 June 2026 – Board meeting" does, makes two fields."""

import re
from collections.abc import Mapping, Sequence

from msgspec import structs

from declarative.authoring.init.draft import Field, Role
from declarative.authoring.init.listings.title_signs import TITLES
from declarative.authoring.init.texts import is_fact, is_month, tells_a_day

_GUESSED_NAMES = ("description", "text", "date")
# The day, and what stands between it and the title.
_FORMS = (
    (r".{0,40}?\d:\d\d(?: ?(?:Uhr|[AaPp][Mm]|h))?", r"[ ,:–|/-]+"),  # with its hour
    (r".{0,40}?\d[^-–—|]{0,12}?", r" ?[-–—|] "),
    (r".{0,40}? [-–—] \d.{0,20}?", r" [-–—|] "),  # with a range of days or hours
    (r".{0,40}?\d.{0,12}?", ": "),
    (r".{0,40}?\d.{0,12}?", " (?:/+|[·•]) "),
    (r"\d+[./-]\d+[./-]\d+", " "),
    (r".{0,25}?\d{4}", ",? "),
    (r"\D{0,12}\d+\. ?\d+\.\d*", " "),
    (r"\D{0,12}\d+\.? [^ ]+", " "),
)
_LATE_GAP, _LATE_DAY = " [-–—|/·•]+ ", r"(?:[^\W\d]{2,10}[.,]* )?\d\d?\b.*"


def _is_day(text: str, lang: str) -> bool:
    """A longer word at its end, if it is no month, is the start of the title."""
    last = re.search(r"[^\W\d]{4,}$", text)
    return tells_a_day(text, lang) and (last is None or is_month(last[0], lang))


def _fits(day: str, gap: str, texts: Sequence[str], lang: str) -> bool:
    parts = [found for text in texts if (found := re.match(f"({day}){gap}(.+)", text))]
    if len(parts) < max(2, 0.7 * len(texts)) or not all(_is_day(found[1], lang) for found in parts):
        return False
    # What follows may be more of the date, such as its hour or its last day.
    titles = [found[2] for found in parts if re.match(r"\W*(?:\d{4} )?(?!Uhr\b)[^\W\d]{3}", found[2])]
    return sum(not tells_a_day(title, lang) for title in titles) > 0.7 * len(parts)


def _end_with_days(texts: Sequence[str], lang: str) -> bool:
    parts = [found for text in texts if (found := re.match(f"(.+?){_LATE_GAP}({_LATE_DAY})", text))]
    are_apart = all(tells_a_day(found[2], lang) and not is_fact(found[1], lang) for found in parts)
    return are_apart and len(parts) >= max(2, 0.7 * len(texts))


def _patterns(texts: Sequence[str], lang: str) -> tuple[str, str] | None:
    """For the day and for the title. That is the whole text in a row without a day, so that nothing is lost."""
    for day, gap in _FORMS:
        if _fits(day, gap, texts, lang):
            return f"^({day}){gap}", f"^(?:{day}{gap})?(.+)"
    if _end_with_days(texts, lang):
        return f"{_LATE_GAP}({_LATE_DAY})", f"^(.+?)(?:{_LATE_GAP}{_LATE_DAY})?$"
    return None


def _parted(field: Field, texts: Sequence[str], lang: str) -> list[Field]:
    if (patterns := _patterns(texts, lang)) is None:
        return []
    day, title = (f"@match '{pattern}'" for pattern in patterns)
    return [
        structs.replace(field, name="date", filter=day),
        structs.replace(field, name="title", filter=title),
        structs.replace(field, spare=True),
    ]


def with_days_apart(fields: list[Field], texts: Mapping[str, Sequence[str]], lang: str) -> list[Field]:
    """`texts` has what each query finds."""
    shown = [field for field in fields if not field.spare]
    titles = [field for field in shown if field.name in TITLES]
    if titles and any(field.name == "date" for field in shown):
        return fields
    for field in titles[:1] or [field for field in shown if field.name in _GUESSED_NAMES]:
        is_text = field.role is Role.TEXT and not field.many and not field.filter
        if is_text and (parts := _parted(field, list(filter(None, texts.get(field.query, ()))), lang)):
            index = fields.index(field)
            return [*fields[:index], *parts, *fields[index + 1 :]]
    return fields
