"""Go's html/template, through gotpl."""

from collections.abc import Callable
from functools import cache
from typing import Any

import gotpl

from declarative.base.errors import Failure, UsageError
from declarative.base.jsontext import compact


class _Number(float):
    """A float to Go's functions, as all JSON numbers are, that prints as in JSON and not as 1.234567e+06."""

    exact: int | float

    def __go_format__(self, spec: gotpl.GoFormatSpec) -> str:
        directive = f"%{spec.flags}"
        if spec.width is not None:
            directive += str(spec.width)
        if spec.precision is not None:
            return _printf(f"{directive}.{spec.precision}{spec.verb}", float(self))
        if spec.verb in "vd" and isinstance(self.exact, int):
            return _printf(f"{directive}d", self.exact)
        if spec.verb == "v":
            return _printf(f"{directive}s", compact(self.exact))
        return _printf(f"{directive}{spec.verb}", float(self))


class _Nothing(str):
    """Null, for the functions that print."""

    def __go_format__(self, spec: gotpl.GoFormatSpec) -> str:
        return " " * (spec.width or 0)


@cache
def _builtin(name: str, argument_count: int) -> gotpl.Template:
    """Return a template that calls one of Go's own functions on a list of arguments, which gotpl does not export."""
    arguments = " ".join(f"(index . {number})" for number in range(argument_count))
    return gotpl.Template("{{" + f"{name} {arguments}" + "}}")


def _printf(directive: str, value: Any) -> str:
    return _builtin("printf", 2).render([directive, value])


class _NoFields:
    """Refuses keys. Otherwise `.title` on a text would call Python's method, and any other key print nothing."""

    description: str

    def __gotemplate_lookup__(self, field: str) -> None:
        raise gotpl.TemplateExecutionError(f"{self.description} has no key .{field}")


class _List(_NoFields, list[Any]):
    description = "a list"


class _Text(_NoFields, str):
    description = "a text"


def _for_go(value: Any) -> Any:
    """Return a copy of a JSON value that behaves in a template as Go's decoded JSON does."""
    if isinstance(value, str):
        return _Text(value)
    if isinstance(value, list):
        return _List(map(_for_go, value))
    if isinstance(value, dict):
        return {key: _for_go(item) for key, item in value.items()}
    # A longer integer stays one, since a float would lose its last digits.
    if type(value) is float or (type(value) is int and abs(value) <= 2**53):
        number = _Number(value)
        number.exact = int(value) if value == int(value) else value
        return number
    return value


def _index(value: Any, *keys: Any) -> Any:
    """Go's `index`. The library's own raises when a missing key is printed."""
    for key in keys:
        if isinstance(value, dict):
            value = value.get(key)
        elif value is None:
            raise ValueError(f"cannot index nothing with {key!r}")
        elif not isinstance(value, list | tuple) or isinstance(key, bool) or not isinstance(key, int):
            raise ValueError(f"cannot index this value with {key!r}")
        elif not 0 <= key < len(value):
            raise ValueError(f"index out of range: {key}")
        else:
            value = value[key]
    return value


def _equal(first: Any, *others: Any) -> bool:
    """Go's `eq`: null equals nothing else, and two other values must be of one kind."""
    for other in others:
        kinds = {(isinstance(value, str), isinstance(value, bool)) for value in (first, other)}
        if first is not None and other is not None and len(kinds) > 1:
            raise ValueError("incompatible types for comparison")
        if first == other:
            return True
    return False


def _unequal(first: Any, second: Any) -> bool:
    return not _equal(first, second)


def _printing_no_null(name: str) -> Callable[..., str]:
    """Return Go's function of this name, changed to print nothing for null."""

    def function(*values: Any) -> str:
        return _builtin(name, len(values)).render([_Nothing() if value is None else value for value in values])

    return function


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "index": _index,
    "eq": _equal,
    "ne": _unequal,
    **{name: _printing_no_null(name) for name in ("html", "js", "urlquery", "print", "printf", "println")},
}


def compile_template(text: str, path: str) -> Callable[[Any], str]:
    """Return a function that renders a result, and raises Failure if it cannot. Raises UsageError."""
    try:
        template = gotpl.HTMLTemplate(text, name=path, missing_key="zero", functions=_FUNCTIONS)
    except (gotpl.TemplateError, RecursionError) as error:
        raise UsageError(f"{path}: bad template: {error}") from None

    def render(result: Any) -> str:
        try:
            return template.render(_for_go(result))
        except (gotpl.TemplateError, RecursionError) as error:
            raise Failure(f"{path}: the template failed: {error}") from None

    return render
