"""`--when`: a JMESPath test of a change."""

import operator
import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, ClassVar

from jmespath.visitor import TreeInterpreter

from declarative.extraction.jsontext import compact
from declarative.extraction.numbers import NoNumber, read_number
from declarative.extraction.queries import jmespath_search
from declarative.output.changes import Change
from declarative.tree.errors import Failure, UsageError, quoted, unknown

_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d(T.*)?)?")
_FIELD = re.compile(r"""'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`|(?<![\w."])(?:old|new)\.(\w+)\b(?!\s*\()""")


def _amount(value: Any) -> Any:
    try:
        return read_number(value, None, "") if isinstance(value, str) else value
    except NoNumber:
        return None
    except Failure:
        raise ValueError(f"{quoted(value)} is not clearly one number; give the field @number or @date") from None


def _ordered(compare: Callable[[Any, Any], bool], left: Any, right: Any) -> bool | None:
    """Most languages give prices as text, and by its letters "$10.00" is less than "$9.20"."""
    if all(
        isinstance(side, str) and (_ISO_DATE.fullmatch(side) or not re.search(r"\d", side)) for side in (left, right)
    ):
        return compare(left, right)
    if len({re.sub(r"[\d\s.,'−-]", "", side) for side in (left, right) if isinstance(side, str)}) > 1:
        if None in (_amount(left), _amount(right)):  # as for "Sold out"
            return None
        raise ValueError(f"{quoted(left)} and {quoted(right)} differ in more than a number; give the field @number")
    left, right = _amount(left), _amount(right)
    return None if None in (left, right) else compare(left, right)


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
