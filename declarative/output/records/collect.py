"""Taking a run's values in order, as they come, and making records of them."""

from collections.abc import Awaitable, Callable, Mapping
from functools import cache
from hashlib import blake2b
from typing import Any

from msgspec import Struct

from declarative.base.jsontext import encode_sorted, whole
from declarative.base.secrets import Secrets
from declarative.extraction.values import Entry, Failed, Known, Later, Row, Rows, Waiting, taken
from declarative.output.records import BlockRecords, RecordLayout, is_group
from declarative.output.records.shapes import Children, Shape, Shaper, pages_of, variables_of
from declarative.tree.selections import Layout, Selection


class Provenance(Struct):
    """What is known of a record besides its fields. A `stand_in` is that of a page whose groups are empty."""

    position: tuple[int, ...]
    key: bytes | None = None
    flawed: bool = False
    stand_in: bool = False


class Record(Struct, frozen=True):
    fields: dict[str, Any]
    provenance: Provenance


Emit = Callable[[dict[str, Any], Provenance], Awaitable[None]]


def identity(record: Mapping[str, Any]) -> bytes:
    """The same for equal records."""
    return blake2b(encode_sorted(whole(record)), digest_size=16).digest()


def _is_flawed(value: Any) -> bool:
    if isinstance(value, Rows):
        return any(isinstance(page.next, Failed) or any(map(_is_flawed, page)) for page in pages_of(value))
    return any(map(_is_flawed, value)) if isinstance(value, list) else isinstance(value, Failed)


class _Level(Struct, frozen=True):
    """What the records below a page or a row take from it."""

    values: dict[str, Any]
    owned: bool
    flawed: bool


class Collector:
    """Without `emit` it only waits for the values. Without `keep` it lets go of each row that it has dealt with."""

    def __init__(
        self, layout: RecordLayout, secrets: Secrets, dealt: frozenset[Selection], emit: Emit | None, keep: bool
    ) -> None:
        self._layout = layout
        self._mask = secrets.mask
        self._dealt = dealt
        self._emit = emit
        self._keep = keep
        self._waiting = Waiting()
        self._distinct: set[bytes] = set()

        @cache
        def shape(children: Children, apart: frozenset[Selection]) -> Shape:
            return Shaper(secrets, flat=True, without=apart).row(children, Layout.OBJECT)

        self._shape = shape

    async def take(self, entry: Entry) -> None:
        """Afterwards, with `keep`, the entry's values are whole."""
        block, row = entry.block, entry.page[0]
        if block.layout is Layout.RECORDS:
            await self._finished_records(entry)
            return
        if self._emit is None:
            await self._settle(block.selections, row, None)
            return
        records = self._layout.blocks[block]
        level = await self._level(block.selections, row, records, _Level({}, entry.owned, False))
        level = _Level(variables_of(entry, records.named) | level.values, level.owned, level.flawed)
        elements = await self._descend(block.selections, row, records, level, entry.position)
        if not elements and records.page_record and entry.owned:
            origin = Provenance(entry.position, getattr(row, "key", None), level.flawed, bool(records.groups))
            record = {key: level.values.get(key) for key in records.schema}
            await self._send(record, records.number, entry.page.url, origin)

    async def _finished_records(self, entry: Entry) -> None:
        kept = []
        for index, record in enumerate(entry.page[0]):
            if (digest := identity(record)) not in self._distinct:
                self._distinct.add(digest)
                kept.append(record)
                await self._send(dict(record), 1, entry.page.url, Provenance((*entry.position, index)))
        entry.page[0] = kept

    async def _send(self, record: dict[str, Any], group: str | int, url: str, origin: Provenance) -> None:
        if self._layout.labelled:
            record["_group"] = group
        record["_url"] = self._mask(url)
        if self._emit:
            await self._emit(record, origin)

    async def _settle(self, children: Children, row: Row, records: BlockRecords | None) -> None:
        """Wait for the row's values, but for those that `records` will take one by one."""
        for index, child in self._waiting[children]:
            on_spine = records is not None and child in records.spine
            if on_spine and is_group(child):
                continue
            value = row[index] = await taken(row[index])
            inner = child.children or ()
            while isinstance(value, Rows):
                for number, each in enumerate(value if self._waiting[inner] else ()):
                    if (each := await taken(each)) is not None:
                        await self._settle(inner, each, records)
                    value[number] = each
                # Next pages can wait their turn, unless a value that records copy gathers from them.
                if records and on_spine and all(line in records.apart for line in inner if line.many):
                    break
                value.next = await taken(value.next)
                value = value.next

    async def _level(self, children: Children, row: Row, records: BlockRecords, outer: _Level) -> _Level:
        await self._settle(children, row, records)
        values = outer.values | self._shape(children, records.apart)(row)
        copied = [value for child, value in zip(children, row, strict=True) if child not in records.spine]
        return _Level(values, outer.owned, outer.flawed or _is_flawed(copied))

    async def _descend(
        self, children: Children, row: Row, records: BlockRecords, level: _Level, position: tuple[int, ...]
    ) -> int:
        """Send the records below a row, and count their elements, those that this run leaves out too."""
        elements = 0
        for index, child in enumerate(children):
            if child not in records.spine:
                continue
            page = await taken(row[index])
            row[index] = page if self._keep else None
            inner = _Level(level.values, level.owned or child in self._dealt, level.flawed)
            number = 0
            while isinstance(page, Rows):
                take = self._elements if child in records.groups else self._pass_through
                elements += await take(child, page, records, inner, (*position, index, number))
                page.next = await taken(page.next)
                page, number = page.next, number + 1
        return elements

    async def _pass_through(
        self, line: Selection, rows: Rows, records: BlockRecords, level: _Level, position: tuple[int, ...]
    ) -> int:
        children, elements = line.children or (), 0
        for number, row in enumerate(rows):
            if row is None:
                elements += 1
                continue
            if is_group(line):
                inner = await self._level(children, row, records, level)
            else:
                inner = level
                await self._settle(children, row, records)
            elements += await self._descend(children, row, records, inner, (*position, number))
            rows[number] = row if self._keep else None
        return elements

    async def _elements(
        self, group: Selection, rows: Rows, records: BlockRecords, level: _Level, position: tuple[int, ...]
    ) -> int:
        children, lost = group.children or (), 0
        shape, waits = self._shape(children, records.apart), bool(self._waiting[children])
        for number, row in enumerate(rows):
            row = await row.take() if isinstance(row, Later) else row
            rows[number] = row if self._keep else None
            if row is None:
                continue
            if waits:
                await self._settle(children, row, None)
            page = row[0] if group.layout is Layout.BY_URL else rows
            if not isinstance(page, Rows):
                lost += 1
            elif level.owned:
                origin = Provenance((*position, number))
                if isinstance(row, Known):
                    origin.key, origin.flawed = row.key, level.flawed or _is_flawed(row)
                await self._send(level.values | shape(row), group.key, page.url, origin)
        return len(rows) - lost
