"""The links of an HTML page that may lead to its next page.

A selector must say "next" in some way. One that fits here only by position would find "previous" on page two.
"""

import re
from collections.abc import Iterator
from typing import Any

from declarative.authoring.init.draft import words_of
from declarative.authoring.init.hooks import LOOKS, hooks_of, id_hook
from declarative.authoring.init.paging import OFFSET_PARAMETER, PAGE_PARAMETER, Pager, parameters
from declarative.base.errors import Failure
from declarative.extraction.documents import Document
from declarative.extraction.documents.html import HTML
from declarative.extraction.evaluate import to_link
from declarative.extraction.queries import finder
from declarative.tree.queries import Css

_WORDS = (
    r"(?:go to (?:the )?)?next(?: page| \d+| results| posts)?|older(?: posts| entries| articles)?|(?:load |show )?more"
    r"|weiter|nächste(?: seite)?|(?:page )?suivante?|(?:página )?siguiente|próxim[ao]|seguinte|successiva|avanti"
    r"|volgende(?: pagina)?|nästa|neste|næste|następna|další"
    r"|далее|следующая|впер[её]д|次へ|次のページ|下一页|下一頁|다음"
)
_ARROWS = "›>→❯⟩▶»"
_SAYS_NEXT = re.compile(rf"[\s{_ARROWS}←«]*({_WORDS})[\s{_ARROWS}.…]*", re.IGNORECASE)
_CURRENT = (".active", ".current", ".selected", ".is-active", ".is-current", "[aria-current]")
_MOST_LINKS = 12


def _named_next(node: Any) -> Iterator[str]:
    for hook in filter(None, (id_hook(node), *hooks_of(node))):
        if re.search("next|(?<![fh])older|morelink|loadmore", "".join(words_of(hook.word))):
            yield hook.css


def _scopes(link: Any) -> Iterator[str]:
    """Selectors for the pager around a link."""
    for node in list(link.ancestors)[:4]:
        if HTML.name(node):
            hooks = filter(None, (id_hook(node), *hooks_of(node)))
            yield from (
                hook.css for hook in hooks if hook.cost < LOOKS and re.search("pag(?!e-item)", hook.word.lower())
            )


def _by_text(link: Any, text: str) -> Iterator[str]:
    if said := _SAYS_NEXT.fullmatch(text):
        word = re.sub(r" \d+", "", said[1])
        yield from (f'{scope} a:contains("{word}")' for scope in _scopes(link))
        # Anchored, because a record on a later page may be called "Next steps".
        yield rf"a:matches((?i)^\W*{word}[\W\d]*$)"
    else:
        yield rf"a:matches(^\s*{text}\s*$)"


def _selectors(link: Any, text: str) -> Iterator[tuple[int, str]]:
    """Selectors that say why this link is the next one, each with its rank."""
    yield from ((1, css if css[0] == "#" else f"a{css}") for css in _named_next(link))
    if HTML.name(link.parent):
        yield from ((1, f"{css} a") for css in _named_next(link.parent))
    for name in ("aria-label", "title"):
        if (label := link.attr(name) or "") and _SAYS_NEXT.fullmatch(label):
            yield 2, f'a[{name}="{label}"]'
    if _SAYS_NEXT.fullmatch(text):
        yield from ((4 if "more" in text.lower() else 2, css) for css in _by_text(link, text))
    elif text and len(text) <= 2 and not text.strip(_ARROWS):
        # A double arrow is the last page if there is a single one too.
        yield from ((3 if len(text) == 1 and text != "»" else 6, css) for css in _by_text(link, text))
    elif not text:
        labels = (image.attr("alt") for image in link.select("img[alt]"))
        yield from ((3, f'a:has(img[alt="{alt}"])') for alt in labels if _SAYS_NEXT.fullmatch(alt))


def _after_current(document: Document) -> Iterator[str]:
    """For a pager of numbers only."""
    for mark in (*_CURRENT, "span", "strong", "b", "em"):
        for css in (f"{mark} + a", f"{mark} + li > a", f"li:has(> {mark}) + li > a"):
            for link in document.root.select(css)[:_MOST_LINKS]:
                before = link if css.endswith("+ a") else link.parent
                current = next(filter(HTML.name, before.previous_siblings))
                numbers = HTML.tidy_text(current), HTML.tidy_text(link)
                if all(re.fullmatch("[0-9]{1,6}", n) for n in numbers) and int(numbers[0]) + 1 == int(numbers[1]):
                    yield from (f"{scope} {css}" for scope in _scopes(link))
                    yield rf"{css}:matches(^\s*\d+\s*$)"


def _counted(document: Document, anchors: list[Any]) -> Iterator[Pager]:
    """For links that differ from this page's address in a page number or an offset."""
    here = parameters(document.place.url)
    steps: dict[str, int] = {}
    for link in anchors:
        try:
            target = to_link(link.attr("href"), document.place) if "?" in link.attr("href") else None
        except Failure:
            continue
        if target and target.url.partition("?")[0] == document.place.url.partition("?")[0]:
            for name, value in parameters(target.url).items():
                start = here.get(name, "1" if PAGE_PARAMETER.fullmatch(name) else "0")
                is_counter = PAGE_PARAMETER.fullmatch(name) or OFFSET_PARAMETER.fullmatch(name)
                if is_counter and re.fullmatch("[0-9]{1,9} [0-9]{1,9}", f"{start} {value}") and int(value) > int(start):
                    steps[name] = min(int(value) - int(start), steps.get(name, int(value)))
    for name, step in steps.items():
        is_page = PAGE_PARAMETER.fullmatch(name) is not None
        yield Pager(parameter=name, step=1 if is_page else step, first=None if name in here else int(is_page))


def _addresses(document: Document, css: str) -> int:
    links = finder(Css(css), document.kind)(document.root, document)
    return len({link.attr("href") for link in links})


def pagers(document: Document) -> Iterator[Pager]:
    """Most likely first."""
    yield Pager('a[rel~="next"]')
    anchors = document.root.select("a[href]")
    ranked: dict[str, int] = {'link[rel~="next"]': 2}
    for link in anchors:
        text = HTML.tidy_text(link) if len(link.text) < 200 else "…"
        for rank, css in _selectors(link, text):
            ranked.setdefault(css, rank)
    # A "more" in every record leads to that record's own page.
    ranked = {css: rank for css, rank in ranked.items() if _addresses(document, css) <= 2}
    ranked |= dict.fromkeys(_after_current(document), 5)
    yield from map(Pager, sorted(ranked, key=ranked.__getitem__)[:_MOST_LINKS])
    yield from _counted(document, anchors)
