"""Why a query matched nothing, as far as can be told from the page."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct, structs

from declarative.authoring.explain.embedded import drawn_by_scripts, in_page_json, key_paths
from declarative.base.errors import Failure, nearest, quoted
from declarative.base.scanning import bracket_end, find_outside
from declarative.extraction.documents import Document, Kind
from declarative.extraction.queries import finder
from declarative.extraction.queries.pattern import Matcher
from declarative.tree.queries import Css, Itself, JmesPath, Path, Pattern, Query, Regex, Tag, XPath

_MOST_ELEMENTS = 200_000
_DEEPER = "; one lies deeper, but children must be direct"
_WHOLE_CLASS = re.compile(r"""^\[@class\s*=\s*("[^"]*"|'[^']*')\]""")
_WORD = re.compile(r"[^\W\d][\w-]*")


class Miss(Struct):
    """A query, and the nodes that it was tried on. With `found`, it did match, and the value was lost afterwards."""

    key: str
    query: Query
    scopes: list[Any]
    document: Document
    attribute: str = ""
    found: bool = False
    rendered: bool = False

    def matches(self, query: Query, scopes: list[Any] | None = None) -> list[Any]:
        """A query that is only part of one may be invalid, and then matches nothing."""
        with suppress(ValueError, Failure, AttributeError):
            scopes = self.scopes if scopes is None else scopes
            find = finder(query, self.document.kind, self.document.dialect, top=scopes[:1] == [self.document.root])
            # A path from the top of the page gives the same matches in every row.
            is_absolute = (
                isinstance(query, XPath) and not self.document.dialect.xpath_root_is_row and query.text.startswith("/")
            )
            return [match for scope in scopes[: 1 if is_absolute else None] for match in find(scope, self.document)]
        return []

    def elements(self, scopes: Iterable[Any]) -> list[Any]:
        markup = self.document.kind.markup
        assert markup
        below = (each for scope in scopes if markup.is_node(scope) for each in (scope, *markup.elements(scope)))
        return [element for element in below if markup.name(element)][:_MOST_ELEMENTS]


def _cuts(text: str, before: str) -> list[int]:
    """Where the text can be cut short, ahead of any of these characters outside brackets and quotes."""
    cuts, index = [], 0
    while (index := find_outside(text, before, index)) < len(text):
        cuts.append(index)
        # A bracket that is itself a place to cut is passed over whole.
        index = (bracket_end(text, index) if text[index] == "[" else None) or index + 1
    return [cut for cut in cuts if cut]


def _longest_part(miss: Miss, before: str) -> tuple[str, list[Any], str]:
    """The longest start of the query that matches, its matches, and the piece that comes next."""
    text = miss.query.text
    cuts = _cuts(text, before)
    head, found, rest = "", [], text
    for cut in reversed(cuts):
        if found := miss.matches(structs.replace(miss.query, text=text[:cut].strip())):
            head, rest = text[:cut].strip(), text[cut:]
            break
    ends = [cut for cut in _cuts(rest, before) if _WORD.search(rest[:cut])]
    return head, found, rest[: ends[0]] if ends else rest


def _still_matches(head: str, found: list[Any], piece: str) -> Iterator[str]:
    if head:
        yield f"{quoted(head)} matches {len(found):,}, and nothing is left after {quoted(piece.strip())}"


def _near_in_markup(miss: Miss, piece: str, within: list[Any]) -> Iterator[str]:
    """Offer a near name for the first class, id, attribute or tag in a piece of a selector that the page lacks."""
    markup, elements = miss.document.kind.markup, miss.elements(within)
    assert markup
    if found := re.search(r"""\.([^\W\d][\w-]*)|class[^'"]*?['"]\s*([\w-]+)""", piece):
        what, word = "class", found[1] or found[2]
        known = {name for each in elements for name in (markup.attribute(each, "class") or "").split()}
    elif found := re.search(r"""#([\w-]+)|\bid\s*=\s*['"]([\w-]+)""", piece):
        what, word = "id", found[1] or found[2]
        known = {markup.attribute(each, "id") or "" for each in elements}
    elif found := re.search(r"[\[@]([\w:-]+)", piece):
        what, word = "attribute", found[1]
        known = {name for each in elements for name in _attribute_names(each)}
    elif found := _WORD.search(piece.rpartition("::")[2]):
        what, word = "element", found[0]
        known = {markup.name(each) for each in elements}
    else:
        return
    # Generated class names keep the old word inside them, as in price_a1B2.
    containing = sorted(name for name in known if word.lower() in name.lower() and len(word) > 2)
    if word not in known and (close := nearest(word, known, 0.7) or next(iter(containing), None)):
        close = close.replace(":", "\\:") if isinstance(miss.query, Css) else close
        yield f'there is no {what} "{word}" here; did you mean "{close}"?'


def _attribute_names(element: Any) -> list[str]:
    return list(element.attrs if hasattr(element, "attrs") else element.attrib)


def _elsewhere(miss: Miss, query: Query) -> Iterator[str]:
    root = miss.document.root
    if miss.scopes[:1] != [root] and (count := len(miss.matches(query, [root]))):
        yield f"it matches {count:,} in the page, but none inside its parent's matches"


def _too_strict(miss: Miss, head: str) -> Iterator[str]:
    """Offer the query with the step that fails made looser, if that matches."""
    rest = miss.query.text[len(head) :]
    if isinstance(miss.query, Css):
        options = [
            ("it is not a direct child", head + re.sub(r"^\s*>\s*", " ", rest)),
            ("it is on another kind of element", re.sub(r"(?<![^\s>+~])\w+$", "", head) + rest),
        ]
    else:
        options = [
            ("it is not a direct child", head + re.sub("^/(?!/)", "//", rest)),
            ("the element has further classes", head + re.sub(_WHOLE_CLASS, r"[contains(@class, \1)]", rest)),
        ]
    for why, text in options if head else ():
        if text != miss.query.text and miss.matches(structs.replace(miss.query, text=text)):
            yield f"{why}: try {text}"


def _on_markup(miss: Miss) -> Iterator[str]:
    query = miss.query
    if miss.attribute and (bare := miss.matches(query)):
        yield f"{len(bare):,} match, but none has the attribute {quoted(miss.attribute)}"
        yield from _near_in_markup(miss, f"[{miss.attribute}]", bare)
        return
    head, found, piece = _longest_part(miss, " .#[:>+~" if isinstance(query, Css) else "/[")
    yield from _still_matches(head, found, piece)
    yield from _elsewhere(miss, query)
    yield from list(_near_in_markup(miss, piece, found)) or _near_in_markup(miss, piece, miss.scopes)
    yield from _too_strict(miss, head)


def _tag_as_css(query: Tag) -> Css:
    tests = (
        "".join(f".{word}" for word in value.split()) if key.lower() == "class" else f'[{key}="{value}" i]'
        for key, value in query.attributes
    )
    return Css(query.text + "".join(tests))


def _on_pattern(miss: Miss, pattern: Pattern, scopes: list[Any], inside: str = "") -> Iterator[str]:
    """Add the pattern's demands one at a time, and name the first that no element meets."""
    markup = miss.document.kind.markup
    assert markup
    tag = f"<{pattern.text}>"
    candidates = [element for element in scopes if markup.name(element).lower() == pattern.text]
    if not candidates:
        deeper = inside and any(markup.name(each).lower() == pattern.text for each in miss.elements(scopes))
        yield f"there is no {tag}{inside}" + (_DEEPER if deeper else "")
        return

    def meeting(part: Pattern) -> list[Any]:
        matcher = Matcher(part, markup, 1)
        return [element for element in candidates if matcher.match(element) is not None]

    for name, value in pattern.attributes:
        if not (left := meeting(Pattern(pattern.text, ((name, value),)))):
            values = {markup.attribute_in_any_case(element, name) or "" for element in candidates} - {""}
            close = nearest(value, values, 0.4) if isinstance(value, str) else None
            hint = f"; the whole value must be equal, as in {quoted(close)}" if close else ""
            below = (each for each in miss.elements(scopes) if inside and markup.name(each).lower() == pattern.text)
            if any(markup.attribute_in_any_case(each, name) == value for each in below):
                hint = _DEEPER
            yield f"{len(candidates):,} {tag}{inside} match, but none with this {name}{hint}"
            return
        candidates = left
    if not (left := meeting(Pattern(pattern.text, own_text=pattern.own_text))):
        sample = quoted(markup.own_text(candidates[0]), 40)
        yield f"{len(candidates):,} {tag}{inside} match, but not their text, such as {sample}"
        return
    children = [child for element in left for child in markup.children(element)]
    for child in pattern.children:
        if not child.optional and (reasons := list(_on_pattern(miss, child, children, f" directly inside {tag}"))):
            yield from reasons
            return


def _on_json(miss: Miss) -> Iterator[str]:
    is_tree = miss.document.kind is Kind.JSON_TREE
    if isinstance(miss.query, Path):
        text = re.sub(r"\[(\d+|\*?)\]", lambda at: f".{at[1].strip('*') or '#'}", miss.query.text).lstrip("$.")
        if text != miss.query.text and miss.matches(structs.replace(miss.query, text=text)):
            yield f"this is a GJSON path, not JSONPath or jq: try {text}"
            return
    head, found, piece = _longest_part(miss, "/[" if is_tree else ".|[")
    yield from _still_matches(head, found, piece)
    values = found if head else miss.scopes
    if is_tree:
        values = [miss.document.members[node][1] for node in values if node in miss.document.members]
    word = piece.strip("./|")
    keys = list(dict.fromkeys(key for value in values if isinstance(value, dict) for key in value))
    if close := nearest(word, keys):
        yield f'there is no key "{word}" here; did you mean "{close}"?'
    elif deeper := next((path for value in values for key, path in key_paths(value) if key == word), None):
        path = deeper.replace("#", "*").replace(".", "/") if is_tree else deeper
        if head and isinstance(miss.query, Path) and path.startswith("#"):
            yield f"{quoted(head)} is a list: try {head}.{path} for all its items, or {head}.0{path[1:]} for the first"
            return
        yield f'the key "{word}" lies deeper, at {quoted(path)}'
    elif keys:
        yield f"the keys here are {', '.join(keys[:12])}{', …' * (len(keys) > 12)}"


def _on_text(miss: Miss) -> Iterator[str]:
    text = miss.query.text
    for cut in range(min(len(text), 200) - 1, 0, -1):
        if found := [match for match in miss.matches(Regex(text[:cut])) if match]:
            yield from _still_matches(text[:cut], found, text[cut:])
            return


def reasons(miss: Miss) -> list[str]:
    query, document = miss.query, miss.document
    if miss.found:
        return ["its query matches, but no value is left: there is no link in it, or a filter finds nothing"]
    if isinstance(query, Tag):
        return reasons(structs.replace(miss, query=_tag_as_css(query)))
    if isinstance(query, Regex):
        return list(_on_text(miss))
    if isinstance(query, Path | JmesPath) or document.kind is Kind.JSON_TREE:
        return list(_on_json(miss))
    if isinstance(query, Pattern):
        found = list(_on_pattern(miss, query, miss.elements(miss.scopes)))
        words = [value for _, value in query.attributes if isinstance(value, str)]
    elif isinstance(query, Css | XPath | Itself) and document.kind.markup:
        found = list(_on_markup(miss))
        words = re.findall(r"""(?<=[.#'"])[^\W\d][\w-]+""", query.text)
    else:
        return []
    if document.kind is Kind.HTML:
        found += in_page_json(document, [*reversed(words), miss.key])
        found += [] if miss.rendered else drawn_by_scripts(document, words)
    return found
