"""Results in the order of Go's engine: a union's parts as they are written, and backward axes nearest first."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from declarative.extraction.queries.xpath.compiler import Compiler, Evaluate
from declarative.extraction.queries.xpath.tokens import Token, closer, outer_operators, source, split, step_end

_BACKWARD = frozenset({"ancestor", "ancestor-or-self", "preceding", "preceding-sibling"})


def in_written_order(compiler: Compiler, tokens: list[Token]) -> Evaluate:
    """Raises ValueError."""
    if source(tokens[:2]) == "reverse (" and closer(tokens, 1) == len(tokens) - 1 and tokens[2:-1]:
        forward = in_written_order(compiler, tokens[2:-1])
        return lambda node, root: forward(node, root)[::-1]
    whole = compiler.compile(tokens)
    if outer_operators(tokens):
        return whole
    parts = [_nearest_first(compiler, part) for part in split(tokens, "|")]
    if len(parts) == 1:
        return parts[0]

    def union(node: Any, root: Any) -> list[Any]:
        matches = (found for part in parts for found in part(node, root))
        return _distinct(matches, partial(whole, node, root))

    return union


def _nearest_first(compiler: Compiler, tokens: list[Token]) -> Evaluate:
    for index, token in enumerate(tokens):
        if token.role == "axis" and token.text in _BACKWARD and token.depth == tokens[0].depth:
            return _BackwardPath(compiler, tokens, index)
    return compiler.compile(tokens)


class _BackwardPath:
    """A path in three parts: a head, the backward step at an index, and the rest."""

    def __init__(self, compiler: Compiler, tokens: list[Token], index: int) -> None:
        end = step_end(tokens, index)
        here = Token(".", "value", tokens[0].depth, leads=True)
        slash = Token("/", "sign", tokens[0].depth, leads=False)
        self._compiler = compiler
        self._is_ancestor = tokens[index].text == "ancestor"
        self._whole = compiler.compile(tokens)
        self._head_text = compiler.rewrite([*tokens[:index], here])
        self._step_text = compiler.rewrite(tokens[index:end])
        self._onward_text = compiler.rewrite([slash, *tokens[index:end]])
        self._rest_text = compiler.rewrite(tokens[end:])
        self._head = compiler.evaluator(self._head_text)
        self._step = compiler.evaluator(self._step_text)
        self._rest: Evaluate | None = None
        if tokens[end:]:
            self._rest = _nearest_first(compiler, [here, *tokens[end:]])

    def __call__(self, node: Any, root: Any) -> list[Any]:
        return _distinct(self._walk(node, root), partial(self._whole, node, root))

    def _walk(self, node: Any, root: Any) -> Iterator[Any]:
        for number, start in enumerate(self._head(node, root), 1):
            path = f"({self._head_text})[{number}]{self._onward_text}"
            for place, reached in reversed(list(enumerate(self._step_from(start, path, node, root), 1))):
                if self._rest is None:
                    yield reached
                elif self._compiler.markup.is_node(reached):
                    yield from self._rest(reached, root)
                else:
                    yield from self._compiler.evaluator(f"({path})[{place}]{self._rest_text}")(node, root)

    def _step_from(self, start: Any, path: str, node: Any, root: Any) -> list[Any]:
        """Texts and attributes come as strings, which cannot be a context, so `path` reaches them by their number."""
        if self._compiler.markup.is_node(start):
            return self._step(start, root)
        if not self._is_ancestor or not hasattr(start, "getparent"):
            return self._compiler.evaluator(path)(node, root)
        # The path would run the head again for each, so this common step starts from the string's element.
        parent = start.getparent()
        if getattr(start, "is_tail", False):
            parent = parent.getparent()
        return self._compiler.evaluator(self._step_text.replace("ancestor", "ancestor-or-self", 1))(parent, root)


def _identity(node: Any) -> Any:
    if hasattr(node, "attrname"):
        return node.getparent(), node.attrname, str(node)
    return node


def _distinct(nodes: Iterator[Any], unordered: Callable[[], list[Any]]) -> list[Any]:
    """Each node once. Equal texts in one element look alike, so how many of them there are is asked of the engine."""
    counts: Counter[Any] = Counter()
    taken: Counter[Any] = Counter()
    kept = []
    for node in nodes:
        key = _identity(node)
        taken[key] += 1
        if taken[key] > 1 and isinstance(node, str) and not counts:
            counts.update(map(_identity, unordered()))
        if taken[key] <= max(1, counts[key]):
            kept.append(node)
    return kept
