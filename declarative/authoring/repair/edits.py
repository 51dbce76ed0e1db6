"""Putting new queries into a spec's text, and showing what that changes."""

import re
from collections.abc import Iterable
from pathlib import Path

from declarative.authoring.repair.outcomes import Change
from declarative.base.errors import Failure, Source, Span
from declarative.languages import to_source
from declarative.languages.pipet.line import split_pipe, text_of
from declarative.output.feeds.files import rewriting

_LINE_END = re.compile(r"(\r\r?\n|\r|\n)")


def _replaced(change: Change) -> Span:
    """The stretch that a change replaces: a line's query without its filters, or all of a next-page line."""
    where = change.where
    if not change.is_next_page:
        return split_pipe(where, is_parent=not change.fields)[0]
    text = where.source.text
    line_start = text.rfind("\n", 0, where.start) + 1
    line = text[line_start:].partition("\n")[0].rstrip()
    start = len(line) - len(line.lstrip()[1:].lstrip())
    return Span(where.source, line_start + start, len(line) - start)


def new_line(change: Change) -> tuple[str, str]:
    """A change's line as it is, and as it would be."""
    span = _replaced(change)
    line = span.source.text.split("\n")[span.line - 1]
    return line, line[: span.column - 1] + change.query + line[span.column - 1 + len(text_of(span)) :]


def applied(text: str, changes: Iterable[Change]) -> str:
    """A spec's text with the changes. Its line ends, its byte order mark and all else stay as they are."""
    pieces = _LINE_END.split(text)
    for change in changes:
        index = 2 * (change.where.line - 1)
        pieces[index] = pieces[index].replace(*new_line(change))
    return "".join(pieces)


def write(path: str, source: Source, changes: Iterable[Change]) -> None:
    """Change a spec's file, wholly or not at all. Raises Failure."""
    real = Path(path).resolve()
    try:
        text = real.read_bytes().decode(errors="replace")
        if to_source(text, path).text != source.text:
            raise Failure(f"{path}: it was changed meanwhile, so it is left as it is")
        with rewriting(real) as file:
            file.write(applied(text, changes).encode())
    except OSError as error:
        raise Failure(f"{path}: cannot write the spec: {error.strerror or error}") from None
