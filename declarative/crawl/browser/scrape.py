"""A plan's scrape: one round trip to read the page, and then its fields' processing."""

import asyncio
import re
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

from playwright.async_api import Frame, JSHandle

from declarative.base.errors import Failure
from declarative.base.jsontext import parse
from declarative.base.limits import Limits
from declarative.base.links import Place
from declarative.base.scanning import split_outside
from declarative.engine.report import Report
from declarative.extraction.filters import Function, Setup, compile_filter
from declarative.extraction.stages import has_failure
from declarative.tree.selections import Filter
from declarative.tree.steps import Field, FieldKind, Scrape

_MOST_ROUNDS = 200
_STORE = """([memo, answers]) => memo.asked.forEach(([scope, question], index) => {
  memo.answers.get(scope)[question] = answers[index];
})"""


@cache
def _script() -> str:
    text = resources.files(__package__).joinpath("scrape.js").read_text("utf-8")
    return text[text.index("([") :]


def for_playwright(selector: str) -> str:
    selector = selector.strip()
    return f"xpath={selector}" if selector.startswith(("/", "./", "..", "(")) or selector == "." else selector


def _selector(written: str) -> dict[str, str]:
    """A selector for Playwright, and for the page's own engines if they may be able to run it."""
    selector = {"playwright": (text := for_playwright(written))}
    if text.startswith("xpath="):
        path = text.removeprefix("xpath=")
        return selector | {"xpath": path, "below": f".{path}" if path.startswith("/") else path}
    parts = [part.strip() for part in split_outside(text.removeprefix("css="), ",")]
    below = [part if part.startswith(":scope") else f":scope {part}" for part in parts]
    # Playwright lets a selector reach the scope and its siblings, which the page's engine does not.
    if all(re.match(r":scope(\s*>|\s+(?![\s+~]))", part) and part.count(":scope") == 1 for part in below):
        selector |= {"css": ", ".join(parts), "below": ", ".join(below)}
    return selector


class _Outcome(NamedTuple):
    questions: list[str]
    values: Any
    base: str
    lang: str
    status: str


class _Reading:
    """One scrape of a page and its frames. `unloaded` says for a field why its frame had no good page."""

    def __init__(self, whole: Field) -> None:
        self._by_id: list[dict[str, Any]] = []
        self.unloaded: dict[int, Failure | None] = {}
        self.fields: list[Field] = []
        self._describe(whole)

    def _describe(self, field: Field) -> dict[str, Any]:
        described: dict[str, Any] = {
            "id": len(self.fields),
            "copy": field.kind is FieldKind.COPY,
            "relocate": list(map(_selector, field.relocate)),
            "inner": list(map(_selector, field.inner)),
            "iframe": _selector(field.iframe) if field.iframe else None,
            "many": field.many,
            "names": list(field.names),
        }
        self._by_id.append(described)
        self.fields.append(field)
        described["fields"] = list(map(self._describe, field.fields)) if field.kind is FieldKind.NESTED else None
        return described

    async def _answer(self, scope: JSHandle, question: str) -> Any:
        verb, _, subject = question.partition(" ")
        element = scope.as_element()
        assert element
        if verb == "find":
            return await element.query_selector_all(subject)
        if not (frame := await element.content_frame()):
            return None
        # A lazy frame has no document to ask, and one that failed has Chromium's own.
        if not frame.url:
            self.unloaded.setdefault(int(subject), None)
        elif frame.url.startswith("chrome-error:"):
            self.unloaded[int(subject)] = Failure("its frame could not be loaded")
        elif int((outcome := await self.read(frame, int(subject))).status) >= 400:
            self.unloaded[int(subject)] = Failure(f"its frame {frame.url} answers {outcome.status}")
        else:
            return outcome.values
        return None

    async def read(self, frame: Frame, field: int = 0) -> _Outcome:
        async def attempt(memo: JSHandle | None) -> _Outcome:
            return _Outcome(*parse(await frame.evaluate(_script(), [self._by_id[field], memo])))

        if not (outcome := await attempt(None)).questions:
            return outcome
        memo = await frame.evaluate_handle("({answers: new WeakMap()})")
        handles: list[Any] = [memo]
        for _ in range(_MOST_ROUNDS):
            if not (outcome := await attempt(memo)).questions:
                # Not after a failure: on a page that hangs, this would hang too.
                await asyncio.gather(*(handle.dispose() for handle in handles), return_exceptions=True)
                return outcome
            listed = await memo.evaluate_handle("memo => memo.asked.map(([scope]) => scope)")
            scopes = [handle for key, handle in (await listed.get_properties()).items() if key.isdigit()]
            answers = await asyncio.gather(*map(self._answer, scopes, outcome.questions))
            await frame.evaluate(_STORE, [memo, answers])
            handles.append(listed)
        raise Failure("the page kept changing while it was read")


class Scraper:
    def __init__(self, report: Report, limits: Limits) -> None:
        self._report = report
        self._setup = Setup(limits)
        self._functions: dict[str, Function] = {}

    def _fail(self, stage: Filter, message: str, place: Place) -> None:
        self._report.fail(f"{message} (on {place.url})", stage.where)

    def _compiled(self, stage: Filter) -> Function:
        """Raises ValueError, if a variable has made its inputs bad."""
        if (key := repr((stage.where.start, stage.inputs))) not in self._functions:
            self._functions[key] = compile_filter(stage, self._setup, self._fail)
        return self._functions[key]

    def _reader(self, fields: tuple[Field, ...], ranked: bool, place: Place) -> Any:
        parts = [
            (field, self._reader(field.fields, field.ranked, place), [self._compiled(stage) for stage in field.filters])
            for field in fields
        ]

        def record(row: list[Any], rank: int) -> dict[str, Any]:
            result: dict[str, Any] = {"ranking": rank} if ranked else {}
            for (field, inner, functions), value in zip(parts, row, strict=True):
                if field.kind is FieldKind.COPY:
                    value = None if field.relocate and value is None else result.get(field.names[0])
                elif value is not None:
                    if field.kind is FieldKind.NESTED:
                        value = [inner(each, number) for number, each in enumerate(value, 1)]
                        own = (each[line.key] for each in value for line in field.fields)
                        value = None if all(item in (None, []) for item in own) else value
                    value = value if field.many or value is None else value[0]
                for function in functions if value not in (None, "", []) else ():
                    if has_failure(value := function(value, place)):
                        value = None
                        break
                result[field.key] = value
            return result

        return record

    async def scrape(self, frame: Frame, step: Scrape, skip: int) -> tuple[list[dict[str, Any]], int]:
        """The records of the matches after the first `skip`, and the number of all matches."""
        reading = _Reading(Field(step.where, "", FieldKind.NESTED, step.selectors, many=True, fields=step.fields))
        outcome = await reading.read(frame)
        for number, failure in reading.unloaded.items():
            tell = self._report.fail if failure else self._report.warn
            tell(f"{failure or 'its frame has not loaded yet'} (on {frame.url})", reading.fields[number].where)
        rows = outcome.values or []
        record = self._reader(step.fields, step.ranked, Place(frame.url, outcome.base, lang=outcome.lang))
        return [record(row, rank) for rank, row in enumerate(rows[skip:], skip + 1)], len(rows)
