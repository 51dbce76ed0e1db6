"""Options and settings that are on or off."""

from collections.abc import Mapping
from typing import Any

from declarative.base.errors import UsageError, quoted

_ON = ("1", "true", "yes", "on")
_OFF = ("0", "false", "no", "off", "")


def truth(name: str, value: Any) -> bool:
    """Read a value such as `1`, `no` or `True`. Raises UsageError, which calls it by `name`."""
    word = str(value).strip().lower()
    if word not in _ON + _OFF:
        raise UsageError(f"{name} must be 1 or 0, not {quoted(str(value))}")
    return word in _ON


def is_on(settings: Mapping[str, Any], name: str, *, default: bool = False) -> bool:
    """Whether a setting is switched on. Raises UsageError."""
    value = settings.get(name)
    if value is None:
        return default
    return truth(name, value)
