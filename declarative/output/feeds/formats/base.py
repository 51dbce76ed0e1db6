"""What all formats have in common, and their two kinds: written as records come, or all at once at the end."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import to_builtins

from declarative.base.jsontext import compact
from declarative.output.feeds import files
from declarative.output.feeds.files import Join
from declarative.output.feeds.schema import FeedSchema, Record
from declarative.output.feeds.stage import Stage
from declarative.output.feeds.targets import FeedTarget

# How much of each end of a document is read to see whether it can be appended to.
END_SIZE = 1 << 16


class Format(ABC):
    """Writes one document. Methods raise ValueError for what the format cannot do or hold, and OSError."""

    # Whether it is unreadable on a terminal.
    is_binary = False
    # Whether two documents, one after the other, are a document too.
    concatenates = False
    # Whether a target holds other data, so that even `-O` merges into it.
    shares_target = False
    # Whether `add` takes the pipelines' own items, and chooses their fields itself.
    takes_items = False

    def __init__(self, target: FeedTarget, schema: FeedSchema, settings: Mapping[str, Any]) -> None:
        self._target = target
        self._schema = schema
        # For the finisher to tell, once the document has been committed.
        self.warnings: list[str] = []

    def start(self, file: BinaryIO, *, is_stream: bool) -> None:
        """Take the file to write to. The reader of a stream wants each record as it comes."""
        self._file = file

    @abstractmethod
    def add(self, record: Record) -> None: ...

    @abstractmethod
    def finish(self) -> None:
        """Write whatever the file lacks to be a whole document."""

    def close(self) -> None:  # noqa: B027
        """Let go of temporary files."""

    def is_in(self, old: Path) -> bool:
        """Return whether an existing file has the place that the records would take."""
        return True

    def prepare_merge(self, old: Path) -> None:
        """Check, before the first record, that `merge` will work on this file, and take on its conventions."""
        raise ValueError("its format cannot be added to; use -O, or a new name")

    def merge(self, new: Path, old: Path) -> None:
        """Put the records of the finished document `new` into `old`, all of them or none."""
        self.prepare_merge(old)

    def read(self, old: Path) -> Iterator[Record]:
        """Yield the records of an existing file."""
        raise ValueError("its format cannot be read")


class TextFormat(Format):
    """A document that is a head, the records with `between` between them, and `tail`."""

    between = b""
    tail = b""

    def __init__(self, target: FeedTarget, schema: FeedSchema, settings: Mapping[str, Any]) -> None:
        super().__init__(target, schema, settings)
        self._has_records = False
        self._head_size = 0

    def _head(self, first: Record | None) -> bytes:
        return b""

    @abstractmethod
    def _encode(self, record: Record) -> bytes: ...

    @abstractmethod
    def _join(self, old: BinaryIO) -> Join:
        """Return how records join this document, from no more than its two ends. Raises ValueError."""

    def add(self, record: Record) -> None:
        if self._has_records:
            self._file.write(self.between + self._encode(record))
            return
        head = self._head(record)
        self._head_size = len(head)
        self._file.write(head + self._encode(record))
        self._has_records = True

    def finish(self) -> None:
        if not self._has_records:
            self._file.write(self._head(None))
        self._file.write(self.tail)

    def prepare_merge(self, old: Path) -> None:
        with old.open("rb") as file:
            self._join(file)

    def merge(self, new: Path, old: Path) -> None:
        with old.open("rb") as file:
            join = self._join(file)
        if self._has_records:
            with new.open("rb") as records:
                records.seek(self._head_size)
                files.append(old, join, records)


class StagedFormat(Format):
    """A document that can be written only once all its columns, and the types of their values, are known."""

    is_binary = True

    def __init__(self, target: FeedTarget, schema: FeedSchema, settings: Mapping[str, Any]) -> None:
        super().__init__(target, schema, settings)
        self._stage = Stage()
        self._fields = dict.fromkeys(schema.columns)

    @property
    def _columns(self) -> list[str]:
        return self._schema.columns_with(self._fields)

    def _check(self, record: Record) -> None:
        """Raise ValueError for a record that the format cannot hold, while the run can still stop early."""

    def add(self, record: Record) -> None:
        plain = plain_record(record)
        self._check(plain)
        self._stage.add(plain)
        self._fields.update(dict.fromkeys(plain))

    def close(self) -> None:
        self._stage.close()


def end_of(file: BinaryIO) -> tuple[int, bytes]:
    """Return the offset of a file's last bytes, and those bytes without the white space at their end."""
    size = file.seek(0, 2)
    start = file.seek(max(0, size - END_SIZE))
    return start, file.read().rstrip()


def plain_record(record: Record) -> dict[str, Any]:
    """Return a copy without the sets, decimals and the like that a pipeline may have put in."""
    plain: dict[str, Any] = to_builtins(record, builtin_types=(date, datetime), str_keys=True)
    return plain


def text_of(value: Any) -> str:
    """Return a value as the text of a cell: nothing for null, ISO for a date, and compact JSON for the rest."""
    plain = to_builtins(value)
    if isinstance(plain, str):
        return plain
    text = compact(plain)
    if text == "null":
        return ""
    return text


def as_date(value: Any) -> Any:
    """Return the date or the time that a text names in ISO form, and any other value as it is."""
    if not isinstance(value, str):
        return value
    try:
        if len(value) == len("2024-12-31"):
            return date.fromisoformat(value)
        return datetime.fromisoformat(value)
    except ValueError:
        return value
