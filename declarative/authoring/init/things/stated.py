"""The lines for a page whose schema.org data says what it is about: a recipe, a job, an event or anything else."""

import re
from collections.abc import Iterator
from typing import Any

from declarative.authoring.init.draft import MOST_FIELDS, Draft, Field, Role
from declarative.authoring.init.listings.groups import STRONG_LISTING
from declarative.authoring.init.listings.ranking import record_groups
from declarative.authoring.init.markup.hooks import is_plain
from declarative.authoring.init.things.page import ThingPage, overlap, things_of
from declarative.authoring.init.words import plural, word_set, words_of
from declarative.base.jsontext import as_list
from declarative.extraction.documents import Document
from declarative.extraction.meaning.microdata import short_name
from declarative.extraction.meaning.subtypes import SUBTYPES

# A page that states one of these is about it, though it calls itself an article too.
_FIRST = ("Recipe", "JobPosting", "Event")
# These describe the page or have finders of their own.
_NEVER = ("WebSite", "WebPage", "WebPageElement", "ItemList", "ImageObject", "Article", "Product", "Blog", "Action")
# A site may say these of its owner or its media on every page.
_OF_THE_SITE = ("Organization", "Person", "Place", "MediaObject", "Service", "SoftwareApplication", "Brand")
_LEFT_OUT = word_set(
    "breadcrumb comment hasPart inLanguage interactionStatistic isPartOf logo mainEntity mainEntityOfPage "
    "potentialAction publisher review sameAs speakable subjectOf thumbnailUrl video bestRating worstRating"
)
_PEOPLE = word_set("author creator performer actor director")
_NAMES = {"recipeIngredient": "ingredients", "recipeInstructions": "instructions", "datePublished": "date"}
_LEAST_FIELDS = 4
_DEEPEST = 3


def _is_one_of(name: str, families: tuple[str, ...]) -> bool:
    return any(name == family or _is_one_of(name, tuple(SUBTYPES.get(family, "").split())) for family in families)


def _name(path: tuple[str, ...]) -> str:
    words = [word for key in path for word in words_of(_NAMES.get(key, key))]
    kept = [word for word in words if word not in ("recipe", "aggregate")]
    return "_".join(dict.fromkeys(kept or words))


def _filter_for(value: Any) -> str:
    return "@markdown" if isinstance(value, str) and re.search(r"</(?:p|li|div|strong)>|<br", value) else ""


def _list_field(path: tuple[str, ...], items: list[Any]) -> Field | None:
    query, name = ".".join(path), _name(path)
    name = plural(name) if path[-1] in _PEOPLE else name
    if not any(isinstance(item, dict | list) for item in items):
        return Field(name, query, Role.FINAL, many=True, filter=_filter_for(items[0]))
    if not all(isinstance(item, dict) for item in items):
        return None
    if any("itemListElement" in item for item in items):  # steps in sections
        return Field(name, f"{query}.@dig:text", Role.FINAL, many=True)
    key = next((key for key in ("text", "name") if all(key in item for item in items)), None)
    return Field(name, f"{query}.#.{key}", Role.FINAL, many=True) if key else None


def stated_fields(thing: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[Field]:
    for key, value in thing.items():
        items, here = [item for item in as_list(value) if item not in (None, "")], (*path, key)
        if not items or key in _LEFT_OUT or not is_plain(key) or (path and key in ("url", "image", "description")):
            continue
        is_list = key in (*_PEOPLE, "recipeIngredient", "recipeInstructions") or len(items) > 1
        first = items[0]
        if key == "image":
            yield Field("image", "image.url" if isinstance(first, dict) else 'image.#(!="")', Role.FINAL)
        elif is_list and (field := _list_field(here, items)):
            yield field
        elif isinstance(first, dict):
            yield from stated_fields(first, here) if len(here) < _DEEPEST else ()
        else:
            name = _name(path if path and key == "name" else here)
            query = ".".join(here) + (".0" if isinstance(value, list) else "")
            yield Field(name, query, Role.FINAL, filter=_filter_for(first))


def _types(document: Document) -> list[str]:
    outer = things_of("Thing", document)
    inner = [each for thing in outer for key in ("mainEntity", "about") for each in as_list(thing.get(key))]
    names = (name for thing in (*outer, *inner) if isinstance(thing, dict) for name in as_list(thing.get("@type")))
    plain = (short_name(name) for name in names if isinstance(name, str))
    return [name for name in dict.fromkeys(plain) if is_plain(name)]


def may_be_the_site(schema_type: str) -> bool:
    return _is_one_of(schema_type, _OF_THE_SITE)


def _is_its_subject(page: ThingPage) -> bool:
    titles = {str(thing.get("name") or thing.get("title") or thing.get("headline")) for thing in page.things}
    if len(titles) != 1:
        return False
    name, heading = titles.pop(), page.heading.text if page.heading else ""
    group = next(record_groups(page.document), None)
    if page.schema_type in _FIRST:
        # A programme may state only its next event, and a venue's name is in that of many an event.
        is_listed = group is not None and group.is_plainly_records and len(group.rows) > 2
        if is_listed and page.schema_type != "Recipe":
            own_heading = "" if group and page.heading and group.row_of(page.heading) else heading
            return overlap(name, f"{own_heading} {page.stated_title}") >= 0.7
        return max(overlap(name, f"{heading} {page.stated_title}"), overlap(heading, name)) >= 0.5 or not heading
    is_of_the_site = may_be_the_site(page.schema_type)
    if overlap(name, heading) < 0.8 or overlap(heading, name) < (0.7 if is_of_the_site else 0.4):
        return False
    is_listing = group is not None and (
        group.score > STRONG_LISTING or (group.is_teasers and (group.is_priced or group.is_dated))
    )
    return not (is_of_the_site and (is_listing or name == page.meta("og:site_name")))


def draft(document: Document) -> Draft | None:
    """None unless the page states one thing that is its subject, and says enough about it."""
    stated = [name for name in _types(document) if name == "RealEstateListing" or not _is_one_of(name, _NEVER)]
    for name in (*_FIRST, *(name for name in stated if not _is_one_of(name, _FIRST))):
        page = ThingPage(document, name, uses_schema=True)
        if page.things and _is_its_subject(page):
            fields = sorted(stated_fields(page.things[0]), key=lambda field: field.name not in ("name", "title"))
            if len(fields) >= _LEAST_FIELDS:
                return page.draft("_".join(words_of(name)), fields[:MOST_FIELDS])
    return None
