"""The links and buttons of an HTML page that may lead to its next page.

A selector must say "next" in some way. One that fits here only by position would find "previous" on page two.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from declarative.authoring.init.markup.hooks import LOOKS, Hook, hooks_of, id_hooks
from declarative.authoring.init.paging.pager import OFFSET_PARAMETER, PAGE_PARAMETER, Pager, parameters
from declarative.authoring.init.words import words_of
from declarative.extraction.documents import Document
from declarative.extraction.documents.html import HTML
from declarative.extraction.queries import finder
from declarative.tree.queries import Css

_WORDS = (
    r"(?:go to (?:the )?)?next(?: page| \d+| results| posts)?|older(?: posts| entries| articles)?"
    r"|(?:load|show|view|see) more(?: \w{1,12})?|more|mehr (?:laden|anzeigen)|voir plus"
    r"|weiter|nächste(?: seite)?|(?:page )?suivante?|(?:página )?siguiente|próxim[ao]|seguinte|successiva|avanti"
    r"|volgende(?: pagina)?|nästa|neste|næste|następna|další"
    r"|далее|следующая|впер[её]д|次へ|次のページ|下一页|下一頁|다음"
)
_ARROWS = "›>→❯⟩▶»"
_SAYS_NEXT = re.compile(rf"[\s{_ARROWS}←«]*({_WORDS})[\s{_ARROWS}.…]*", re.IGNORECASE)
_SAYS_OTHER = re.compile(r"(?i)\b(?:prev|previous|newer|back|first|last|all|zurück|alle)\b|^[\s‹<←❮⟨◀«]+$")
_NAMED_NEXT = re.compile("next|(?<![fh])older|morelink|loadmore|showmore")
_CURRENT = (".active", ".current", ".selected", ".is-active", ".is-current", "[aria-current]")
_MOST_LINKS = 12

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


def leads_elsewhere(link: Any) -> bool:
    """Whether it says that it leads back, to an end, or to all records at once."""
    labels = (_text(link), link.attr("rel"), link.attr("aria-label"), link.attr("title"))
    return any(_SAYS_OTHER.search(label) and not _SAYS_NEXT.fullmatch(label) for label in labels if label)


def _named_next(node: Any) -> Iterator[str]:
    for hook in _hooks(node):
        name = "".join(words_of(hook.word))
        if _NAMED_NEXT.search(name) and "prev" not in name:  # "prevnext" is on both links
            yield hook.css


def _scopes(link: Any) -> Iterator[str]:
    """Selectors for the pager around a link."""
    for node in islice(link.ancestors, 4):
        for hook in _hooks(node):
            if hook.cost < LOOKS and re.search("pag(?!e-item)", hook.word.lower()):
                yield hook.css


def _by_words(link: Any, said: str) -> Iterator[str]:
    words = re.sub(r" \d+", "", said)
    yield from (f'{scope} {link.tag}:contains("{words}")' for scope in _scopes(link))
    # Anchored, because a record on a later page may be called "Next steps".
    yield rf"{link.tag}:matches((?i)^\W*{words}[\W\d]*$)"


def _by_content(link: Any) -> Iterator[tuple[int, str]]:
    text = _text(link)
    if said := _SAYS_NEXT.fullmatch(text):
        rank = _BY_MORE if "more" in text.lower() else _BY_WORD
        yield from ((rank, css) for css in _by_words(link, said[1]))
    elif 0 < len(text) <= 2 and not text.strip(_ARROWS):
        # A double arrow is the last page if there is a single one too.
        rank = _BY_DOUBLE_ARROW if len(text) == 2 or text == "»" else _BY_ARROW
        yield rank, rf"{link.tag}:matches(^\s*{text}\s*$)"
    elif not text:
        labels = (image.attr("alt") for image in link.select("img[alt]"))
        yield from ((_BY_ARROW, f'{link.tag}:has(img[alt="{alt}"])') for alt in labels if _SAYS_NEXT.fullmatch(alt))


def _selectors(link: Any) -> Iterator[tuple[int, str]]:
    """Selectors that say why this link or button is the next one, each with its rank."""
    for css in _named_next(link):
        yield _BY_NAME, css if css.startswith("#") else link.tag + css
    for css in _named_next(link.parent):
        yield _BY_NAME, f"{css} {link.tag}"
    for name in ("aria-label", "title", "value"):
        if _SAYS_NEXT.fullmatch(link.attr(name) or ""):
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


def _counted(document: Document) -> Iterator[Pager]:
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
            yield Pager(parameter=f"?{name}", step=step, first=None if name in here else int(start))


def matches_of(css: str, document: Document) -> list[Any]:
    return list(finder(Css(css), document.kind)(document.root, document))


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


def pagers(document: Document) -> Iterator[Pager]:
    """Most likely first."""
    yield Pager('a[rel~="next"]')
    ranked = {'link[rel~="next"]': _BY_WORD} | _ranked(document.root.select("a[href]"), document)
    ranked |= dict.fromkeys(_after_current(document), _BY_NUMBER)
    yield from map(Pager, _best(ranked))
    yield from _counted(document)


def buttons(document: Document) -> list[str]:
    """Selectors for what may bring more records and is no plain link, most likely first."""
    controls = document.root.select('button, [role="button"], a:not([href]), a[href="#"], a[href^="javascript:"]')
    return _best(_ranked(controls, document))


def submit_buttons(document: Document) -> list[str]:
    """Selectors for what may ask for the next page through a form, most likely first."""
    controls = document.root.select('form button:not([type="button"]), input[type="submit"], a[href*="__doPostBack"]')
    # A "Next" in a form that takes the visitor's details leads on through a checkout or a survey.
    controls = [control for control in controls if not _asks_for_details(control.closest("form"))]
    return _best(_ranked(controls, document))[:2]


def _asks_for_details(form: Any) -> bool:
    return form is not None and form.select_one('textarea, [required], [type="password"], [type="email"]') is not None
