"""A page's frame: what pages of one kind share, whatever their data. And the signs that a page is of another kind."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any
from zlib import crc32

from msgspec import Struct

from declarative.base.jsontext import as_text
from declarative.engine.verdicts import looks
from declarative.extraction.documents import Document, Kind
from declarative.extraction.documents.markup import Markup

EMPTY = "nothing"

_ASSETS = 'link[rel~="stylesheet" i], link[rel~="icon" i], script[src], head > style, meta[name="generator"]'
_MENU_LINKS = (
    ':is(header, nav, footer, [role="navigation"], [role="banner"], [role="contentinfo"],'
    " #header, #footer, #nav, #menu, .header, .footer, .nav, .navbar, .menu) a[href]"
)
_LANDMARKS = frozenset({"header", "nav", "footer", "main", "aside"})
_WHOLE_DOCUMENT = re.compile(r"<(!doctype|html|head|body|title)[\s>]", re.IGNORECASE)
# What a browser puts around a fragment.
_WRAPPING = "<html><head></head><body>"
# Builds put a hash into the names of files and classes, and pages put their number into ids.
_CHANGING = re.compile(r"\w*\d\w*")
_STATUS_MEMBERS = ("status", "success", "ok", "code", "result", "stat")
_FAILED = ("error", "fail", "failed", "failure", "false")
_PROSE = "p, pre, dd"
_LONGEST_NOTICE = 2000
_OUTLINE_DEPTH = 3
_MOST_MARKS = 60
# An empty search on a real site keeps far more of its frame than this, and a bot check far less.
_LEAST_LIKENESS = 0.4


class Frame(Struct, frozen=True, array_like=True):
    """Each set holds digests, so a stored frame gives nothing of its page away."""

    kind: str
    # For HTML: style sheets and scripts, the links of menus, the outer elements, and the words of the title.
    assets: frozenset[int] = frozenset()
    menus: frozenset[int] = frozenset()
    outline: frozenset[int] = frozenset()
    title: frozenset[int] = frozenset()
    is_whole: bool = False
    has_landmarks: bool = False
    asks_for_password: bool = False
    is_gate: bool = False
    is_long: bool = False
    # For JSON: the outer members, and the values of those that say how the request went.
    members: frozenset[int] = frozenset()
    status: frozenset[int] = frozenset()
    has_error: bool = False
    says_it_failed: bool = False


def _marks(texts: Iterable[str]) -> frozenset[int]:
    return frozenset(crc32(text.encode(errors="replace")) for text in texts)


def _ends(nodes: Sequence[Any]) -> list[Any]:
    """The first and the last few, which is where a head and a footer are."""
    if len(nodes) <= _MOST_MARKS:
        return list(nodes)
    return [*nodes[: _MOST_MARKS // 2], *nodes[-_MOST_MARKS // 2 :]]


def _outline(document: Document) -> Iterator[tuple[str, str]]:
    """The name, and the id or first class, of each outer element."""
    markup = document.kind.markup
    assert markup
    level = list(looks.select(document, "body"))
    for _ in range(_OUTLINE_DEPTH):
        level = _ends([child for node in level for child in _ends(list(markup.children(node)))])
        for node in level:
            label = markup.attribute(node, "id") or (markup.attribute(node, "class") or "").partition(" ")[0]
            if label or markup.name(node) in _LANDMARKS:
                yield markup.name(node), _CHANGING.sub("", label)


def _asset_name(node: Any, markup: Markup) -> str:
    """A file's name, a generator's, or the start of a style sheet that stands in the page."""
    address = markup.attribute(node, "href") or markup.attribute(node, "src") or ""
    name = address.partition("?")[0].rpartition("/")[2] or markup.attribute(node, "content") or markup.text(node)[:80]
    return _CHANGING.sub("", name)


def _html_frame(document: Document) -> Frame:
    markup = document.kind.markup
    assert markup

    outline = set(_outline(document))
    return Frame(
        Kind.HTML.value,
        assets=_marks(_asset_name(node, markup) for node in _ends(looks.select(document, _ASSETS))),
        menus=_marks(markup.text(link).strip() for link in _ends(looks.select(document, _MENU_LINKS))),
        outline=_marks(f"{name} {label}" for name, label in outline),
        title=_marks(re.findall(r"\w{3,}", looks.title(document).lower())[:_MOST_MARKS]),
        is_whole=_WHOLE_DOCUMENT.search(document.response.text.removeprefix(_WRAPPING), 0, 4096) is not None,
        has_landmarks=any(name in _LANDMARKS or label in _LANDMARKS for name, label in outline),
        asks_for_password=looks.asks_for_password(document),
        is_gate=looks.is_gate(document),
        is_long=sum(len(markup.text(node)) for node in _ends(looks.select(document, _PROSE))) > _LONGEST_NOTICE,
    )


def _json_frame(document: Document) -> Frame:
    value = document.root
    if not isinstance(value, dict):
        # A list has no members, and a bare word is a message.
        return Frame(Kind.JSON.value, members=_marks([value] if isinstance(value, str) else []))
    stated = [name for name in _STATUS_MEMBERS if isinstance(value.get(name), str | int)]
    return Frame(
        Kind.JSON.value,
        members=_marks(islice(value, 4 * _MOST_MARKS)),
        status=_marks(f"{name} {as_text(value[name])}" for name in stated),
        has_error=bool(looks.json_error(document)),
        says_it_failed=any(as_text(value[name]).lower() in _FAILED for name in stated),
    )


def frame_of(document: Document) -> Frame:
    """`document` is the page as it was sent."""
    text = document.response.text
    if not text or text.isspace():
        return Frame(EMPTY)
    if document.kind is Kind.HTML:
        return _html_frame(document)
    if document.kind is Kind.JSON:
        return _json_frame(document)
    markup = document.kind.markup
    roots = map(markup.name, markup.children(document.root)) if markup else ()
    return Frame(document.kind.value, members=_marks(roots))


def has_frame(frame: Frame) -> bool:
    return frame.is_whole and bool(frame.assets or frame.menus or frame.has_landmarks)


def _likeness(page: Frame, good: Sequence[Frame]) -> float:
    """How much of what the good pages share this page has too, from 0 to 1."""
    parts = [
        (page.assets, frozenset.intersection(*(frame.assets for frame in good))),
        (page.menus, frozenset.intersection(*(frame.menus for frame in good))),
        (page.outline, frozenset.intersection(*(frame.outline for frame in good))),
    ]
    shares = [len(own & shared) / len(shared) for own, shared in parts if shared]
    return sum(shares) / len(shares) if shares else 0


def lacks_frame(page: Frame, good: Sequence[Frame]) -> bool:
    """A site may have several templates, so being like any one of the good pages is enough."""
    if not all(map(has_frame, good)):
        return False
    comparisons = [good, *([frame] for frame in good)]
    return all(_likeness(page, frames) < _LEAST_LIKENESS for frames in comparisons)


def _is_stranger(page: Frame, good: Sequence[Frame], *, gave_nothing: bool) -> bool:
    """For plain sites, whose pages have no frame to speak of: it has nothing at all in common with them."""
    if not page.is_whole or any(map(has_frame, good)):
        return False
    marks = [frame.title | frame.outline for frame in good]
    have_something_in_common = len(good) > 1 and bool(frozenset.intersection(*marks))
    return (gave_nothing or have_something_in_common) and not any((page.title | page.outline) & each for each in marks)


def _html_sign(page: Frame, good: Sequence[Frame], *, gave_nothing: bool) -> str | None:
    if page.asks_for_password and not any(frame.asks_for_password for frame in good):
        return "it asks for a password"
    if page.is_whole and not any(frame.is_whole for frame in good):
        return "it is a whole document, and the others are fragments"
    if page.is_gate and not any(frame.is_gate for frame in good):
        return "it is a notice"
    # A site may have pages in a template of their own. No page that stands in for another has this much to say.
    if page.is_long and not gave_nothing:
        return None
    if lacks_frame(page, good) or _is_stranger(page, good, gave_nothing=gave_nothing):
        return "it lacks the head, menus and footer of the others"
    return None


def _has_other_members(page: Frame, good: Frame, *, gave_nothing: bool) -> bool:
    if not page.members - good.members:
        # The envelope is the same, and only what it says of the request can tell.
        return False
    kept, lacking = len(good.members & page.members), len(good.members - page.members)
    if kept == 0:
        return True
    return gave_nothing and lacking >= kept and not (page.status and page.status <= good.status)


def _json_sign(page: Frame, good: Sequence[Frame], *, gave_nothing: bool) -> str | None:
    if page.has_error:
        return "it holds an error"
    if gave_nothing and page.says_it_failed and not any(frame.says_it_failed for frame in good):
        return "its status is that of a failure"
    if all(_has_other_members(page, frame, gave_nothing=gave_nothing) for frame in good):
        return "it has other members than the others"
    return None


def sign_of_another_kind(page: Frame, good: Sequence[Frame], *, gave_nothing: bool) -> str | None:
    """Why a short page is not the kind of page that the good ones are, or None if it is."""
    alike = [frame for frame in good if frame.kind == page.kind]
    if not alike:
        if page.kind == EMPTY:
            return "it has no body"
        return f"it is {page.kind}, and the others are {good[0].kind}"
    if page.kind == Kind.HTML.value:
        return _html_sign(page, alike, gave_nothing=gave_nothing)
    return _json_sign(page, alike, gave_nothing=gave_nothing)
