"""JSON and YAML data that remembers where it was written, with checks that speak of keys and values."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from declarative.base.errors import Span, SpecError, quoted


class Node(Struct, frozen=True):
    """`value` is a scalar, a list of nodes or a dict of nodes. `raw` is a scalar as it was written."""

    value: Any
    where: Span
    raw: str = ""
    key: str = ""
    key_where: Span | None = None

    def error(self, message: str) -> SpecError:
        return SpecError.at(self.where, f"{self.key}: {message}" if self.key else message)

    def wrong(self, wanted: str) -> SpecError:
        if isinstance(self.value, dict | list):
            found = "a list" if isinstance(self.value, list) else "an object"
        else:
            found = quoted(self.value) if isinstance(self.value, str) else self.raw[:80] or "nothing"
        return self.error(f"expected {wanted}, not {found}")

    def mapping(self) -> Mapping[str, "Node"]:
        if not isinstance(self.value, dict):
            raise self.wrong("an object")
        return self.value

    def items(self) -> list["Node"]:
        if not isinstance(self.value, list):
            raise self.wrong("a list")
        return self.value

    def string(self) -> str:
        if not isinstance(self.value, str):
            raise self.wrong("a string")
        return self.value

    def integer(self) -> int:
        if type(self.value) is not int:
            raise self.wrong("a whole number")
        return self.value
