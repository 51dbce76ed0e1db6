"""`let` lines: values from a page that become variables of later blocks."""

from declarative.base.errors import Failure, quoted
from declarative.base.jsontext import as_list, as_text
from declarative.engine.session import SharedValues
from declarative.extraction.values import Row, plain
from declarative.tree.selections import Leaf


class Lets:
    """Gathers from the pages of one block. A list takes the items of all, and any other line the first value."""

    def __init__(self, lines: tuple[Leaf, ...]) -> None:
        self._lines = lines
        self.values: dict[Leaf, list[str]] = {line: [] for line in lines}

    def add(self, row: Row) -> None:
        for line, value in zip(self._lines, row, strict=False):
            items = as_list(plain(value)) if line.many else [plain(value)]
            if line.many or not self.values[line]:
                self.values[line] += [as_text(item) for item in items if item not in (None, "")]

    def assign(self, shared: SharedValues) -> None:
        """Raises Failure for a line that has given nothing."""
        for line, values in self.values.items():
            if not values:
                message = f"{quoted(line.queries[0].text)} matched nothing, so {{{{{line.key}}}}} has no value"
                raise Failure(message, where=line.where)
            if line.many:
                shared.lists[line.key] = tuple(values)
            else:
                shared.values[line.key] = values[0]
        shared.version += 1
