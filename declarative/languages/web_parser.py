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
from declarative.tree.selections import Filter, Layout, Read, Selection
from declarative.tree.spec import Block, Spec

_PAGE_KEYS = ("url", "elements")
_ELEMENT_KEYS = ("tag", "limit", "attrs", "elements", "name", "attr", "filters")
_PAIR_KEYS = ("key", "val")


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

    def _element(self, node: Node, depth: int) -> Selection:
        self._context.check_depth(depth, node.where)
        keys = self._keys(node, _ELEMENT_KEYS, "tag")
        if not (tag := keys["tag"].string().strip()):
            raise keys["tag"].wrong("a tag name")
        pairs = self._pairs(keys.get("attrs"))
        tested: dict[str, str] = {}
        for key, value in pairs:
            tested.setdefault(key, value)
        limit = keys["limit"].integer() if "limit" in keys else None
        many = depth == 1 or limit not in (None, 1)
        children = self._elements(keys.get("elements"), depth + 1)
        attribute = keys["attr"].string().lower() if "attr" in keys else ""
        listed = keys.get("filters", Node([], node.where))
        filters = tuple(map(self._filter, [listed] if isinstance(listed.value, str) else listed.items()))
        if children and (attribute or filters):
            raise node.error('an element with "elements" gives objects, so it cannot have "attr" or "filters"')
        return Selection(
            key=keys["name"].string() if "name" in keys else " ".join(value for _, value in pairs),
            where=keys["tag"].where,
            queries=(Tag(tag, tuple(tested.items())),),
            many=many,
            limit=limit if limit is not None and limit >= 0 else None,
            read=Read.ATTRIBUTE if attribute else Read.OWN_TEXT,
            attribute=attribute,
            missing=[] if many and depth > 1 else None,
            stages=filters,
            children=children or None,
        )

    def _elements(self, node: Node | None, depth: int) -> tuple[Selection, ...]:
        elements = []
        for item in node.items() if node else ():
            with self._context.collecting():
                elements.append(self._element(item, depth))
        # Elements with one key share a list, so a single value becomes a list of one there.
        counts = Counter(element.key for element in elements)
        return tuple(
            structs.replace(element, many=True, limit=1, missing=[])
            if counts[element.key] > 1 and not element.many
            else element
            for element in elements
        )

    def page(self, node: Node) -> Block:
        keys = self._keys(node, _PAGE_KEYS, "url")
        elements = self._elements(keys.get("elements"), 1)
        where, layout = keys["url"].where, Layout.LESS_MISSING
        url = self._context.web_url(keys["url"].string(), where)
        written = keys["elements"].items() if elements else []
        if len(written) == 1 and elements[0].children and "name" not in self._keys(written[0], _ELEMENT_KEYS):
            elements, layout = (structs.replace(elements[0], missing=[]),), Layout.ONLY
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
