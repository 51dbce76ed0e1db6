"""Shards' files: whether one is whole, and the records and the verdict of all of them together."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from msgspec import MsgspecError, Struct, field, json

from declarative.base.errors import Failure, Source, Span
from declarative.engine.report import Report
from declarative.output.records.collect import identity
from declarative.tree.selections import Need

_BATCH_BYTES = 1 << 15
_decode = json.Decoder(dict[str, Any]).decode


class Line(Struct, frozen=True):
    start: int
    length: int
    text: str
    need: str
    hits: int
    misses: int


class Manifest(Struct, frozen=True):
    whole: bool
    records: int
    lines: list[Line]
    failure_count: int
    failures: list[str]
    warnings: list[str]


class _LastItem(Struct):
    manifest: Manifest = field(name="_manifest")


class ShardFile(Struct, frozen=True):
    path: Path
    manifest: Manifest

    @classmethod
    def checked(cls, path: Path) -> "ShardFile":
        """Raises Failure unless the file has every record of a shard that ran to its end."""
        count, last = 0, b""
        with path.open("rb") as file:
            for last in file:  # noqa: B007
                count += 1
        try:
            manifest = json.decode(last, type=_LastItem).manifest
        except MsgspecError:
            raise Failure("its items do not end with a manifest") from None
        if not manifest.whole:
            raise Failure(manifest.failures[-1] if manifest.failures else "it was stopped before its end")
        if manifest.records != count - 1:
            raise Failure(f"{count - 1:,} of its {manifest.records:,} records arrived")
        return cls(path, manifest)

    def _lines(self) -> Iterator[bytes]:
        """The file is closed between batches, since there may be more shards than a process may open files."""
        offset = 0
        while True:
            with self.path.open("rb") as file:
                file.seek(offset)
                batch, offset = file.readlines(_BATCH_BYTES), file.tell()
            if not batch:
                return
            yield from batch

    def records(self) -> Iterator[tuple[list[int], dict[str, Any]]]:
        """Each with its position. Raises Failure."""
        for line in islice(self._lines(), self.manifest.records):
            try:
                record = _decode(line)
                position = record.pop("_position")
            except (MsgspecError, KeyError):
                raise Failure("a shard has a record without its _position, which pipelines must keep") from None
            yield position, record


def merged(files: Sequence[ShardFile], distinct: bool) -> Iterator[dict[str, Any]]:
    """The records in the order of an unsharded run. With `distinct`, only the first of equal ones."""
    seen: set[bytes] = set()
    for _, record in heapq.merge(*(file.records() for file in files), key=itemgetter(0)):
        if distinct:
            if (digest := identity({key: value for key, value in record.items() if key != "_url"})) in seen:
                continue
            seen.add(digest)
        yield record


def relay(manifests: Sequence[Manifest], report: Report) -> None:
    """Pass on the shards' messages. Those about a page that every shard read come once."""
    for message in dict.fromkeys(message for manifest in manifests for message in manifest.warnings):
        report.warn(message)
    for message in dict.fromkeys(message for manifest in manifests for message in manifest.failures):
        report.fail(message)
    if unlisted := sum(manifest.failure_count - len(manifest.failures) for manifest in manifests):
        report.fail(f"the shards had {unlisted:,} more failures")


def judge(manifests: Sequence[Manifest], source: Source, report: Report) -> None:
    """Report the lines that matched in no shard."""
    for line in (line for manifest in manifests for line in manifest.lines):
        tally = report.tally(Span(source, line.start, line.length), line.text, Need[line.need])
        tally.hits += line.hits
        tally.misses += line.misses
    report.judge_matches()
