"""The mappings of a plan, read key by key: typed values, and a warning for each key that nothing asked for."""

import math
import re
from collections.abc import Collection
from contextlib import suppress

from declarative.base.errors import Fault, nearest, unknown
from declarative.languages.context import MOST_FAULTS, Context
from declarative.languages.nodes import Node
from declarative.tree.steps import PLACEHOLDER, Number, filled

_UNQUOTED_ID = re.compile(r"[ \t]*#[^\W\d][\w-]*[ \t]*$", re.MULTILINE)


def text(node: Node) -> str:
    if isinstance(node.value, dict) and [member.value for member in node.value.values()] == [None]:
        return f"{{{next(iter(node.value))}}}"  # an unquoted {name}, which YAML takes for a mapping
    if node.value is None or isinstance(node.value, dict | list):
        raise node.wrong("text")
    return node.raw


class Inputs:
    def __init__(self, node: Node, context: Context) -> None:
        self.node = node
        self._context = context
        members = {} if node.value is None else node.mapping()
        self._members = {key.lower(): member for key, member in members.items() if member.value is not None}
        self._asked = {"description"}
        for member in filter(None, map(members.get, ("relocate", "iframe", "selectors", "elements_selector"))):
            if member.value is None and _UNQUOTED_ID.match(context.source.text, member.where.start):
                raise member.error("YAML takes this for a comment; put a selector that starts with # in quotes")

    def __contains__(self, key: str) -> bool:
        self._asked.add(key)
        return key in self._members

    def __getitem__(self, key: str) -> Node:
        if key not in self:
            close = nearest(key, set(self._members) - self._asked)
            hint = f'; is "{close}" meant to be it?' if close else ""
            raise Node(None, self.node.key_where or self.node.where).error(f'"{key}" is missing{hint}')
        return self._members[key]

    def inner(self, key: str) -> "Inputs":
        return Inputs(self[key] if key in self else Node(None, self.node.where), self._context)

    def text(self, key: str, default: str | None = None) -> str:
        return text(self[key]) if default is None or key in self else default

    def texts(self, key: str, required: bool = True) -> tuple[str, ...]:
        if not required and key not in self:
            return ()
        node = self[key]
        texts = tuple(map(text, node.value if isinstance(node.value, list) else [node]))
        if required and not texts:
            raise node.error("the list is empty")
        return texts

    def word(self, key: str, what: str, known: Collection[str], default: str | None = None) -> str:
        word = filled(self.text(key, default), self._context.inputs.variables).strip().lower()
        if word not in known:
            raise Node(None, self[key].where).error(unknown(what, self.text(key), known))
        return word

    def number(self, key: str, default: float | None = None, signed: bool = False) -> Number:
        if default is not None and key not in self:
            return default
        node = self[key]
        if not isinstance(node.value, list | bool) and PLACEHOLDER.search(text(node)):
            return text(node)
        with suppress(ValueError, TypeError, OverflowError):
            number = float(node.value)
            if not isinstance(node.value, bool) and math.isfinite(number) and (signed or number >= 0):
                return number
        raise node.wrong("a number" if signed else "a number, 0 or more")

    def flag(self, key: str) -> bool:
        if key not in self:
            return False
        if (word := str(self[key].value).lower()) not in ("true", "false"):
            raise self[key].wrong("true or false")
        return word == "true"

    def warn_of_the_rest(self) -> None:
        absent = self._asked - self._members.keys()
        for key, member in self._members.items():
            if key not in self._asked and len(self._context.warnings) < MOST_FAULTS:
                close = nearest(key, absent)
                message = f'"{member.key}" is ignored' + (f'; did you mean "{close}"?' if close else "")
                self._context.warnings.append(Fault(member.key_where or member.where, message))
