"""What SvelteKit's load functions gave: in the script that starts the page, in later ones, and in fetched answers."""

import re
from typing import Any

from turbohtml import Node

from declarative.base import jsontext
from declarative.base.names import distinct_names
from declarative.extraction.page_data import positions
from declarative.extraction.page_data.literals import LiteralReader, Promised
from declarative.extraction.page_data.references import without_references

_DATA = re.compile(r"\bnode_ids:\s*\[[\d,\s]*\],\s*data:")
# Older versions name the data first.
_NAMED_DATA = re.compile(r"\bconst data\s*=(?=\s*\[)")
_START = re.compile(r"__sveltekit|\bkit\.start\(|\bnode_ids:")
_RESOLVE = re.compile(r"\s*__sveltekit_\w+\.resolve(?=\()")


def _nodes(scripts: list[str]) -> list[Any] | None:
    for text in filter(_START.search, scripts):
        if not _RESOLVE.match(text) and (found := _DATA.search(text) or _NAMED_DATA.search(text)):
            return jsontext.as_list(LiteralReader(text, found.end()).value())
    return None


def _promised(scripts: list[str]) -> dict[int, Any]:
    values = {}
    for text in scripts:
        if found := _RESOLVE.match(text):
            match LiteralReader(text, found.end()).arguments():
                case [int(number), [value, *_]] | [{"id": int(number), "data": value}]:
                    values[number] = value
    return values


def _fetched(root: Node) -> dict[str, Any]:
    """The answers to the requests that the page made on the server, by address. A second one gets `_2`."""
    scripts = root.select("script[data-sveltekit-fetched]")
    bodies = []
    for script in scripts:
        answer = jsontext.parse(script.text)
        body = answer.get("body") if isinstance(answer, dict) else None
        body = jsontext.parse_or(body, body) if isinstance(body, str) else body
        bodies.append(positions.read(body) if positions.holds_positions(body) else body)
    return dict(zip(distinct_names(script.attr("data-url") or "" for script in scripts), bodies, strict=True))


def read(root: Node, scripts: list[str]) -> Any:
    """The page's `data` and what it `fetched`, or None if it is no page of SvelteKit's. Raises ValueError."""
    nodes, fetched = _nodes(scripts), _fetched(root)
    if nodes is None and not fetched:
        return None
    promised = _promised(scripts)
    data = positions.merged(node.get("data") for node in nodes or () if isinstance(node, dict))
    return without_references(
        {"data": data, "fetched": fetched},
        lambda value: promised.get(value.number) if isinstance(value, Promised) else value,
    )
