"""A line's filters and commands, left to right."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from declarative.base.errors import Failure
from declarative.base.jsontext import as_text, parse_or, whole
from declarative.base.limits import Limits
from declarative.base.links import Place
from declarative.engine.report import Report
from declarative.extraction.filters import Setup, compile_filter, without_failures
from declarative.extraction.values import FAILED, Failed
from declarative.tree.selections import Command, Need, Selection, Stage

RunCommand = Callable[[str, str], Awaitable[str]]


def has_failure(value: Any) -> bool:
    return any(map(has_failure, value)) if isinstance(value, list) else isinstance(value, Failed)


def _is_nothing(value: Any) -> bool:
    return all(item is None for item in value) if isinstance(value, list) else value is None


class Passing:
    """One value on its way through the stages. `lost` says that a `match` filter found nothing in it."""

    __slots__ = ("flawed", "lost", "place", "value")

    def __init__(self, value: Any, place: Place) -> None:
        self.value, self.place = value, place
        self.flawed = self.lost = False

    def outcome(self) -> Any:
        return Failed(without_failures(self.value)) if self.flawed else self.value


class Stages:
    def __init__(self, selection: Selection, reparse: bool, limits: Limits, report: Report, run: RunCommand) -> None:
        setup = Setup(limits, selection.need is Need.OPTIONAL)
        self._stages = selection.stages
        self._filters = {
            index: compile_filter(stage, setup, self._fail)
            for index, stage in enumerate(self._stages)
            if not isinstance(stage, Command)
        }
        self._each = selection.many
        self._reparse = reparse and isinstance(self._stages[-1], Command)
        self._report = report
        self._run = run

    def _fail(self, stage: Stage, message: str, place: Place) -> None:
        self._report.fail(f"{message} (on {place.url})", stage.where)

    def _filter(self, index: int, passing: Passing) -> None:
        stage, had_value = self._stages[index], not _is_nothing(passing.value)
        passing.value = self._filters[index](passing.value, passing.place)
        passing.flawed |= has_failure(passing.value)
        if had_value and not isinstance(stage, Command) and stage.name == "match":
            passing.lost |= _is_nothing(passing.value)

    async def _command(self, stage: Command, value: Any, place: Place) -> Any:
        if value is None or value is FAILED:
            return value
        try:
            return await self._run(stage.text, as_text(without_failures(value)))
        except Failure as error:
            self._fail(stage, str(error), place)
            return FAILED

    def run_filters(self, passing: Passing) -> None:
        """For a line that has no commands."""
        for index in self._filters:
            self._filter(index, passing)

    async def run(self, passing: Passing) -> None:
        for index, stage in enumerate(self._stages):
            if not isinstance(stage, Command):
                self._filter(index, passing)
                continue
            if self._each and isinstance(passing.value, list):
                outputs = (self._command(stage, item, passing.place) for item in passing.value)
                passing.value = list(await asyncio.gather(*outputs))
            else:
                passing.value = await self._command(stage, passing.value, passing.place)
            passing.flawed |= has_failure(passing.value)
        if self._reparse and isinstance(passing.value, str):
            passing.value = whole(parse_or(passing.value, passing.value))
