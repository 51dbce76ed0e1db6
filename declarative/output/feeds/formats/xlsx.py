"""An Excel workbook with a sheet for each table, and typed cells."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing
from datetime import UTC, date, datetime
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from msgspec import structs
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from declarative.base.errors import quoted
from declarative.base.names import DistinctNames
from declarative.output.feeds.formats.base import as_date, text_of
from declarative.output.feeds.formats.tabular import TablesFormat
from declarative.output.feeds.joining import joined_records
from declarative.output.feeds.schema import Record, TableSchema
from declarative.output.feeds.tables import Table, TableSet

# Excel's limits. XlsxWriter cuts off what is past them, and only returns a code.
_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_MOST_CHARACTERS = 32_767
_MOST_DIGITS = 15
_MOST_NAME_LENGTH = 31
_MOST_LINKS = 65_530
_MOST_LINK_LENGTH = 2_079
# Excel has no earlier year, and takes 1900 for a leap year.
_FIRST_DAY = date(1900, 3, 1)
_NOT_IN_A_NAME = re.compile(r"[\[\]:*?/\\'\x00-\x1f]")
# A page must not be able to link to a file or a program.
_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]+")

_LEAST_WIDTH = 8
_MOST_WIDTH = 60
# The filter's button covers this much of a header.
_BUTTON_WIDTH = 3

_DAY = "yyyy-mm-dd"
_TIME = "yyyy-mm-dd hh:mm:ss"
_UTC_TIME = 'yyyy-mm-dd hh:mm:ss "UTC"'


def _check_length(field: str, value: Any) -> None:
    if value is None or isinstance(value, float):
        return
    text = value if isinstance(value, str) else text_of(value)
    # Excel counts in UTF-16, where an emoji is two characters.
    length = len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2
    if length > _MOST_CHARACTERS:
        raise ValueError(
            f"the field {quoted(field)} has {length:,} characters, and a cell of Excel holds {_MOST_CHARACTERS:,}"
        )


class _Worksheet:
    """Writes cells row by row, and keeps the width that each column needs."""

    def __init__(self, workbook: Workbook, name: str, columns: list[str], links: Collection[int]) -> None:
        self._sheet = workbook.add_worksheet(name)
        self._links = links
        self._link_count = 0
        self._styles = {code: workbook.add_format({"num_format": code}) for code in (_DAY, _TIME, _UTC_TIME, "0")}
        self._row = 0
        bold = workbook.add_format({"bold": True})
        self._widths = [self._write_text(index, text, bold) + _BUTTON_WIDTH for index, text in enumerate(columns)]

    def add_row(self, values: list[Any]) -> None:
        self._row += 1
        for column, value in enumerate(values):
            if value is not None:
                self._widths[column] = max(self._widths[column], self._write(column, value))

    def finish(self) -> None:
        self._sheet.freeze_panes(1, 0)
        self._sheet.autofilter(0, 0, self._row, len(self._widths) - 1)
        for column, width in enumerate(self._widths):
            self._sheet.set_column(column, column, min(max(width + 1, _LEAST_WIDTH), _MOST_WIDTH))

    def _write(self, column: int, value: Any) -> int:
        """Write a cell of the value's type, or text if Excel would change the value. Return its width."""
        if isinstance(value, str):
            if column in self._links and self._write_link(column, value):
                return len(value)
            return self._write_text(column, value)
        if isinstance(value, bool):
            self._sheet.write_boolean(self._row, column, value)
            return len("FALSE")
        if isinstance(value, int) and abs(value) < 10**_MOST_DIGITS:
            # The general style would show a barcode as 4.00638E+12.
            self._sheet.write_number(self._row, column, value, self._styles["0"])
            return len(str(value))
        if isinstance(value, float) and math.isfinite(value):
            self._sheet.write_number(self._row, column, value)
            return len(str(value))
        if isinstance(value, date) and value.toordinal() >= _FIRST_DAY.toordinal():
            return self._write_date(column, value)
        return self._write_text(column, text_of(value))

    def _write_link(self, column: int, url: str) -> bool:
        """Write a link if Excel can hold it, and return whether it could."""
        if self._link_count >= _MOST_LINKS or not _WEB_ADDRESS.fullmatch(url):
            return False
        if len(quote(url, safe="!#$%&'()*+,/:;=?@", errors="replace")) > _MOST_LINK_LENGTH:
            return False
        self._link_count += 1
        return bool(self._sheet.write_url(self._row, column, url, string=url) == 0)

    def _write_date(self, column: int, value: date) -> int:
        if not isinstance(value, datetime):
            code = _DAY
        elif value.tzinfo is None:
            code = _TIME
        else:
            # A cell has no time zone.
            code, value = _UTC_TIME, value.astimezone(UTC).replace(tzinfo=None)
        self._sheet.write_datetime(self._row, column, value, self._styles[code])
        return len(code) + 1

    def _write_text(self, column: int, text: str, style: Any = None) -> int:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take such a text for its own markup, and leave it unescaped.
            self._sheet.write_rich_string(self._row, column, text[:1], text[1:2], text[2:])
        elif text:
            self._sheet.write_string(self._row, column, text, style)
        return len(text)


def _sheet_names(tables: Iterable[Table]) -> dict[str, str]:
    """Return the sheet of each table by its name. Names that are cut short may be equal, and Excel keeps one."""
    names = DistinctNames(["history"])
    return {table.name: names.take(_NOT_IN_A_NAME.sub("_", table.name), _MOST_NAME_LENGTH) for table in tables}


def _places_of(table: Table, fields_of: Callable[[TableSchema], Collection[str]]) -> set[int]:
    """Return the places of the columns that hold some kind of field, those that refer to the parent's too."""
    parent, columns = table.parent, table.columns
    places = {columns.index(column) for field, column in table.column_of.items() if field in fields_of(table.schema)}
    if parent:
        places.update(place for place, field in enumerate(parent.key) if field in fields_of(parent.schema))
    return places


class _StoredWorkbook:
    def __init__(self, workbook: Any, sheets: Mapping[str, str]) -> None:
        self._workbook = workbook
        self._sheets = sheets
        self.columns = {
            sheet.title: [str(name) for name in next(sheet.iter_rows(values_only=True), ())]
            for sheet in workbook.worksheets
        }

    def name_for(self, table: str) -> str | None:
        name = self._sheets.get(table)
        return name if name in self.columns else None

    def rows(self, name: str) -> Iterator[dict[str, Any]]:
        for row in self._workbook[name].iter_rows(min_row=2, values_only=True):
            if any(value is not None for value in row):
                yield dict(zip(self.columns[name], row, strict=False))


class Xlsx(TablesFormat):
    def _check(self, table: Table, row: dict[str, Any]) -> None:
        if len(table.stage) + 1 >= _MOST_ROWS:
            raise ValueError(f"a sheet of Excel holds {_MOST_ROWS - 1:,} records; use .csv, .sqlite or .parquet")
        if new_fields := row.keys() - table.fields.keys():
            if len(table.fields) + len(new_fields) + len(table.link) + table.has_id > _MOST_COLUMNS:
                raise ValueError(f"a sheet of Excel holds {_MOST_COLUMNS:,} columns")
            for field in new_fields:
                _check_length(field, field)
        for field, value in row.items():
            _check_length(field, value)

    def finish(self) -> None:
        self._settle()
        names = _sheet_names(self._tables)
        with TemporaryDirectory(prefix="declarative-") as folder:
            workbook = Workbook(self._file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
            for table in self._tables:
                if table.is_wanted:
                    self._write_sheet(workbook, names[table.name], table)
            try:
                workbook.close()
            except FileCreateError as error:
                raise error.args[0] from None

    def _write_sheet(self, workbook: Workbook, name: str, table: Table) -> None:
        dates = _places_of(table, attrgetter("dates"))
        sheet = _Worksheet(workbook, name, table.columns, _places_of(table, attrgetter("links")))
        for values in self._tables.rows(table, {}):
            for place in dates:
                values[place] = as_date(values[place])
            sheet.add_row(values)
        sheet.finish()

    def read(self, old: Path) -> Iterator[Record]:
        from openpyxl import load_workbook

        with closing(TableSet(structs.replace(self._schema, splits=True, key=()))) as related:
            names = _sheet_names(related)
        # Given a path, openpyxl would go by its extension.
        with old.open("rb") as file, closing(load_workbook(file, read_only=True)) as workbook:
            stored = _StoredWorkbook(workbook, names)
            yield from joined_records(self._schema, stored, workbook.sheetnames[0])
