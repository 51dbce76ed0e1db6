"""Signs that what a selector looks for is in a page's scripts, and not in its markup."""

import re
from collections.abc import Iterator
from typing import Any

from declarative.base.jsontext import parse_or
from declarative.extraction.documents import Document
from declarative.extraction.documents.html import HTML

_LITTLE_TEXT = 200
_ADVICE = "use a `browser` block, or --browser"


def _scripts(document: Document) -> list[Any]:
    return list(HTML.named(document.root, "script"))


def _selector(script: Any) -> str:
    if re.fullmatch(r"[\w-]+", name := HTML.attribute(script, "id") or ""):
        return f"script#{name}"
    return f'script[type="{kind}"]' if (kind := HTML.attribute(script, "type")) else "script"


def _fold(word: str) -> str:
    return re.sub("[-_]", "", word).lower()


def key_paths(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each key in a JSON value, with its path. Of a list, only the first items are looked at."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield key, f"{path}{key}"
            yield from key_paths(item, f"{path}{key}.")
    elif isinstance(value, list):
        for item in value[:3]:
            yield from key_paths(item, f"{path}#.")


def in_page_json(document: Document, words: list[str]) -> Iterator[str]:
    wanted = {form for word in map(_fold, words) if len(word) > 2 for form in (word, f"{word}s")}
    for script in _scripts(document):
        text = HTML.text(script)
        if isinstance(data := parse_or(text, None), dict | list):
            if path := next((path for key, path in key_paths(data) if _fold(key) in wanted), None):
                yield f'it seems to sit in JSON inside the page: try "{path}" under "{_selector(script)} | @json"'
                return
        elif key := next((key for key in re.findall(r'"([\w-]+)"\s*:', text) if _fold(key) in wanted), None):
            yield f'it seems to sit in JSON inside a script, as "{key}": cut that out with @match, then use @json'
            return


def drawn_by_scripts(document: Document, words: list[str]) -> Iterator[str]:
    scripts = [script for script in _scripts(document) if "json" not in (HTML.attribute(script, "type") or "")]
    code = "\n".join(HTML.text(script) for script in scripts)
    used = {
        name
        for each in HTML.elements(document.root)
        for key in ("class", "id")
        for name in (each.attr(key) or "").split()
    }
    for word in words:
        in_markup = rf"""(class(Name|List\.add)?|id)\s*[=(]\s*\\?["'`]?[\w -]*(?<![\w-]){re.escape(word)}(?![\w-])"""
        if word not in used and re.search(in_markup, code):
            yield f'"{word}" is only there after the page\'s scripts have run; {_ADVICE}'
            return
    body = next(iter(HTML.named(document.root, "body")), None)
    empty_mount = any(
        not len(each) and each.attr("id")
        for each in HTML.elements(document.root)
        if each.tag in ("div", "main", "ul", "tbody")
    )
    if (
        scripts
        and body is not None
        and (len(HTML.tidy_text(body)) < _LITTLE_TEXT or "fetch(" in code)
        and (empty_mount or not HTML.tidy_text(body))
    ):
        yield f"the page is an empty frame with scripts, so its text may be there only after they have run; {_ADVICE}"
