"""What a column's header can do to its line."""

from typing import Literal

from msgspec import Struct

from declarative.base.diagnostics import Problem
from declarative.base.errors import UsageError
from declarative.editor.spec_text import PLACEHOLDER, SpecText
from declarative.editor.view import is_editable
from declarative.tree.selections import Group, Leaf, Link, Selection, children_of, every
from declarative.tree.spec import Block, Spec


class ColumnEdit(Struct, frozen=True, kw_only=True):
    """What is None stays as it is. With `is_anchor`, the line matches links, so the type link reads their href."""

    text: str
    line: int
    name: str | None = None
    type: Literal["text", "number", "date", "link"] | None = None
    is_anchor: bool = False
    is_optional: bool | None = None
    remove: Literal["this", "others"] | None = None


def _remove(text: SpecText, block: Block, line: Selection) -> None:
    """A parent or a link goes with its last line."""
    parent = next((each for each in every(block.selections) if line in children_of(each)), None)
    if parent and children_of(parent) == (line,):
        _remove(text, block, parent)
        return
    if block.selections == (line,):
        text.add_after(line.where.line, PLACEHOLDER)
    text.remove(line.where.line)


def _others(lines: tuple[Selection, ...], kept: Selection) -> list[Selection]:
    """The lines that neither are the kept one nor lead to it."""
    found: list[Selection] = []
    for line in lines:
        if kept in every(children_of(line)):
            found += _others(children_of(line), kept)
        elif line is not kept:
            found.append(line)
    return found


def edited(edit: ColumnEdit, spec: Spec) -> str:
    """Raises UsageError."""
    lines = ((block, line) for block in filter(is_editable, spec.blocks) for line in every(block.selections))
    found = next(((block, line) for block, line in lines if line.where.line == edit.line), None)
    if found is None:
        raise UsageError(Problem("this column cannot be changed from here", "change its line in the spec"))
    (block, line), text = found, SpecText(edit.text)
    if edit.name is not None:
        taken = {each.key for each in every(block.selections) if isinstance(each, Leaf | Group)}
        text.rename(edit.line, edit.name, block.where.line, taken)
    if edit.type:
        if isinstance(line, Link | Group) or line.formula or line.download:
            raise UsageError(Problem("this column has no type to choose", "change its line in the spec"))
        text.set_type(edit.line, edit.type, reads_href=edit.is_anchor and edit.type == "link")
    if edit.is_optional is not None:
        text.set_optional(edit.line, optional=edit.is_optional)
    if edit.remove == "this":
        _remove(text, block, line)
    elif edit.remove == "others":
        for other in reversed(_others(block.selections, line)):
            text.remove(other.where.line)
    return str(text)
