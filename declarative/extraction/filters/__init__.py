"""The one table of filters, which are also the plan language's functions."""

import re
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from declarative.base.errors import Failure, quoted, unknown
from declarative.base.jsontext import as_text, parse
from declarative.base.limits import Limits
from declarative.base.links import Place
from declarative.extraction.regexes import Timed
from declarative.extraction.values import FAILED, Failed
from declarative.tree.selections import Filter

Function = Callable[[Any, Place], Any]
_PUNCTUATION = "'()[]{}\\,*+=-_?.;:!$&£“”\u060c\u061b\u061f"
_DATE_PARTS = ("year", "months", "days", "hours", "minutes")


class Setup(NamedTuple):
    """`optional` says that the line may match nothing."""

    limits: Limits
    optional: bool = False


class FilterType(NamedTuple):
    """`build` takes a Setup and the inputs, of which the first `required` must be given. It raises ValueError."""

    build: Callable[..., Function]
    inputs: tuple[str, ...] = ()
    required: int = 0
    takes_lists: bool = False
    takes_null: bool = False
    # It gets a `Rich` value as it is, where other filters get the text.
    takes_elements: bool = False


def _text(value: Any) -> str:
    if isinstance(value, dict):
        raise Failure("it works on text, not on an object")
    return as_text(value)


def _on_text(function: Callable[[str], Any]) -> Function:
    return lambda value, _: function(_text(value))


def _simple(function: Callable[[str], Any]) -> FilterType:
    return FilterType(lambda _: _on_text(function))


def _on_elements(module: str, name: str) -> FilterType:
    """A filter without inputs, whose module is imported when a spec uses it."""
    return FilterType(lambda _: getattr(import_module(f"{__name__}.{module}"), name), takes_elements=True)


def _arabic(name: str) -> FilterType:
    return FilterType(lambda _: _on_text(getattr(import_module("declarative.extraction.filters.arabic"), name)))


def _number(setup: Setup, mark: str | None = None) -> Function:
    from declarative.extraction.filters.numbers import NoNumber, read_number

    if mark not in (None, ".", ","):
        raise ValueError(f'the decimal mark is "." or ",", not {quoted(mark)}')

    def number(value: Any, place: Place) -> Any:
        if type(value) in (int, float):
            return value
        try:
            return read_number(text, mark, place.lang) if (text := _text(value).strip()) else None
        except NoNumber:
            if setup.optional:
                return None
            raise

    return number


def _date(_: Setup, format: str | None = None) -> Function:
    from declarative.extraction.filters.dates import check_format, read_date

    if format:
        check_format(format)
    return lambda value, place: read_date(text, format, place.lang) if (text := _text(value).strip()) else None


def _url(value: Any, place: Place) -> str | None:
    return place.address(text) if (text := _text(value).strip()) else None


def _match(setup: Setup, regex: str) -> Function:
    search = Timed(regex, setup.limits.regex_timeout).search
    return _on_text(lambda text: found[1 if found.re.groups else 0] if (found := search(text)) else None)


def _replace(setup: Setup, regex: str, text: str) -> Function:
    compiled = Timed(regex, setup.limits.regex_timeout)
    return _on_text(lambda value: compiled.replace(value, text))


def _join(separator: str) -> Function:
    def join(value: Any, _: Place) -> Any:
        if not isinstance(value, list):
            return _text(value)
        return separator.join(_text(item) for item in value if item is not None and item is not FAILED)

    return join


def _json(value: Any, _: Place) -> Any:
    return parse(value) if isinstance(value, str) else value


def _to_number(text: str) -> int | float:
    try:
        return int(text)
    except ValueError:
        if re.fullmatch(r"[-+]?(\d{1,300}\.\d*|\.\d+)", text.strip()):
            return float(text)
        raise Failure("it is not a plain number") from None


def _extract(setup: Setup, patterns: str | tuple[str, ...], name: str = "") -> Function:
    sources = (patterns,) if isinstance(patterns, str) else patterns
    compiled = [Timed(source, setup.limits.regex_timeout) for source in sources]
    return _on_text(lambda text: next((found[0] for each in compiled if (found := each.search(text))), text))


def _translate(characters: str, into: str | None) -> Function:
    table = dict.fromkeys(map(ord, characters), into)
    return _on_text(lambda text: text.translate(table))


def _arabic_datetime(setup: Setup, **sources: str) -> Function:
    from declarative.extraction.filters.arabic import read_datetime

    seconds = setup.limits.regex_timeout
    patterns = {name.removesuffix("_pattern"): Timed(source, seconds) for name, source in sources.items()}
    return _on_text(lambda text: read_datetime(text, patterns))


def _decode_url(text: str) -> str:
    from urllib.parse import unquote

    return unquote(text)


FILTERS = {
    "number": FilterType(_number, ("mark",)),
    "date": FilterType(_date, ("format",)),
    "url": FilterType(lambda _: _url),
    "match": FilterType(_match, ("regex",), 1),
    "replace": FilterType(_replace, ("regex", "text"), 2),
    "trim": _simple(str.strip),
    "lower": _simple(str.lower),
    "upper": _simple(str.upper),
    "join": FilterType(lambda _, sep=", ": _join(sep), ("sep",), takes_lists=True),
    "default": FilterType(
        lambda _, text: lambda value, _: text if value in (None, "") else value, ("text",), 1, takes_null=True
    ),
    "json": FilterType(lambda _: _json),
    "html": _simple(str),
    "table": _on_elements("tables", "table"),
    "pairs": _on_elements("tables", "pairs"),
    "article": _on_elements("articles", "article"),
    "markdown": _on_elements("articles", "markdown"),
    "join_text": FilterType(lambda _, sep=" ": _join(sep), ("sep",), takes_lists=True),
    "strip_whitespaces": _simple(lambda text: re.sub(r"\s{2,}", " ", text).strip()),
    "remove_punctuation": FilterType(
        lambda _, punctuation=_PUNCTUATION: _translate(punctuation, " "), ("punctuation",)
    ),
    "remove_chars": FilterType(
        lambda _, characters_to_remove: _translate(characters_to_remove, None), ("characters_to_remove",), 1
    ),
    "to_number": _simple(_to_number),
    "decode_url": _simple(_decode_url),
    "extract_from_text": FilterType(_extract, ("patterns", "name"), 1),
    "remove_repeated_letters": _simple(lambda text: re.sub(r"([^\W\d_])\1{2,}", r"\1\1", text)),
    "remove_arabic_noise": _arabic("remove_noise"),
    "normalize_arabic_letters": _arabic("normalize_letters"),
    "remove_stop_words": _arabic("remove_stop_words"),
    "arabic_datetime": FilterType(_arabic_datetime, tuple(f"{part}_pattern" for part in _DATE_PARTS)),
}


def filter_type(name: str, called: str = "filter") -> FilterType:
    """Raises ValueError."""
    if name not in FILTERS:
        raise ValueError(unknown(called, name, FILTERS))
    return FILTERS[name]


def inputs_from(name: str, arguments: list[str]) -> Mapping[str, Any]:
    """Name a filter's arguments. Raises ValueError."""
    kind = filter_type(name)
    if not kind.required <= len(arguments) <= len(kind.inputs):
        usage = [word.upper() if at < kind.required else f"[{word.upper()}]" for at, word in enumerate(kind.inputs)]
        raise ValueError(f"{name} takes {' '.join(usage) or 'no arguments'}; quote an argument that has spaces")
    return dict(zip(kind.inputs, arguments, strict=False))


def compile_filter(stage: Filter, setup: Setup, fail: Callable[[Filter, str, Place], None]) -> Function:
    """A function that maps over lists, and gives FAILED for each value that it reports to `fail`.

    Raises ValueError.
    """
    kind = FILTERS[stage.name]
    function = kind.build(setup, **stage.inputs)

    def apply(value: Any, place: Place) -> Any:
        if value is FAILED or (value is None and not kind.takes_null):
            return value
        if isinstance(value, list) and not kind.takes_lists:
            return [apply(item, place) for item in value]
        try:
            return function(value, place)
        except (Failure, ValueError) as error:
            fail(stage, f"{stage.name} failed on {quoted(as_text(without_failures(value)))}: {error}", place)
            return FAILED

    return apply


def without_failures(value: Any) -> Any:
    if isinstance(value, list):
        return [without_failures(item) for item in value]
    return None if isinstance(value, Failed) else value
