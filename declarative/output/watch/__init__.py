"""Comparing a round with the last good one. State advances only after the news has been told."""

import asyncio
from collections.abc import Callable
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from msgspec import MsgspecError, Struct, json, structs

from declarative.base.errors import Failure
from declarative.base.jsontext import compact, encode, indented, whole
from declarative.base.limits import Limits
from declarative.base.secrets import Secrets
from declarative.engine.report import Report
from declarative.output.records import RecordLayout
from declarative.output.watch.changes import Change, as_line, compare, in_one_only
from declarative.output.watch.on_change import run_on_change, with_variable
from declarative.output.watch.state import Memory, State
from declarative.runs.options import Options

if TYPE_CHECKING:
    from declarative.output.watch.notify import Notifier

_OUTAGE_ROUNDS = 3
# So that 45.0 is no change from 45.
_decode = json.Decoder(float_hook=lambda text: whole(float(text))).decode


class News(Struct, frozen=True):
    """`text` is what `{}` stands for, or None if nothing changed. `memory` is the state once that has been told."""

    text: str | None
    memory: Memory
    changes: list[Change] = []


class Watch:
    """Making one raises UsageError."""

    def __init__(self, options: Options, layout: RecordLayout, limits: Limits, secrets: Secrets, name: str) -> None:
        self._options = options
        self._schema = {column: layout.schema.get(column, {}) for column in layout.columns}
        self._limits = limits
        self._secrets = secrets
        self._name = PurePath(name).name
        self._command = with_variable(options.on_change or "")
        self._when: Callable[[Change], bool] | None = None
        self._notifier: Notifier | None = None
        if options.when:
            from declarative.extraction.conditions import compile_when

            self._when = compile_when(options.when, layout.columns)
        if options.notify:
            from declarative.output.watch import notify

            self._notifier = notify.Notifier(options.notify, options.sandbox)

    def _masked(self, data: bytes) -> bytes:
        if not self._secrets:
            return data

        def mask(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: mask(item) for key, item in value.items()}
            if isinstance(value, list):
                return [mask(item) for item in value]
            return self._secrets.mask(value) if isinstance(value, str) else value

        return encode(mask(json.decode(data)))

    def news_of_output(self, output: str, memory: Memory) -> News:
        stored = self._secrets.mask(output).encode(errors="replace").decode()
        return News(output if stored != (memory.output or "") else None, structs.replace(memory, output=stored))

    def news_of_records(self, encoded: list[bytes], memory: Memory, state: State) -> News:
        """Raises Failure."""
        stored = self._masked(plain := b"[" + b",".join(encoded) + b"]")
        after = structs.replace(memory, fields=encode(self._schema), records=stored)
        if stored == memory.records:
            return News(None, after)
        try:
            old, fields = _decode(memory.records or b"[]"), _decode(memory.fields or after.fields or b"")
        except MsgspecError as error:
            raise Failure(f"{state.path}: cannot read the state: {error}") from None
        changes = compare(
            old, new := _decode(stored), self._options.key, in_one_only(fields, self._schema) | {"_url": None}
        )
        if stored != plain:  # only what is stored is masked, not what the page says now
            unmasked = dict(zip(map(id, new), _decode(plain), strict=True))
            changes = [change | {"new": unmasked.get(id(change["new"]))} for change in changes]
        changes = list(filter(self._when, changes)) if self._when else changes
        return News(self.render(changes) if changes else None, after, changes)

    def render(self, changes: list[Change], colour: bool = False) -> str:
        if self._options.json:
            return indented(changes) + "\n"
        if self._options.jsonl:
            return "".join(compact(change) + "\n" for change in changes)
        return "".join(as_line(change, self._options.key, colour) for change in changes)

    async def _send(self, subject: str, text: str, report: Report) -> bool:
        """Whether the message reached any URL. That is enough for an alert, but not for news."""
        if not self._notifier:
            return True
        failed = await asyncio.to_thread(self._notifier.send, f"{self._name} {subject}", self._secrets.mask(text))
        if failed:
            report.fail(f"--notify: the message did not reach URL {', '.join(failed)}")
        return len(failed) < len(self._options.notify)

    async def tell_news(self, news: News, memory: Memory, state: State, report: Report) -> None:
        """After a good round. Raises Failure."""
        alerted = memory.alerted and not await self._send(
            "works again", "It has recovered: this round went well.", report
        )
        if news.text is not None:
            if self._command:
                try:
                    await run_on_change(self._command, news.text.removesuffix("\n"), self._limits.command_timeout)
                except Failure as error:
                    report.fail(str(error))
            await self._send("changed", news.text, report)
        after = structs.replace(memory if report.failure_count else news.memory, failures=0, alerted=int(alerted))
        if after != memory:
            state.remember(after)

    async def tell_failure(self, memory: Memory, state: State, report: Report) -> None:
        """After a failed round. Raises Failure."""
        after = structs.replace(memory, failures=memory.failures + 1)
        if self._notifier and after.failures >= _OUTAGE_ROUNDS and not after.alerted:
            text = "\n".join([f"It has failed {after.failures} rounds in a row. The last time:", *report.messages])
            after.alerted = int(await self._send("is failing", text, report))
        state.remember(after)
