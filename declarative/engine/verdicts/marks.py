"""The little that is read from every page for its verdict. It is cheap, and a worker can send it back."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import Struct

from declarative.engine.verdicts import looks
from declarative.extraction.documents import Document, Kind
from declarative.extraction.recognize import notices

# A bot check or a notice may link to its vendor, the home page and a contact form.
_FEW_LINKS = 6
_LONGEST_NAME = 300
_MOST_VALUES = 60
_JSON_DEPTH = 3


class PageMarks(Struct, frozen=True):
    title: str = ""
    heading: str = ""
    # For JSON: its outer texts and whole numbers, and whether it has a list of `errors`.
    values: tuple[str, ...] | None = None
    has_errors: bool = False
    # For a whole HTML document: it has next to no links; it has neither a footer nor `</html>`.
    has_few_links: bool = False
    is_open_ended: bool = False
    is_bot_check: bool = False

    @property
    def is_notice(self) -> bool:
        return notices.is_notice(self.title) or notices.is_notice(self.heading)


def _values(value: Any, depth: int) -> Iterator[str]:
    """An error's words may repeat what was asked for, and so are left out."""
    if isinstance(value, list) and len(value) == 1:
        yield from _values(value[0], depth - 1) if depth else ()
    elif isinstance(value, dict) and depth:
        for name, inner in islice(value.items(), _MOST_VALUES):
            if name not in looks.ERROR_MEMBERS:
                yield from _values(inner, depth - 1)
    elif type(value) is int or (isinstance(value, str) and len(value) <= _LONGEST_NAME):
        yield str(value)


def _is_bot_check(document: Document, title: str, *, has_few_links: bool) -> bool:
    """An article about bot checks has their marks too, but in sight, and among its site's links."""
    source = document.response.text
    if notices.is_notice(title) and notices.has_vendor_mark(document.response):
        return has_few_links or not notices.was_asked_for(title, document.response)
    challenges = notices.challenges_in(source) if has_few_links else []
    if not challenges:
        return False
    shown = " ".join(map(looks.text_of, looks.select(document, "pre, code, p")))
    return any(mark not in shown for mark in challenges)


def marks_of(document: Document) -> PageMarks:
    document = looks.as_sent(document)
    if document.kind is Kind.JSON:
        root = document.root
        errors = root.get("errors") if isinstance(root, dict) else None
        values = tuple(islice(_values(root, _JSON_DEPTH), 4 * _MOST_VALUES))
        return PageMarks(values=values, has_errors=isinstance(errors, list) and bool(errors))
    if document.kind is not Kind.HTML:
        return PageMarks()
    title = looks.title(document)[:_LONGEST_NAME]
    is_whole = looks.is_whole(document)
    has_few_links = is_whole and next(islice(document.root.iter_elements("a"), _FEW_LINKS, None), None) is None
    return PageMarks(
        title,
        looks.heading(document)[:_LONGEST_NAME],
        has_few_links=has_few_links,
        is_open_ended=is_whole and not looks.has_end_tag(document) and not looks.has_footer(document),
        is_bot_check=_is_bot_check(document, title, has_few_links=has_few_links),
    )
