"""Source positions, and the errors that speak to a spec's author."""

import re
from collections.abc import Iterable

from msgspec import Struct

from declarative.base.responses import Response

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SHOWN_WIDTH = 110
_MOST_LISTED = 12


class Source(Struct, frozen=True, eq=False):
    """A spec's text, with LF line ends, and the name to call it by."""

    name: str
    text: str


class Span(Struct, frozen=True):
    """A stretch of a source. Offsets count from 0; `line` and `column` count from 1."""

    source: Source
    start: int = 0
    length: int = 1

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}"

    def __repr__(self) -> str:
        return f"<{self}>"

    def part(self, offset: int, length: int = 1) -> "Span":
        return Span(self.source, self.start + offset, length)

    def excerpt(self) -> str:
        """The line with carets under this stretch, cut to fit a terminal."""
        before = self.column - 1
        skipped = 0
        if before > _SHOWN_WIDTH - 20:
            skipped = before - _SHOWN_WIDTH // 2
        begin = self.start - before + skipped
        text = self.source.text[begin : begin + _SHOWN_WIDTH].partition("\n")[0]
        indent = len(printable(text[: before - skipped]).expandtabs(4))
        carets = "^" * max(1, min(self.length, len(text) - before + skipped))
        number = str(self.line)
        return f"  {number} | {printable(text).expandtabs(4)}\n  {' ' * len(number)} | {' ' * indent}{carets}"


class Fault(Struct, frozen=True):
    where: Span
    message: str

    def __str__(self) -> str:
        return f"{self.where}:{self.where.column}: {self.message}\n{self.where.excerpt()}"


class DeclarativeError(Exception):
    """Anything that is told to the user in words, with no traceback."""


class UsageError(DeclarativeError):
    """Options that cannot be followed. Nothing was fetched."""


class SpecError(UsageError):
    """One or more faults of a spec."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    @classmethod
    def at(cls, where: Span, message: str) -> "SpecError":
        return cls(Fault(where, message))

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class Failure(DeclarativeError):
    """Something that went wrong while running. `where` is the line of the spec that it belongs to."""

    def __init__(self, message: str, *, where: Span | None = None) -> None:
        super().__init__(message)
        self.where = where


class ClosedPipe(Failure):
    """Nobody reads standard output any more."""


class FetchFailure(Failure):
    """A page that could not be had. It has a `status`, and perhaps the `response`, if the site answered."""

    def __init__(self, message: str, status: int | None = None, response: Response | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.response = response


class Forbidden(FetchFailure):
    """A page that robots.txt does not allow."""


class OriginDown(FetchFailure):
    """A page of an origin that has been given up on. All its pages fail with one message, which names it."""


def nearest(word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known word that this one most likely misspells."""
    from difflib import get_close_matches

    by_case = {name.lower(): name for name in known}
    close = get_close_matches(word.lower()[:100], by_case, 1, likeness)
    if not close:
        return None
    return by_case[close[0]]


def unknown(what: str, word: str, known: Iterable[str]) -> str:
    """A message about a word that is not among the known ones, with the best help that fits."""
    known = list(known)
    message = f"unknown {what} {quoted(word)}"
    if close := nearest(word, known):
        return f'{message}; did you mean "{close}"?'
    if 0 < len(known) <= _MOST_LISTED:
        return f"{message}; known: {', '.join(known)}"
    return message


def quoted(text: str, most: int = 80) -> str:
    """Text from a page or a user, as it is shown inside a one-line message."""
    shown = text[:most].replace("\n", "\\n")
    if len(text) > most:
        shown += "…"
    return f'"{shown}"'


def printable(text: str) -> str:
    """The text with every character that could steer a terminal spelled out."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
