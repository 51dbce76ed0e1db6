"""JSON as a tree of elements, so that XPath can search it."""

from collections.abc import Iterator, Mapping
from typing import Any

from lxml import etree

from declarative.base.jsontext import as_text
from declarative.extraction.documents.xml import NAMELESS, escape, is_name

Member = tuple[str, Any]
_PIECES_AT_ONCE = 10_000
# Up to this many siblings, counting them is as fast as looking an element up.
_FEW_SIBLINGS = 32


def _members_of(value: Any) -> list[Member]:
    """Return the keys and values inside an object or array, in the order of their elements."""
    if isinstance(value, dict):
        return sorted(value.items())
    return [("", item) for item in value]


class Members(Mapping[Any, Member]):
    """The key and value of each element. They are found on demand, as a table of all is larger than the tree."""

    def __init__(self, root: Any, data: Any) -> None:
        self._root = root
        self._known: dict[Any, Member] = {root: ("", data)}

    def __getitem__(self, node: Any) -> Member:
        if node in self._known:
            return self._known[node]
        if not etree.iselement(node) or node.getparent() is None:
            raise KeyError(node)
        parent: Any = node.getparent()
        container = self[parent][1]
        if node.tag != NAMELESS:
            return str(node.tag), container[node.tag]
        members = _members_of(container)
        if len(members) <= _FEW_SIBLINGS:
            return members[int(parent.index(node))]
        self._known.update(zip(parent, members, strict=True))
        return self._known[node]

    def __iter__(self) -> Iterator[Any]:
        yield from self._root.iter()

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True


def from_json(data: Any) -> tuple[Any, Members]:
    """Return the root of a JSON value's tree, and its members. Writing XML text is the fastest way to build it."""
    parser = etree.XMLParser(huge_tree=True)
    pieces: list[str] = []
    tags: dict[str, str] = {}

    def write(key: str, value: Any) -> None:
        if key not in tags:
            tags[key] = key if is_name(key) else NAMELESS
        tag = tags[key]
        if isinstance(value, dict | list):
            pieces.append(f"<{tag}>")
            for name, item in _members_of(value):
                write(name, item)
            pieces.append(f"</{tag}>")
        elif value is None:
            pieces.append(f"<{tag}>null</{tag}>")
        else:
            pieces.append(f"<{tag}>{escape(as_text(value))}</{tag}>")
        if len(pieces) >= _PIECES_AT_ONCE:
            parser.feed("".join(pieces).encode())
            pieces.clear()

    try:
        write("", data)
        parser.feed("".join(pieces).encode())
        root = parser.close()
    except etree.XMLSyntaxError as error:
        raise ValueError(error.msg) from None
    return root, Members(root, data)
