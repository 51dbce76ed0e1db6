"""Keeping values from the environment out of everything that is logged or stored."""

import re
from collections.abc import Mapping
from urllib.parse import quote, quote_plus

from declarative.tree.requests import SECRET_PREFIX, Escape

# A shorter value, such as a page number, occurs everywhere by chance, so it counts only as a whole part of a URL.
_SHORT = 4


class Secrets:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._stand_ins = {
            form: f"{{{{{name}}}}}"
            for name, value in values.items()
            if name.startswith(SECRET_PREFIX) and value
            for form in (
                *(escape(value) for escape in Escape),
                quote(value, errors="replace"),
                quote_plus(value, errors="replace"),
            )
        }
        forms = (
            re.escape(form) if len(form) >= _SHORT else rf"(?<=[/=]){re.escape(form)}(?![\w%.-])"
            for form in sorted(self._stand_ins, key=len, reverse=True)
        )
        self._pattern = re.compile("|".join(forms)) if self._stand_ins else None

    def __bool__(self) -> bool:
        return self._pattern is not None

    def mask(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._stand_ins[found[0]], text) if self._pattern else text
