"""One reader for each language: from text to the tree. No Scrapy and no network."""

import re
import shlex
import sys
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from msgspec import structs

from declarative.base.diagnostics import Code, Diagnostic, Problem, Severity, diagnostic, in_order
from declarative.base.errors import SpecError, UsageError, reason_of, unknown
from declarative.base.limits import Limits
from declarative.base.source import Source, Span
from declarative.languages.context import MOST_FAULTS, Context, Inputs, TooManyFaults
from declarative.languages.row_fields import dialect_with_row_fields
from declarative.tree.spec import Spec

__all__ = ["EXTENSIONS", "LANGUAGES", "Inputs", "language_of_text", "load", "read_source", "read_text", "to_source"]

# Each module has `read(Context) -> Spec`, and is imported when a spec needs it.
LANGUAGES = {"pipet": "pipet", "plan": "plan", "colibri": "colibri", "pattern": "pattern", "web-parser": "web_parser"}
# The content tells the two JSON languages apart.
EXTENSIONS = {".pipet": "pipet", ".yaml": "plan", ".yml": "plan", ".pattern": "pattern", ".json": None}
_JSON_START = re.compile(r"(?:\s|//[^\n]*+|/\*(?s:.*?)\*/)*+([\[{])")
_ALIASES = {"yaml": "plan", "yml": "plan", "webparser": "web-parser", "web_parser": "web-parser", "json": None}


def _refuse_added_extension(path: str) -> None:
    """Notepad saves `shop.pipet` as `shop.pipet.txt`, and Windows does not show the `.txt`. Raises UsageError."""
    file = Path(path)
    if file.suffix.lower() == ".txt" and Path(file.stem).suffix.lower() in EXTENSIONS:
        hint = f'rename it to {file.stem}, or in Notepad save it again with the type "All files"'
        raise UsageError(Problem(f"the spec was saved as {path}", hint))


def read_text(path: str, what: str, limit: int) -> str:
    """A file that a user wrote; `-` is standard input. Raises UsageError."""
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        if what == "spec" and path.lower().startswith(("http://", "https://", "www.")):
            hint = f"to write a spec for that page, run: declarative init {shlex.quote(path)}"
            raise UsageError(Problem(f"{path} is an address, and not a spec", hint)) from None
        if what == "spec" and isinstance(error, FileNotFoundError) and Path(f"{path}.txt").is_file():
            _refuse_added_extension(f"{path}.txt")
        raise UsageError(f"{path}: cannot read the {what}: {reason_of(error)}") from None
    if len(data) > limit:
        raise UsageError(f"{path}: the {what} is larger than {limit:,} bytes (DECLARATIVE_MAX_SPEC_SIZE)")
    encoding = "utf-8-sig"
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):  # as Windows PowerShell writes what is redirected
        encoding = "utf-16"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: the {what} is not in UTF-8; save it with that encoding") from None


def to_source(text: str, name: str) -> Source:
    return Source(name, re.sub(r"\r\r?\n|\r", "\n", text).removeprefix("\ufeff"))


def read_source(path: str, limits: Limits) -> Source:
    text = read_text(path, "spec", limits.max_spec_size)
    if path == "-":
        return to_source(text, "<stdin>")
    return to_source(text, path)


def language_of_text(text: str) -> str | None:
    """For a spec that has no file name. None may still be one of the JSON languages."""
    text = text.lstrip("\ufeff \t\r\n")
    if re.match(r"(//.*\s*)*+(curl|browser|playwright|login|sitemap|crawl)\b", text, re.IGNORECASE):
        return "pipet"
    if text.startswith("<"):
        return "pattern"
    if "interactions:" in text:
        return "plan"
    return None


def _language(source: Source, lang: str | None) -> str:
    suffix = Path(source.name).suffix.lower()
    chosen = EXTENSIONS.get(suffix)
    if lang:
        chosen = _ALIASES.get(lang.lower(), lang.lower())
    if chosen:
        if chosen not in LANGUAGES:
            raise UsageError(unknown("language", chosen, LANGUAGES))
        return chosen
    start = _JSON_START.match(source.text)
    if start and start[1] == "[":
        return "web-parser"
    if start or lang or suffix == ".json":
        return "colibri"  # whose reader says what is wrong, if it is no JSON
    _refuse_added_extension(source.name)
    raise UsageError(
        f"{source.name}: cannot tell its language; name the file {', '.join(EXTENSIONS)},"
        f" or give --lang {' | '.join(LANGUAGES)}"
    )


def _unused_variables(context: Context, language: str) -> Iterator[Diagnostic]:
    for name in context.inputs.variables:
        # A plan's variables are filled in as it runs, and its scripts and settings may name them.
        is_named = language == "plan" and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", context.source.text)
        if name not in context.used_variables and not is_named and not context.faults:
            message = f"--var {name} has no effect: {context.source.name} does not use it"
            yield diagnostic(message, Code.SPEC_VARIABLE, severity=Severity.WARNING)


def load(source: Source, inputs: Inputs) -> Spec:
    """Raises UsageError, or SpecError with every fault that can be found."""
    if len(source.text) > inputs.limits.max_spec_size:
        raise UsageError(f"{source.name}: the spec is too large (DECLARATIVE_MAX_SPEC_SIZE)")
    if bad := re.search("[\0\ud800-\udfff]", source.text):
        raise SpecError.at(Span(source, bad.start()), "this is not UTF-8 text", "save the spec with that encoding")
    language = _language(source, inputs.lang)
    if inputs.url is not None and language != "pattern":
        raise UsageError(f"--url is for patterns; {source.name} names its own pages")
    if inputs.plan is not None and language != "plan":
        raise UsageError(f"--plan is for YAML plans, and {source.name} is not one")
    context = Context(source, inputs)
    spec: Spec | None = None
    with suppress(TooManyFaults), context.collecting():
        try:
            spec = import_module(f"{__name__}.{LANGUAGES[language]}").read(context)
        except RecursionError:
            raise SpecError.at(Span(source), "the spec is nested too deeply") from None
        context.check_size(spec.blocks)
    if inputs.sandbox:
        context.faults += [
            diagnostic(f"the sandbox allows no {use.reach.value}: {use.what}", Code.SPEC_SANDBOX, use.where)
            for use in context.uses
        ]
    faults = tuple(in_order(dict.fromkeys(context.faults))[:MOST_FAULTS])
    is_forbidden = any(fault.code in (Code.SPEC_SANDBOX, Code.SPEC_LIMIT) for fault in faults)
    if spec is None or (faults and (is_forbidden or not spec.blocks or not inputs.skips_faults)):
        raise SpecError(*faults)
    whole: Spec = spec
    warnings = (*context.warnings, *_unused_variables(context, language))[:MOST_FAULTS]
    blocks = tuple(
        structs.replace(block, number=number, dialect=dialect_with_row_fields(block))
        for number, block in enumerate(whole.blocks, 1)
    )
    return structs.replace(
        whole, blocks=blocks, values=context.values, uses=tuple(context.uses), warnings=warnings, faults=faults
    )
