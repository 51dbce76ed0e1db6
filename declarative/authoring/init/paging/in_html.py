"""The links and buttons of an HTML page that may lead to its next page.

A selector must say "next" in some way. One that fits here only by position would find "previous" on page two.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from declarative.authoring.init.markup.hooks import LOOKS, Hook, hooks_of, id_hooks
from declarative.authoring.init.markup.row_selector import matches_of
from declarative.authoring.init.paging.pager import (
    OFFSET_PARAMETER,
    PAGE_PARAMETER,
    NextPageLine,
    counting,
    is_numbered_page,
    parameters,
)
from declarative.extraction.documents import Document
from declarative.extraction.documents.html import HTML
from declarative.extraction.recognize.links import leads_nowhere
from declarative.extraction.recognize.next_pages import ARROWS, is_named_next, leads_elsewhere, says_more, says_next

_CURRENT = (".active", ".current", ".selected", ".is-active", ".is-current", "[aria-current]")
_MOST_LINKS = 12
_LINKS_AT_AN_END = 1000

# How plainly a selector says "next", from the plainest.
_BY_NAME, _BY_WORD, _BY_ARROW, _BY_MORE, _BY_NUMBER, _BY_DOUBLE_ARROW = range(6)


def _hooks(node: Any) -> list[Hook]:
    if not HTML.name(node):
        return []
    return [*id_hooks(node), *hooks_of(node)]


def _text(node: Any) -> str:
    if len(node.text) > 200:
        return "…"
    return HTML.tidy_text(node)


def _named_next(node: Any) -> list[str]:
    return [hook.css for hook in _hooks(node) if is_named_next(hook.word)]


def _leads_on(label: str) -> bool:
    return bool(says_next(label) or says_more(label))


def _scopes(link: Any) -> Iterator[str]:
    """Selectors for the pager around a link."""
    for node in islice(link.ancestors, 4):
        for hook in _hooks(node):
            if hook.cost < LOOKS and re.search("pag(?!e-item)", hook.word.lower()):
                yield hook.css


def _by_words(link: Any, said: str) -> Iterator[str]:
    words = re.sub(r" \d+.*", "", said)
    yield from (f'{scope} {link.tag}:contains("{words}")' for scope in _scopes(link))
    any_count = re.sub(r" \d+", r" \\d+", said) if re.search(r"\d ", said) else words
    # Anchored, because a record on a later page may be called "Next steps".
    yield rf"{link.tag}:matches((?i)^\W*{any_count}[\W\d]*$)"


def _by_content(link: Any) -> Iterator[tuple[int, str]]:
    text = _text(link)
    if said := says_next(text):
        yield from ((_BY_WORD, css) for css in _by_words(link, said))
    elif said := says_more(text):
        yield from ((_BY_MORE, css) for css in _by_words(link, said))
    elif 0 < len(text) <= 2 and not text.strip(ARROWS):
        # A double arrow is the last page if there is a single one too.
        rank = _BY_DOUBLE_ARROW if len(text) == 2 or text == "»" else _BY_ARROW
        yield rank, rf"{link.tag}:matches(^\s*{text}\s*$)"
    elif not text:
        labels = (image.attr("alt") for image in link.select("img[alt]"))
        yield from ((_BY_ARROW, f'{link.tag}:has(img[alt="{alt}"])') for alt in labels if _leads_on(alt))


def _selectors(link: Any) -> Iterator[tuple[int, str]]:
    """Selectors that say why this link or button is the next one, each with its rank."""
    for css in _named_next(link):
        yield _BY_NAME, css if css.startswith("#") else link.tag + css
    for css in _named_next(link.parent):
        yield _BY_NAME, f"{css} {link.tag}"
    for name in ("aria-label", "title", "value"):
        if _leads_on(link.attr(name) or ""):
            yield _BY_WORD, f'{link.tag}[{name}="{link.attr(name)}"]'
    yield from _by_content(link)


def _after_current(document: Document) -> Iterator[str]:
    """For a pager of numbers only."""
    for mark in (*_CURRENT, "span", "strong", "b", "em"):
        for css in (f"{mark} + a", f"{mark} + li > a", f"li:has(> {mark}) + li > a"):
            for link in document.root.select(css)[:_MOST_LINKS]:
                before = link if css.endswith("+ a") else link.parent
                current = next(filter(HTML.name, before.previous_siblings))
                numbers = re.fullmatch("([0-9]{1,6}) ([0-9]{1,6})", f"{_text(current)} {_text(link)}")
                if numbers and int(numbers[1]) + 1 == int(numbers[2]):
                    yield from (f"{scope} {css}" for scope in _scopes(link))
                    yield rf"{css}:matches(^\s*\d+\s*$)"


def _linked_parameters(document: Document) -> Iterator[tuple[str, int]]:
    """The numbers in the queries of links to this page's own path."""
    path = document.place.url.partition("?")[0]
    for link in document.root.select('a[href*="?"]'):
        with suppress(ValueError):
            url = document.place.resolve(link.attr("href"))
            if url.partition("?")[0] == path:
                pairs = parameters(url).items()
                yield from ((name, int(value)) for name, value in pairs if re.fullmatch("[0-9]{1,9}", value))


def _counted(document: Document) -> Iterator[NextPageLine]:
    """For links that differ from this page's address in a page number or an offset."""
    here = parameters(document.place.url)
    linked = list(_linked_parameters(document))
    for name in dict(linked):
        is_page = PAGE_PARAMETER.fullmatch(name) is not None
        start = here.get(name, str(int(is_page)))
        if not (is_page or OFFSET_PARAMETER.fullmatch(name)) or not re.fullmatch("[0-9]{1,9}", start):
            continue
        if later := [value for each, value in linked if each == name and value > int(start)]:
            step = 1 if is_page else min(later) - int(start)
            yield counting(f"?{name}", step, first=None if name in here else int(start))


def _is_for_paging(css: str, document: Document) -> bool:
    """A "more" in every record leads to that record's own page, and a class may be on "previous" too."""
    found = matches_of(css, document)
    return len({link.attr("href") or link for link in found}) <= 2 and not any(map(leads_elsewhere, found[:1]))


def _ranked(controls: list[Any], document: Document) -> dict[str, int]:
    ranked: dict[str, int] = {}
    for control in controls:
        for rank, css in _selectors(control):
            ranked.setdefault(css, rank)
    return {css: rank for css, rank in ranked.items() if _is_for_paging(css, document)}


def _best(ranked: dict[str, int]) -> list[str]:
    return sorted(ranked, key=ranked.__getitem__)[:_MOST_LINKS]


def _links(document: Document) -> list[Any]:
    links = document.root.select("a[href]")
    # On a page with very many, a pager stands before or after them.
    return (
        list(links) if len(links) <= 2 * _LINKS_AT_AN_END else [*links[:_LINKS_AT_AN_END], *links[-_LINKS_AT_AN_END:]]
    )


def pagers(document: Document) -> Iterator[NextPageLine]:
    """Most likely first."""
    yield NextPageLine('a[rel~="next"]')
    if pagers not in document.cache:
        ranked = {'link[rel~="next"]': _BY_WORD} | _ranked(_links(document), document)
        document.cache[pagers] = _best(ranked | dict.fromkeys(_after_current(document), _BY_NUMBER))
    yield from map(NextPageLine, document.cache[pagers])
    yield from _counted(document)


def has_pager(document: Document) -> bool:
    """Whether it links to a further page of itself. Pages of readers' comments do not count."""
    for pager in pagers(document):
        if pager.counted_in_url:
            return True
        for link in matches_of(pager.text, document)[:1] if pager.paging else ():
            href = link.attr("href")
            with suppress(ValueError):
                if not leads_nowhere(href) and "comment" not in href and is_numbered_page(document.place.resolve(href)):
                    return True
    return False


def selectors_for(control: Any, document: Document) -> list[str]:
    """Those that say why a link or a button is the next one, best first."""
    return _best(_ranked([control], document))


def _is_no_plain_link(control: Any) -> bool:
    return control.attr("role") == "button" or leads_nowhere(control.attr("href"))


def buttons(document: Document) -> list[str]:
    """Selectors for what may bring more records and is no plain link, most likely first."""
    controls = [each for each in document.root.select('button, [role="button"], a') if _is_no_plain_link(each)]
    return _best(_ranked(controls, document))


def submit_buttons(document: Document) -> list[str]:
    """Selectors for what may ask for the next page through a form, most likely first."""
    controls = document.root.select('form button:not([type="button"]), input[type="submit"], a[href*="__doPostBack"]')
    # A "Next" in a form that takes the visitor's details leads on through a checkout or a survey.
    controls = [control for control in controls if not _asks_for_details(control.closest("form"))]
    return _best(_ranked(controls, document))[:2]


def _asks_for_details(form: Any) -> bool:
    return form is not None and form.select_one('textarea, [required], [type="password"], [type="email"]') is not None
