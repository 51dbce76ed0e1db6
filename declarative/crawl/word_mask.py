"""Masking a secret that a page may also hold by chance, such as a PIN or a plain word."""

import re
from base64 import b64decode
from contextlib import suppress

from declarative.base.secrets import however_encoded

_MARKUP = re.compile(r"(<script\b[^<>]*>)((?:[^<]|<(?!/script))*+)|(</?[a-zA-Z][^<>]*>)|<?[^<]*", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(?<![^\s"'])([^\s"'=]+)(\s*=\s*)("[^"]*"|'[^']*'|[^\s>]+)""")
# Queries and forms find things by these, and no site repeats a secret in them.
_NAMING_ATTRIBUTES = frozenset("class id name type method rel role for itemprop property lang colspan rowspan".split())
_DATA_TOKEN = re.compile(r"""("(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)(\s*:)?|-?[\w.]+""")
_BASIC_LOGIN = re.compile(r"(?<=Basic )[A-Za-z0-9+/]+=*")


class WordMask:
    """Puts `{{name}}` for the value where it is a whole word or number of a page's content.

    Tags, classes and JSON's keys stay, so that a spec's queries still match.
    """

    def __init__(self, name: str, value: str) -> None:
        self._name = name
        self._value = value
        self._stand_in = f"{{{{{name}}}}}"
        after_escape = r"(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})"
        self._word = re.compile(rf"(?:(?<!\w)(?<!\d\.)|{after_escape}){however_encoded(value)}(?!\w|\.\d)")

    def _in_login(self, found: re.Match[str]) -> str:
        with suppress(ValueError):
            if self._word.search(b64decode(found[0] + "==").decode()):
                return f"{{{{{self._name} in Base64}}}}"
        return found[0]

    def in_text(self, text: str) -> str:
        if not self._value:
            return text
        return _BASIC_LOGIN.sub(self._in_login, self._word.sub(self._stand_in, text))

    def _in_token(self, found: re.Match[str]) -> str:
        string, is_key = found.groups()
        if string:
            return found[0] if is_key else self.in_text(string)
        is_the_number = found[0] == self._value and self._value.isdigit()
        return f'"{self._stand_in}"' if is_the_number else found[0]

    def _in_attribute(self, found: re.Match[str]) -> str:
        name, equals, value = found.groups()
        return found[0] if name.lower() in _NAMING_ATTRIBUTES else name + equals + self.in_text(value)

    def _in_markup(self, found: re.Match[str]) -> str:
        opening, script, tag = found.groups()
        if opening:
            return _ATTRIBUTE.sub(self._in_attribute, opening) + _DATA_TOKEN.sub(self._in_token, script)
        return _ATTRIBUTE.sub(self._in_attribute, tag) if tag else self.in_text(found[0])

    def in_page(self, text: str) -> str:
        if self.in_text(text) == text:
            return text
        if text.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
            return _DATA_TOKEN.sub(self._in_token, text)
        return _MARKUP.sub(self._in_markup, text)
