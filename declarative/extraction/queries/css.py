"""CSS with the extra selectors of Go's scrapers. Those that CSS cannot say become tests, which XPath calls."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from declarative.base.scanning import bracket_end, quote_end, split_outside
from declarative.extraction.documents import Document, html
from declarative.extraction.documents.markup import Markup
from declarative.extraction.regexes import re2

Test = Callable[[Markup, Any], bool]

_STAND_IN = "declarative-test-"
_MOST_NESTING = 32
_SPECIAL = re.compile(
    r"""\\.|["']"""
    r"|:(?P<call>containsown|contains|matchesown|matches|haschild|has)\("
    r"|:(?P<input>input)(?![\w(-])"
    r"|\[\s*(?P<attribute>(?:[\w-]|\\.)+)\s*(?P<operator>[!#])=",
    re.IGNORECASE | re.DOTALL,
)
_UNTRANSLATABLE = re.compile(
    r"""\\.|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|:not\((?P<negated>[^(),]*+,[^()]*+)\)"""
    r"|:(?P<name>root|first|last|only|nth-last|nth)(?:(?<=root)|-of-type)(?![\w-])(?:\((?P<series>[^)]*)\))?",
    re.IGNORECASE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|(.))", re.DOTALL)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda found: found[2] or chr(min(int(found[1], 16), 0x10FFFF)), text)


def _regex_end(text: str, start: int) -> int:
    """An unquoted regular expression runs to the first `)` or `]` that has no partner."""
    depth = 0
    for found in re.finditer(r"\\.|[()\[\]]", text[start:]):
        depth += (found[0] in "([") - (found[0] in ")]")
        if depth < 0:
            return start + found.start()
    raise ValueError("a regular expression is not closed")


def _text_test(name: str, argument: str) -> Test:
    def text(markup: Markup, node: Any) -> str:
        return markup.own_text(node) if name.endswith("own") else markup.text(node)

    if name.startswith("matches"):
        search = re2(argument).search
        return lambda markup, node: search(text(markup, node)) is not None
    if argument[:1] in ("'", '"') and quote_end(argument, 0) == len(argument):
        argument = argument[1:-1]
    elif not re.fullmatch(r"(?:[^\s\"'()\\]|\\.)+", argument):
        raise ValueError(f":{name}() takes one word or a quoted text")
    wanted = _unescape(argument).lower()
    return lambda markup, node: wanted in text(markup, node).lower()


def _attribute_test(name: str, source: str) -> Test:
    search = re2(source).search
    return lambda markup, node: (value := markup.attribute(node, name)) is not None and search(value) is not None


def _standard(text: str, tests: list[Test], depth: int = 0) -> str:
    """The selector in standard CSS, with a stand-in attribute for each test, which is added to `tests`."""
    if depth > _MOST_NESTING:
        raise ValueError("it is nested too deeply")
    pieces, index = [], 0
    while found := _SPECIAL.search(text, index):
        pieces.append(text[index : found.start()])
        call, start = (found["call"] or "").lower(), found.end()
        if found["input"]:
            piece, index = ":is(input, select, textarea, button)", start
        elif found["operator"] == "#" or call.startswith("matches"):
            end = _regex_end(text, start)
            source = text[start:end].lstrip()
            tests.append(_text_test(call, source) if call else _attribute_test(_unescape(found["attribute"]), source))
            piece, index = f"[{_STAND_IN}{len(tests) - 1}]", end + 1
        elif found["operator"] or call:
            if (close := bracket_end(text, start - 1 if call else found.start())) is None:
                raise ValueError("a bracket is not closed")
            inner, index = text[start : close - 1].strip(), close
            if not call:
                piece = f":not([{found['attribute']}={inner}])"
            elif call.startswith("contains"):
                tests.append(_text_test(call, inner))
                piece = f"[{_STAND_IN}{len(tests) - 1}]"
            else:
                parts = [part.strip() for part in split_outside(_standard(inner, tests, depth + 1), ",")]
                for part in parts:  # :is() would forgive a bad selector
                    html.check_css(part.lstrip(">+~"))
                lead = "> " if call == "haschild" else ""
                relative = (part if part[0] in ">+~" else f"{lead}:is({part})" for part in parts)
                piece = f":has({', '.join(relative)})"
        else:
            index = start if found[0][0] == "\\" else quote_end(text, found.start()) or len(text)
            piece = text[found.start() : index]
        pieces.append(piece)
    return "".join(pieces) + text[index:]


def _of_type_test(from_end: bool, series: str) -> Test:
    series = "".join(series.lower().split())
    factor, n, rest = {"odd": "2n+1", "even": "2n"}.get(series, series).rpartition("n")
    step, offset = int(factor + "1" * (factor in ("", "+", "-"))) if n else 0, int(rest or 0)

    @lru_cache(maxsize=64)
    def places(markup: Any, parent: Any, name: str) -> dict[Any, int]:
        alike = [child for child in markup.children(parent) if markup.name(child) == name]
        return {child: place for place, child in enumerate(alike[::-1] if from_end else alike, 1)}

    def test(markup: Any, node: Any) -> bool:
        past = places(markup, markup.parent(node), markup.name(node))[node] - offset
        return past % step == 0 and past // step >= 0 if step else past == 0

    return test


def _translatable(selector: str, tests: list[Test]) -> str:
    """The selector without what translators to XPath refuse: of-type with no plain tag name, and lists in :not."""

    def replace(found: re.Match[str]) -> str:
        name = (found["name"] or "").lower()
        if found["negated"]:
            return "".join(f":not({part})" for part in split_outside(found["negated"], ","))
        if not name:
            return found[0]
        first = len(tests)
        if name == "root":
            tests.append(lambda markup, node: markup.parent(markup.parent(node)) is None)
        else:
            ends = (False, True) if name == "only" else ("last" in name,)
            tests.extend(_of_type_test(from_end, found["series"] or "1") for from_end in ends)
        return "".join(f"[{_STAND_IN}{number}]" for number in range(first, len(tests)))

    return _UNTRANSLATABLE.sub(replace, selector)


def finder(query: str, markup: Markup, *, first: bool, is_isolated: bool) -> Callable[[Any, Document], Sequence[Any]]:
    """Raises ValueError."""
    tests: list[Test] = []
    selector = _standard(query, tests)
    html.check_css(selector)
    if markup is html.HTML and not tests:
        return html.select(selector, first=first)

    def run_test(context: Any, number: float) -> bool:
        return tests[int(number)](markup, context.context_node)

    expression = re.sub(rf"@{_STAND_IN}(\d+)", r"css-test(\1)", markup.css_as_xpath(_translatable(selector, tests)))
    search = markup.xpath(expression, {"css-test": run_test})

    def find(node: Any, document: Document) -> Sequence[Any]:
        if is_isolated or node is document.root:
            return list(search(node))
        # The selector may name ancestors of the scope, so it runs once, on the whole page.
        if search not in document.cache:
            document.cache[search] = set(search(document.root))
        hits = document.cache[search]
        return [element for element in markup.elements(node) if element in hits]

    return find
