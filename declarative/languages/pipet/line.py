"""One query line of pipet: its name, its query and its pipe."""

import re
import unicodedata
from typing import NamedTuple

from declarative.base.errors import Span, SpecError
from declarative.base.scanning import bracket_end, quote_end
from declarative.languages import words
from declarative.languages.context import Context
from declarative.tree.queries import Css, Itself, JmesPath, Path, Query, XPath
from declarative.tree.selections import Command, Read, Stage
from declarative.tree.spec import Reach

_NAME = re.compile(r"([^\s:\[\]?]+)(\[\])?(\?)?(\[\])?:(?:\s+|$)")
_PSEUDO = re.compile(r"""::(?:attr\(\s*["']?([^()\s"']+)["']?\s*\)|(text)|(html))\s*$""", re.IGNORECASE)
_PREFIX = re.compile(r"(xpath|jmespath)=\s*", re.IGNORECASE)
_LONGEST_LINE = 20_000


class Label(NamedTuple):
    name: str = ""
    many: bool = False
    optional: bool = False


class Target(NamedTuple):
    """`read` is None unless a pseudo-element states it."""

    queries: tuple[Query, ...]
    read: Read | None = None
    attribute: str = ""


def text_of(where: Span) -> str:
    return where.source.text[where.start : where.start + where.length]


def _trimmed(where: Span, start: int, end: int) -> Span:
    text = text_of(where)[start:end]
    kept = text.strip()
    if kept.endswith("\\") and text.lstrip() != kept:  # an escaped space
        kept += " "
    return where.part(start + len(text) - len(text.lstrip()), len(kept))


def after(where: Span, count: int) -> Span:
    return _trimmed(where, count, where.length)


def split_label(where: Span) -> tuple[Label, Span]:
    found = _NAME.match(text_of(where))
    if not found or not all(c in "_-" or unicodedata.category(c)[0] in "LMN" for c in found[1]):
        return Label(), where
    if found[1].startswith("_"):
        raise SpecError.at(where.part(0, len(found[1])), 'a name cannot start with "_"')
    if found.end() == where.length:
        raise SpecError.at(where, "a query must follow the name")
    return Label(found[1], bool(found[2] or found[4]), bool(found[3])), after(where, found.end())


def _is_pipe(text: str, index: int, spaced_only: bool, in_query: bool) -> bool:
    before, following = text[index - 1 : index] if index else "", text[index + 1 : index + 2]
    if not in_query:
        return True
    if spaced_only:
        return before.isspace() and (following.isspace() or not following)
    return not (following in ("@", "#") or (following.isascii() and following.isdigit()))


def split_pipe(where: Span, is_parent: bool = False) -> list[Span]:
    """The query and each stage. On a parent, only a bar with a space beside it starts a stage."""
    text = text_of(where)
    if "|" in text and len(text) > _LONGEST_LINE:
        raise SpecError.at(where, f"a line with a pipe can have at most {_LONGEST_LINE:,} characters")
    spaced_only = _PREFIX.match(text) is not None
    cuts, index, openers = [-1], 0, "\"'`([{"
    while "|" in text and index < len(text):
        character, in_query = text[index], len(cuts) == 1
        end = None
        if character == "\\" or text.startswith("||", index):
            end = index + 2
        elif character == "|":
            tight = in_query and is_parent and not (text[index - 1].isspace() or text[index + 1 : index + 2].isspace())
            if not tight and _is_pipe(text, index, spaced_only, in_query):
                cuts.append(index)
        elif character in openers and (in_query or character not in "[{"):
            if character == "'" and not in_query:  # in a shell, a backslash is plain in these
                end = text.find("'", index + 1) + 1 or None
            else:
                end = bracket_end(text, index) if character in "([{" else quote_end(text, index)
            if end is None and text.count(character, index) > 100:
                openers = openers.replace(character, "")  # or so many that never close would take quadratic time
        index = end or index + 1
    return [_trimmed(where, start + 1, end) for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]


def read_stage(where: Span, context: Context) -> Stage:
    text = text_of(where)
    if not text:
        raise SpecError.at(where, "this pipe has an empty stage")
    if not text.startswith("@"):
        context.use(Reach.COMMAND, text, where)
        return Command(text, where)
    from declarative.extraction.filters import inputs_from

    name, *arguments = words.split(where)[0]
    with context.at(name.where):
        inputs = inputs_from(name.text[1:].lower(), [argument.text for argument in arguments])
    return context.filter(name.text[1:].lower(), inputs, where)


def read_target(where: Span, context: Context) -> Target:
    text = text_of(where)
    if not text:
        raise SpecError.at(where, "a query is missing here")
    target = Target((Css(text), Path(text)))
    if prefix := _PREFIX.match(text):
        target = Target(((XPath if prefix[1].lower() == "xpath" else JmesPath)(text[prefix.end() :]),))
    elif pseudo := _PSEUDO.search(text):
        selector = text[: pseudo.start()].strip()
        read = Read.ATTRIBUTE if pseudo[1] else Read.OWN_TEXT if pseudo[2] else Read.OUTER
        target = Target((Css(selector) if selector else Itself(),), read, pseudo[1] or "")
    context.check_queries(target.queries, where)
    return target
