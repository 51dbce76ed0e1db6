"""The errors that are told to the user in words."""

from collections.abc import Iterable
from typing import Any

from declarative.base.diagnostics import Code, Diagnostic, Problem, diagnostic
from declarative.base.responses import Response
from declarative.base.source import Span

_MOST_LISTED = 12


class DeclarativeError(Exception):
    """Anything that is told to the user in words, with no traceback. Its argument is a text or a `Problem`."""

    code = Code.FAILED

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [diagnostic(Problem.of(self), self.code)]


class UsageError(DeclarativeError):
    """Options that cannot be followed. Nothing was fetched."""

    code = Code.USAGE


class SpecError(UsageError):
    """One or more faults of a spec."""

    def __init__(self, *faults: Diagnostic) -> None:
        super().__init__(*faults)
        self.faults = faults

    @classmethod
    def at(cls, where: Span, problem: Problem | str, hint: str = "", code: Code = Code.SPEC_SYNTAX) -> "SpecError":
        return cls(diagnostic(Problem(str(problem), hint) if hint else problem, code, where))

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return list(self.faults)

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class Failure(DeclarativeError):
    """Something that went wrong while running. `where` is the line of the spec that it belongs to."""

    def __init__(
        self, problem: Problem | str, *, where: Span | None = None, url: str | None = None, code: Code | None = None
    ) -> None:
        super().__init__(problem)
        self.where = where
        self.url = url
        self.code = code or self.code

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [diagnostic(Problem(self.message, self.hint), self.code, self.where, url=self.url)]

    @property
    def message(self) -> str:
        return Problem.of(self).message

    @property
    def hint(self) -> str:
        return Problem.of(self).hint


class Failures(Failure):
    """Several at once, such as those of a whole run."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self._diagnostics = list(diagnostics)
        super().__init__("\n".join(str(each) for each in self._diagnostics if each.is_error))

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return self._diagnostics

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._diagnostics,)


class ClosedPipe(Failure):
    """Nobody reads standard output any more."""


class FetchFailure(Failure):
    """A page that could not be had. It has a `status`, and perhaps the `response`, if the site answered."""

    code = Code.FETCH_FAILED

    def __init__(self, problem: Problem | str, status: int | None = None, response: Response | None = None) -> None:
        super().__init__(problem)
        self.status = status
        self.response = response


class Forbidden(FetchFailure):
    """A page that robots.txt does not allow."""

    code = Code.FORBIDDEN


class OriginDown(FetchFailure):
    """A page of an origin that has been given up on. All its pages fail with one message, which names it."""

    code = Code.SITE_DOWN


def nearest(word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known word that this one most likely misspells."""
    from difflib import get_close_matches

    by_case = {name.lower(): name for name in known}
    close = get_close_matches(word.lower()[:100], by_case, 1, likeness)
    if not close:
        return None
    return by_case[close[0]]


def unknown(what: str, word: str, known: Iterable[str]) -> Problem:
    """For a word that is not among the known ones, with the best help that fits."""
    known = list(known)
    message = f"unknown {what} {quoted(word)}"
    if close := nearest(word, known):
        return Problem(message, f'did you mean "{close}"?')
    if 0 < len(known) <= _MOST_LISTED:
        return Problem(message, f"known: {', '.join(known)}")
    return Problem(message)


def reason_of(error: BaseException) -> str:
    """What an error says, without the number and the path that an OSError has besides."""
    return str(getattr(error, "strerror", None) or error)


def cut(text: str, most: int) -> str:
    """The first characters of a text, and a mark if it has more."""
    return text if len(text) <= most else f"{text[:most]}…"


def quoted(text: str, most: int = 80) -> str:
    """Text from a page or a user, as it is shown inside a one-line message."""
    shown = cut(text, most).replace("\n", "\\n")
    return f'"{shown}"'


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
