"""The one table of filters, which are also the plan language's functions."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from declarative.base.errors import Failure, quoted, unknown
from declarative.base.jsontext import as_text
from declarative.base.limits import Limits
from declarative.base.links import Place
from declarative.base.source import Span
from declarative.extraction.elements import Element, Rich
from declarative.extraction.filters import text as texts
from declarative.extraction.regexes import Timed
from declarative.extraction.values import FAILED
from declarative.tree.selections import Filter, Gives

Function = Callable[[Any, Place], Any]
_DATE_PARTS = ("year", "months", "days", "hours", "minutes")


class Setup(NamedTuple):
    """What a filter is told of its line. `optional` says that the line may match nothing."""

    limits: Limits
    optional: bool = False
    field: str = ""


class FilterType(NamedTuple):
    """`build` takes a Setup and the inputs, of which the first `required` must be given. It raises ValueError."""

    build: Callable[..., Function]
    inputs: tuple[str, ...] = ()
    required: int = 0
    takes_lists: bool = False
    # Otherwise it works on each item, unless this says that a list is one value.
    is_one_value: Callable[[list[Any]], bool] | None = None
    takes_null: bool = False
    # It gets a `Rich` value as it is, where other filters get the text.
    takes_elements: bool = False
    # Its arguments are any number of OLD=NEW.
    takes_pairs: bool = False
    gives: Gives = Gives.TEXT
    picks_a_part: bool = False
    # Its name was written with `?`, so it gives null where it would fail.
    may_fail: bool = False

    def stage(self, name: str, inputs: Mapping[str, Any], where: Span) -> Filter:
        """The filter as it stands in the tree, with all that others need to know of it."""
        return Filter(name, inputs, where, self.gives, self.picks_a_part, self.takes_null, self.takes_lists)


def _text(value: Any) -> str:
    if isinstance(value, Element):
        return value.text
    if isinstance(value, dict):
        raise Failure("it works on text, not on an object")
    return as_text(value)


def _on_text(function: Callable[[str], Any]) -> Function:
    return lambda value, _: function(_text(value))


def _simple(function: Callable[[str], Any], gives: Gives = Gives.TEXT) -> FilterType:
    """A filter on text that has no inputs."""
    return FilterType(lambda _: _on_text(function), gives=gives)


def _on_elements(module: str, name: str, gives: Gives) -> FilterType:
    """A filter without inputs, whose module is imported when a spec uses it."""
    return FilterType(lambda _: getattr(import_module(f"{__name__}.{module}"), name), takes_elements=True, gives=gives)


def _arabic(name: str) -> FilterType:
    return FilterType(lambda _: _on_text(getattr(import_module(f"{__name__}.arabic"), name)))


def _number(setup: Setup, mark: str | None = None) -> Function:
    from declarative.extraction.filters.false_numbers import names_a_price
    from declarative.extraction.filters.number_filter import number
    from declarative.extraction.filters.numbers import NoNumber

    if mark not in (None, ".", ","):
        raise ValueError(f'the decimal mark is "." or ",", not {quoted(mark)}')
    is_price = names_a_price(setup.field)

    def apply(value: Any, place: Place) -> Any:
        if type(value) in (int, float):
            return value
        try:
            return number(value, _text(value).strip(), mark, place, is_price=is_price)
        except NoNumber:
            if setup.optional:
                return None
            raise

    return apply


def _date(_: Setup, format: str | None = None) -> Function:
    from declarative.extraction.filters.dates import check_format, read_date

    if format:
        check_format(format)

    def apply(value: Any, place: Place) -> str | None:
        text = _text(value).strip()
        if not text:
            return None
        return read_date(text, format, place.lang)

    return apply


def _url(_: Setup) -> Function:
    from declarative.extraction.filters.urls import read_url

    def apply(value: Any, place: Place) -> str | None:
        if isinstance(value, Element):
            return read_url(value.text.strip(), value.attribute.lower(), place)
        return read_url(_text(value).strip(), "", place)

    return apply


def _match(setup: Setup, regex: str) -> Function:
    return _on_text(partial(texts.first_group, Timed(regex, setup.limits.regex_timeout)))


def _replace(setup: Setup, regex: str, text: str) -> Function:
    compiled = Timed(regex, setup.limits.regex_timeout)
    return _on_text(lambda value: compiled.replace(value, text))


def _join(separator: str) -> Function:
    def join(value: Any, _: Place) -> Any:
        if not isinstance(value, list):
            return _text(value)
        return separator.join(_text(item) for item in value if item is not None and item is not FAILED)

    return join


def _default(_: Setup, text: str) -> Function:
    def apply(value: Any, _: Place) -> Any:
        if value in (None, ""):
            return text
        return value

    return apply


def _map(_: Setup, pairs: Mapping[str | None, Any] | str) -> Function:
    """The key None stands for all other values."""
    if isinstance(pairs, str):
        raise ValueError("map is no function of a plan; use replace")
    if not pairs:
        raise ValueError("map takes OLD=NEW…, as in One=1 'Sold out'=0 *=null")

    def apply(text: str) -> Any:
        for key in (text, text.strip(), None):
            if key in pairs:
                return pairs[key]
        raise Failure("it is not among the listed values; list it, or end with *=VALUE for all others")

    return _on_text(apply)


def _text_of_markup(text: str) -> str:
    from declarative.extraction.documents import html

    page = html.parse(html.as_page(text))
    return html.HTML.tidy_text(page.select_one("body") or page)


def _json(_: Setup) -> Function:
    from declarative.extraction.documents import loose_json
    from declarative.extraction.page_data.positions import USE_PAGE_DATA, holds_positions, is_nuxt_script

    def apply(value: Any, _: Place) -> Any:
        data = value.text if isinstance(value, Rich) else value
        if isinstance(data, str):
            data = loose_json.parse(data)
        if holds_positions(data) or (isinstance(data, list) and is_nuxt_script(value)):
            raise Failure(USE_PAGE_DATA)
        return data

    return apply


def _page_data(_: Setup) -> Function:
    from declarative.extraction.page_data.pages import page_data

    return page_data


def _is_one_value(items: list[Any]) -> bool:
    from declarative.extraction.page_data.positions import holds_positions

    return holds_positions(items)


def _extract(setup: Setup, patterns: str | tuple[str, ...], name: str = "") -> Function:
    """Plans may give a `name`, which changes nothing."""
    if isinstance(patterns, str):
        patterns = (patterns,)
    regexes = [Timed(pattern, setup.limits.regex_timeout) for pattern in patterns]
    return _on_text(partial(texts.first_match, regexes))


def _remove_punctuation(_: Setup, punctuation: str = texts.PUNCTUATION) -> Function:
    return _on_text(texts.replacing(punctuation, " "))


def _remove_chars(_: Setup, characters_to_remove: str) -> Function:
    return _on_text(texts.replacing(characters_to_remove, ""))


def _arabic_datetime(setup: Setup, **sources: str) -> Function:
    from declarative.extraction.filters.arabic import read_datetime

    seconds = setup.limits.regex_timeout
    patterns = {name.removesuffix("_pattern"): Timed(source, seconds) for name, source in sources.items()}
    return _on_text(lambda text: read_datetime(text, patterns))


FILTERS = {
    "number": FilterType(_number, ("mark",), takes_elements=True, gives=Gives.NUMBER),
    "date": FilterType(_date, ("format",), gives=Gives.DATE),
    "url": FilterType(_url, takes_elements=True, gives=Gives.URL),
    "match": FilterType(_match, ("regex",), required=1, picks_a_part=True),
    "replace": FilterType(_replace, ("regex", "text"), required=2),
    "trim": _simple(str.strip),
    "lower": _simple(str.lower),
    "upper": _simple(str.upper),
    "join": FilterType(lambda _, sep=", ": _join(sep), ("sep",), takes_lists=True),
    "default": FilterType(_default, ("text",), required=1, takes_null=True),
    "map": FilterType(_map, ("pairs",), required=1, takes_pairs=True),
    "text": _simple(_text_of_markup),
    "json": FilterType(_json, takes_elements=True, is_one_value=_is_one_value, gives=Gives.DATA),
    "page_data": FilterType(_page_data, takes_elements=True, is_one_value=_is_one_value, gives=Gives.DATA),
    "html": _simple(str, Gives.HTML),
    "table": _on_elements("tables", "table", Gives.ROWS),
    "pairs": _on_elements("tables", "pairs", Gives.PAIRS),
    "article": _on_elements("articles", "article", Gives.PROSE),
    "markdown": _on_elements("articles", "markdown", Gives.PROSE),
    "join_text": FilterType(lambda _, sep=" ": _join(sep), ("sep",), takes_lists=True),
    "strip_whitespaces": _simple(texts.strip_whitespaces),
    "remove_punctuation": FilterType(_remove_punctuation, ("punctuation",)),
    "remove_chars": FilterType(_remove_chars, ("characters_to_remove",), required=1),
    "to_number": _simple(texts.to_number, Gives.NUMBER),
    "decode_url": _simple(texts.decode_url),
    "extract_from_text": FilterType(_extract, ("patterns", "name"), required=1),
    "remove_repeated_letters": _simple(texts.remove_repeated_letters),
    "remove_arabic_noise": _arabic("remove_noise"),
    "normalize_arabic_letters": _arabic("normalize_letters"),
    "remove_stop_words": _arabic("remove_stop_words"),
    "arabic_datetime": FilterType(_arabic_datetime, tuple(f"{part}_pattern" for part in _DATE_PARTS), gives=Gives.DATE),
}


def filter_type(name: str, called: str = "filter") -> FilterType:
    """Return the filter of this name. `called` is the language's word for a filter. Raises ValueError."""
    bare = name.removesuffix("?")
    if bare not in FILTERS:
        raise ValueError(unknown(called, bare, FILTERS))
    return FILTERS[bare]._replace(may_fail=bare != name)


def inputs_from(name: str, arguments: list[str]) -> Mapping[str, Any]:
    """Name a filter's arguments. Raises ValueError."""
    kind = filter_type(name)
    if not kind.required <= len(arguments) <= len(kind.inputs):
        usage = [word.upper() for word in kind.inputs[: kind.required]]
        usage += [f"[{word.upper()}]" for word in kind.inputs[kind.required :]]
        raise ValueError(f"{name} takes {' '.join(usage) or 'no arguments'}; quote an argument that has spaces")
    return dict(zip(kind.inputs, arguments, strict=False))
