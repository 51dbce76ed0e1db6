"""HTML as a browser builds it. Only this module and `visible` know turbohtml."""

import re
from collections.abc import Callable, Iterable
from copy import copy
from operator import attrgetter
from typing import Any

import turbohtml
from turbohtml import Comment, Document, Element, Namespace, Node, Text

from declarative.extraction.documents.markup import Functions
from declarative.extraction.documents.visible import visible_own_text, visible_text

_STANDARD = "<!doctype html>"
_BLANK = turbohtml.parse(_STANDARD, positions=False)
# `copy` takes as long to find these as they take to run, which counts for each row.
_copy_document, _copy_element = attrgetter("__copy__")(Document), attrgetter("__copy__")(Element)
_VOID = frozenset("area base br col embed hr img input keygen link meta param source track wbr".split())
_RAW = frozenset("iframe noembed noframes noscript plaintext script style xmp".split())
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&#34;", "'": "&#39;", "\r": "&#13;"})
_TABLE_PARTS = {
    **dict.fromkeys(("caption", "colgroup", "thead", "tbody", "tfoot"), ("table",)),
    "col": ("table", "colgroup"),
    "tr": ("table", "tbody"),
    **dict.fromkeys(("td", "th"), ("table", "tbody", "tr")),
}
# Outside a table, a parser drops these tags and keeps only their text.
_OPENS_TABLE_PART = re.compile(r"\s*<(tr|td|th|tbody|thead)\b", re.IGNORECASE)


def as_page(fragment: str) -> str:
    """Return the source of a page that holds this piece of HTML."""
    if _OPENS_TABLE_PART.match(fragment):
        return f"{_STANDARD}<table>{fragment}</table>"
    return f"{_STANDARD}{fragment}"


def parse(text: str) -> Document:
    """Return the document, in standards mode whatever its doctype."""
    document = turbohtml.parse(text, positions=False, scripting=True, allow_declarative_shadow_roots=False)
    if text[: len(_STANDARD)].lower() == _STANDARD or document.root is None:
        return document
    # In quirks mode classes would match in any letter case, which they do in none of our languages.
    return _blank_with(document.root, "html")[0]


def _blank_with(element: Element, place: str) -> tuple[Document, Element]:
    """Return a new document with the element in place of its `html`, `head` or `body`, and the element there."""
    document = copy(_BLANK)
    document.select(place)[0].replace_with(element)
    return document, document.select(place)[0]


def check_css(selector: str) -> None:
    """Raise ValueError if the selector is not valid CSS."""
    try:
        Element("p").matches(selector)
    except ValueError as error:
        raise ValueError(str(error).rpartition('": ')[2].partition(" at position")[0]) from None


def select(selector: str, *, first: bool) -> Callable[[Any, Any], list[Any]]:
    """Return a function of a node and its document that gives the matches below the node, or only the first."""

    def select_all(node: Node, _: Any) -> list[Element]:
        return node.select(selector)

    def select_first(node: Node, _: Any) -> list[Element]:
        found = node.select_one(selector)
        if found is None:
            return []
        return [found]

    if first:
        return select_first
    return select_all


def base_link(document: Document) -> str | None:
    """Return the `href` of the document's `<base>`."""
    base = document.select_one("base[href]:not(template *)")
    if base is None:
        return None
    return base.attr("href")


def language(document: Document) -> str:
    """Return the `lang` of the document's `<html>`, or ""."""
    if document.root is None:
        return ""
    return document.root.attr("lang") or ""


def _start_tag(element: Element) -> str:
    """Return the start tag without its closing bracket."""
    attributes = "".join(f' {name}="{(element.attr(name) or "").translate(_ESCAPES)}"' for name in element.attrs)
    return f"<{element.tag}{attributes}"


class Html:
    """The `Markup` of turbohtml's trees."""

    def is_node(self, value: Any) -> bool:
        return isinstance(value, Node)

    def name(self, node: Any) -> str:
        if isinstance(node, Element):
            return node.tag
        return ""

    def attribute(self, node: Any, name: str) -> str | None:
        if isinstance(node, Element):
            return node.attr(name)
        return None

    attribute_in_any_case = attribute

    def parent(self, node: Node) -> Node | None:
        return node.parent

    def children(self, node: Node) -> Iterable[Element]:
        return [child for child in node if isinstance(child, Element)]

    def elements(self, node: Node) -> Iterable[Element]:
        return node.iter_elements()

    def named(self, root: Node, name: str) -> Iterable[Element]:
        hidden = set(root.select("template *"))
        return [element for element in self.with_name(root, name) if element not in hidden]

    def with_name(self, node: Node, name: str) -> Iterable[Element]:
        """The elements below with this lower-case name. Only in SVG can a name have another case."""
        names = {name} | {element.tag for element in node.select("svg *") if element.tag.lower() == name}
        # The library takes some names, such as *, for wildcards.
        return [element for element in node.iter_elements(names) if element.tag in names]

    def text(self, node: Node) -> str:
        if isinstance(node, Comment):
            return node.data
        return node.text

    def own_text(self, node: Node) -> str:
        return "".join([child.data for child in node if isinstance(child, Text)])

    tidy_text = staticmethod(visible_text)
    tidy_own_text = staticmethod(visible_own_text)

    def outer(self, node: Node) -> str:
        """The exact form that Go's serialiser gives, since users run `sed` and `grep` on it."""
        pieces = []
        todo: list[Node | str] = [node]
        while todo:
            item = todo.pop()
            if isinstance(item, str):
                pieces.append(item)
            elif isinstance(item, Text):
                pieces.append(item.data.translate(_ESCAPES))
            elif isinstance(item, Comment):
                pieces.append(f"<!--{item.data}-->")
            elif not isinstance(item, Element):
                todo.extend(reversed(item.children))
            elif item.tag in _VOID and not len(item):
                pieces.append(f"{_start_tag(item)}/>")
            elif item.tag in _RAW and item.namespace is Namespace.HTML:
                pieces.append(f"{_start_tag(item)}>{item.text}</{item.tag}>")
            else:
                pieces.append(f"{_start_tag(item)}>")
                todo.append(f"</{item.tag}>")
                todo.extend(reversed(item.children))
        return "".join(pieces)

    def isolate(self, node: Node) -> tuple[Node, Node]:
        if not isinstance(node, Element):
            return node, node
        tag = node.tag
        if tag in ("html", "head", "body"):
            return _blank_with(copy(node), tag)
        document = _copy_document(_BLANK)
        holder: Any = document[1][1]  # the body
        for wrapper in _TABLE_PARTS.get(tag, ()):
            holder.append(Element(wrapper))
            holder = holder[0]
        holder.append(_copy_element(node))
        return document, holder[0]

    def css_as_xpath(self, selector: str) -> str:
        from turbohtml.convert import ExpressionError, css_to_xpath

        try:
            return css_to_xpath(selector, prefix="descendant::")
        except ExpressionError as error:
            raise ValueError(str(error)) from None

    def xpath(self, expression: str, functions: Functions) -> Callable[..., Any]:
        extensions: Any = {(None, name): function for name, function in functions.items()}
        compiled = turbohtml.XPath(expression, smart_strings=True, extensions=extensions)

        def evaluate(node: Node, **variables: Any) -> Any:
            try:
                return compiled(node, **variables)
            except TypeError as error:
                raise ValueError(str(error)) from None

        return evaluate


HTML = Html()
