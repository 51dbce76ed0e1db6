"""The pipet language, with our additions: blocks of a resource line and indented queries."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from urllib.parse import unquote_plus

from msgspec import Struct, field, structs

from declarative.base import links
from declarative.base.errors import Fault, Span, SpecError, nearest, quoted
from declarative.languages import dialects, words
from declarative.languages.context import Context
from declarative.languages.pipet.curl import read_curl
from declarative.languages.pipet.line import Label, after, read_stage, read_target, split_label, split_pipe, text_of
from declarative.tree.dialect import NAMED
from declarative.tree.queries import Script
from declarative.tree.requests import Axis, RequestOptions, RequestTemplate, fill, slots
from declarative.tree.selections import (
    Command,
    Filter,
    Follow,
    Layout,
    Need,
    NextCount,
    NextCursor,
    NextLink,
    Paging,
    Read,
    Selection,
)
from declarative.tree.spec import Block, Spec

_KINDS = ("curl", "playwright", "browser")
_OPENER = re.compile(r"(curl|playwright|browser)(?:\.exe)?(?=\s|$)", re.IGNORECASE)
_SECOND_OPENER = re.compile(r"(curl(\.exe)?|playwright)\s|browser\s+['\"]?(https?://|\{\{)", re.IGNORECASE)
_PARAMETER = re.compile(r"\?([^\s=+]+)\s*(\+?)=\s*")
_PLAIN_PAGES = 3


class _Line(Struct):
    indent: str
    where: Span
    children: deque["_Line"] = field(default_factory=deque)


class _RawBlock(Struct):
    kind: str
    where: Span
    words: list[words.Word]
    lines: list[_Line] = []


def _open_block(where: Span) -> tuple[_RawBlock, int]:
    line = text_of(where)
    if not (opener := _OPENER.match(line)):
        first = line.split()[0]
        close = nearest(first, _KINDS)
        hint = f'; did you mean "{close}"?' if close else "; an empty line ends the block before it"
        raise SpecError.at(where.part(0, len(first)), f"a block opens with curl, playwright or browser{hint}")
    rest = Span(where.source, where.start + opener.end(), len(where.source.text) - where.start - opener.end())
    found, end = (words.split_windows if words.is_windows_form(line) else words.split)(rest)
    return _RawBlock(opener[1].lower(), where, found), end


def _raw_blocks(context: Context) -> Iterator[_RawBlock]:
    text, start = context.source.text, 0
    block: _RawBlock | None = None
    margin, skipping = "", False
    while start <= len(text):
        end = len(text) if (end := text.find("\n", start)) < 0 else end
        line = text[start:end]
        where = after(Span(context.source, start, len(line)), 0)
        indent = line[: where.start - start]
        if not where.length:
            if block:
                yield block
            block, skipping = None, False
        elif skipping or line.lstrip().startswith("//"):
            pass
        elif block:
            block.lines.append(_Line(indent.removeprefix(margin), where))
        else:
            margin, skipping = indent, True
            with context.collecting():
                block, end = _open_block(where)
                skipping = False
        start = end + 1
    if block:
        yield block


def _is_next(line: _Line) -> bool:
    return re.match(r">(\s|$)", text_of(line.where)) is not None


def _is_follow(line: _Line) -> bool:
    return text_of(line.where).startswith(">>")


def _nest(lines: list[_Line], context: Context) -> Sequence[_Line]:
    top: deque[_Line] = deque()
    levels = [("", top)]
    for line in lines:
        if not line.indent and _is_next(line):  # it may stand anywhere, and ends no parent
            top.appendleft(line)
            continue
        indent, siblings = levels[-1]
        if line.indent != indent and line.indent.startswith(indent):
            if not siblings or _is_next(siblings[-1]):
                raise SpecError.at(line.where, "this line is indented, but under no query")
            levels.append((line.indent, siblings[-1].children))
            context.check_depth(len(levels), line.where)
        while levels and levels[-1][0] != line.indent:
            levels.pop()
        if not levels:
            mixed = len(set(indent + line.indent)) > 1
            reason = "it mixes tabs and spaces with the lines above" if mixed else "no line above has the same indent"
            raise SpecError.at(line.where, f"cannot tell where this line belongs: {reason}")
        siblings = levels[-1][1]
        (siblings.appendleft if _is_next(line) else siblings.append)(line)
    return top


class _Keys:
    """The keys of one object. An unnamed line's key gets a number when it repeats, and gives way to names."""

    def __init__(self, lines: Sequence[_Line]) -> None:
        self._reserved = set(self._names(lines))
        self._taken: dict[str, int] = {}

    def _names(self, lines: Sequence[_Line]) -> Iterator[str]:
        for line in lines:
            if _is_follow(line):
                yield from self._names(line.children)
            elif name := _name(line):
                yield name

    def take(self, name: str, query: str, where: Span) -> str:
        if name in self._taken:
            raise SpecError.at(where.part(0, len(name)), f"the name {quoted(name)} is used twice in one object")
        key = name or query
        while key in self._taken or (not name and key in self._reserved):
            self._taken[query] = self._taken.get(query, 1) + 1
            key = f"{query}_{self._taken[query]}"
        self._taken[key] = 1
        return key


def _name(line: _Line) -> str:
    try:
        return split_label(line.where)[0].name
    except SpecError:  # told when the line itself is read
        return ""


class _BlockReader:
    def __init__(self, raw: _RawBlock, context: Context) -> None:
        self._raw = raw
        self._context = context
        self._named = any(_name(line) for line in raw.lines)
        self._layout = Layout.OBJECT if self._named else Layout.LIST

    def _leaf(self, where: Span, label: Label, is_parent: bool = False, is_link: bool = False) -> Selection:
        query, *pipe = split_pipe(where, is_parent)
        stages = tuple(read_stage(stage, self._context) for stage in pipe)
        target = read_target(query, self._context)
        on_json = is_parent and bool(stages) and isinstance(stages[-1], Filter) and stages[-1].name == "json"
        if is_parent and not on_json and (stages or target.read):
            problem = "a pipe, unless it ends in @json" if stages else "::attr, ::text or ::html"
            raise SpecError.at(pipe[0] if stages else query, f"a line with children cannot have {problem}")
        if stages:
            read = Read.OUTER if isinstance(stages[0], Command) else Read.TEXT
        else:
            read = Read.HREF if is_link else Read.TEXT
        optional = label.optional or any(isinstance(stage, Filter) and stage.name == "default" for stage in stages)
        many = label.many or is_parent
        return Selection(
            key=text_of(query),
            where=where,
            queries=target.queries,
            many=many,
            read=target.read or read,
            attribute=target.attribute,
            tidy=self._named,
            reparse=not self._named and not is_link and not on_json,
            missing=[] if many else None if self._named else "",
            need=Need.OPTIONAL if optional else Need.REQUIRED if self._named else Need.EXPECTED,
            stages=stages,
            layout=self._layout,
            on_json=on_json,
        )

    def _paging(self, line: _Line) -> Paging:
        where = after(line.where, 1)
        if not (found := _PARAMETER.match(text_of(where))):
            return NextLink(self._leaf(where, Label(optional=True), is_link=True))
        name, rest = unquote_plus(found[1]), after(where, found.end())
        if not found[2]:
            return NextCursor(name, structs.replace(self._leaf(rest, Label(optional=True)), reparse=False))
        if not re.fullmatch("-?[0-9]{1,18}", text_of(rest)) or not int(text_of(rest)):
            raise SpecError.at(rest, "a whole number other than 0 must follow +=")
        return NextCount(name, int(text_of(rest)), where)

    def _follow(self, line: _Line, keys: _Keys) -> Selection:
        if not self._named:
            raise SpecError.at(line.where, ">> needs a block with at least one named line")
        if all(map(_is_next, line.children)):
            raise SpecError.at(line.where, ">> needs indented lines to run on the page that it follows")
        from declarative.extraction.filters import FILTERS

        children, paging = self._lines(line.children, keys, may_page=True)
        for child in children if paging else ():
            joins = [
                stage for stage in child.stages[:-1] if isinstance(stage, Filter) and FILTERS[stage.name].takes_lists
            ]
            if child.many and joins:
                raise SpecError.at(joins[0].where, "in a list that gathers from several pages, a join must come last")
        optional = all(child.need is Need.OPTIONAL for child in children)
        link = self._leaf(after(line.where, 2), Label(optional=optional), is_link=True)
        return structs.replace(link, children=children, follow=Follow(paging=paging, may_be_gone=optional))

    def _selection(self, line: _Line, keys: _Keys) -> Selection:
        if _SECOND_OPENER.match(text_of(line.where)) and not line.indent:
            raise SpecError.at(line.where, "a new block needs an empty line before it")
        if _is_follow(line):
            return self._follow(line, keys)
        label, rest = split_label(line.where)
        if text_of(rest).startswith(">"):
            raise SpecError.at(
                rest, '"> " and ">>" begin a line of their own, with no name and with a space after them'
            )
        children = self._lines(line.children, _Keys(line.children), may_page=False)[0] if line.children else None
        leaf = self._leaf(rest, label, is_parent=children is not None)
        return structs.replace(leaf, key=keys.take(label.name, leaf.key, line.where), children=children)

    def _lines(
        self, lines: Sequence[_Line], keys: _Keys, may_page: bool
    ) -> tuple[tuple[Selection, ...], Paging | None]:
        selections, paging = [], None
        for line in lines:
            with self._context.collecting():
                if not _is_next(line):
                    selections.append(self._selection(line, keys))
                elif may_page:
                    found = self._paging(line)
                    paging = paging or found  # they are listed last first
                else:
                    raise SpecError.at(line.where, "a next-page line stands in column 1, or directly under >>")
        return tuple(selections), paging

    def _scripts(self) -> tuple[Selection, ...]:
        keys = _Keys(self._raw.lines)
        selections: list[Selection] = []
        for line in self._raw.lines:
            if _is_next(line):
                self._context.warnings.append(Fault(line.where, "a next-page line has no effect in a playwright block"))
                continue
            with self._context.collecting():
                if _SECOND_OPENER.match(text_of(line.where)):
                    raise SpecError.at(line.where, "a new block needs an empty line before it")
                label, rest = split_label(line.where)
                code, *pipe = split_pipe(rest)
                stages = tuple(read_stage(stage, self._context) for stage in pipe)
                key, script = keys.take(label.name, text_of(code), line.where), Script(text_of(code), len(selections))
                need = Need.OPTIONAL if label.optional else Need.EXPECTED
                selections.append(Selection(key, rest, (script,), stages=stages, need=need))
        return tuple(selections)

    def _check_count(self, paging: NextCount, request: RequestTemplate, axes: tuple[Axis, ...]) -> None:
        values = self._context.values | {axis.name: axis.values[0] for axis in axes}
        value = links.parameter(fill(request.url, values), paging.parameter)
        is_unknown = self._context.inputs.checking and any(slots(request.url))
        if not re.fullmatch("-?[0-9]{1,18}", value or "") and not is_unknown:
            raise SpecError.at(paging.where, f"the URL must hold a first number for it, as in ?{paging.parameter}=1")

    def read(self) -> Block:
        raw, context = self._raw, self._context
        scripted = raw.kind == "playwright"
        selections: tuple[Selection, ...] = ()
        paging = None
        with context.collecting():
            if scripted:
                selections = self._scripts()
            else:
                lines = _nest(raw.lines, context)
                selections, paging = self._lines(lines, _Keys(lines), may_page=True)
        request, axes = read_curl(raw.words, raw.where, context)
        request = context.rendered(request, raw.where, asked=raw.kind != "curl")
        manner: RequestOptions = request.manner
        if scripted:
            request = structs.replace(request, scripts=tuple(selection.queries[0].text for selection in selections))
        if isinstance(paging, NextCount):
            self._check_count(paging, request, axes)
        return Block(
            where=raw.where,
            source=request,
            selections=selections,
            dialect=NAMED if self._named else dialects.PIPET,
            layout=self._layout,
            axes=axes,
            paging=paging,
            max_pages=None if self._named else _PLAIN_PAGES,
            shows_variables=self._named and not scripted,
            barrier=manner.save_cookies is not None or request.method != "GET",
        )


def read(context: Context) -> Spec:
    blocks = []
    for raw in _raw_blocks(context):
        with context.collecting():
            blocks.append(_BlockReader(raw, context).read())
    if not blocks and not context.faults:
        raise SpecError.at(Span(context.source), "the spec has no block; one opens with a line such as: curl URL")
    return Spec(context.source, tuple(blocks), prints_text=all(block.layout is Layout.LIST for block in blocks))
