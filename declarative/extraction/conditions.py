"""`--when`: a JMESPath test of a change."""

import operator
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, ClassVar

from jmespath.visitor import TreeInterpreter

from declarative.base.errors import Failure, UsageError, quoted, unknown
from declarative.base.jsontext import compact
from declarative.extraction.filters.numbers import read_number
from declarative.extraction.queries import jmespath_search
from declarative.output.watch.changes import Change

_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d[\d:.Z+-]*)?)?")
_DIGITS = re.compile(r"\d+(?:[\s.,'’]\d+)*")
_WORDS = "words"
_HINT = "give the field @number or @date"
_FIELD = re.compile(r"""'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`|(?<![\w."])(?:old|new)\.(\w+)\b(?!\s*\()""")


def _measure(value: Any) -> tuple[str | None, Any]:
    """What a value is a measure of, such as its currency, and how much of that. Raises ValueError."""
    if not isinstance(value, str):
        return None, value
    if _ISO_DATE.fullmatch(value):
        moment = datetime.fromisoformat(f"{value}-01" if len(value) == len("2024-01") else value)
        return ("a time with an offset" if moment.tzinfo else "a time"), moment
    if not (numbers := _DIGITS.findall(value)):
        return _WORDS, value
    with suppress(Failure):
        if len(numbers) == 1:
            return re.sub(r"[\s−-]", "", value.replace(numbers[0], "")), read_number(value, None, "")
    raise ValueError(f"{quoted(value)} is not clearly one number; {_HINT}")


def _ordered(compare: Callable[[Any, Any], bool], left: Any, right: Any) -> bool | None:
    """Most languages give prices as text, and by its letters "$10.00" is less than "$9.20"."""
    kinds, amounts = zip(_measure(left), _measure(right), strict=True)
    if kinds.count(_WORDS) == 1:  # as for a price and "Sold out"
        return None
    if None not in kinds and kinds[0] != kinds[1]:
        raise ValueError(f"{quoted(left)} and {quoted(right)} differ in more than a number; {_HINT}")
    return compare(*amounts)


class _Interpreter(TreeInterpreter):
    COMPARATOR_FUNC: ClassVar[Any] = dict(TreeInterpreter.COMPARATOR_FUNC) | {
        name: partial(_ordered, compare)
        for name, compare in {"lt": operator.lt, "gt": operator.gt, "lte": operator.le, "gte": operator.ge}.items()
    }


def compile_when(text: str, fields: Collection[str]) -> Callable[[Change], bool]:
    """Raises UsageError. The function that it gives raises Failure."""
    try:
        search = jmespath_search(f"!(!({text}))", _Interpreter)
    except ValueError as error:
        raise UsageError(f"--when: bad JMESPath {quoted(text)}: {error}") from None
    for field in _FIELD.findall(text):
        if field and field not in fields:
            raise UsageError(f"--when: {unknown('field', field, fields)}")

    def holds(change: Change) -> bool:
        try:
            return bool(search(change))
        except ValueError as error:
            if change["old"] is None or change["new"] is None:
                return False  # as from contains(old.name, 'x'): a test of a side that is not there does not hold
            raise Failure(f"--when failed on {quoted(compact(change))}: {error}") from None

    return holds
