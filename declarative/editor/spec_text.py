"""Small edits to the text of a pipet spec. Comments, order and indents stay as they are."""

import re

from declarative.authoring.init.draft import indented
from declarative.authoring.init.words import as_name
from declarative.base.diagnostics import Problem
from declarative.base.errors import UsageError, quoted
from declarative.base.source import Source, Span
from declarative.extraction.filters import FILTERS
from declarative.languages.pipet.line import Label, split_formula, split_keyword, split_label, split_pipe, text_of
from declarative.tree.selections import Gives

# A block or a link needs one line. This one stands in until the first is picked.
PLACEHOLDER = "page_title?: title"
_IS_PLACEHOLDER = re.compile(r"(page_title(_\d+)?\?|title): title")
# The filter that gives a column each type other than text.
_TYPE_FILTERS = {"number": "number", "date": "date", "link": "url"}
COLUMN_TYPES: dict[Gives | None, str] = {FILTERS[name].gives: kind for kind, name in _TYPE_FILTERS.items()}


def as_span(line: str) -> Span:
    return Span(Source("", line), 0, len(line))


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("//")


def _gives_a_type(stage: str) -> bool:
    name = stage.split()[0].lower().rstrip("?")
    return name.startswith("@") and name[1:] in FILTERS and FILTERS[name[1:]].gives in COLUMN_TYPES


class SpecText:
    """Lines are numbered from 1. An edit gives the number of the line that it has written."""

    def __init__(self, text: str) -> None:
        self._lines = text.removesuffix("\n").split("\n")

    def __str__(self) -> str:
        return "\n".join(self._lines) + "\n"

    def line(self, number: int) -> str:
        """Without its indent."""
        return self._lines[number - 1].strip()

    def is_placeholder(self, number: int) -> bool:
        return _IS_PLACEHOLDER.fullmatch(self.line(number)) is not None

    def replace(self, number: int, line: str) -> int:
        self._lines[number - 1] = _indent_of(self._lines[number - 1]) + line
        return number

    def block_end(self, number: int) -> int:
        """The last line of the block that this one is in."""
        while number < len(self._lines) and self._lines[number].strip():
            number += 1
        return number

    def block(self, number: int) -> str:
        return "\n".join(self._lines[number - 1 : self.block_end(number)])

    def end_of(self, number: int) -> int:
        """The last of the lines under this one, or itself."""
        depth, end = len(_indent_of(self._lines[number - 1])), number
        for later in range(number + 1, self.block_end(number) + 1):
            line = self._lines[later - 1]
            is_continued = self._lines[later - 2].endswith((" \\", " ^"))
            # A next-page line in column 1 ends no parent.
            if not is_continued and (_is_comment(line) or line.startswith("> ")):
                continue
            if not is_continued and len(_indent_of(line)) <= depth:
                break
            end = later
        return end

    def _insert(self, after: int, indent: str, lines: list[str]) -> int:
        self._lines[after:after] = [indent + line for line in lines]
        return after + 1

    def add_after(self, sibling: int, *lines: str) -> int:
        return self._insert(self.end_of(sibling), _indent_of(self._lines[sibling - 1]), list(lines))

    def add_to_block(self, first_line: int, *lines: str) -> int:
        return self._insert(self.block_end(first_line), _indent_of(self._lines[first_line - 1]), list(lines))

    def remove(self, number: int) -> None:
        """With the lines under it, less the comments and a block's next-page line."""
        end = self.end_of(number)
        kept = [line for line in self._lines[number:end] if _is_comment(line) or line.startswith("> ")]
        self._lines[number - 1 : end] = kept

    def replace_children(self, parent: int, lines: list[str]) -> None:
        line = self._lines[parent - 1]
        self.remove(parent)
        self._insert(parent - 1, _indent_of(line), [line.lstrip(), *indented(lines)])

    def _relabel(self, number: int, label: Label) -> None:
        old, rest = split_label(as_span(self.line(number)))
        if not old.name:
            raise UsageError(Problem("this line has no name of its own", "change it in the spec"))
        self.replace(number, f"{label.name}{'[]' * label.many}{'?' * label.optional}: {text_of(rest)}")

    def set_optional(self, number: int, *, optional: bool) -> None:
        self._relabel(number, split_label(as_span(self.line(number)))[0]._replace(optional=optional))

    def rename(self, number: int, wanted: str, first_line: int, taken: set[str]) -> None:
        """The lines of its block that name the field are changed too. Raises UsageError."""
        name, line = as_name(wanted), as_span(self.line(number))
        computed, formula = split_formula(line)
        label = split_label(line)[0]
        old = computed or label.name
        if not name:
            raise UsageError("a column's name needs a letter or a digit")
        if name != old and name in taken:
            raise UsageError(Problem(f"there is a column {quoted(name)} already", "choose another name"))
        if computed:
            self.replace(number, f"{name} = {text_of(formula)}")
        else:
            self._relabel(number, label._replace(name=name))
        mention = re.compile(rf"""("[^"]*"|'[^']*')|(?<![\w.]){re.escape(old)}(?![\w(])""")
        for other in range(first_line + 1, self.block_end(first_line) + 1):
            text = self.line(other)
            keyword, rest = split_keyword(as_span(text))
            if keyword not in ("where", "unique"):
                rest = split_formula(as_span(text))[1]
            if rest.start:
                text = text[: rest.start] + mention.sub(lambda found: found[1] or name, text_of(rest))
            if (text := text.replace(f"{{{{{old}}}}}", f"{{{{{name}}}}}")) != self.line(other):
                self.replace(other, text)

    def set_type(self, number: int, kind: str, *, reads_href: bool = False) -> None:
        """Its other stages stay. With `reads_href`, the query gives its element's link from now on."""
        line = self.line(number)
        rest = split_label(as_span(line))[1]
        query, *stages = map(text_of, split_pipe(rest))
        if reads_href and "::attr(" not in query and not query.startswith("xpath="):
            query = re.sub(r"::(text|html)$", "", query) + "::attr(href)"
        stages = [stage for stage in stages if not _gives_a_type(stage)]
        stages += [f"@{_TYPE_FILTERS[kind]}"] if kind in _TYPE_FILTERS else []
        self.replace(number, line[: rest.start] + " | ".join(filter(None, [query, *stages])))
