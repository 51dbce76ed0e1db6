"""An XPath as a flat list of tokens, and what can be told of its parts without running it."""

import re
from typing import NamedTuple

from declarative.base.errors import quoted

_NAME = r"[^\W\d][\w.\u0300-\u036f-]*"
_TOKEN = re.compile(
    rf"""\s*(?:(?P<value>"[^"]*"|'[^']*'|\d+\.?\d*|\.\d+|\.\.?)|(?P<name>{_NAME}(?::(?:{_NAME}|\*))?|\*)"""
    r"|(?P<operator>[!<>]=|[-+=<>])|(?P<sign>//|::|[|/()\[\],@]))"
)
_OPENERS = ("(", "[")
_CLOSERS = (")", "]")
_ARITHMETIC = frozenset("+ - * div mod".split())
_NUMBER_FUNCTIONS = frozenset("last position count string-length number sum floor ceiling round".split())
_MOST_NESTING = 64
_MOST_TOKENS = 2000


class Token(NamedTuple):
    """`role` is value, test, function, axis, operator or sign. `leads` is true where a new operand may begin."""

    text: str
    role: str
    depth: int
    leads: bool


def _role_of_name(after: str, *, leads: bool) -> str:
    if not leads:
        return "operator"
    if after.startswith("("):
        return "function"
    if after.startswith("::"):
        return "axis"
    return "test"


def tokenize(text: str) -> list[Token]:
    """A bracket has the depth of what is around it. Raises ValueError."""
    tokens: list[Token] = []
    index, depth, leads = 0, 0, True
    text = text.rstrip()
    while index < len(text):
        found = _TOKEN.match(text, index)
        if not found:
            raise ValueError(f"cannot read it from {quoted(text[index:].lstrip(), 20)}")
        index, role = found.end(), str(found.lastgroup)
        word = found[role]
        if role == "name":
            role = _role_of_name(text[index : index + 40].lstrip(), leads=leads)
        if word in _CLOSERS:
            depth -= 1
        tokens.append(Token(word, role, depth, leads))
        if word in _OPENERS:
            depth += 1
        leads = role in ("operator", "sign") and word not in _CLOSERS
        if depth < 0:
            raise ValueError("it closes a bracket that is not open")
        if depth > _MOST_NESTING or len(tokens) > _MOST_TOKENS:
            raise ValueError("it is too large")
    if depth:
        raise ValueError("a bracket is not closed")
    return tokens


def text_at(tokens: list[Token], index: int) -> str:
    """A token's text, or "" past either end."""
    if 0 <= index < len(tokens):
        return tokens[index].text
    return ""


def role_at(tokens: list[Token], index: int) -> str:
    if 0 <= index < len(tokens):
        return tokens[index].role
    return ""


def source(tokens: list[Token]) -> str:
    return " ".join(token.text for token in tokens)


def closer(tokens: list[Token], opener: int) -> int:
    """The index of the bracket that closes the one at `opener`."""
    return next(index for index in range(opener + 1, len(tokens)) if tokens[index].depth == tokens[opener].depth)


def step_end(tokens: list[Token], start: int) -> int:
    """The index after the step that begins at `start`, with its predicates."""
    index = start + 1
    if tokens[start].role == "axis":
        index += 2
    while text_at(tokens, index) in _OPENERS:
        index = closer(tokens, index) + 1
    return index


def split(tokens: list[Token], sign: str) -> list[list[Token]]:
    """The parts between the signs that are in no brackets."""
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.text == sign and token.depth == tokens[0].depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def outer_operators(tokens: list[Token]) -> set[str]:
    return {token.text for token in tokens if token.role == "operator" and token.depth == tokens[0].depth}


def is_number(tokens: list[Token]) -> bool:
    """Whether an expression gives a number."""
    if not tokens:
        return False
    operators = outer_operators(tokens)
    if operators:
        return operators <= _ARITHMETIC
    first = tokens[0]
    if first.text == "(":
        return is_number(tokens[1 : closer(tokens, 0)])
    if first.role == "function":
        return first.text in _NUMBER_FUNCTIONS
    return first.role == "value" and first.text.lstrip(".")[:1].isdigit()


def ignores_position(predicate: list[Token]) -> bool:
    """Whether a predicate surely says the same of a node wherever it stands, and whatever the root is."""
    if not predicate or is_number(predicate):
        return False
    for token in predicate:
        if token.text in ("position", "last") or (token.leads and token.text in ("/", "//")):
            return False
    return True


def after_plain_predicates(tokens: list[Token], index: int) -> int:
    """The index after the predicates at `index` that ignore position."""
    while text_at(tokens, index) == "[" and ignores_position(tokens[index + 1 : closer(tokens, index)]):
        index = closer(tokens, index) + 1
    return index
