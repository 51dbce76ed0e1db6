"""HTML as a browser builds it. The only module that knows turbohtml."""

from collections.abc import Callable, Iterable
from copy import copy
from typing import Any

import turbohtml
from turbohtml import Comment, Document, Element, Namespace, Node, Text

from declarative.extraction.documents.markup import Functions, squeeze

_STANDARD = "<!doctype html>"
_UNSEEN = frozenset({"script", "style", "noscript", "template"})
_SPACED = frozenset(
    "address article aside blockquote body br caption center dd details dialog dir div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li listing main menu nav ol optgroup option p "
    "plaintext pre search section summary table tbody td tfoot th thead tr ul xmp".split()
)
_VOID = frozenset("area base br col embed hr img input keygen link meta param source track wbr".split())
_RAW = frozenset("iframe noembed noframes noscript plaintext script style xmp".split())
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&#34;", "'": "&#39;", "\r": "&#13;"})
_TABLE_PARTS = {
    **dict.fromkeys(("caption", "colgroup", "thead", "tbody", "tfoot"), ("table",)),
    "col": ("table", "colgroup"),
    "tr": ("table", "tbody"),
    **dict.fromkeys(("td", "th"), ("table", "tbody", "tr")),
}


def parse(text: str) -> Document:
    document = turbohtml.parse(text, positions=False, scripting=True, allow_declarative_shadow_roots=False)
    if text[: len(_STANDARD)].lower() == _STANDARD or document.root is None:
        return document
    # In quirks mode classes would match in any letter case, which they do in none of our languages.
    return _blank_with(document.root, "html")[0]


def _blank_with(element: Element, place: str) -> tuple[Document, Element]:
    document = turbohtml.parse(_STANDARD, positions=False)
    document.select(place)[0].replace_with(element)
    return document, document.select(place)[0]


def check_css(selector: str) -> None:
    """Raises ValueError."""
    try:
        Element("p").matches(selector)
    except ValueError as error:
        raise ValueError(str(error).rpartition('": ')[2].partition(" at position")[0]) from None


def select(selector: str, first: bool) -> Callable[[Any, Any], list[Any]]:
    if first:
        return lambda node, _: [] if (found := node.select_one(selector)) is None else [found]
    return lambda node, _: node.select(selector)


def base_and_lang(document: Document) -> tuple[str | None, str]:
    base = document.select_one("base[href]:not(template *)")
    return base.attr("href") if base else None, (document.root.attr("lang") if document.root else None) or ""


class Html:
    def is_node(self, value: Any) -> bool:
        return isinstance(value, Node)

    def name(self, node: Any) -> str:
        return node.tag if isinstance(node, Element) else ""

    def attribute(self, node: Any, name: str) -> str | None:
        return node.attr(name) if isinstance(node, Element) else None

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
        return node.data if isinstance(node, Comment) else node.text

    def own_text(self, node: Node) -> str:
        return "".join([child.data for child in node if isinstance(child, Text)])

    def tidy_text(self, node: Node) -> str:
        if isinstance(node, Comment) or self.name(node) == "script":
            return self.text(node)
        pieces: list[str] = []
        open_elements = [(iter(node), "")]
        while open_elements:
            children, edge = open_elements[-1]
            for child in children:
                if isinstance(child, Text):
                    pieces.append(child.data)
                elif isinstance(child, Element) and (tag := child.tag) not in _UNSEEN:
                    inner_edge = " " if tag in _SPACED else ""
                    pieces.append(inner_edge)
                    open_elements.append((iter(child), inner_edge))
                    break
            else:
                pieces.append(edge)
                open_elements.pop()
        return squeeze("".join(pieces))

    def tidy_own_text(self, node: Node) -> str:
        if self.name(node) == "script":
            return node.text
        pieces = (child.data if isinstance(child, Text) else " " * (self.name(child) in _SPACED) for child in node)
        return squeeze("".join(pieces))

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
            elif isinstance(item, Element):
                tag = item.tag
                attributes = "".join(f' {name}="{(item.attr(name) or "").translate(_ESCAPES)}"' for name in item.attrs)
                if tag in _VOID and not len(item):
                    pieces.append(f"<{tag}{attributes}/>")
                    continue
                pieces.append(f"<{tag}{attributes}>")
                todo.append(f"</{tag}>")
                raw = tag in _RAW and item.namespace is Namespace.HTML
                todo.extend([item.text] if raw else reversed(item.children))
            else:
                todo.extend(reversed(item.children))
        return "".join(pieces)

    def isolate(self, node: Node) -> tuple[Node, Node]:
        if not isinstance(node, Element):
            return node, node
        tag = node.tag
        if tag in ("html", "head", "body"):
            return _blank_with(copy(node), tag)
        document = turbohtml.parse(_STANDARD, positions=False)
        holder: Any = document[1][1]
        for wrapper in _TABLE_PARTS.get(tag, ()):
            holder.append(Element(wrapper))
            holder = holder[0]
        holder.append(copy(node))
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
