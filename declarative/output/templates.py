"""Go's html/template, through gotpl."""

from collections.abc import Callable
from typing import Any

import gotpl

from declarative.tree.errors import Failure, UsageError


class _Whole(float):
    """A whole number: a float to Go's functions, as all JSON numbers are, that prints every digit."""

    digits: int

    def __go_format__(self, spec: gotpl.GoFormatSpec) -> str:
        width = "" if spec.width is None else spec.width
        precision = "" if spec.precision is None else f".{spec.precision}"
        exact = spec.verb in "vd" and not precision
        verb = f"%{spec.flags}{width}{precision}{'d' if exact else spec.verb}"
        return _PRINTF.render([verb, self.digits if exact else float(self)])


_PRINTF = gotpl.Template("{{printf (index . 0) (index . 1)}}")


def _for_go(value: Any) -> Any:
    if isinstance(value, list):
        return [_for_go(item) for item in value]
    if isinstance(value, dict):
        return {key: _for_go(item) for key, item in value.items()}
    if type(value) in (int, float) and abs(value) < 1e300 and value == int(value):
        number = _Whole(value)
        number.digits = int(value)
        return number
    return value


def _index(value: Any, *keys: Any) -> Any:
    """The library's own raises when a missing key is printed."""
    for key in keys:
        if isinstance(value, dict):
            value = value.get(key)
        elif not isinstance(value, list | tuple) or isinstance(key, bool) or not isinstance(key, int):
            raise ValueError(f"cannot index {'nothing' if value is None else 'this value'} with {key!r}")
        elif not 0 <= key < len(value):
            raise ValueError(f"index out of range: {key}")
        else:
            value = value[key]
    return value


def compile_template(text: str, path: str) -> Callable[[Any], str]:
    """Raises UsageError. The function that it gives raises Failure."""
    try:
        template = gotpl.HTMLTemplate(text, name=path, missing_key="zero", functions={"index": _index})
    except (gotpl.TemplateError, RecursionError) as error:
        raise UsageError(f"{path}: bad template: {error}") from None

    def render(result: Any) -> str:
        try:
            return template.render(_for_go(result))
        except (gotpl.TemplateError, RecursionError) as error:
            raise Failure(f"{path}: the template failed: {error}") from None

    return render
