"""What the labelled rows of a page show: titles, dates, times, amounts and links.

This uses none of `declarative`'s code, so that a mistake in `init` cannot hide itself from the score.
"""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, takewhile
from urllib.parse import unquote, urljoin

import turbohtml
from babel.dates import get_month_names

MONTHS = {
    name.casefold().rstrip("."): number
    for language in "tr pl cs ru sv da nl it pt es fr de en".split()
    for width in ("wide", "abbreviated")
    for number, name in get_month_names(width, locale=language).items()
} | {"sept": 9}
CURRENCY = r"[$€£¥₹₽₩₺₪฿円元]|(?<![^\W\d])(?:USD|EUR|GBP|CHF|CAD|AUD|PLN|SEK|CZK|INR|Rs|kr|zł|Kč|Ft|руб)(?![^\W\d])"
NUMBER = r"\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?(?!\d)|\d+(?:[.,]\d+)*"
MONEY = rf"(?:{CURRENCY})\.? ?(?:{NUMBER})|(?:{NUMBER}) ?[万]?(?:{CURRENCY})"
_MONTH = rf"(?:{'|'.join(sorted(MONTHS, key=len, reverse=True))})\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
_YEAR = r"(?:,? (?:de )?(?:19|20)\d\d\b)"
RELATIVE = r"\b(?:\d+|an?) ?[a-z]+ ago\b|\b(?:vor|hace|há|il y a) \d+ \w+|\d+\w{1,2}前|^(?:today|yesterday|tomorrow)\b"
_FACT = re.compile(
    rf"(?P<relative>{RELATIVE})"
    rf"|(?P<date>(?<!\d[.])\b\d{{1,4}}(?P<mark>[-/]|\. ?)\d\d?(?P=mark)\d{{2,4}}(?![.]?\d)"
    r"|(?:\d{4}[年년] ?)?\d\d?[月월] ?\d\d?[日일]"
    rf"|\b{_MONTH} {_DAY}(?![\d:]){_YEAR}?|(?<![\d:]){_DAY}[ -](?:de |of )?{_MONTH}{_YEAR}?|\b{_MONTH}{_YEAR})"
    r"|(?P<time>(?<![\d:])\d\d?(?:[:h]\d\d(?!\d)(?::\d\d)?(?: ?[ap]\.?m\b)?|(?:\.\d\d)? ?(?:[ap]\.?m|uhr)\b))"
    rf"|(?P<amount>{MONEY})",
    re.IGNORECASE,
)
# A count or a measure: a number alone, or with a label or a unit.
_QUANTITY = re.compile(
    rf"(?:[^\d:]{{1,20}}: ?|\D{{0,3}}\W)?(?:{NUMBER})(?: ?[-–/] ?(?:{NUMBER}))?\W?(?: ?[^\d\s]{{1,12}}){{0,2}}"
)
_UNSEEN = (
    "script, style, template, noscript, svg, select, textarea, iframe, dialog, [hidden], .sr-only, .visually-hidden,"
    " .visuallyhidden, .screen-reader-text, .show-for-sr, .a-offscreen, .dropdown-menu, .modal, [role=tooltip]"
)
_INLINE = frozenset("a abbr b bdi cite code del em font i ins label mark s small span strong sub sup time u".split())
_SHARE = re.compile(
    r"sharer|/share\b|sharearticle|/intent/|pin/create|/submit\?|wa\.me/\?|whatsapp.*send|^mailto:\?|addtoany|[?&]share="
)
# Numbers and links in running text are not a row's own.
_PROSE = 160


def short(value, most=40):
    text = " ".join(str(value).split())
    if len(text) <= most:
        return text
    return "…" + text[-most:] if text.startswith("http") else text[:most] + "…"


def tokens(text):
    """Runs of letters and of digits, without case or leading zeros."""
    found = re.findall(r"\d+|[^\W\d_]+", unicodedata.normalize("NFKC", text).casefold())
    return tuple(token.lstrip("0") or "0" for token in found)


def address(url):
    """A URL without the differences that do not lead to another page."""
    return re.sub(r"^https?://(www\.)?|\s", "", unquote(url).partition("#")[0]).rstrip("/")


@dataclass(frozen=True)
class Fact:
    """`kind` is date, relative, time, amount or link. `stated` has the forms that attributes give for machines."""

    kind: str
    text: str
    stated: tuple[str, ...] = ()


@dataclass
class Row:
    text: str
    titles: list[str]
    headers: set[str]
    facts: list[Fact]
    is_optional: bool


def _is_hidden(element):
    if element.matches(_UNSEEN) or re.search(r"display: *none|visibility: *hidden", element.attr("style") or ""):
        return True
    classes = element.attr("class") or ""
    is_shown_when_wide = re.search(
        r"\bd-(sm|md|lg|xl)-(?!none)|\b(sm|md|lg|xl):(block|flex|inline|grid|table)", classes
    )
    return not is_shown_when_wide and not {"hidden", "hide", "d-none", "is-hidden"}.isdisjoint(classes.split())


def _walk(nodes, ignored, *, are_roots=True):
    """The visible elements and texts in order, with None wherever a line ends."""
    for node in nodes:
        if isinstance(node, turbohtml.Text):
            yield node
        elif isinstance(node, turbohtml.Element) and node not in ignored:
            if _is_hidden(node) and (not are_roots or node is not nodes[0]):
                continue
            breaks = [] if node.tag in _INLINE else [None]
            yield from (*breaks, node, *_walk(node.children, ignored, are_roots=False), *breaks)


def _joined(texts):
    return " ".join(" ".join(text.data for text in texts).split())


def shown_text(nodes, ignored=frozenset()):
    return _joined(node for node in _walk(nodes, ignored) if isinstance(node, turbohtml.Text))


def _stated(text):
    near = (text.parent, text.parent.parent)
    values = (element.attrs.values() for element in near if isinstance(element, turbohtml.Element))
    return tuple(value for some in values for value in some if isinstance(value, str) and re.search(r"\d{4}", value))


def _text_facts(texts):
    line = _joined(texts)
    facts = [
        Fact(found.lastgroup, found[0], tuple(value for text in texts for value in _stated(text)))
        for found in _FACT.finditer(line)
    ]
    if facts:
        return facts
    pieces = ((text, _joined([text])) for text in texts)
    return [
        # In a `time`, a number with words is an age in some other language.
        Fact("relative" if text.closest("time") else "amount", piece, _stated(text))
        for text, piece in pieces
        if len(piece) * 8 > len(line) and _QUANTITY.fullmatch(piece)
    ]


def _link_facts(elements, base):
    for element in elements:
        href = (element.attr("href") or "").strip() if element.tag == "a" else ""
        if href and not href.lower().startswith(("#", "javascript:")) and not _SHARE.search(href.lower()):
            with suppress(ValueError):
                yield Fact("link", urljoin(base, href))


def _facts(nodes, ignored, base):
    for _, group in groupby(_walk(nodes, ignored), lambda node: node is None):
        line = [node for node in group if node is not None]
        texts = [node for node in line if isinstance(node, turbohtml.Text) and node.data.strip()]
        if max((len(_joined([text])) for text in texts), default=0) < _PROSE:
            yield from _text_facts(texts)
        if len(_joined(text for text in texts if not text.closest("a"))) < _PROSE:
            yield from _link_facts((node for node in line if isinstance(node, turbohtml.Element)), base)


def _headers(element):
    """The text of the table's header for an element's column."""
    cell = element.closest("td, th")
    table = cell.closest("table") if cell else None
    if table is None:
        return set()

    def columns(row):
        cells = row.select(":scope > td, :scope > th")
        return [cell for cell in cells for _ in range(int(re.sub(r"\D", "", cell.attr("colspan") or "") or 1))]

    index = columns(cell.parent).index(cell)
    rows = [row for row in table.select("tr")[:3] if row != cell.parent]
    heads = [row for row in rows if row.select_one("th") or row.closest("thead")] or rows[:1]
    return {shown_text(columns(row)[index : index + 1]) for row in heads}


def _as_list(value):
    return [] if value is None else [value] if isinstance(value, str) else value


class LabelledPage:
    """A page and its label. score.py describes the label's keys."""

    def __init__(self, text, url, label):
        self._root = turbohtml.parse(text)
        self._label = label
        base = self._root.select_one("base[href]")
        self._base = urljoin(url, base.attr("href")) if base else url
        self._ignored = self._selected("ignore")
        self._optional = self._selected("optional")
        self._headings = self._selected("above")

    def _selected(self, key):
        return set(self._root.select(self._label[key])) if key in self._label else set()

    def _nodes(self, first, starts):
        if "until" not in self._label:
            return [first]

        def goes_on(node):
            ends = self._label["until"]
            return not isinstance(node, turbohtml.Element) or not (node in starts or (ends and node.matches(ends)))

        return [first, *takewhile(goes_on, first.next_siblings)]

    def _title_elements(self, nodes):
        elements = [node for node in nodes if isinstance(node, turbohtml.Element)]
        for selector in _as_list(self._label["title"]):
            if not selector:
                yield nodes[0]
                continue
            found = (
                match for node in elements for match in ([node] if node.matches(selector) else node.select(selector))
            )
            yield from [match for match in found if shown_text([match]) or match.attr("alt")][:1]

    def _row(self, nodes, heading):
        elements = list(self._title_elements(nodes))
        titles = [shown_text([element], self._ignored - {element}) or element.attr("alt") or "" for element in elements]
        facts = [*_facts(nodes, self._ignored, self._base), *_facts(heading, self._ignored, self._base)]
        text = shown_text(nodes)
        return Row(
            text,
            [title for title in titles if tokens(title)],
            {header for element in elements for header in _headers(element)} | set(self._label.get("names", ())),
            list(dict.fromkeys(facts)),
            nodes[0] in self._optional or not (text or facts),
        )

    def rows(self, selector):
        """The rows, without the facts that all of them have."""
        starts = set(self._root.select(selector)) | self._optional
        rows, heading = [], []
        for element in self._root.select("*"):
            if element in self._headings:
                heading = [element]
            if element in starts:
                rows.append(self._row(self._nodes(element, starts), heading))
        required = [row for row in rows if not row.is_optional]
        counts = Counter(text for row in required for text in {fact.text for fact in row.facts})
        for row in rows:
            row.facts = [fact for fact in row.facts if counts[fact.text] < len(required)]
        return rows

    def row_sets(self):
        return (self.rows(selector) for selector in self._label["rows"])
