"""Putting new queries into a spec's text, and showing what that changes."""

import re
from collections.abc import Iterable
from pathlib import Path

from declarative.authoring.repair.outcomes import Change
from declarative.base.errors import Failure, reason_of
from declarative.base.source import Source, Span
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


def _with_lines(text: str, lines: Iterable[tuple[int, str, str]]) -> str:
    """Each is a line's number, what it is and what it becomes. Line ends, a byte order mark and all else stay."""
    pieces = _LINE_END.split(text)
    for number, before, after in lines:
        pieces[2 * (number - 1)] = pieces[2 * (number - 1)].replace(before, after)
    return "".join(pieces)


def applied(text: str, changes: Iterable[Change]) -> str:
    """A spec's text with the changes."""
    return _with_lines(text, ((change.where.line, *new_line(change)) for change in changes))


def write(path: str, source: Source, lines: Iterable[tuple[int, str, str]]) -> None:
    """Change a spec's file, wholly or not at all. Raises Failure."""
    real = Path(path).resolve()
    try:
        text = real.read_bytes().decode(errors="replace")
        if to_source(text, path).text != source.text:
            raise Failure(f"{path}: it was changed meanwhile, so it is left as it is")
        with rewriting(real) as file:
            file.write(_with_lines(text, lines).encode())
    except OSError as error:
        raise Failure(f"{path}: cannot write the spec: {reason_of(error)}") from None
