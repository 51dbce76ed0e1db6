"""Rows that are left out before their links are followed: another shard's, and those that their own fields rule out."""

from contextlib import suppress
from hashlib import blake2b

from declarative.base.errors import Failure
from declarative.engine.extent import Share
from declarative.engine.report import Report
from declarative.engine.row_fields import holds, own_fields, unique_key
from declarative.engine.window import Position
from declarative.extraction.values import Piped, Row, Rows, Target, Value
from declarative.tree.selections import Group, Lines, Link, RowChoice


def _first_link(value: Value) -> str | None:
    if isinstance(value, Target):
        return value.url
    if isinstance(value, Piped):
        return repr(value)
    items = value.rows if isinstance(value, Rows) else value
    if isinstance(items, list):
        return next(filter(None, map(_first_link, items)), None)
    return None


class Sieve:
    """It only spares requests. The collector has the last word on `where` and `unique`, once it has whole rows."""

    def __init__(self, shard: Share | None, report: Report) -> None:
        self._shard = shard
        self._dealt = shard.dealt if shard else frozenset()
        self._report = report
        self._first_at: dict[bytes, Position] = {}
        # A digest of all that was dealt out, whatever its order. Shards that saw one listing agree in it.
        self.listing = 0

    def owns(self, name: str) -> bool:
        """Whether a link or a page that every shard meets is this one's."""
        if self._shard is None:
            return True
        name = self._report.secrets.mask(name)
        self.listing += int.from_bytes(blake2b(name.encode(errors="replace"), digest_size=4).digest())
        return self._shard.owns(name)

    def is_for_another_shard(self, group: Group, row: Row) -> bool:
        if group not in self._dealt:
            return False
        named = [name for line in group.children if isinstance(line, Link) for name in line.fields]
        fields = own_fields(group.children, row) if named else {}
        return not self.owns(_first_link(row) or repr([fields.get(name) for name in named]))

    def is_ruled_out(self, choice: RowChoice, lines: Lines, row: Row, position: Position | None) -> bool:
        """With a `position`, `unique` holds over the whole run, and the row is compared with those before it."""
        fields = own_fields(lines, row)
        if any(isinstance(value, Piped) for value in fields.values()):
            return False
        decidable = [condition for condition in choice.conditions if condition.fields <= fields.keys()]
        with suppress(Failure):
            if not all(holds(condition, fields) for condition in decidable):
                return True
            is_decided = position is not None and len(decidable) == len(choice.conditions)
            if position and is_decided and (key := unique_key(choice, fields)):
                first = self._first_at[key] = min(position, self._first_at.get(key, position))
                return first < position
        return False
