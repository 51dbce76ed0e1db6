"""A trial as plain data, with its secrets masked."""

from typing import Any

from msgspec import Struct

from declarative.authoring.explain.remarks import events_of, reasons_by_line
from declarative.authoring.explain.trial import Trial
from declarative.base.diagnostics import Code, Diagnostic


class LineResult(Struct, frozen=True, kw_only=True):
    """What the query at a place in the spec did. `tried` is None for a list, whose `count` is that of its items."""

    line: int
    column: int
    length: int
    name: str
    count: int
    tried: int | None
    optional: bool
    sample: Any
    # Why it matched nothing.
    reasons: list[str]


class LineEvent(Struct, frozen=True):
    """What a step, a request or a next-page line did."""

    line: int
    text: str


class Explanation(Struct, frozen=True, kw_only=True):
    """`spec` is the spec's text, and `pages` counts those that were read."""

    ok: bool
    spec: str
    lines: list[LineResult]
    events: list[LineEvent]
    records: list[dict[str, Any]]
    pages: int
    diagnostics: list[Diagnostic]

    def further_diagnostics(self) -> list[Diagnostic]:
        """Without those that only say that a line matched nothing, if the line has its reasons."""
        explained = {result.line for result in self.lines if result.reasons}
        return [each for each in self.diagnostics if each.code is not Code.NO_MATCH or each.line not in explained]


def explanation_of(trial: Trial) -> Explanation:
    masked, reasons = trial.log.secrets.mask_value, reasons_by_line(trial)
    lines = [
        LineResult(
            line=where.line,
            column=where.column,
            length=where.length,
            name=masked(note.key),
            count=note.count,
            tried=note.of,
            optional=note.optional,
            sample=masked(note.sample) if note.count else None,
            reasons=masked(reasons.get(where, [])),
        )
        for where, note in sorted(trial.notes.items(), key=lambda each: each[0].start)
        if not note.hidden
    ]
    return Explanation(
        ok=not (trial.log.failure_count or trial.spec.faults),
        spec=masked(trial.spec.source.text),
        lines=lines,
        events=[LineEvent(where.line, masked(text)) for where, text in events_of(trial).items()],
        records=masked(trial.records),
        pages=trial.log.pages,
        diagnostics=[*trial.spec.faults, *trial.spec.warnings, *trial.log.diagnostics],
    )
