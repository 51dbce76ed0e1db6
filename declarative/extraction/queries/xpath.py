"""XPath 1.0 on any markup, by rewriting its tokens: prefixes, the root, result order and a few more functions."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from declarative.base.errors import quoted, unknown
from declarative.extraction.documents import Document, Kind
from declarative.extraction.documents.markup import Markup
from declarative.extraction.regexes import re2
from declarative.tree.dialect import Dialect
from declarative.tree.queries import XPath

_NAME = r"[^\W\d][\w.\u0300-\u036f-]*"
_TOKEN = re.compile(
    rf"""\s*(?:(?P<value>"[^"]*"|'[^']*'|\d+\.?\d*|\.\d+|\.\.?)|(?P<name>{_NAME}(?::(?:{_NAME}|\*))?|\*)"""
    r"|(?P<sign>//|::|[!<>]=|[-+=<>|/()\[\],@]))"
)
_ANY = range(2, 1000)
_ARITIES: dict[str, Sequence[int]] = {
    **dict.fromkeys("last position true false node text comment".split(), (0,)),
    **dict.fromkeys("local-name namespace-uri name string string-length normalize-space number".split(), (0, 1)),
    **dict.fromkeys("count id boolean not lang sum floor ceiling round lower-case".split(), (1,)),
    **dict.fromkeys("starts-with ends-with contains substring-before substring-after matches".split(), (2,)),
    **dict.fromkeys(("translate", "replace"), (3,)),
    "processing-instruction": (0, 1),
    "substring": (2, 3),
    "concat": _ANY,
}
_BACKWARD = frozenset({"ancestor", "ancestor-or-self", "preceding", "preceding-sibling"})
_UPWARD = frozenset((axis, "axis") for axis in ("parent", "ancestor", "ancestor-or-self"))
_NO_NUMBERS = frozenset("@ . not contains starts-with ends-with matches normalize-space text".split())
_ARITHMETIC = frozenset("+ - * div mod".split())
_MOST_NESTING = 64
_MOST_TOKENS = 2000


class Token(NamedTuple):
    """`role` is value, test, function, axis, operator or sign. `leads` is true where a new operand may begin."""

    text: str
    role: str
    depth: int
    leads: bool


def _tokens(text: str) -> list[Token]:
    tokens: list[Token] = []
    index, depth, leads = 0, 0, True
    text = text.rstrip()
    while index < len(text):
        if not (found := _TOKEN.match(text, index)):
            raise ValueError(f"cannot read it from {quoted(text[index:].lstrip(), 20)}")
        index, role = found.end(), found.lastgroup or ""
        word = found[role]
        if role == "name":
            after = text[index : index + 40].lstrip()
            role = "function" if after[:1] == "(" else "axis" if after[:2] == "::" else "test"
            role = role if leads else "operator"
        elif role == "sign" and word[-1] in "+-=<>":
            role = "operator"
        depth -= word in (")", "]")
        tokens.append(Token(word, role, depth, leads))
        depth += word in ("(", "[")
        leads = role == "operator" or (role == "sign" and word not in (")", "]"))
        if not 0 <= depth <= _MOST_NESTING or len(tokens) > _MOST_TOKENS:
            raise ValueError("it closes a bracket that is not open" if depth < 0 else "it is too large")
    if depth:
        raise ValueError("a bracket is not closed")
    return tokens


def _closer(tokens: list[Token], opener: int) -> int:
    return next(i for i in range(opener + 1, len(tokens)) if tokens[i].depth == tokens[opener].depth)


def _step_end(tokens: list[Token], start: int) -> int:
    """The index after the step that begins at `start`, with its predicates."""
    index = start + 2 * (tokens[start].role == "axis") + 1
    while index < len(tokens) and tokens[index].text in ("(", "["):
        index = _closer(tokens, index) + 1
    return index


def _ignores_position(test: list[Token]) -> bool:
    """Whether a predicate surely says the same of a node wherever it stands, and whatever the root is."""
    starts_as_no_number = test[0].role in ("test", "axis") or test[0].text in _NO_NUMBERS
    return starts_as_no_number and not any(
        token.text in ("position", "last")
        or (token.role == "operator" and token.text in _ARITHMETIC)
        or (token.leads and token.text in ("/", "//"))
        for token in test
    )


def _nth_sibling_step(tokens: list[Token], start: int) -> tuple[int, int] | None:
    """For a step such as `following-sibling::dd[1]` or `preceding-sibling::tr[th][1]`: its number's index and its end.

    The HTML engine lists all siblings first, for each row.
    """
    if tokens[start].role != "axis" or not tokens[start].text.endswith("-sibling"):
        return None
    if (start and tokens[start - 1].text in ("/", "//")) or [t.role for t in tokens[start + 2 : start + 3]] != ["test"]:
        return None
    index = start + 3
    while index < len(tokens) and tokens[index].text == "[" and (test := tokens[index + 1 : _closer(tokens, index)]):
        if len(test) == 1 and re.fullmatch("[1-9][0-9]{0,5}", test[0].text):
            return index + 1, index + 3
        if not _ignores_position(test):
            break
        index += len(test) + 2
    return None


def _is_node_test(tokens: list[Token]) -> bool:
    return any(token.role == "test" or token[:2] == ("node", "function") for token in tokens)


def _split(tokens: list[Token], sign: str, depth: int) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.text == sign and token.depth == depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _replace(_: Any, text: str, source: str, new: str) -> str:
    def replacement(found: Any) -> str:
        groups = {str(number): group or "" for number, group in enumerate((found[0], *found.groups()))}
        return re.sub(r"\$(\d)", lambda reference: groups.get(reference[1], ""), new)

    return str(re2(source).sub(replacement, text))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ends-with": lambda _, text, end: text.endswith(end),
    "lower-case": lambda _, text: text.lower(),
    "matches": lambda _, text, source: re2(source).search(text) is not None,
    "replace": _replace,
}


class _Compiler:
    """Turns tokens into functions of a node and the `$root` that `/` stands for."""

    def __init__(self, markup: Markup, kind: Kind, rooted: bool, top: bool) -> None:
        self._markup = markup
        self._name = "key-name" if kind is Kind.JSON_TREE else "name"
        self._is_html = kind is Kind.HTML
        self._in_match = rooted and not top
        self._needs_root = self._in_match or kind is not Kind.HTML
        self._functions = {f"our-{name}": function for name, function in _FUNCTIONS.items()}
        self._functions["nth-sibling"] = self._nth_sibling
        self._functions["key-name"] = self._key_name
        self.members: dict[Any, tuple[str, Any]] = {}
        self.cache: dict[Any, Any] = {}
        self._sibling_steps: list[str] = []
        self._compile = cache(lambda expression: markup.xpath(expression, self._functions))

    def _nth_sibling(self, context: Any, direction: float, step: float, number: float) -> list[Any]:
        node, markup = context.context_node, self._markup
        if not markup.is_node(node) or (parent := markup.parent(node)) is None:
            return []
        if (key := (self, step, parent)) not in self.cache:
            places = {child: place for place, child in enumerate(parent)}
            fitting = self._compile(self._sibling_steps[int(step)])(parent)
            self.cache[key] = places, fitting, [places[each] for each in fitting]
        places, fitting, where = self.cache[key]
        if direction > 0:
            index = bisect_right(where, places[node]) + int(number) - 1
        else:
            index = bisect_left(where, places[node]) - int(number)
        return fitting[index : index + 1] if index >= 0 else []

    def _key_name(self, context: Any, nodes: Any = None) -> str:
        nodes = [context.context_node] if nodes is None else nodes
        return self.members.get(nodes[0], ("",))[0] if isinstance(nodes, list) and nodes else ""

    def _call(self, tokens: list[Token], start: int, end: int) -> str:
        name, inner = tokens[start].text, tokens[start + 2 : end]
        if name not in _ARITIES:
            raise ValueError(unknown("function", name, _ARITIES))
        parts = _split(inner, ",", tokens[start].depth + 1) if inner else []
        if len(parts) not in _ARITIES[name]:
            raise ValueError(f"{name}() cannot take {len(parts)} arguments")
        arguments = [self.text(part) for part in parts]
        if name in ("matches", "replace") and len(parts[1]) == 1 and arguments[1][0] in "\"'":
            re2(arguments[1][1:-1])
        if name in _FUNCTIONS:
            return f"our-{name}({', '.join(f'string({argument})' for argument in arguments)})"
        if name in ("name", "local-name") and self._name != "name":
            name = self._name
        return f"{name}({', '.join(arguments)})"

    def text(self, tokens: list[Token]) -> str:
        pieces, index = [], 0
        while index < len(tokens):
            token, end = tokens[index], index + 1
            after = tokens[end] if end < len(tokens) else None
            piece = token.text
            if token.role == "function":
                end = _closer(tokens, end) + 1
                piece = self._call(tokens, index, end - 1)
            elif self._is_html and (sibling := _nth_sibling_step(tokens, index)):
                at, end = sibling
                self._sibling_steps.append(self.text(tokens[index + 2 : at - 1]))
                direction = 1 if piece == "following-sibling" else -1
                piece = f"nth-sibling({direction}, {len(self._sibling_steps) - 1}, {tokens[at].text})"
            elif token.role == "test" and ":" in piece:  # a prefix means what the document spells
                exact = f"{self._name}() = '{piece}'"
                piece = f"*[starts-with({self._name}(), '{piece[:-1]}')]" if piece.endswith("*") else f"*[{exact}]"
            elif piece in ("/", "//") and token.leads and self._needs_root:
                start = end + 2 * (after is not None and after[:2] == ("child", "axis"))
                if piece == "//" and self._in_match and _is_node_test(tokens[start : start + 1]):
                    end = _step_end(tokens, start)
                    step = self.text(tokens[start:end])
                    piece = f"($root/self::{step} | $root//{step})"
                elif piece == "/" and (after is None or after.role == "operator" or after.text in (")", "]", "|", ",")):
                    piece = "$root"
                else:
                    piece = f"$root{piece}"
            if not self._is_html and token.role == "test" and index > 1 and tokens[index - 2][:2] in _UPWARD:
                piece += "[parent::*]"  # the holder stands for the document, which is no element
            pieces.append(piece)
            index = end
        return " ".join(pieces)

    def whole(self, tokens: list[Token]) -> Callable[[Any, Any], list[Any]]:
        return self._evaluator(self.text(tokens))

    def _evaluator(self, expression: str) -> Callable[[Any, Any], list[Any]]:
        compiled, needs_root = self._compile(expression), "$root" in expression

        def evaluate(node: Any, root: Any) -> list[Any]:
            found = compiled(node, root=root) if needs_root else compiled(node)
            return found if isinstance(found, list) else [found]

        return evaluate

    def nearest_first(self, tokens: list[Token]) -> Callable[[Any, Any], list[Any]]:
        """A path in which each outermost backward step gives the nearest node first."""
        depth = tokens[0].depth if tokens else 0
        at = next(
            (i for i, t in enumerate(tokens) if t.role == "axis" and t.text in _BACKWARD and t.depth == depth), -1
        )
        if at < 0:
            return self.whole(tokens)
        end = _step_end(tokens, at)
        here = Token(".", "value", depth, True)
        head_text, step_text = self.text([*tokens[:at], here]), self.text(tokens[at:end])
        head, step = self._evaluator(head_text), self._evaluator(step_text)
        rest = self.nearest_first([here, *tokens[end:]]) if tokens[end:] else None
        onward = self.text([Token("/", "sign", depth, False), *tokens[at:end]])

        def from_string(start: Any, number: int, node: Any, root: Any) -> list[Any]:
            """Text and attributes come as strings, which cannot be a context.

            Asking for one by its number runs the head again for each, so `ancestor` starts from its element instead.
            """
            if tokens[at].text != "ancestor" or not hasattr(start, "getparent"):
                return self._evaluator(f"({head_text})[{number}]{onward}")(node, root)
            parent = start.getparent().getparent() if getattr(start, "is_tail", False) else start.getparent()
            return self._evaluator(step_text.replace("ancestor", "ancestor-or-self", 1))(parent, root)

        def walk(node: Any, root: Any) -> Iterator[Any]:
            for number, start in enumerate(head(node, root), 1):
                found = step(start, root) if self._markup.is_node(start) else from_string(start, number, node, root)
                for place, reached in reversed(list(enumerate(found, 1))):
                    if rest is None:
                        yield reached
                    elif self._markup.is_node(reached):
                        yield from rest(reached, root)
                    else:
                        path = f"(({head_text})[{number}]{onward})[{place}]{self.text(tokens[end:])}"
                        yield from self._evaluator(path)(node, root)

        whole = self.whole(tokens)
        return lambda node, root: _distinct(walk(node, root), partial(whole, node, root))

    def in_written_order(self, tokens: list[Token]) -> Callable[[Any, Any], list[Any]]:
        if tokens[0][:2] == ("reverse", "function") and _closer(tokens, 1) == len(tokens) - 1 and tokens[2:-1]:
            forward = self.in_written_order(tokens[2:-1])
            return lambda node, root: forward(node, root)[::-1]
        whole, depth = self.whole(tokens), tokens[0].depth
        if any(token.role == "operator" and token.depth == depth for token in tokens):
            return whole
        parts = [self.nearest_first(part) for part in _split(tokens, "|", depth)]
        if len(parts) == 1:
            return parts[0]
        return lambda node, root: _distinct(
            (found for part in parts for found in part(node, root)), partial(whole, node, root)
        )


def _identity(node: Any) -> Any:
    return (node.getparent(), node.attrname, str(node)) if hasattr(node, "attrname") else node


def _distinct(nodes: Iterator[Any], unordered: Callable[[], list[Any]]) -> list[Any]:
    """Equal texts in one element look alike, so how many of them there are is asked of the engine."""
    counts: Counter[Any] | None = None
    taken: Counter[Any] = Counter()
    kept = []
    for node in nodes:
        taken[key := _identity(node)] += 1
        if taken[key] > 1 and isinstance(node, str):
            counts = counts or Counter(map(_identity, unordered()))
        if taken[key] == 1 or (counts and taken[key] <= counts[key]):
            kept.append(node)
    return kept


def finder(
    query: XPath, markup: Markup, kind: Kind, dialect: Dialect, *, top: bool
) -> Callable[[Any, Document], Sequence[Any]]:
    """Raises ValueError, and so does the function that it gives."""
    if not (tokens := _tokens(query.text)):
        raise ValueError("it is empty")
    compiler = _Compiler(markup, kind, dialect.xpath_root_is_row, top)
    evaluate = compiler.in_written_order(tokens) if dialect.xpath_keeps_order else compiler.whole(tokens)
    is_self = query.text.strip() == "."

    def find(node: Any, document: Document) -> Sequence[Any]:
        if not markup.is_node(node):
            return [node] if is_self else []
        compiler.members, compiler.cache = document.members, document.cache
        return evaluate(node, node if dialect.xpath_root_is_row else document.root)

    return find
