"""The first line of the spec, from a URL or a copied curl command."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, structs

from declarative.base import links
from declarative.base.errors import Span, UsageError, quoted
from declarative.base.escapes import to_bytes
from declarative.languages import Inputs, load, to_source, words
from declarative.tree.requests import RequestTemplate, fill
from declarative.tree.spec import Spec

_CURL = re.compile(r"\s*curl(?:\.exe)?(?=\s)", re.IGNORECASE)
_WIDTH = 100


def _quoted(word: str) -> str:
    if word.isprintable():
        return word if re.fullmatch(r"[\w@%+=:,./~-]+", word) else shlex.quote(word)
    plain = (chr(byte) if 32 <= byte < 127 and byte not in b"\\'" else f"\\x{byte:02x}" for byte in to_bytes(word))
    return f"$'{''.join(plain)}'"


class Resource(Struct, frozen=True):
    """`words` follow the opener, which is `curl` or `browser`."""

    opener: str
    words: tuple[str, ...]

    def __str__(self) -> str:
        parts = [self.opener, *map(_quoted, self.words)]
        if len(line := " ".join(parts)) <= _WIDTH:
            return line
        return "".join(
            f" \\\n  {part}" if part[0] == "-" and index > 1 else f" {part}" for index, part in enumerate(parts)
        )[1:]

    def spec(self) -> Spec:
        """Raises UsageError."""
        return load(to_source(f"{self}\npage?: html\n", "<URL>"), Inputs(lang="pipet"))

    def with_parameter(self, name: str, value: int, last: int | None = None) -> "Resource | None":
        """With `last`, the value is a glob that runs up to it. None if the command cannot be changed so."""
        if last is not None and not {"-g", "--globoff"}.isdisjoint(self.words):
            return None
        for index, word in enumerate(self.words):
            if not word.startswith("-"):
                changed = links.with_parameter(word, name, str(value) if last is None else "~glob~")
                changed = changed.replace("~glob~", f"[{value}-{last}]")
                other = Resource(self.opener, (*self.words[:index], changed, *self.words[index + 1 :]))
                with suppress(UsageError):
                    if _request(other.spec()).url != _request(self.spec()).url:
                        return other
        return None

    def at(self, url: str, start: str) -> Spec:
        """The same request for another address. Credentials stay at the origin of `start`."""
        spec = self.spec()
        request = _request(spec)
        manner = structs.replace(request.manner, save_cookies=None)
        if links.origin(url) != links.origin(start):
            public = tuple(header for header in manner.headers if not header.is_private)
            manner = structs.replace(manner, headers=public, cookie_files=())
        block = structs.replace(spec.blocks[0], source=structs.replace(request, url=(url,), manner=manner))
        return structs.replace(spec, blocks=(block,))

    def url(self) -> str:
        """The address that is asked for first."""
        spec = self.spec()
        return fill(_request(spec).url, {**spec.values, **next(spec.blocks[0].runs())})


def _request(spec: Spec) -> RequestTemplate:
    request = spec.blocks[0].source
    assert isinstance(request, RequestTemplate)
    return request


def _command_words(command: str) -> list[str]:
    source = to_source(command.strip(), "<URL>")
    start = len(source.text.split()[0])
    is_windows = words.is_windows_form(source.text.partition("\n")[0])
    found, end = (words.split_windows if is_windows else words.split)(Span(source, start, len(source.text) - start))
    if rest := source.text[end:].strip():
        raise UsageError(f"the curl command ends before {quoted(rest)}; end each line but the last with \\")
    return [word.text for word in found]


def read_resource(arguments: Sequence[str], browser: bool = False) -> Resource:
    """From a URL, a file's path, a curl command in one argument, or one that a shell has split. Raises UsageError."""
    first = arguments[0]
    if len(arguments) > 1:
        if first.lower() not in ("curl", "curl.exe"):
            raise UsageError(f"give one URL or one curl command, not also {quoted(arguments[1])}")
        found = list(arguments[1:])
    elif _CURL.match(first):
        found = _command_words(first)
    elif not links.has_scheme(first) and os.path.isfile(first):
        found = [Path(first).resolve().as_uri()]
    elif not first.strip() or first.startswith("-"):
        raise UsageError(f"{quoted(first)} is not a URL")
    else:
        # Escaped, so that the address is fetched as it is given, and is neither a glob nor a variable.
        is_special = re.search(r"[{}]|\[\w+-\w+(:\d+)?\]", first)
        found = [re.sub(r"[\[\]{}]", r"\\\g<0>", first.strip()) if is_special else first.strip()]
    return Resource("browser" if browser else "curl", tuple(found))
