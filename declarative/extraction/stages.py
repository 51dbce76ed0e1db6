"""A line's filters and commands, left to right."""

from collections.abc import Sequence
from typing import Any

from declarative.base.errors import Failure, quoted
from declarative.base.jsontext import as_text
from declarative.base.limits import Limits
from declarative.base.links import Place
from declarative.extraction.elements import Rich
from declarative.extraction.filters import Setup, filter_type
from declarative.extraction.findings import Findings
from declarative.extraction.values import FAILED, Failed, RunCommand, has_failure, without_failures
from declarative.tree.selections import Command, Filter, Leaf, Need


def _is_nothing(value: Any) -> bool:
    if isinstance(value, list):
        return all(item is None for item in value)
    return value is None


def _as_data(value: Any) -> Any:
    """The value with its text in the place of each element."""
    if isinstance(value, Rich):
        return value.text
    if isinstance(value, list):
        return [_as_data(item) for item in value]
    return value


class Progress:
    """One value on its way through the stages. `is_lost` says that a `match` filter found nothing in it."""

    __slots__ = ("has_failed", "is_lost", "place", "value")

    def __init__(self, value: Any, place: Place) -> None:
        self.value = value
        self.place = place
        self.has_failed = False
        self.is_lost = False

    def outcome(self) -> Any:
        if self.has_failed:
            return Failed(without_failures(self.value))
        return self.value


class _FilterStage:
    """Maps over lists, and gives FAILED for each value that the filter fails on."""

    def __init__(self, stage: Filter, setup: Setup) -> None:
        self._stage = stage
        self._type = filter_type(stage.name)
        self._function = self._type.build(setup, **stage.inputs)
        self.takes_elements = self._type.takes_elements

    def _takes_whole(self, items: list[Any]) -> bool:
        return self._type.takes_lists or (self._type.is_one_value is not None and self._type.is_one_value(items))

    def _apply(self, value: Any, progress: Progress, findings: Findings) -> Any:
        if value is FAILED or (value is None and not self._type.takes_null):
            return value
        if isinstance(value, list) and not self._takes_whole(value):
            return [self._apply(item, progress, findings) for item in value]
        try:
            return self._function(value, progress.place)
        except (Failure, ValueError) as error:
            if self._type.may_fail:
                return None
            shown = quoted(as_text(without_failures(_as_data(value))))
            findings.fail(f"{self._stage.name} failed on {shown}: {error}", self._stage.where, progress.place.url)
            progress.has_failed = True
            return FAILED

    def run(self, progress: Progress, findings: Findings) -> None:
        before = progress.value
        progress.value = self._apply(before, progress, findings)
        if self._stage.picks_a_part and _is_nothing(progress.value) and not _is_nothing(before):
            progress.is_lost = True


def _run_filters(filters: Sequence[_FilterStage], progress: Progress, findings: Findings) -> None:
    may_be_rich = False
    for stage in filters:
        if may_be_rich and not stage.takes_elements:
            progress.value = _as_data(progress.value)
        stage.run(progress, findings)
        may_be_rich = stage.takes_elements
    if may_be_rich:
        progress.value = _as_data(progress.value)


async def _run_command(command: Command, value: Any, run: RunCommand, place: Place, findings: Findings) -> Any:
    if value is None or value is FAILED:
        return value
    try:
        return await run(command.text, as_text(without_failures(value)))
    except Failure as error:
        findings.fail(str(error), command.where, place.url)
        return FAILED


class Stages:
    """The filters before a line's first command can run at once. The rest must wait. Making one raises ValueError."""

    def __init__(self, leaf: Leaf, limits: Limits) -> None:
        setup = Setup(limits, leaf.need is Need.OPTIONAL, leaf.key)
        self._is_list = leaf.many
        self._first: list[_FilterStage] = []
        self._later: list[tuple[Command, list[_FilterStage]]] = []
        filters = self._first
        for stage in leaf.stages:
            if isinstance(stage, Command):
                filters = []
                self._later.append((stage, filters))
            else:
                filters.append(_FilterStage(stage, setup))

    @property
    def takes_elements(self) -> bool:
        return bool(self._first) and self._first[0].takes_elements

    def run_first(self, progress: Progress, findings: Findings) -> None:
        _run_filters(self._first, progress, findings)

    async def run_later(self, progress: Progress, run: RunCommand, findings: Findings) -> None:
        import asyncio  # a worker and `check` never need it

        for command, filters in self._later:
            if self._is_list and isinstance(progress.value, list):
                outputs = [_run_command(command, item, run, progress.place, findings) for item in progress.value]
                progress.value = list(await asyncio.gather(*outputs))
            else:
                progress.value = await _run_command(command, progress.value, run, progress.place, findings)
            if has_failure(progress.value):
                progress.has_failed = True
            _run_filters(filters, progress, findings)
