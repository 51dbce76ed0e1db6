"""Keeping a bound secret out of what a spec reads.

Masking the results is not enough, since a query, a filter or SQL can change a value so that no mask knows it.
"""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import structs

from declarative.base import links
from declarative.base.escapes import Escape, to_bytes
from declarative.base.responses import Headers, Response
from declarative.base.secrets import SECRET_PREFIX, Secrets
from declarative.crawl.word_mask import WordMask
from declarative.engine.fetching.bound_secrets import BoundSecret
from declarative.engine.fetching.requests import LoadedPage, Request, TabVisit

_SHORTEST_IN_A_PAGE = 6
_SHORTEST_WORD = 8
_SHORTEST_BASE64 = 7


def _could_be_chance(value: str) -> bool:
    """Whether masking it everywhere would spoil a page that never saw it: its words, its markup or its numbers."""
    return len(value) < (_SHORTEST_WORD if value.isalpha() else _SHORTEST_IN_A_PAGE) or value.isdigit()


def _in_base64(value: str) -> list[str]:
    """What stands for the value in a longer text in Base64, such as the header of `-u`, wherever in it that starts."""
    data = to_bytes(value)
    forms = (b64encode(bytes(lead) + data)[(lead * 4 + 2) // 3 : (lead + len(data)) * 4 // 3] for lead in range(3))
    return [form.decode() for form in forms if len(form) >= _SHORTEST_BASE64]


class SecretScreen:
    """Puts `{{env.NAME}}` for the value in responses, and the value back into the links and forms that they lead to."""

    def __init__(self, secret: BoundSecret) -> None:
        self._secret = secret
        name = SECRET_PREFIX + secret.name
        self._stand_in = re.compile(rf"(?i:\{{|%7B){{2}}{re.escape(name)}(?i:\}}|%7D){{2}}".encode())
        self._masks = Secrets({name: secret.value})
        self._word = WordMask(name, secret.value) if _could_be_chance(secret.value) else None
        for form in _in_base64(secret.value):
            self._masks.add(f"{name} in Base64", form)

    def applies_to(self, variables: Mapping[str, Any]) -> bool:
        """A spec without the variable meets its value only by chance. One that is in its host's name is no secret."""
        return SECRET_PREFIX + self._secret.name in variables and not self._secret.is_in(str(self._secret.host))

    def _masked_bytes(self, data: bytes) -> bytes:
        return to_bytes(self._mask(data.decode(errors="surrogateescape")))

    def _mask(self, text: str) -> str:
        text = self._masks.mask(text)
        return self._word.in_text(text) if self._word else text

    def masked(self, response: Response) -> Response:
        mask, cookie = self._masks.mask, response.cookie
        text = self._word.in_page(response.text) if self._word else mask(response.text)
        headers = {name: list(map(self._masked_bytes, values)) for name, values in response.headers.raw.items()}
        return structs.replace(
            response,
            url=mask(response.url),
            redirects=tuple(map(mask, response.redirects)),
            headers=Headers(headers),
            cookie=lambda name: (value := cookie(name)) and self._mask(value),
            given_text=text,
            body=response.body if text == response.text else text.encode(response.encoding, "replace"),
        )

    def _filled(self, data: bytes, escape: Escape) -> bytes:
        """A stand-in whose braces were encoded is in a URL or a form."""
        value = self._secret.value
        return self._stand_in.sub(lambda found: to_bytes((Escape.PERCENT if b"%" in found[0] else escape)(value)), data)

    def restored(self, request: Request) -> Request:
        """Only for the secret's own host, and never for a browser, which could pass a URL on."""
        if request.client.options.render or not self._secret.may_go_to(*links.origin(request.url)[1:]):
            return request
        url = self._filled(to_bytes(request.url), Escape.PERCENT).decode(errors="surrogateescape")
        body = self._filled(request.body, Escape.JSON if request.body.startswith((b"{", b"[")) else Escape.NONE)
        return structs.replace(request, url=url, body=body)


class ScreenedVisit:
    """A tab whose pages pass the screens."""

    def __init__(self, visit: TabVisit, screens: Iterable[SecretScreen]) -> None:
        self._visit = visit
        self._screens = list(screens)

    async def next(self, *, brought_news: bool) -> LoadedPage | None:
        loaded = await self._visit.next(brought_news=brought_news)
        for screen in self._screens:
            loaded = loaded and structs.replace(loaded, response=screen.masked(loaded.response), document=None)
        return loaded

    async def close(self) -> None:
        await self._visit.close()
