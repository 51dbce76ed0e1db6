"""The lines for a product's page: from schema.org data, else Open Graph, else the markup."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from msgspec import structs

from declarative.authoring.init.draft import Draft, Field, Role
from declarative.authoring.init.listings.ranking import record_groups
from declarative.authoring.init.markup.boxes import Box, Zone
from declarative.authoring.init.things.page import ThingPage, is_text, with_filter
from declarative.authoring.init.things.prices import Prices
from declarative.base.errors import Failure, quoted
from declarative.extraction.documents import Document
from declarative.extraction.filters.amounts import find_amounts
from declarative.extraction.filters.numbers import read_number
from declarative.extraction.meaning.labels import pairs_in

_OFFERS = ("offers", "offers.priceSpecification", "offers.offers", "hasVariant.offers")
_PRICE_METAS = ("product:sale_price:amount", "product:price:amount", "og:price:amount")
_SKU_LABEL = re.compile(
    r"(?i)sku|upc|(?:item|product|article|catalog|part|model) ?(?:#|no\.?|number|code|id)|model|ref(?:erence)?\.?"
    r"|r[ée]f[ée]rence|art(?:ikel)?\.?[- ]?(?:nr\.?|nummer)|артикул|код(?: товара)?"
)
_STOCK_LABEL = re.compile(r"(?i)availability|stock(?: status)?|verfügbarkeit|disponibilité|наличие")
_SKU_NAME = re.compile(r"(?i)(?<![a-z])sku$")
_STOCK_NAME = re.compile(r"(?i)availability|stock")
_MOST_TRIED = 4
_LEAST_CARDS = 4  # in a listing


def _is_price(value: Any) -> bool:
    return type(value) in (int, float) and value > 0


def _is_code(value: Any) -> bool:
    return type(value) is int or (is_text(value) and len(value) <= 40 and ":" not in value)


def _is_remark(value: Any) -> bool:
    return is_text(value) and len(value) <= 60 and value.isprintable()


def _offered(*members: str) -> list[str]:
    return [f"{offer}.{member}" for member in members for offer in _OFFERS]


def _teasers(page: ThingPage) -> Iterator[Box]:
    """Rows with a price, a picture and a link each."""
    for group in islice(record_groups(page.document), 3):
        is_pictured = len(group.rows) > 7 or all(
            any(box.tag == "img" for box in row.walk()) for row in group.sample[:4]
        )
        if group.is_priced and group.is_teasers and is_pictured and not (page.heading and group.row_of(page.heading)):
            yield from group.rows


def _is_programme(page: ThingPage) -> bool:
    group = next(record_groups(page.document), None)
    return group is not None and group.is_teasers and (group.is_timed or (group.is_dated and group.is_priced))


def _amount(text: Any, lang: str) -> float | None:
    with suppress(Failure):
        return read_number(str(text), None, lang)
    return None


class _Product:
    def __init__(self, page: ThingPage) -> None:
        self.page = page
        self.prices = Prices(self.page.boxes, self.page.heading, _teasers(page))
        self.note = ""
        self._overrules_data = False
        self._price_boxes = self.prices.likeliest()[:_MOST_TRIED]

    def is_page_about_one(self) -> bool:
        page = self.page
        is_stated = any(map(page.is_about, page.things)) or re.search(r"product(?!\.group)", page.meta("og:type"))
        can_be_bought = bool(self.prices.buy_controls)
        has_cards = len(self.prices.in_cards) >= _LEAST_CARDS
        is_range = has_cards and page.first("price", page.in_schema("offers.lowPrice"), bool)
        if page.first("price", page.in_schema(*_offered("price")), bool) and not is_range:
            return True
        # A ticket shop may call each of its pages a product in Open Graph.
        is_doubtful = (has_cards and not is_stated) or not (page.things or self._price_boxes)
        if is_doubtful and _is_programme(page):
            return False
        if has_cards:
            # Some shops call a whole category a product, with a range of prices.
            if self._price_boxes:
                return can_be_bought or bool(is_stated)
            return can_be_bought and bool(is_stated)
        if is_stated or page.has_own_schema:
            return True
        if self.prices.are_of_many_offers or (len(self.prices.in_cards) > 1 and not can_be_bought):
            return False
        return bool(self._price_boxes) and (can_be_bought or (page.heading is not None and self.prices.is_only_one))

    def _named(self, name: re.Pattern[str]) -> list[Box]:
        """Short texts of the product's own that the page calls so, less those that hold another."""
        short = (box for box in self.page.boxes if 0 < box.size < 60 and box.zone is Zone.CONTENT)
        named = (box for box in short if any(name.search(hook.word) for hook in box.hooks))
        return [box for box in named if not self.prices.is_in_card(box) and not box.is_hidden][:_MOST_TRIED]

    def _labelled(self, label: re.Pattern[str]) -> Iterator[Field]:
        document = self.page.document
        labels = [pair.label for pair in pairs_in(document.root, document) if label.fullmatch(pair.label)]
        for text in dict.fromkeys(labels):
            if labels.count(text) == 1:
                yield Field("", f'label="{text}"' if " " in text else f"label={text}", Role.FINAL, of_page=True)

    def name(self) -> Field | None:
        page = self.page
        return page.first("name", chain(page.in_schema("name"), page.located([page.heading]), page.metas("og:title")))

    def _stated_price(self) -> Field | None:
        page = self.page
        # A specification with a type is the list price, or one for members.
        paths = _offered("price", "lowPrice")
        paths.insert(1, "offers.priceSpecification.#(priceType==~null).price")
        stated = chain(page.in_schema(*paths, "price"), page.metas(*_PRICE_METAS))
        return page.first("price", with_filter(stated, "@number", "@number ."), _is_price)

    def _is_not_paid(self, stated: float, shown: float) -> bool:
        """Whether the page's data gives a former price, another variant's, or one without tax."""
        page, lang = self.page, self.page.document.place.lang or "en"
        if shown < stated and any(_amount(box.text, lang) == stated for box in self.prices.former()):
            return shown > stated / 10
        if not self.prices.is_sure or not 0.5 < shown / stated < 2:
            return False
        every = page.value(Field("", "@dig:price", Role.FINAL)) if page.has_own_schema else None
        is_a_variant = any(_amount(each, "en") == shown for each in every or ())
        return is_a_variant or all(_amount(box.text, lang) != stated for box in self.prices.every)

    def price(self) -> Field | None:
        page, stated = self.page, self._stated_price()
        shown = page.first("price", with_filter(page.located(self._price_boxes), "@number"), _is_price)
        if stated and shown and page.value(stated) != page.value(shown):
            self._overrules_data = self._is_not_paid(page.value(stated), page.value(shown))
        if stated and not self._overrules_data:
            return stated
        if rivals := self.prices.rivals():
            both = " and ".join(quoted(box.text) for box in rivals)
            self.note = f"the price is left out, since {both} are as likely; choose with --example price=TEXT"
            return None
        return shown

    def _signs(self, price: Field) -> Iterator[Field]:
        """The currency as it stands beside the price."""
        shown = structs.replace(price, filter="")
        if any(amount.currency for amount in find_amounts(str(self.page.value(shown)))):
            yield structs.replace(shown, filter=r"@match '[A-Z]{0,2}\p{Sc}'")
            yield structs.replace(shown, filter=r"@match '\d\W*(\pL+)'")
            yield structs.replace(shown, filter=r"@match '(\pL+)\W*\d'")

    def currency(self, price: Field | None) -> Field | None:
        page = self.page
        options = chain(
            page.in_schema(*_offered("priceCurrency")),
            page.metas("product:price:currency", "og:price:currency", "priceCurrency"),
            self._signs(price) if price else (),
        )
        if price and self._overrules_data:  # the page may show its prices in the visitor's currency
            options = chain(self._signs(price), options)
        return page.first("currency", options, lambda value: is_text(value) and len(value) <= 4)

    def sku(self) -> Field | None:
        page = self.page
        options = chain(
            page.in_schema("sku", *_offered("sku"), "hasVariant.sku"),
            page.metas("product:retailer_item_id", "sku"),
            self._labelled(_SKU_LABEL),
            with_filter(page.located(self._named(_SKU_NAME)), "", r"@match ':\s*(.+)'"),
        )
        return page.first("sku", options, _is_code)

    def availability(self) -> Field | None:
        page = self.page
        stated = chain(page.in_schema(*_offered("availability")), page.metas("product:availability", "og:availability"))
        options = chain(
            # "https://schema.org/InStock" gives "InStock".
            with_filter(stated, "@match '[^/]+$'"),
            self._labelled(_STOCK_LABEL),
            page.located(self._named(_STOCK_NAME)),
        )
        return page.first("availability", options, _is_remark)


def draft(document: Document, *, uses_schema: bool) -> Draft | None:
    """None if the page is not a product's."""
    product = _Product(ThingPage(document, "Product", uses_schema=uses_schema))
    if not product.is_page_about_one():
        return None
    name, price = product.name(), product.price()
    if not (name or price):
        return None
    fields = [name, price, product.currency(price), product.sku(), product.availability()]
    return structs.replace(product.page.draft("product", fields), notes=(product.note,))
