"""The next-page lines for a link, a button or a JSON member that someone points at."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from declarative.authoring.init.data.json_lists import Path, path_query
from declarative.authoring.init.markup.outline import box_of
from declarative.authoring.init.markup.row_selector import matches_of
from declarative.authoring.init.markup.slot_query import locate
from declarative.authoring.init.paging import candidates, in_html, in_json
from declarative.authoring.init.paging.pager import NextPageLine
from declarative.authoring.init.search.choices import NextPageChoice
from declarative.engine.fetching.requests import Request
from declarative.extraction.documents import Document
from declarative.extraction.recognize.links import leads_nowhere

_CONTROLS = 'a, button, input, [role="button"]'


def _choice(pager: NextPageLine, *, is_guess: bool = False) -> NextPageChoice:
    parameter = None if pager.first is None else (pager.counted_in_url, pager.first)
    return NextPageChoice(f"> {pager.text}", pager.needs_tab, is_guess, parameter)


def _leads_to(pager: NextPageLine, href: str, document: Document) -> bool:
    if pager.counted_in_url:
        return f"{pager.counted_in_url}=" in href
    with suppress(ValueError):
        resolve = document.place.resolve
        found = matches_of(pager.text, document)[:1]
        return any(resolve(link.attr("href") or "") == resolve(href) for link in found)
    return False


def for_element(document: Document, element: Any) -> Iterator[NextPageChoice]:
    control = element.closest(_CONTROLS) or element.select_one(_CONTROLS) or element
    href = control.attr("href")
    located = [query.text for query in filter(None, [locate(box_of(control, document), document)])]
    if not leads_nowhere(href):
        # A click on "2" gives the line for "Next" too, since both lead to one page.
        lines = (pager for pager in in_html.pagers(document) if pager.paging and _leads_to(pager, href, document))
        yield from map(_choice, lines)
        yield from (_choice(NextPageLine(css), is_guess=True) for css in located)
        return
    is_in_form = control.tag in ("button", "input") and control.attr("type") != "button" and control.closest("form")
    verbs = ("submit", "click") if is_in_form or "__doPostBack" in (href or "") else ("click",)
    named = in_html.selectors_for(control, document)
    for verb in verbs:
        for css in named[:2] or located:
            if (pager := NextPageLine(f"{verb} {css}")).paging:
                yield _choice(pager, is_guess=not named)


def for_member(document: Document, path: Path, request: Request | None) -> Iterator[NextPageChoice]:
    sent = candidates.sent_parameters(document, request)
    for pager in in_json.pagers_from(document, path, sent):
        if pager.paging:
            is_count_or_link = "=" not in pager.text.replace("+=", "")
            yield _choice(pager, is_guess=not is_count_or_link and pager.text.partition("=")[0] not in sent)
    for pager in candidates.pagers(document, request, "@this", 1):
        if pager.text.endswith(f" while {path_query(path)}"):
            yield _choice(pager, is_guess=True)
