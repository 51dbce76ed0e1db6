"""Judging a whole round: its lines that missed, and the signs that it may lack records."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct, structs

from declarative.base.diagnostics import Code, Diagnostic, Problem, Severity, diagnostic
from declarative.base.errors import Failure
from declarative.base.jsontext import as_text
from declarative.base.limits import Limits
from declarative.base.links import Place
from declarative.base.source import Span
from declarative.engine.log import Doubt, RunLog
from declarative.engine.outcome import MAY_BE_ABSENT, MatchCount, Outcome
from declarative.extraction.findings import Findings
from declarative.extraction.stages import Progress, Stages
from declarative.output.counts import FieldPath, RecordCounts
from declarative.output.records import RecordLayout
from declarative.runs.line_roles import LineRole, roles_of
from declarative.tree.selections import Need, has_commands

# Among fewer records, a field that goes is news.
_ENOUGH_RECORDS = 5


class Replacement:
    """Records that a round would replace: those of a `-O` target, or of a watch's state.

    `read_old` may block, and raises Failure. It is called only if there is a doubt.
    """

    def __init__(
        self,
        name: str,
        read_old: Callable[[], Iterable[Mapping[str, Any]]],
        new: Callable[[], RecordCounts],
        may_have_emptied_fields: Callable[[], bool] = lambda: True,
    ) -> None:
        self.name = name
        self.may_have_emptied_fields = may_have_emptied_fields
        self._read_old = read_old
        self._read_new = new

    @cached_property
    def new(self) -> RecordCounts:
        return self._read_new()

    @cached_property
    def _counts(self) -> tuple[RecordCounts, RecordCounts] | None:
        try:
            return RecordCounts.of(self._read_old()), self.new
        except Failure:
            return None

    def loss(self, role: LineRole | None, *, only_most: bool = False) -> str | None:
        """Say what would be lost if a doubt about a place were true, or return None if nothing would.

        With `only_most`, up to half of the records count as nothing.
        """
        if self._counts is None:
            return f"{self.name} cannot be read, so it may have more"
        old, new = self._counts
        if role is None or role.gives_records:
            group = role.group if role else None
            if old.has_more_than(new, group, times=2):
                return f"{self.name} has over twice as many records"
            if old.has_more_than(new, group) and not only_most:
                return f"{self.name} has more records"
            return None
        for field in role.fields:
            if old.mostly_has(field, role.group) and not new.mostly_has(field, role.group):
                return f"most records in {self.name} have {'.'.join(field)}"
        return None

    def loss_of_rows(self, doubt: Doubt) -> str | None:
        """As `loss`, if enough records are missing. One is enough if the doubted page gave some of the old ones."""
        if self._counts is None:
            return None
        old, new = self._counts
        missing, doubled_rows = old.size(None) - new.size(None), doubt.doubled_rows
        if doubt.is_nested:
            missing = max(missing, old.items - new.items)
        least = 1 if old.has_page(doubt.diagnostic.url) else doubt.if_fewer_by
        if doubled_rows:
            if (old.doubles or 0) >= doubled_rows:
                return None
            missing += (doubled_rows if new.doubles is None else new.doubles) - (old.doubles or 0)
        return f"{self.name} has more records" if missing >= least else None

    def loss_of_pages(self, urls: Sequence[str]) -> str | None:
        url = next(filter(self._counts[0].has_page, urls), None) if self._counts else None
        return url and f"{self.name} has records from {url}"

    def loss_of_values(self, role: LineRole | None) -> str | None:
        """As `loss`, for any record or value at all."""
        if self._counts is None or role is None or role.gives_records:
            return self.loss(role)
        old, new = self._counts
        for field in role.fields:
            if old.filling(field, role.group)[0] > new.filling(field, role.group)[0]:
                return f"more records in {self.name} have {'.'.join(field)}"
        return self.loss(None)

    def mostly_had(self, field: FieldPath, group: str | int | None, default: Any = None) -> bool:
        """Whether most of the old records have a field with another value than its `default`, and enough of them."""
        if self._counts is None:
            return False
        old, _ = self._counts
        if default is not None:
            # CSV holds any value as text, and may have put an apostrophe before it.
            name, forms = field[0], (default, as_text(default), f"'{as_text(default)}")
            old = RecordCounts.of(
                {**each, name: None} if each.get(name) in forms else each for each in self._read_old()
            )
        return old.mostly_has(field, group) and old.filling(field, group)[0] >= _ENOUGH_RECORDS


class _Suspicion(Struct, frozen=True):
    """A doubt as it is judged. Unless it `warns`, it is told only if it fails the round.

    One that `is_usual` on healthy sites passes even under --strict.
    """

    diagnostic: Diagnostic
    role: LineRole | None
    warns: bool = True
    is_usual: bool = False
    # One about a whole block, such as the bot checks of a crawl, is not for `repair`.
    blames_a_line: bool = True
    doubt: Doubt | None = None
    # What it would cost, if it arose from a comparison with the old records.
    known_loss: str = ""

    def loss_in(self, replacement: Replacement) -> str | None:
        if self.known_loss:
            return self.known_loss
        if self.doubt and self.doubt.lost_pages:
            loss = replacement.loss_of_pages(self.doubt.lost_pages)
            if loss or self.doubt.is_silent:
                return loss
        if self.doubt and self.doubt.if_fewer_by:
            return replacement.loss_of_rows(self.doubt)
        if self.doubt and self.doubt.costs_values:
            return replacement.loss_of_values(self.role)
        return replacement.loss(self.role, only_most=self.doubt is not None and self.doubt.is_faint)


def _default_throughout(count: MatchCount, role: LineRole) -> Any:
    """The value that `@default` has given to a field of the records, if its line has not matched once."""
    line = role.defaulted
    if not line or count.hits or line.many or line.download or has_commands(line) or len(role.fields[0]) > 1:
        return None
    progress = Progress(None, Place("", ""))
    Stages(line, Limits()).run_first(progress, Findings())
    return None if progress.has_failed else progress.value


def _mostly_missing(count: MatchCount, role: LineRole) -> _Suspicion:
    share = f"{count.hits:,} of {count.hits + count.misses:,}"
    hint = MAY_BE_ABSENT if role.has_optional_mark and not role.lists_a_page else ""
    found = diagnostic(Problem(f"{count.text} matched only {share} times", hint), Code.FEW_MATCHES, count.where)
    if role.lists_a_page:
        # As when most searches have no hits.
        return _Suspicion(found, role, warns=False, is_usual=True)
    return _Suspicion(found, role, warns=role.has_optional_mark)


class RunJudge:
    """Turns doubts into warnings, or into failures under `strict` or if they would cost data. `accepts` lifts both."""

    def __init__(
        self, layout: RecordLayout, log: RunLog, outcome: Outcome, *, strict: bool = False, accepts: bool = False
    ) -> None:
        self._layout = layout
        self._log = log
        self._outcome = outcome
        self._strict = strict
        self._accepts = accepts
        # Whether the round failed for something that a change to the spec's queries would mend.
        self.found_broken_lines = False

    @cached_property
    def _roles(self) -> dict[Span, LineRole]:
        return roles_of(self._layout)

    def _line_doubts(self) -> Iterator[_Suspicion]:
        for count in sorted(self._outcome.match_counts.values(), key=lambda count: count.where.start):
            if count.need is Need.OPTIONAL or count.misses <= count.hits:
                continue
            role = self._roles.get(count.where)
            if count.hits and role:
                yield _mostly_missing(count, role)
            elif not count.hits and count.need is Need.EXPECTED:
                yield _Suspicion(count.no_match(), role)

    def _engine_doubts(self) -> Iterator[_Suspicion]:
        for doubt in self._log.doubts:
            count = self._outcome.match_counts.get(doubt.where)
            if doubt.needs_no_match and count and count.hits:
                continue
            role = self._roles.get(doubt.where)
            if role and not role.gives_records and not doubt.costs_values:
                role = None
            is_silent = doubt.is_silent or doubt.is_faint or bool(doubt.if_fewer_by)
            is_of_block = any(doubt.where == block.where for block in self._layout.blocks)
            yield _Suspicion(
                doubt.diagnostic,
                role,
                warns=not is_silent,
                is_usual=is_silent,
                blames_a_line=not (is_of_block or doubt.costs_values or doubt.if_fewer_by or doubt.is_silent),
                doubt=doubt,
            )

    def _suspicions(self) -> list[_Suspicion]:
        return [*self._line_doubts(), *self._engine_doubts()]

    def _emptied_fields(self, replacement: Replacement) -> Iterator[tuple[MatchCount, LineRole, FieldPath, str]]:
        """The fields that under a tenth of the new records have. Records whose page failed do not count."""
        may_have_emptied = replacement.may_have_emptied_fields()
        for where, role in self._roles.items():
            count = self._outcome.match_counts.get(where)
            if count is None or role.gives_records or len(role.fields) != 1 or role.is_link:
                continue
            has_only_defaults = _default_throughout(count, role) is not None
            if not may_have_emptied and not has_only_defaults:
                continue
            tries = count.hits + count.misses
            filled, rows = replacement.new.filling(role.fields[0], role.group)
            if not rows and len(role.fields[0]) > 1:  # a feed's nested rows are not counted
                filled, rows = count.hits, tries
            if has_only_defaults:
                filled = 0
            # A line of the page itself is tried once for all the records on it.
            if self._outcome.has_flawed_records:
                rows = min(rows, tries)
            if rows >= _ENOUGH_RECORDS and 10 * filled < rows:
                yield count, role, role.fields[0], f"{filled:,} of {rows:,}"

    def _vanished_fields(self, replacements: Sequence[Replacement]) -> Iterator[_Suspicion]:
        """The usual redesign: a class is renamed, and a line with `?` gives nothing any more."""
        acceptance, told = self._log.acceptance, {each.where for each in self._outcome.unmatched()}
        told.update(doubt.where for doubt in self._log.doubts if doubt.costs_values)
        for replacement in replacements:
            for count, role, field, share in self._emptied_fields(replacement):
                name = ".".join(field)
                key = f"{role.group or ''} {name}"
                is_doubted = count.need is not Need.OPTIONAL and count.misses > count.hits
                if count.where in told or is_doubted or key in acceptance.empty_fields:
                    continue
                if replacement.mostly_had(field, role.group, _default_throughout(count, role)):
                    told.add(count.where)
                    if self._accepts:
                        acceptance.empty_fields.add(key)
                    problem = Problem(f"{name} has a value in only {share} records", f"has {count.text} changed?")
                    loss = f"most records in {replacement.name} have {name}"
                    yield _Suspicion(diagnostic(problem, Code.FEW_MATCHES, count.where), role, known_loss=loss)

    def judge(self, replacements: Sequence[Replacement]) -> None:
        """Report the lines that missed, and every doubt. It may block, to read what would be replaced."""
        log = self._log
        before = log.failure_count
        unmatched = self._outcome.unmatched()
        for count in unmatched:
            if count.need is Need.REQUIRED:
                log.add(count.no_match())
        has_broken_lines = log.failure_count > before
        for suspicion in [*self._suspicions(), *self._vanished_fields(replacements)]:
            reason = self._reason_to_fail(suspicion, replacements)
            if reason is None:
                if suspicion.warns:
                    self._tell(suspicion, Severity.WARNING)
            elif self._accepts:
                self._tell(suspicion, Severity.WARNING, f"{reason}, but --accept takes this run as it is")
            else:
                self._tell(suspicion, Severity.ERROR, f"{reason}; if this run is right, --accept takes it as it is")
                has_broken_lines |= suspicion.blames_a_line
        # Lines that miss because a page failed, or because another page came, are not broken.
        met_another_page = any(count.met_another_page for count in unmatched)
        had_right_pages = before == self._outcome.followed_failure_count and not met_another_page
        self.found_broken_lines = has_broken_lines and had_right_pages

    def _tell(self, suspicion: _Suspicion, severity: Severity, note: str = "") -> None:
        self._log.add(structs.replace(suspicion.diagnostic, severity=severity, note=note))

    def _reason_to_fail(self, suspicion: _Suspicion, replacements: Sequence[Replacement]) -> str | None:
        for replacement in replacements:
            if loss := suspicion.loss_in(replacement):
                return loss
        if self._strict and not suspicion.is_usual:
            return "--strict allows no doubt"
        return None
