"""The words by which a page says that it stands in for another."""

import html
import re
from urllib.parse import unquote_plus

from declarative.base.responses import Response

# No product or article is likely to have one of these for its whole name.
_TURNED_AWAY = (
    r"(please )?(verify|confirm|prove) (that )?you( are|.re) (a |not a )?(real )?(human|person|robot|bot)"
    r"|are you (a )?(robot|human|person)|(robot|bot) check|human verification|making sure you.re not a bot"
    r"|checking (your browser|if the site connection is secure).*|pardon our interruption"
    r"|(error )?(\d{3} )?(too many requests|service (temporarily )?unavailable|bad gateway|gateway time-?out"
    r"|internal server error)|rate limit (exceeded|reached)|you (have been|are being) (blocked|rate.limited)"
    r"|(we.re |we are |(the |this )?site (is )?)?(currently |temporarily )?(down for|closed for|under|undergoing)"
    r" (scheduled )?maintenance|maintenance mode|(your )?session (has )?(expired|timed out)"
    r"|access to this page has been denied|request (rejected|blocked)"
)
_HOLD_ON = r"just a moment|one moment(,? please)?|attention required|access denied|ddos-guard"
_GATE_TITLE = re.compile(rf"({_TURNED_AWAY}|{_HOLD_ON})\W*(cloudflare)?", re.IGNORECASE)
# Not compiled here, since most runs never need it.
_HEADLINE = (
    rf"((sorry|oops|whoops)\W+)?({_TURNED_AWAY}|something went wrong|we.ll be (right back|back (soon|shortly)))\W*"
)
_SIGN_IN = re.compile(r"(please )?(sign|log) ?in( to (continue|your account)| required)?\W*", re.IGNORECASE)
# An article may well have these, so they count only on a page that gave nothing. "Back soon" is said of products.
_PHRASES = (
    "you are a human",
    "you are human",
    "not a robot",
    "are you a robot",
    "checking your browser",
    "complete the captcha",
    "complete the security check",
    "unusual traffic",
    "too many requests",
    "rate limit",
    "quota exceeded",
    "access denied",
    "you have been blocked",
    "for maintenance",
    "under maintenance",
    "scheduled maintenance",
    "service unavailable",
    "service is temporarily unavailable",
    "technical difficulties",
    "internal server error",
    "bad gateway",
    "gateway timeout",
    "upstream connect error",
    "no healthy upstream",
    "fatal error",
    "database error",
    "error establishing",
    "session has expired",
    "session expired",
    "token expired",
    "invalid token",
    "invalid api key",
    "unauthorized",
)
_NOTHING_FOUND = re.compile(
    r"\b(no|0|zero) (more|results?|records?|data|items?|hits|matches|products?|entries|posts?)\b"
    r"|\b(nothing|not|no \w+) (was |were )?found|did not match|out of range",
    re.IGNORECASE,
)
# From the scripts and references of Cloudflare, Akamai, Anubis, HUMAN, Imperva and DDoS-Guard.
_VENDOR_MARKS = (
    "_cf_chl",
    "cf-error-details",
    "cf-browser-verification",
    "Reference&#32;&#35;",
    "Reference #",
    "edgesuite",
    "anubis_challenge",
    "/.within.website/",
    "px-captcha",
    "_Incapsula_Resource",
    "/ddos-guard/",
)
_TITLE = re.compile(r"<title[^<>]{0,200}>([^<]{0,200})", re.IGNORECASE)
_HEAD = 4096
_LONGEST_HEADLINE = 100


def is_gate_title(title: str) -> bool:
    return len(title) <= _LONGEST_HEADLINE and _GATE_TITLE.fullmatch(title) is not None


def has_gate_title(response: Response) -> bool:
    """Quick enough to be asked of every page."""
    title = _TITLE.search(response.text, 0, _HEAD)
    return title is not None and is_gate_title(html.unescape(title[1]).strip())


def has_vendor_mark(response: Response) -> bool:
    """Healthy pages behind the same service may have one too, so it counts only with a gate's title."""
    return any(mark in response.text for mark in _VENDOR_MARKS)


def is_headline(heading: str) -> bool:
    return len(heading) <= _LONGEST_HEADLINE and re.fullmatch(_HEADLINE, heading, re.IGNORECASE) is not None


def is_sign_in(heading: str) -> bool:
    return _SIGN_IN.fullmatch(heading) is not None


def phrases_in(text: str) -> list[str]:
    lowered = text.lower()
    return [phrase for phrase in _PHRASES if phrase in lowered]


def says_nothing_found(text: str) -> bool:
    return _NOTHING_FOUND.search(text) is not None


def was_asked_for(words: str, response: Response) -> bool:
    """Whether the URL has the words, as that of a search for them or an article about them does."""
    url = response.redirects[0] if response.redirects else response.url
    return _letters(words) in _letters(unquote_plus(url))


def is_login_address(response: Response) -> bool:
    """Whether a login form is what the request was for."""
    return any(was_asked_for(word, response) for word in ("login", "logon", "signin"))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).lower()
