"""Which URLs of a site are one page, which fit a block's globs, and which must never be asked for."""

import re
from collections.abc import Sequence
from fnmatch import translate
from hashlib import blake2b
from urllib.parse import unquote, unquote_plus

from declarative.base import links

_TRACKING = re.compile(
    r"(utm_\w+|gclid|gclsrc|dclid|gbraid|wbraid|gad_source|fbclid|msclkid|yclid|twclid|ttclid|igshid|mc_[ce]id"
    r"|_ga|_gl|_hsenc|_hsmi|mkt_tok|pk_(campaign|kwd|source|medium)|mtm_\w+|srsltid)(=|$)",
    re.IGNORECASE,
)
_LOGOUT_WORD = r"(log|sign)[-_ ]?(out|off)|abmelden|d[ée]connexion|cerrar[-_ ]sesi[oó]n|uitloggen|end[-_]?session"
# The word may end a name in camel case, as in UserLogout, but not another word, as in "blog-out".
_LOGOUT_URL = re.compile(rf"(?:(?<![A-Za-z])|(?=[A-Z]))(?i:(user|do)?({_LOGOUT_WORD}))(?![a-z])")
_LOGOUT_TEXT = re.compile(rf"\W*({_LOGOUT_WORD}|se déconnecter|ausloggen|выйти|退出|ログアウト)(\s+\(.*\))?\W*", re.I)


def path_and_query(url: str) -> str:
    rest = links.without_fragment(url).partition("://")[2]
    return rest[rest.find("/") :] if "/" in rest else "/"


def page_digest(url: str) -> bytes:
    """The same for URLs that differ only in their fragment, the order of their parameters, or tracking."""
    path, _, query = path_and_query(url).partition("?")
    pairs = [unquote_plus(pair) for pair in query.split("&") if pair and not _TRACKING.match(pair)]
    # The values of one name keep their order, which may mean something.
    pairs.sort(key=lambda pair: pair.partition("=")[0])
    segments = [unquote(segment) for segment in path.split("/")]
    return blake2b(ascii((links.origin(url), segments, pairs)).encode(), digest_size=12).digest()


def logs_out(url: str) -> bool:
    return _LOGOUT_URL.search(unquote(path_and_query(url))) is not None


def says_log_out(text: str) -> bool:
    return len(text) < 80 and _LOGOUT_TEXT.fullmatch(text) is not None


class Globs:
    """Tested on a URL's path and query, as it is sent and as a person would write it."""

    def __init__(self, globs: Sequence[str]) -> None:
        self._pattern = re.compile("|".join(map(translate, globs))) if globs else None

    def __bool__(self) -> bool:
        return self._pattern is not None

    def fit(self, url: str) -> bool:
        if self._pattern is None:
            return False
        written = path_and_query(url)
        return bool(self._pattern.match(written) or self._pattern.match(unquote(written)))
