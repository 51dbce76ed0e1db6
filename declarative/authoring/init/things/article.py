"""The lines for an article's page: from schema.org data, else Open Graph, else the markup."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any
from urllib.parse import urlsplit

from msgspec import structs

from declarative.authoring.init.draft import Draft, Field, Role
from declarative.authoring.init.listings.groups import RowGroup
from declarative.authoring.init.listings.ranking import record_groups
from declarative.authoring.init.markup.boxes import HEADINGS, Box, Zone
from declarative.authoring.init.markup.outline import outline
from declarative.authoring.init.paging.in_html import has_pager
from declarative.authoring.init.texts import is_date
from declarative.authoring.init.things.page import ThingPage, is_text, overlap, with_filter
from declarative.extraction.documents import Document
from declarative.extraction.recognize.links import leads_nowhere

_PARAGRAPH = 60
_LEAST_PROSE = 150
_MOST_TRIED = 3
_MANY_TEASERS = 8
_DATE_METAS = ("article:published_time", "datePublished", "pubdate", "date", "DC.date.issued", "citation_date")
_AUTHOR_NAME = re.compile("(?i)author|byline")
_AFTER_BY = r"@match '(?i)\bby:? ([^,|·•]*[^,|·•\s])'"
_CONTENT_NAME = re.compile(
    r"(?i)(?:entry|post|article|story|blog|news|gh|markdown|rich)[-_]*(?:content|body|text)|prose|content[-_]*body"
)
_TEXT = Field("text", "body", Role.FINAL, filter="@article", of_page=True)


def _prose(boxes: list[Box]) -> Counter[Box]:
    """How much running text each element has, directly or in its paragraphs."""
    sizes: Counter[Box] = Counter()
    for box in boxes:
        if box.own >= _PARAGRAPH and box.zone is Zone.CONTENT and box.tag not in ("li", "dd", "a", "pre"):
            sizes[box.parent if box.tag == "p" and box.parent else box] += box.own
    return sizes


def _has_linked_heading(box: Box) -> bool:
    headings = (each for each in islice(box.walk(), 30) if each.tag in HEADINGS)
    links = (each for heading in headings for each in (*heading.walk(), heading.parent or heading) if each.is_link)
    return any(not leads_nowhere(link.attribute("href")) for link in links)


def _is_one_of_many(box: Box) -> bool:
    """Whether it lies in a post that has others like it beside it, as on a blog's front page."""
    for holder in (box, *box.ancestors()):
        twins = [other for other in holder.siblings[:20] if other.kind == holder.kind]
        if len(twins) > 1 and holder in twins and sum(map(_has_linked_heading, twins)) >= max(2, len(twins) / 2):
            return True
    return False


def _are_comments(group: RowGroup) -> bool:
    return any("comment" in box.word.lower() for box in (group.rows[0], *group.rows[0].ancestors()))


def _is_person(value: Any) -> bool:
    return is_text(value) and len(value) < 100 and not re.match(r"https?:|@", value)


class _ArticleFinder:
    def __init__(self, page: ThingPage) -> None:
        self.page = page
        self._prose = _prose(page.boxes)

    def _near_heading(self) -> list[Box]:
        heading = self.page.heading
        if heading is None:
            return []
        near = outline(self.page.document)[max(0, heading.number - 30) : heading.number + 150]
        near = [box for box in near if 0 < box.size < 80 and box.zone is not Zone.SUGGESTED]
        return sorted(near, key=lambda box: abs(box.number - heading.number))

    @property
    def has_body(self) -> bool:
        """Whether it has running text, and the longest is not one post of several."""
        longest = [body for body, _ in self._prose.most_common(1)]
        return self._prose.total() >= _LEAST_PROSE and not any(map(_is_one_of_many, longest))

    @property
    def stated_types(self) -> str:
        """What the page's data calls it, if that is some kind of article."""
        return " ".join(str(thing.get("@type")) for thing in self.page.things if self.page.is_about(thing))

    @property
    def is_mostly_body(self) -> bool:
        content = sum(box.own for box in self.page.boxes if box.zone is Zone.CONTENT)
        return any(size > 0.3 * content for _, size in self._prose.most_common(1))

    @property
    def outweighs_lists(self) -> bool:
        """Whether its text is longer than its likeliest list of records. Readers' comments do not count."""
        group = next(record_groups(self.page.document), None)
        if group and group.is_priced:
            return False
        if group is None or _are_comments(group):
            return True
        size = sum(map(group.record_size, group.rows)) if group.is_dated else group.size
        return sum(size for box, size in self._prose.items() if not group.row_of(box)) >= size

    @property
    def lists_only_its_sections(self) -> bool:
        group = next(record_groups(self.page.document), None)
        return group is not None and group.tag in HEADINGS and self.page.meta("og:type") == "article"

    def _lists(self) -> Iterator[RowGroup]:
        return (group for group in islice(record_groups(self.page.document), 3) if group.zone is Zone.CONTENT)

    @property
    def has_teasers(self) -> bool:
        """Whether it has many, or some that are not short beside its text."""
        teasers = (group for group in self._lists() if group.is_teasers and len(group.rows) > 2)
        return any(len(group.rows) >= _MANY_TEASERS or 3 * group.size > self._prose.total() for group in teasers)

    @property
    def has_schedule(self) -> bool:
        """Whether it lists days. A few teasers with days are more likely other articles."""
        dated = (
            group for group in self._lists() if group.is_dated and len(group.rows) > 2 and not _are_comments(group)
        )
        return any(not (group.is_headlines and self.stated_types) for group in dated)

    @property
    def is_page_of_many(self) -> bool:
        """Whether it is a thread or a listing: it has a pager, and rows that hold much of its text."""
        document = self.page.document
        group = next(record_groups(document), None)
        if group is None or len(group.shared) < 2 or not has_pager(document):
            return False
        return sum(size for box, size in self._prose.items() if not group.row_of(box)) < group.size

    def title(self) -> Field | None:
        page = self.page
        options = chain(page.in_schema("headline", "name"), page.located([page.heading]), page.metas("og:title"))
        shown = f"{page.stated_title} {page.heading.text if page.heading else ''}".strip()
        return page.first("title", options, lambda text: is_text(text) and (not shown or overlap(text, shown) >= 0.5))

    def marked_date(self) -> Field | None:
        """The date, if the page marks it as one."""
        page, near = self.page, self._near_heading()
        options = chain(
            page.in_schema("datePublished", "dateCreated"),
            page.metas(*_DATE_METAS),
            page.located([box for box in near if box.tag == "time"][:_MOST_TRIED], "datetime"),
        )
        return page.first("date", with_filter(options, "@date"))

    def date(self) -> Field | None:
        shown = [box for box in self._near_heading() if box.own and is_date(box.text, box.lang)]
        options = with_filter(self.page.located(shown[:_MOST_TRIED]), "@date")
        return self.marked_date() or self.page.first("date", options)

    def text(self) -> Field:
        """The element in which the site keeps an article's text is exact, where `@article` has to guess."""
        named = [box for box in self.page.boxes if box.size > _LEAST_PROSE and box.zone is Zone.CONTENT and box.hooks]
        named = [box for box in named if any(_CONTENT_NAME.fullmatch(hook.word or hook.css[1:]) for hook in box.hooks)]
        longest = max(self._prose, key=self._prose.__getitem__, default=None)
        holders = [box for box in named if longest and box.holds(longest)]
        # The innermost, unless the text comes in several such parts.
        whole = [
            box
            for box in holders
            if all(each.holds(box) or box.holds(each) or each.size < box.size / 5 for each in named)
        ]
        options = with_filter(self.page.located(whole[-1:]), "@markdown")
        return self.page.first("text", options) or _TEXT

    def _in_byline(self) -> Iterator[Field]:
        """The links in a byline that names several authors."""
        links = [box for box in self._near_heading() if box.is_link and box.parent]
        links = [box for box in links if _AUTHOR_NAME.search(f"{box.word} {box.attribute('rel')}")]
        for line, count in Counter(box.parent or box for box in links).most_common(1):
            first = next(box for box in links if box.parent is line)
            own = "a[rel~=author]" if "author" in first.attribute("rel").split() else "".join(first.kind)
            for field in islice(self.page.located([line]), 3) if count > 1 else ():
                yield structs.replace(field, query=f"{field.query} > {own}")

    def _all_authors(self) -> Field | None:
        page = self.page
        stated = page.in_schema("author.#.name", "author")
        css = 'meta[name="author"], meta[name="citation_author"]'
        metas = Field("", f"{css}::attr(content)", Role.FINAL, of_page=True)
        options = (structs.replace(field, many=True) for field in chain(stated, [metas], self._in_byline()))
        return page.first(
            "authors", options, lambda names: all(map(_is_person, names or ())) and len(set(names or ())) > 1
        )

    def author(self) -> Field | None:
        page = self.page
        if several := self._all_authors():
            return several
        near = self._near_heading()
        named = [box for box in near if _AUTHOR_NAME.search(f"{box.word} {box.attribute('rel')}")]
        # The name itself, and not the line that also has the date.
        named = [box for box in named if not any(box.holds(other) for other in named if other is not box)]
        options = chain(
            # Another article of the site may have several.
            (structs.replace(field, many=True) for field in with_filter(page.in_schema("author.#.name"), "@join ', '")),
            page.in_schema("author"),
            page.metas("article:author", "author"),
            with_filter(page.located(named[:_MOST_TRIED]), "", _AFTER_BY),
        )
        return page.first("author", options, lambda value: _is_person(value) and not re.search(r"(?i)\bby\b", value))


def _is_about_one(article: _ArticleFinder) -> bool:
    types = article.stated_types
    is_front_page = urlsplit(article.page.document.place.url)[2:4] == ("/", "")
    if article.is_page_of_many or (is_front_page and (article.has_teasers or article.has_schedule)):
        return False
    if re.search("News|BlogPosting", types):
        return True
    # Many a site calls its every page an article, its listings too.
    if "Forum" in types or not article.has_body:
        return False
    heading = article.page.heading
    is_headed_text = article.is_mostly_body and heading is not None and heading.tag in ("h1", "h2")
    is_marked = article.marked_date() is not None
    is_dated = is_marked or (article.page.meta("og:type") == "article" and article.date())
    if (not is_marked and article.has_schedule) or (not (types or is_dated) and article.has_teasers):
        return False  # an introduction to a listing
    if is_marked and article.is_mostly_body and article.lists_only_its_sections:
        return True
    return bool(types or is_headed_text or is_dated) and article.outweighs_lists


def draft(document: Document, *, uses_schema: bool, is_last_resort: bool) -> Draft | None:
    """None if the page is not an article's. As a last resort, any page with a heading and a text is."""
    article = _ArticleFinder(ThingPage(document, "Article", uses_schema=uses_schema))
    if not (_is_about_one(article) or (is_last_resort and article.has_body)):
        return None
    title = article.title()
    if title is None:
        return None
    return article.page.draft("article", [title, article.date(), article.author(), article.text()])
