"""`@number` on texts and on markup, and on amounts as every locale writes them."""

import subprocess
import sys
from decimal import Decimal
from random import Random

import pytest
from babel import Locale, localedata
from babel.numbers import format_compact_decimal, format_currency, format_decimal, get_territory_currencies

import declarative
from declarative.base.errors import Failure
from declarative.base.limits import Limits
from declarative.base.links import Place
from declarative.base.responses import Response
from declarative.extraction import documents
from declarative.extraction.documents.html import HTML
from declarative.extraction.elements import Element
from declarative.extraction.filters import FILTERS, Setup
from declarative.extraction.filters.numbers import only_amount

NUMBER = FILTERS["number"].build(Setup(Limits()))
REFUSED = "refused"
FORMS_PER_LOCALE = 4


def read(markup, lang="", attribute=""):
    document = documents.parse(Response("http://localhost/", f'<html lang="{lang}"><div>{markup}</div>'))
    node = document.root.select_one(f"[{attribute}]" if attribute else "div")
    text = node.attr(attribute) if attribute else HTML.tidy_text(node)
    try:
        return NUMBER(Element(node, document, text, attribute), document.place)
    except Failure:
        return REFUSED


# fmt: off
READINGS = {
    "cents": {
        "$27<sup>49</sup>": 27.49, "<sup>$</sup>27<sup>49</sup>": 27.49, "$1,299 <sup>99</sup>": 1299.99,
        "1.299<sup>99</sup> €": 1299.99, "18<sup>€90</sup>": 18.9, "18<sup>€</sup><sup>90</sup>": 18.9,
        "18 €<sup>90</sup>": 18.9, "9,<sup>95</sup>": 9.95, "9<sup>,95 €</sup>": 9.95, "1,68<sup>9</sup>": 1.689,
        "$3.45<sup>9/10</sup>": 3.459, "$27<sup>49*</sup>": 27.49, "$27⁴⁹": 27.49, "$27<sup><b>49</b></sup>": 27.49,
        "<i>$</i><b>31</b><i>95</i>": 31.95, "<b>31</b>\n <i>95</i>\n <i>€</i>": 31.95, "<b>$31</b>95": 31.95,
        "<b>31</b> <i class=price-cents>95</i>": 31.95, "$31<small>95</small> each": 31.95, "$10<sup>99</sup>": 10.99,
        "<p>$</p><p>31</p><p>95</p>": 31.95, "<i>$</i><b>1,031<i>.</i></b><i class=fraction>95</i>": 1031.95,
        "<b>31</b><i>,</i><i>95</i> €": 31.95, "<b>18</b><i>€</i><i>90</i>": 18.9, "<b>1 299</b><i>95</i> kr": 1299.95,
        "18€90": 18.9, "18 € 90": 18.9, "1 299€95 TTC": 1299.95, "$119. 95": 119.95, "119 ,95 €": 119.95,
        "1.837, 32 €": 1837.32, "$119 . 95 each": 119.95, "1.899,-": 1899, "15,– €": 15, "12,<sup>-</sup>": 12,
        "$27<sup>49</sup> – $30<sup>99</sup>": 27.49, "<b>$27.49</b><b>$27<sup>49</sup></b>": 27.49,
    },
    "cents by class": {
        "$<b class=amount__fraction>299</b><b class=amount__cents>95</b>": 299.95, "$<b class=fraction>29</b>": 29,
        "R$ <b class=fraction>29</b><i>,</i><b class=cents>90</b>": 29.9,
    },
    "no cents": {
        "3,120.5<sup>[12]</sup>": 3120.5, "$19.99<sup>1</sup>": 19.99, "$19<sup>2</sup>": 19, "40 m<sup>2</sup>": 40,
        "$120<sup><a href=#n>12</a></sup>": 120, "$120<sup class=footnote>12</sup>": 120, "<sup>1</sup>450": 450,
        "$5<sup>b</sup>": 5, "<sup>12</sup>": 12, "<b>$20</b> <b>15</b> sold": 20, "<b>$20</b><b>15</b>% off": 20,
        "<b>$19.99</b><b>12</b> reviews": 19.99, "<b>1</b><b>2</b><b>3</b>": 123, "$<b>1</b><b>299</b>": 1299,
        "$5, 10 left": 5, "Sizes 10, 12, 14": 10, "20 € 10 pièces": 20, "Pack of 6 €12": 12, "1. 25 things": 1,
        "<p>5</p><p>120</p>": 5, "$20<br>15": 20, "120¹": 120,
    },
    "struck": {
        "<del>£64</del> £48": 48, "£48 <s>£64</s>": 48, "<strike>64</strike>48": 48, "<del>$30</del> Sold out": 30,
        "<b style='TEXT-DECORATION: red line-through'>£64</b>£48": 48, "<b class='a line-through'>£64</b>£48": 48,
        "<del>$64<sup>99</sup></del> $48<sup>50</sup>": 48.5, "<del><s>£70</s> £64</del> £48": 48,
        "<del>$30<sup>99</sup></del>": 30.99, "<s>£64</s> -25% £48": 48, "<s>10%</s> 20%": 20, "£<s>64</s> 48": 48,
    },
    "choice": {
        "3 offers from $38.50": 38.5, "-25% 14,99 €": 14.99, "2 for EUR 5": 5, "4.5 out of 5": 4.5, "10–20": 10,
        "$10 – $20": 10, "10 - 20 €": 10, "de 10 à 20 €": 10, "50 - $2.00": 2,
        "TOP 10 from $5": 5, "Was $64, now $48": 48, "2 x 3,50 zł": 3.5, "3個 980円": 980, "<b>3</b><b>$5.00</b>": 5,
    },
    "names and labels": {
        "from 10 - 20 €": 10, "Preis: 10 - 20 €": 10, "Rent 500-700 €": 500, "Tea 4,50 - 6,00 €": 4.5, "[3] 412": 412,
        "Regular price $50.00 Sale price $40.00": 40, "List Price: $50 Price: $40": 40, "$10 off, now $40": 40,
        "Regular price $50.00": 50, "$10 off": 10, "[3]": 3, "412[3]": 412, "5 dollars and 99 cents": 5.99,
        "minus 5 °C": -5, "Miete: 500 - 700 €": 500, "$50 → $40": 40, "M.R.P.: ₹1,299 ₹999": 999, "1-1/2 in": 1.5,
        "Normaler Preis €50,00 Verkaufspreis €40,00": 40, "a $1.2-billion deal": 1200000000, "R1 299": 1299,
        "$5, 100 left": 5, '5/8"': 0.625, "3/4 cup": 0.75, '2 3/4"': 2.75, "3/4 in stock": 3, "▼ -2.5%": -2.5,
        "£1 50p": 1.5, "$2.50 75¢ off": 2.5, "100 K€": 100000, "1,5 M$": 1500000, "5 HK$": 5, "$5 thou": 5000,
        **dict.fromkeys([
            "iPhone 15 - 999 €", "Size 10 – 12,99 €", "Pack of 6 - 12 €", "Room 2 and 300 €", "2 and a half million",
            "$5 mill.", "5 Euro 99", "iPhone 15-999 €", "Bluetooth 5.0 - 29,99 €", "Size: 10 - 12,99 €", "#1 - 20 €",
            "PS5 499 €", "$1, 299", "5 TEUR", "1,2 mkr", "▼ 2.5%", "↓$3",
        ], REFUSED),
    },
    "other digits": {
        "$.750.30": 750.3, "₹.1,200.50": 1200.5, "$.75": 0.75, "R24 899": 24899, "2,49 € 4,98 €/kg": 2.49,
        "£10.00 £12.00 inc VAT": 10,
        "$27 $27.00": 27, "$10 €9": 10, "Was $99 $49": 49, "$99 $20 off": 99, "Prix 1 329 €": 1329,
        "Canapé 1&nbsp;329 €": 1329, "Canapé <b>1&#8239;329</b> €": 1329, "Villa 12 000 €": 12000, "#5/0": 5,
        "Loyer 1 250 €": 1250, "Vélo 1 099 €": 1099, "Pixel 8 1 699 €": 1699, "Maison 250 900 €": 250900,
        **dict.fromkeys([
            "#DIV/0!", "$ #¡DIV/0!", "#ДЕЛ/0!", "Err:502", "-1.#IND", "$99 $49", "<b>99,00 €</b><b>49,00 €</b>",
            "$99 USD $49 USD", "$5.00 $4.5", "99.00 49.00", "49,00 99,00 €", "<p>£1,099</p><p>£999</p>",
            "Pixel 8 699 €", "Écran 27 349,90&nbsp;€", "Pixel&nbsp;8 699 kr", "Galaxy <b>10</b> <b>499</b> zł",
            "$49 $99", "10 € 20 €", "10 $ 20 $", "99,- 49,-", "$99 $49 - $59", "Galaxy S24 899 €", "=#REF!*2",
            "$99 $49/mo",
        ], REFUSED),
    },
    "multipliers": {
        "$62K": 62000, "1.2k followers": 1200, "$2 million": 2000000, "3.5万": 35000, "1.5e-7": 1.5e-7, "1½": 1.5,
        "£1.1m": 1100000, "5m €": 5000000, "$3bn": 3000000000, "62 k€": 62000, "2,5 Mio. €": 2500000, "¾ cup": 0.75,
        "₹1.5 lakh": 150000, "1億2000万円": 120000000, "3千万": 30000000, "1만 5천원": 15000, "1 1/2": 1.5, "1 ½": 1.5,
        "$1-2 million": 1000000, "$50–70K": 50000, "$500-1.2K": 500, "1.5 × 10<sup>6</sup>": 1500000, "2E+3": 2000,
        "1<sup>1</sup>/<sub>2</sub>": 1.5, "1.2M views": 1200000, "3×10⁸": 300000000, "2 hundred thousand": 200000,
        "1 млн 200 тыс. руб.": 1200000, "79¢": 0.79, "65p": 0.65, "145.9p": 1.459, "50 cents": 0.5, "$0.79¢": 0.79,
        "10-20¢": 0.1, "1.2 K followers": 1200,
    },
    "units": {
        "5 m": 5, "5m": 5, "2 kg": 2, "5km": 5, "300 K": 300, "512 B": 512, "8 MB": 8, "5千克": 5, "1080p": 1080,
        "3 Kč": 3, "$5 T-shirt": 5, "4/5": 4, "$9 monthly": 9, "5 mm": 5, "$5 m²": 5,
    },
    "signs": {
        "–7.5": -7.5, "—7.5": -7.5, "‑7": -7, "84,20-": -84.2, "84,20- €": -84.2, "84,20 €-": -84.2, "CHF-5.00": -5,
        "($1,275.50)": -1275.5, "$(1,275)": -1275, "(1.275,50 €)": -1275.5, "(1,275.50)": -1275.5, "–$5": -5,
        "Net: ($2M)": -2000000, "\u200e-\u200e5": -5, "-US$5": -5, "− 5": -5, "-1½": -1.5, "300,-": 300, "(18)": 18,
        "(4.75)": 4.75, "Shipping ($5.00)": 5, "A-12": 12, "- 5": 5, "2.5-inch": 2.5, "₹500/-": 500, "1990-": 1990,
        "10.50-20.50": 10.5, "Price—$5": 5,
    },
    "thousands": {
        "$69,900": 69900, "Rp 169.000": 169000, "880,000 ₫": 880000, "3,500円": 3500, "12.500 €": 12500,
        "£1,200": 1200, "423.923 KD": 423.923, "۱۲٫۰۰۰ تومان": 12000, "1\u00ad200": 1200, "2.500 TL": 2500,
    },
    "doubts": dict.fromkeys([
        "1.200", "$3.499", "1,459 $", "€1,899", "1.799 €", "27<sup>49</sup>", "<b>31</b><b>95</b>", "10<sup>6</sup>",
        "38, 40", "$20. 15 sold", "(275.50)", "<s>£64</s> -25%", "$2 mil", "3万5", "1.2.3", "$..75", "5€600", "1e999",
        "<s>$64</s> (12 reviews)", "No. 5, 25 €", "₹1.2L",
    ], REFUSED),
}
# fmt: on


@pytest.mark.parametrize("kind", READINGS)
def test_reads_as_a_person_would(kind):
    assert {markup: read(markup) for markup in READINGS[kind]} == READINGS[kind]


@pytest.mark.parametrize(
    ("markup", "lang", "expected"),
    [
        ("Rp 169.000", "en", 169000),
        ("1,459 $", "fr-CA", 1.459),
        ("119, 95", "de", 119.95),
        ("1,2 B", "tr", 1200),
        ("2 Billionen", "de", 2 * 10**12),
        ("1,5 mil", "pt-BR", 1500),
        ("5 m", "es", 5),
        ("5 t", "da", REFUSED),
        ("iPhone 15 999 €", "", REFUSED),
        ("Pixel 8 699 €", "en", REFUSED),
        ("only 8 699 €", "en", 8699),
        ("Total 8 699 €", "fr", 8699),
        ("500p", "ru", 500),
        ("79 ct", "de", 0.79),
    ],
)
def test_the_page_s_language_counts(markup, lang, expected):
    assert read(markup, lang) == expected


def test_structured_data_has_a_decimal_point():
    assert read('<meta itemprop=price content="36.500">', "de", "content") == 36.5
    assert read('<meta name=note content="36.500">', "de", "content") == 36500
    place = Place("", "", lang="de", is_structured_data=True)
    assert [NUMBER(text, place) for text in ("36.500", "36,50", "36.500 €")] == [36.5, 36.5, 36500]


def test_an_amount_knows_its_place_and_currency():
    amount = only_amount("from -US$1.2K a year")
    assert (amount.start, amount.end, amount.digits, amount.currency) == (5, 13, "1.2", "US$")
    assert only_amount("4 of 5") is None


def test_plain_prices_load_no_babel():
    code = (
        "import sys; from declarative.extraction.filters.numbers import read_number\n"
        "read_number('-$1,299.50 each', None, 'en'), read_number('12,99 €', None, 'de'), "
        "read_number('5 kg', None, '')\n"
        "sys.exit('babel' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_any_text_gives_a_number_or_a_failure():
    random = Random(1)
    pieces = [*"0159 .,-–()$€¢½⁄/e%kM万⁴٫٤", "00", "123", "<sup>", "</sup>", "<s>", "</s>", "<b>", "</b>", "\ufdd2"]
    for _ in range(3000):
        value = read("".join(random.choices(pieces, k=random.randint(1, 9))))
        assert value in (None, REFUSED) or isinstance(value, int | float)


def written_amounts(locale, random):
    """Amounts in the locale's own forms and in the markups of shops, each with its value."""
    currency = (get_territory_currencies(locale.territory or "DE") or ["USD"])[0]
    value = Decimal(random.randrange(1, 10 ** random.randint(3, 9))).scaleb(-2)

    def money(amount, **options):
        return format_currency(amount, currency, locale=locale, currency_digits=False, **options)

    thousandths = Decimal(random.randrange(1000, 10**6)).scaleb(-3)
    yield format_decimal(thousandths, locale=locale), thousandths
    yield format_decimal(-value, locale=locale, numbering_system="default"), -value
    yield format_decimal(int(value), locale=locale), int(value)
    yield money(value), value
    yield money(-value), -value
    if currency != "CVE":  # its sign shows nothing, so that (4,51) is no amount of money
        yield money(-value, format_type="accounting"), -value
    yield f"<del>{money(value * 2)}</del> {money(value)}", value
    yield f"<span hidden>7003</span>{money(value)}<sup>[1]</sup>", value
    yield f"{money(value)} – {money(value + 5)}", value
    whole, cents = format_decimal(int(value), locale=locale), f"{value:.2f}"[-2:]
    yield f"€{whole}<sup>{cents}</sup>", value
    yield f"<b>{whole}</b><b>{cents}</b> €", value
    yield f"{whole}€{cents}", value
    yield f"3 offers: {format_decimal(value, locale=locale)} €", value
    size = random.choice((12, 45)) * 10 ** random.randint(3, 8)
    short = format_compact_decimal(size, format_type=random.choice(("short", "long")), locale=locale, fraction_digits=2)
    if locale.language not in ("sw", "ne"):  # Babel's own short numbers are ten or a hundred times off in these
        yield f"€ {short}", size


def test_amounts_in_every_locale_are_right_or_refused():
    random = Random(2)
    wrong, refused, count = [], 0, 0
    for name in sorted(localedata.locale_identifiers()):
        if name == "root":
            continue
        for markup, value in random.sample(list(written_amounts(Locale.parse(name), random)), FORMS_PER_LOCALE):
            got = read(markup, name.replace("_", "-"))
            count += 1
            refused += got == REFUSED
            if got not in (REFUSED, float(value)):
                wrong.append((name, markup, got))
    assert not wrong
    assert refused < count / 50


@pytest.mark.parametrize(("text", "discount"), [("40% OFF", 40), ("Save $10", 10), ("-25 %", -25), ("5 € Rabatt", 5)])
def test_a_discount_is_a_number_but_no_price(text, discount):
    def field(name, text=text):
        return declarative.extract(f"curl http://shop.test/\n{name}: p | @number", f"<p>{text}")[name.rstrip("?")]

    assert (field("discount"), field("off_price"), field("price?"), field("price", f"{text} $60")) == (
        discount,
        discount,
        None,
        60,
    )
    with pytest.raises(declarative.RunFailed, match="it is a discount"):
        field("offerPrice")
    with pytest.raises(declarative.RunFailed, match="starts with a discount"):
        field("price?", "40% off 59.99")
    assert field("price", "98.5%") == 98.5  # as a bond's is


@pytest.mark.parametrize("text", ["£25 off-peak", "£25 Off Peak Return", "$25 Off-White", "$25 discount price"])
def test_words_that_only_start_as_a_discount_does_leave_a_price(text):
    assert declarative.extract("curl http://shop.test/\nprice: p | @number", f"<p>{text}") == {"price": 25}
