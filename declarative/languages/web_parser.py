"""web-parser lists: pages, each with elements to collect by tag and attributes."""

from collections import Counter

from msgspec import structs

from declarative.base.errors import Fault, Source, Span, SpecError, nearest
from declarative.extraction.filters import inputs_from
from declarative.languages import dialects, json_nodes, words
from declarative.languages.context import Context
from declarative.languages.nodes import Node
from declarative.tree.queries import Tag
from declarative.tree.requests import RequestTemplate
from declarative.tree.selections import Filter, Group, Layout, Leaf, Read
from declarative.tree.spec import Block, Spec

_PAGE_KEYS = ("url", "elements")
_ELEMENT_KEYS = ("tag", "limit", "attrs", "elements", "name", "attr", "filters")
_PAIR_KEYS = ("key", "val")


def _amount(limit: Node | None, *, is_top: bool) -> tuple[bool, int | None]:
    """Whether an element gives a list, and of how many matches at most. A negative limit is none."""
    if limit is None:
        return is_top, None
    most = limit.integer()
    return is_top or most != 1, most if most >= 0 else None


def _as_list(element: Leaf | Group) -> Leaf | Group:
    """Elements with one key share a list, so a single value becomes a list of one there."""
    if element.many:
        return element
    if isinstance(element, Leaf):
        return structs.replace(element, many=True, limit=1, missing=[])
    return structs.replace(element, many=True, limit=1, is_always_list=True)


class _Reader:
    def __init__(self, context: Context) -> None:
        self._context = context

    def _keys(self, node: Node, known: tuple[str, ...], required: str = "") -> dict[str, Node]:
        keys = {key.lower(): member for key, member in node.mapping().items() if member.value is not None}
        others = [key for key in keys if key not in known]
        if required and required not in keys:
            close = nearest(required, others)
            raise node.error(f'the key "{required}" is missing' + (f'; is "{close}" meant to be it?' if close else ""))
        for key in others:
            if (close := nearest(key, known, 0.75)) and close not in keys:
                where = keys[key].key_where or node.where
                self._context.warnings.append(Fault(where, f'"{key}" has no effect; did you mean "{close}"?'))
        return keys

    def _filter(self, node: Node) -> Filter:
        text = node.string()
        try:
            found = [word.text for word in words.split(Span(Source("", text), 0, len(text)))[0]] or [""]
        except SpecError as error:
            raise node.error(error.faults[0].message) from None
        name = found[0].removeprefix("@").lower()
        with self._context.at(node.where):
            return self._context.filter(name, inputs_from(name, found[1:]), node.where)

    def _pairs(self, node: Node | None) -> list[tuple[str, str]]:
        pairs = []
        for item in node.items() if node else ():
            keys = self._keys(item, _PAIR_KEYS) if item.value is not None else {}
            key, value = (keys[name].string() if name in keys else "" for name in _PAIR_KEYS)
            if key and value:
                pairs.append((key, value))
        return pairs

    def _query(self, node: Node, pairs: list[tuple[str, str]]) -> Tag:
        """Of the pairs with one key, only the first is tested."""
        tag = node.string().strip()
        if not tag:
            raise node.wrong("a tag name")
        tested: dict[str, str] = {}
        for key, value in pairs:
            tested.setdefault(key, value)
        return Tag(tag, tuple(tested.items()))

    def _filters(self, node: Node | None) -> tuple[Filter, ...]:
        if node is None:
            return ()
        return tuple(map(self._filter, [node] if isinstance(node.value, str) else node.items()))

    def _element(self, node: Node, depth: int) -> Leaf | Group:
        self._context.check_depth(depth, node.where)
        keys = self._keys(node, _ELEMENT_KEYS, "tag")
        pairs = self._pairs(keys.get("attrs"))
        queries, where = (self._query(keys["tag"], pairs),), keys["tag"].where
        key = keys["name"].string() if "name" in keys else " ".join(value for _, value in pairs)
        many, limit = _amount(keys.get("limit"), is_top=depth == 1)
        is_always_list = many and depth > 1
        children = self._elements(keys.get("elements"), depth + 1)
        attribute = keys["attr"].string().lower() if "attr" in keys else ""
        filters = self._filters(keys.get("filters"))
        if not children:
            read = Read.ATTRIBUTE if attribute else Read.OWN_TEXT
            return Leaf(
                key, where, queries, many, limit, read, attribute, [] if is_always_list else None, stages=filters
            )
        if attribute or filters:
            raise node.error('an element with "elements" gives objects, so it cannot have "attr" or "filters"')
        return Group(key, where, queries, children, many, limit, is_always_list=is_always_list)

    def _elements(self, node: Node | None, depth: int) -> tuple[Leaf | Group, ...]:
        elements = []
        for item in node.items() if node else ():
            with self._context.collecting():
                elements.append(self._element(item, depth))
        counts = Counter(element.key for element in elements)
        return tuple(_as_list(element) if counts[element.key] > 1 else element for element in elements)

    def page(self, node: Node) -> Block:
        keys = self._keys(node, _PAGE_KEYS, "url")
        elements = self._elements(keys.get("elements"), 1)
        where, layout = keys["url"].where, Layout.LESS_MISSING
        url = self._context.web_url(keys["url"].string(), where)
        written = keys["elements"].items() if elements else []
        if len(written) == 1 and isinstance(elements[0], Group) and "name" not in self._keys(written[0], _ELEMENT_KEYS):
            elements, layout = (structs.replace(elements[0], is_always_list=True),), Layout.ONLY
        request = self._context.rendered(RequestTemplate(url), where)
        return Block(
            where, request, elements, dialects.WEB_PARSER, layout=layout, axes=self._context.axes([url]), address=url
        )


def read(context: Context) -> Spec:
    blocks = []
    for node in json_nodes.parse(context).items():
        with context.collecting():
            blocks.append(_Reader(context).page(node))
    return Spec(context.source, tuple(blocks))
