"""The members of a JSON body that may lead to its next page."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import structs

from declarative.authoring.init.draft import words_of
from declarative.authoring.init.from_json import Path, leaves, path_query
from declarative.authoring.init.paging import OFFSET_PARAMETER, PAGE_PARAMETER, Pager, counting_pagers, parameters
from declarative.extraction.documents import Document

_CURSOR_WORDS = frozenset({"cursor", "token", "after", "continuation", "continue", "marker", "bookmark", "scroll"})
_BACKWARDS = frozenset({"prev", "previous", "before", "start", "first", "last", "has", "csrf", "access"})
_PAGE_COUNT = re.compile("(pages|pagecount|lastpage)$")
_TOTAL_WORDS = frozenset({"total", "found", "pages", "more", "next", "last"})


def _words(path: Path) -> list[str]:
    return [word for key in path[-2:] if isinstance(key, str) for word in words_of(key)]


def _cursor_names(key: str, words: list[str], value: Any, url: str) -> list[str]:
    """What the parameter may be called. An API does not say, so each is tried."""
    stem = re.sub(r"(?i)^(next|end)[_-]?", "", key)
    stem = stem[:1].lower() + stem[1:]
    given = [name for name in parameters(url) if not _CURSOR_WORDS.isdisjoint(words_of(name)) and "page" in name + stem]
    if type(value) is int and _CURSOR_WORDS.isdisjoint(words):
        usual = ["page", "offset"] if value <= 2 or "page" in words else ["offset", "start", "cursor"]
    else:
        usual = ["after", "cursor"] if key.lower().startswith("end") else ["cursor", "after", "page_token"]
    names = dict.fromkeys([*given, stem, *usual, key])
    return [name for name in names if re.fullmatch(r"[\w-]{1,40}", name)]


def pagers(document: Document, records: str, row_count: int) -> Iterator[Pager]:
    """Most likely first. `records` is the query for the rows."""
    members = list(leaves(document.root, deepest=6)) if isinstance(document.root, dict) else []
    counts = (value for path, value in members if type(value) is int and _PAGE_COUNT.search("".join(_words(path))))
    last = next(counts, None)
    for pager in _pagers(members, document.place.url, records, row_count):
        yield structs.replace(pager, last=last) if pager.step and PAGE_PARAMETER.fullmatch(pager.parameter) else pager


def _pagers(members: list[tuple[Path, Any]], url: str, records: str, row_count: int) -> Iterator[Pager]:
    cursors: list[Pager] = []
    for path, value in members:
        words, query = _words(path), path_query(path)
        if isinstance(value, list) and "links" in words and not query.startswith("jmespath="):
            yield from (Pager(f'{query}.#(rel=="next").{key}') for key in ("href", "url"))
        if type(value) not in (str, int) or value in ("", 0) or not _BACKWARDS.isdisjoint(words_of(str(path[-1]))):
            continue
        if "next" in words and isinstance(value, str) and re.match(r"https?://|\.{0,2}/|[\w./-]*\?|\S+\.json$", value):
            yield Pager(query)
        elif "next" in words or not _CURSOR_WORDS.isdisjoint(words):
            cursors += [Pager(query, name) for name in _cursor_names(str(path[-1]), words, value, url)]
    yield from sorted(cursors, key=lambda pager: "next" not in pager.query.lower())
    yield from counting_pagers(url, row_count)
    if all(_TOTAL_WORDS.isdisjoint(_words(path)) for path, _ in members):
        return
    for path, value in members:
        key = str(path[-1]) if path else ""
        if type(value) is int and value in (0, 1):
            name = "page" if PAGE_PARAMETER.fullmatch(key) else key
            if name not in parameters(url) and (name == "page" or OFFSET_PARAMETER.fullmatch(name)):
                yield Pager(parameter=name, step=1 if name == "page" else row_count, first=value)
    if "page" not in parameters(url) and any("pages" in _words(path) and value != 1 for path, value in members):
        yield Pager(parameter="page", step=1, first=1)
    if any("more" in _words(path) and value is True for path, value in members):
        if "page" not in parameters(url):
            yield Pager(parameter="page", step=1, first=1)
        if not records.startswith("jmespath="):
            yield Pager(f"{records}.@reverse.0.id", "starting_after")
