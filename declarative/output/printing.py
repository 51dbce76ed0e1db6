"""The result as text, JSON or a template, and standard output."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from declarative.base.errors import ClosedPipe, Failure, printable
from declarative.base.jsontext import as_text, indented
from declarative.base.limits import Limits
from declarative.languages import read_text
from declarative.runs.options import Options
from declarative.tree.spec import Spec

_ESCAPE = re.compile(r'\\(?:x([0-9a-fA-F]{2})|u(?![dD][89a-fA-F])([0-9a-fA-F]{4})|([nrt\\"]))')
_LETTERS = {"n": "\n", "r": "\r", "t": "\t"}


class Form(Enum):
    TEXT = auto()
    JSON = auto()
    LINES = auto()
    TEMPLATE = auto()


def _separator(written: str) -> str:
    return _ESCAPE.sub(lambda m: _LETTERS.get(m[3], m[3]) if m[3] else chr(int(m[1] or m[2], 16)), written)


def _joined(value: Any, separators: Sequence[str]) -> str:
    if not isinstance(value, list):
        return as_text(value)
    inner = separators[1:]
    parts = [item if isinstance(item, str) else _joined(item, inner) for item in value]
    return (separators[0] if separators else ", ").join(parts)


def _template_path(options: Options, spec: Spec) -> str | None:
    if options.template or options.spec in (None, "-") or options.sandbox:
        return options.template
    beside = Path(options.spec or "").with_suffix(".tpl")
    return str(beside) if beside.is_file() and beside != Path(options.spec or "") else None


class Printer:
    """With `plain`, no template is looked for beside the spec. Making one raises UsageError."""

    def __init__(self, options: Options, spec: Spec, limits: Limits, plain: bool) -> None:
        self._separators = [_separator(written) for written in options.separator]
        self._template: Callable[[Any], str] | None = None
        path = options.template if plain or options.changes else _template_path(options, spec)
        if options.json or options.jsonl:
            self.form = Form.JSON if options.json else Form.LINES
        elif path:
            from declarative.output.templates import compile_template

            self.form = Form.TEMPLATE
            self._template = compile_template(read_text(path, "template", limits.max_spec_size), path)
        else:
            self.form = Form.TEXT if spec.prints_text or options.separator or options.changes else Form.JSON

    def render(self, result: Any) -> str:
        """Raises Failure."""
        if self._template:
            return self._template(result)
        if self.form is Form.JSON:
            return indented(result) + "\n"
        while isinstance(result, list) and len(result) == 1 and isinstance(result[0], list):
            result = result[0]
        return text + "\n" if (text := _joined(result, self._separators)) else ""


@cache
def _standard_output() -> BinaryIO:
    """With a buffer even under PYTHONUNBUFFERED, since without one a write may take only a part and not say why."""
    if sys.__stdout__ is None:
        raise ClosedPipe("standard output is closed")
    return open(sys.__stdout__.fileno(), "wb", 1 << 16, closefd=False)


def write_out(data: str | bytes, flush: bool = True, coloured: bool = False) -> None:
    """Write to standard output, in UTF-8 whatever the locale. Raises Failure.

    A terminal gets no control character, unless the text is `coloured` and so has been made safe already.
    """
    try:
        stream = _standard_output()
        if not coloured and is_terminal():
            data = printable((data.decode() if isinstance(data, bytes) else data).replace("\r\n", "\n"))
        stream.write(data if isinstance(data, bytes) else data.encode(errors="surrogateescape"))
        if flush:
            stream.flush()
    except BrokenPipeError:
        raise ClosedPipe("standard output is closed") from None
    except OSError as error:
        raise Failure(f"cannot write to standard output: {error.strerror}") from None


@cache
def is_terminal() -> bool:
    return sys.__stdout__ is not None and sys.__stdout__.isatty()


def wants_colour() -> bool:
    return is_terminal() and not os.environ.get("NO_COLOR")
