"""From clicks on a page to a small edit of the spec. `init`'s search finds the queries."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec import Struct, structs

from declarative.authoring.init import read_resource, search
from declarative.authoring.init.draft import Field, indented, with_distinct_names
from declarative.authoring.init.search import ColumnChoice, ParentChoice
from declarative.base.diagnostics import Problem
from declarative.base.errors import UsageError
from declarative.base.limits import Limits
from declarative.editor.shown_pages import ShownPage
from declarative.editor.spec_text import SpecText, as_span
from declarative.editor.view import cell_text, is_editable, owners
from declarative.extraction.documents import Kind
from declarative.extraction.evaluate import Evaluator
from declarative.languages.pipet.line import split_label, text_of
from declarative.tree.queries import Schema
from declarative.tree.selections import Group, Link, Selection, every
from declarative.tree.spec import Spec

_LONGEST_SAMPLE = 60


class Pick(Struct, frozen=True, kw_only=True):
    """The clicks with one tool, as numbers of nodes. `text` is the spec as it was before the first of them.

    `level` counts how often "wider" was pressed, less "narrower". With a `line`, that column is changed.
    """

    text: str
    page: str
    owner: int
    tool: Literal["rows", "column", "next", "link"]
    accepted: list[int]
    rejected: list[int] = []
    choice: int = 0
    level: int = 0
    is_single: bool = False
    line: int | None = None


class Alternative(Struct, kw_only=True):
    """One query that fits. It fills `filled` of the `rows`, or gives that many rows."""

    query: str
    filled: int | None = None
    rows: int | None = None
    sample: str = ""
    caution: str = ""


class Picked(Struct, kw_only=True):
    """The spec with the chosen one of the `alternatives`, the `line` that it is on, and the nodes that it `marks`."""

    text: str
    line: int
    alternatives: list[Alternative]
    choice: int
    marks: list[int] = []
    note: str = ""
    # Its first line has changed, so its page must be asked for again.
    reopens: bool = False


def _refusal(message: str, hint: str) -> UsageError:
    return UsageError(Problem(message, hint))


def _renamed(fields: Sequence[Field], taken: set[str]) -> tuple[Field, ...]:
    return with_distinct_names([*(Field(name, "") for name in taken), *fields])[len(taken) :]


def _alternative(choice: ColumnChoice) -> Alternative:
    value = next((value for value in choice.values if value not in (None, "", [])), "")
    return Alternative(
        query=choice.field.query,
        filled=choice.filled,
        rows=len(choice.values),
        sample=cell_text(value)[:_LONGEST_SAMPLE],
        caution="goes by position" if choice.is_by_position else "",
    )


class Picker:
    """Makes one edit. Making one and `apply` raise UsageError. `load` reads a spec's text."""

    def __init__(self, pick: Pick, page: ShownPage, load: Callable[[str], Spec]) -> None:
        self._pick = pick
        self._page = page
        self._load = load
        self._document = page.document
        self._text = SpecText(pick.text)
        self._accepted = list(map(page.node, pick.accepted))
        self._rejected = list(map(page.node, pick.rejected))
        spec = load(pick.text)
        if not pick.accepted or not 0 <= pick.owner < len(owners(spec)):
            raise _refusal("the spec has changed meanwhile", "click again")
        self._block, self._link = owners(spec)[pick.owner]
        if not is_editable(self._block) or self._document.kind not in (Kind.HTML, Kind.JSON):
            raise _refusal("clicks write only named pipet lines, for HTML and JSON", "type this change into the spec")
        if spec.faults:
            raise _refusal(f"line {spec.faults[0].line} of the spec has a mistake", "correct it or undo it first")
        self._lines = self._link.children if self._link else self._block.selections
        self._names = {line.key for line in every(self._block.selections) if not isinstance(line, Link)}
        self._group = self._rows_line()

    def apply(self) -> Picked:
        return {"rows": self._rows, "column": self._column, "link": self._follow, "next": self._next}[self._pick.tool]()

    def _rows_line(self) -> Group | None:
        """Of several parents, the one whose rows hold the click. One that reads a script's data has no such rows."""
        groups = [line for line in self._lines if isinstance(line, Group)]
        groups = [each for each in groups if each.source is None and not isinstance(each.queries[0], Schema)]
        if len(groups) > 1 and self._document.kind is Kind.HTML:
            around = {self._accepted[0], *self._accepted[0].ancestors}
            rows = Evaluator(Limits()).page(tuple(groups), self._document).findings.matches
            groups.sort(key=lambda group: around.isdisjoint(rows.get(group, ())))
        return next(iter(groups), None)

    def _free_name(self, name: str) -> str:
        return _renamed([Field(name, "")], self._names)[0].name

    def _query_of(self, line: Selection) -> str:
        return text_of(split_label(as_span(self._text.line(line.where.line)))[1])

    def _index(self, choices: Sequence[Any], what: str) -> int:
        if not choices and len(self._accepted) + len(self._rejected) > 1:
            raise _refusal("no query fits all of these clicks", "press Done, and begin again with another one")
        if not choices:
            raise _refusal(f"there is no {what} here", "click on something else")
        return self._pick.choice % len(choices)

    def _numbers(self, nodes: Sequence[Any]) -> list[int]:
        return [self._page.numbers[node] for node in nodes if node in self._page.numbers]

    def _add(self, siblings: Sequence[Selection], *lines: str) -> int:
        """After the last field of a parent or a page, and so before its links, or in place of a placeholder."""
        if not siblings:
            return self._text.add_to_block(self._block.where.line, *lines)
        fields = [line for line in siblings if not isinstance(line, Link)]
        last = (siblings if lines[0].startswith(">>") or not fields else fields)[-1].where.line
        number = self._text.add_after(last, *lines)
        if len(siblings) == 1 and self._text.is_placeholder(last):
            self._text.remove(last)
            return number - 1
        return number

    def _resized_rows(self, choice: ParentChoice) -> ParentChoice:
        resize = search.wider_rows if self._pick.level > 0 else search.narrower_rows
        for _ in range(abs(self._pick.level)):
            other = resize(self._document, choice.query, self._accepted[-1])
            if other is None:
                size = "larger" if self._pick.level > 0 else "smaller"
                raise _refusal(f"no {size} part of the page repeats here", "click on another part instead")
            choice = other
        return choice

    def _keeps_its_columns(self, number: int) -> bool:
        """Whether most lines under a parent still find something, now that it has another query."""
        spec = self._load(str(self._text))
        lines = (line for block in spec.blocks for line in every(block.selections))
        group = next((line for line in lines if isinstance(line, Group) and line.where.line == number), None)
        if group is None:
            return False
        findings = Evaluator(Limits()).page((group,), self._document).findings
        return 2 * sum(map(findings.has_hit, group.children)) > len(group.children)

    def _default_columns(self, rows: ParentChoice) -> list[str]:
        fields = [field for field in search.default_columns(self._document, rows.query) if not field.of_page]
        if not fields:
            fields = [each.field for each in search.choose_column(self._document, rows.query, self._accepted[:1])[:1]]
        if not fields:
            raise _refusal("these rows hold no text, link or picture", "click on something else")
        own = every(self._group.children) if self._group else ()
        taken = self._names - {line.key for line in own if not isinstance(line, Link)}
        named = (line for line in self._lines if not isinstance(line, Link))
        taken -= {line.key for line in named if isinstance(line, Group) or self._is_placeholder(line)}
        return list(map(str, _renamed(fields, taken)))

    def _is_placeholder(self, line: Selection) -> bool:
        return self._text.is_placeholder(line.where.line)

    def _rows(self) -> Picked:
        choices = search.choose_rows(self._document, self._accepted, self._rejected)
        index, note = self._index(choices, "part that repeats"), ""
        rows = choices[index] = self._resized_rows(choices[index])
        # Rows from a script's data give way to those that were pointed at.
        old = self._group or next((line for line in self._lines if isinstance(line, Group)), None)
        if old is None:
            name = self._free_name(rows.name)
            number = self._add(self._lines, f"{name}: {rows.query}", *indented(self._default_columns(rows)))
        else:
            number = self._text.replace(old.where.line, f"{old.key}: {rows.query}")
            if not self._group or not self._keeps_its_columns(number):
                self._text.replace_children(number, self._default_columns(rows))
                note = "The old columns did not fit these rows, so they have new ones."
        alternatives = [Alternative(query=each.query, rows=len(each.rows)) for each in choices]
        marks = self._numbers(rows.rows)
        return Picked(
            text=str(self._text), line=number, alternatives=alternatives, choice=index, marks=marks, note=note
        )

    def _resized(self, node: Any) -> Any:
        """The part around a node, or its part that has the most text."""
        for _ in range(abs(self._pick.level)):
            if isinstance(node, tuple):
                node = node[:-1] if self._pick.level > 0 and node else None
            elif self._pick.level > 0:
                node = node.parent if node.parent in self._page.numbers else None
            else:
                parts = [child for child in node.children if child in self._page.numbers]
                node = max(parts, key=lambda part: len(part.text.strip()), default=None)
            if node is None:
                size = "larger" if self._pick.level > 0 else "smaller"
                raise _refusal(f"there is no {size} part here", "click on another part instead")
        return node

    def _choices(self, choose: Callable[..., list[ColumnChoice]], taken: set[str]) -> list[ColumnChoice]:
        rows = self._query_of(self._group) if self._group and not self._pick.is_single else None
        accepted = list(map(self._resized, self._accepted))
        choices = choose(self._document, rows, accepted, list(map(self._resized, self._rejected)), taken=taken)
        if rows is None:
            return [structs.replace(each, field=structs.replace(each.field, of_page=True)) for each in choices]
        return choices

    def _siblings(self, choice: ColumnChoice) -> Sequence[Selection]:
        return self._lines if choice.field.of_page or not self._group else self._group.children

    def _picked(self, choices: list[ColumnChoice], index: int, number: int) -> Picked:
        marks = self._numbers([node for nodes in choices[index].matches for node in nodes])
        alternatives = list(map(_alternative, choices))
        return Picked(text=str(self._text), line=number, alternatives=alternatives, choice=index, marks=marks)

    def _column(self) -> Picked:
        old = next((line for line in every(self._lines) if line.where.line == self._pick.line), None)
        stand_ins = {line.key for line in self._lines if not isinstance(line, Link) and self._is_placeholder(line)}
        choices = self._choices(search.choose_column, self._names - stand_ins if len(self._lines) == 1 else self._names)
        if old is None:
            # What the spec has already comes last, so that a title which is picked again gives its link.
            present = {self._query_of(line).partition(" | ")[0] for line in every(self._lines)}
            choices.sort(key=lambda each: each.field.query in present)
        index = self._index(choices, "text, link or picture")
        field, siblings = choices[index].field, self._siblings(choices[index])
        if old is None or isinstance(old, Link):
            return self._picked(choices, index, self._add(siblings, str(field)))
        line = str(structs.replace(field, name=old.key))
        if old in siblings:
            return self._picked(choices, index, self._text.replace(old.where.line, line))
        if self._group and self._group.children == (old,):
            raise _refusal("the rows would have no column left", "add another one first")
        number = self._add(siblings, line)
        is_below = number <= old.where.line
        self._text.remove(old.where.line + is_below)
        return self._picked(choices, index, number - (not is_below))

    def _follow(self) -> Picked:
        choices = self._choices(search.choose_link, set())
        index = self._index(choices, "link")
        line, siblings = choices[index].follow_line, self._siblings(choices[index])
        for old in siblings:
            if self._text.line(old.where.line) == line:
                return self._picked(choices, index, old.where.line)
        placeholder = f"  {self._free_name('page_title')}?: title"
        return self._picked(choices, index, self._add(siblings, line, placeholder))

    def _reopen(self, parameter: tuple[str, int] | None, *, in_browser: bool) -> bool:
        """Change the block's first line as a next-page line needs it. Says whether it has changed."""
        number = self._block.where.line
        before = line = self._text.line(number)
        if parameter and not line.endswith("\\"):
            resource = read_resource([re.sub(r"^\S+", "curl", line)]).with_parameter(*parameter)
            if resource and "\n" not in resource.lines()[0]:
                line = structs.replace(resource, opener=line.split()[0]).lines()[0]
        self._text.replace(number, re.sub(r"^curl\b", "browser", line) if in_browser else line)
        return self._text.line(number) != before

    def _next(self) -> Picked:
        choices = search.choose_next_page(self._document, self._accepted[-1], self._page.request)
        index = self._index(choices, "link or button to a next page")
        choice, paging = choices[index], (self._link or self._block).paging
        if paging:
            number = self._text.replace(paging.where.line, choice.line)
        elif self._link:
            number = self._text.add_after(self._link.children[-1].where.line, choice.line)
        else:
            number = self._text.add_to_block(self._block.where.line, choice.line)
        has_changed = self._reopen(None if self._link else choice.parameter, in_browser=choice.needs_browser)
        return Picked(
            text=str(self._text),
            line=number,
            alternatives=[
                Alternative(query=each.line, caution="may differ on later pages" if each.is_guess else "")
                for each in choices
            ],
            choice=index,
            marks=self._pick.accepted[-1:],
            reopens=has_changed or choice.needs_browser,
        )
