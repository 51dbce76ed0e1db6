"""JSON with comments and trailing commas, as nodes. No library that reads those keeps positions."""

import re

from msgspec import structs

from declarative.base import jsontext
from declarative.base.errors import Span, SpecError
from declarative.languages.context import Context
from declarative.languages.nodes import Node

_SKIP = re.compile(r"(?:\s++|//[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|[-+.\w]+')


class _Parser:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._text = context.source.text
        self._index = 0

    def _peek(self) -> str:
        skipped = _SKIP.match(self._text, self._index)
        assert skipped
        self._index = skipped.end()
        return self._text[self._index : self._index + 1]

    def _error(self, expected: str) -> SpecError:
        character = self._peek()
        where = Span(self._context.source, self._index if character else len(self._text.rstrip()))
        if character and character in "'‘’“”":
            return SpecError.at(where, 'bad JSON: strings stand in plain double quotes (")')
        return SpecError.at(where, f"bad JSON: expected {expected}{'' if character else ', but the text ends'}")

    def _scalar(self) -> Node:
        if not (found := _SCALAR.match(self._text, self._index)):
            raise self._error("a closing quote on this line" if self._peek() == '"' else "a value")
        where = Span(self._context.source, self._index, len(found[0]))
        try:
            value = jsontext.parse(found[0].replace("\t", "\\t"))
        except ValueError:
            in_string = 'bad JSON: this string has a bad escape or a control character; a backslash is written "\\\\"'
            raise SpecError.at(where, in_string if found[0][0] == '"' else "bad JSON: expected a value") from None
        self._index = found.end()
        return Node(value, where, found[0])

    def value(self, depth: int) -> Node:
        opener = self._peek()
        if opener not in ("{", "["):
            return self._scalar()
        where = Span(self._context.source, self._index)
        # A level of a spec takes two of JSON.
        self._context.check_depth((depth - 1) // 2, where)
        self._index += 1
        closer = "}" if opener == "{" else "]"
        members: list[Node] = []
        while self._peek() != closer:
            members.append(self._member(depth + 1) if opener == "{" else self.value(depth + 1))
            if self._peek() == ",":
                self._index += 1
            elif self._peek() != closer:
                raise self._error(f'"," or "{closer}"')
        self._index += 1
        return Node({member.key: member for member in members} if opener == "{" else members, where)

    def _member(self, depth: int) -> Node:
        if self._peek() != '"':
            raise self._error("a key in double quotes")
        key = self._scalar()
        if self._peek() != ":":
            raise self._error('":"')
        self._index += 1
        return structs.replace(self.value(depth), key=key.value, key_where=key.where)

    def whole(self) -> Node:
        node = self.value(0)
        if self._peek():
            raise self._error("nothing more")
        return node


def parse(context: Context) -> Node:
    return _Parser(context).whole()
