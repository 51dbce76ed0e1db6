"""XPath 1.0 on any markup."""

from collections.abc import Callable, Sequence
from typing import Any

from declarative.extraction.documents import Document, Kind
from declarative.extraction.documents.markup import Markup
from declarative.extraction.queries.xpath.compiler import Compiler
from declarative.extraction.queries.xpath.order import in_written_order
from declarative.extraction.queries.xpath.tokens import tokenize
from declarative.tree.dialect import Dialect
from declarative.tree.queries import XPath


def finder(
    query: XPath, markup: Markup, kind: Kind, dialect: Dialect, *, top: bool
) -> Callable[[Any, Document], Sequence[Any]]:
    """Raises ValueError, and so does the function that it gives."""
    tokens = tokenize(query.text)
    if not tokens:
        raise ValueError("it is empty")
    compiler = Compiler(markup, kind, root_is_row=dialect.xpath_root_is_row, top=top)
    evaluate = in_written_order(compiler, tokens) if dialect.xpath_keeps_order else compiler.compile(tokens)
    is_self = query.text.strip() == "."

    def find(node: Any, document: Document) -> Sequence[Any]:
        if not markup.is_node(node):
            return [node] if is_self else []
        compiler.members, compiler.cache = document.members, document.cache
        if dialect.xpath_root_is_row:
            return evaluate(node, node)
        return evaluate(node, document.root)

    return find
