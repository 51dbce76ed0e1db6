"""A reading of the site, and the records of the last round that must stand in where it is not to be trusted."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from msgspec import Struct, json

from declarative.base.jsontext import encode, encode_sorted, whole
from declarative.base.secrets import Secrets
from declarative.output.records.collect import Record
from declarative.output.watch.changes import Fields, Ignored, content_of, key_of

# So that 45.0 is no change from 45.
decode = json.Decoder(float_hook=lambda text: whole(float(text))).decode


class Row(Struct, eq=False, gc=False):
    """A record as a watch knows it. What is compared and stored is `masked`, and what is shown is `fields`.

    `link` is a digest of the links that it follows: empty if it follows none, and None if old state does not say.
    `source` names its start page, or is None likewise.
    """

    fields: Fields
    masked: Fields
    link: str | None = ""
    flawed: bool = False
    source: str | None = None


class WatchedRecords:
    """The records of one pass over the site, and the links that it met. With `skips_pages`, it follows none."""

    def __init__(self, secrets: Secrets, *, skips_pages: bool = False) -> None:
        self._secrets = secrets
        self._skips_pages = skips_pages
        # As JSON, which no later pipeline can change, and which takes less room.
        self._encoded: list[bytes] = []
        self._provenances: list[tuple[bytes | None, bool, str]] = []
        self.links: set[str] = set()

    def note_link(self, key: bytes) -> bool:
        """Note a record's links, and say whether its pages are to be left unread."""
        self.links.add(key.hex())
        return self._skips_pages

    def add(self, record: Record, source: str = "") -> None:
        # The record of a page whose groups are empty only says that there are none.
        if not record.provenance.stand_in:
            self._encoded.append(encode(record.fields))
            self._provenances.append((record.provenance.key, record.provenance.flawed, source))

    def rows(self) -> list[Row]:
        """Return the records. They are masked only now, since a login may have brought a secret on the way."""
        rows = []
        records = decode(b"[" + b",".join(self._encoded) + b"]")
        for fields, (key, flawed, source) in zip(records, self._provenances, strict=True):
            masked = fields
            if self._secrets:
                masked = {name: self._secrets.mask_value(value) for name, value in fields.items()}
            rows.append(Row(fields, masked, key.hex() if key else "", flawed, source))
        return rows


class CompletedRows(Struct, frozen=True):
    """A round's rows with the last values of those whose pages failed. `stand_ins` pair each with its old row."""

    rows: list[Row]
    stand_ins: list[tuple[Row, Row]]


def _in_place_of_flawed(old: list[Row], new: list[Row]) -> CompletedRows:
    by_link: defaultdict[str | None, list[Row]] = defaultdict(list)
    for row in reversed(old):
        by_link[row.link].append(row)
    completed = CompletedRows([], [])
    for row in new:
        if not row.flawed:
            completed.rows.append(row)
        elif by_link[row.link]:
            last = by_link[row.link].pop()
            completed.rows.append(last)
            completed.stand_ins.append((row, last))
    return completed


def with_last_values(old: list[Row], new: list[Row], met_links: set[str]) -> CompletedRows | None:
    """Put its old row in the place of each row whose page failed, or return None if they cannot be told.

    A row that has no old one is left out, and is an addition once its page answers.
    """
    flawed_links = {row.link for row in new if row.flawed}
    # A failed page may leave no record at all, as when `where` needs one of its fields.
    lost_links = met_links - {row.link for row in new}
    if "" in flawed_links or not (flawed_links or lost_links):
        return None

    completed = _in_place_of_flawed(old, new)
    # One page may have given many rows, as a page of a sitemap does.
    unread = (flawed_links | lost_links) - {row.link for row in new if not row.flawed}
    placed = set(completed.rows)
    completed.rows.extend(row for row in old if row.link in unread and row not in placed)
    return completed


def with_failed_sources(old: list[Row], new: list[Row], failed: Collection[str]) -> list[Row]:
    """Put the old rows of each start page that failed in the place of the few, if any, that it gave."""
    kept = [row for row in old if row.source in failed]
    return [row for row in new if row.source not in failed] + kept


def not_edited(missing: list[Row], added: list[Fields], new: list[Row], key: Sequence[str]) -> list[Row]:
    """Return the missing rows, but for those without a key of which an added record is a later version.

    It is one if both have the same value in a field that tells all new records apart, such as a name or a link.
    """
    keyless = [row for row in missing if not key_of(row.masked, key)]
    edited: set[Row] = set()
    for name in added[0] if added and keyless else ():
        if name != "_url" and len({encode_sorted(row.masked.get(name)) for row in new}) == len(new):
            values = {value for record in added if isinstance(value := record.get(name), str | int)}
            edited.update(
                row for row in keyless if isinstance(old := row.masked.get(name), str | int) and old in values
            )
    return [row for row in missing if row not in edited]


def still_there(
    removed: list[Row], first: WatchedRecords, second: WatchedRecords, key: Sequence[str], ignored: Ignored
) -> list[Row]:
    """Return those of the removed rows that the second reading has and the first missed."""

    def name_of(row: Row) -> bytes:
        return key_of(row.masked, key) or content_of(row.masked, ignored)

    missed_links = second.links - first.links
    missed = Counter(map(name_of, second.rows())) - Counter(map(name_of, first.rows()))
    found = []
    for row in removed:
        if row.link in missed_links:
            found.append(row)
        elif missed[name_of(row)]:
            missed[name_of(row)] -= 1
            found.append(row)
    return found


def restore_in_result(result: Any, stand_ins: list[tuple[Row, Row]]) -> Any:
    """Return the result, or a copy in which the objects of flawed rows have their last values."""
    if not stand_ins:
        return result
    waiting = stand_ins[::-1]

    def restore(value: Any) -> Any:
        if isinstance(value, list):
            return [restore(item) for item in value]
        if not isinstance(value, dict):
            return value
        # Rows stand in the result in the order of their records, without the fields that records take from above.
        if waiting and None in value.values() and value.items() <= waiting[-1][0].fields.items():
            last = waiting.pop()[1].fields
            return {name: last.get(name) for name in value}
        return {name: restore(inner) for name, inner in value.items()}

    return restore(result)
