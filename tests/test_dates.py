"""`@date` on what pages write, and on dates as every locale writes them."""

import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from babel import Locale, localedata
from babel.dates import format_date, format_datetime, format_time

from declarative.base.errors import Failure
from declarative.extraction.filters.dates import date_span, read_date

REFUSED = "refused"
FORMS_PER_LOCALE = 3


def read(text, lang="", form=None):
    try:
        return read_date(text, form, lang)
    except Failure:
        return REFUSED


# The time on 4 March 2025, by the page's language and the text after the date.
# fmt: off
TIMES = {
    "": {
        ", noon": "12:00:00", " at midnight": "00:00:00", " 12 noon": "12:00:00", " 12:00 midnight": "00:00:00",
        " at noon EST": "12:00:00-05:00", " 13.12": "13:12:00", " at 9.30": "09:30:00", " 9.30pm": "21:30:00",
        " 10.15.30": "10:15:30", " 8 in the evening": "20:00:00", " 8 o'clock at night": "20:00:00",
        " 7:30p": "19:30:00", " PM 2:26": "14:26:00", " 12:05 a.m.": "00:05:00", " 11:08 अपराह्न": "23:08:00",
        " 8:00 abends": "20:00:00", " 晚8:00": "20:00:00", " 下午3点半": "15:30:00", " 21 時 40 分": "21:40:00",
        " 午後8時": "20:00:00", " 14h30": "14:30:00", " 7-9pm": "19:00:00", " 11:00 to 1:00 pm": "11:00:00",
        " 10:00-11:00": "10:00:00", " 9.30-11.00": "09:30:00", " 10:00 by Ann": "10:00:00",
        " 10:00 GMT+2": "10:00:00+02:00", " GMT-05:00 15:04": "15:04:00-05:00", " 8 p.m. ET": "20:00:00",
        " 10:00 · 5 min read": "10:00:00", "\n10:00": "10:00:00",
        " noon-2pm": "12:00:00", " 8:00 tonight": "20:00:00", ":10:00:00 +0100": "10:00:00+01:00",
        " 10:00 | PM visits": "10:00:00", " 4:44:15 AM +0400": "04:44:15+04:00", " v1.20": "2025-03-04",
        " 17:00+01:00[Europe/Berlin]": "17:00:00+01:00", ", John 3:16 pm": "15:16:00",
        " 14h30min": "14:30:00", " (14:30)": "14:30:00", " (3:45 pm)": "15:45:00", " às 9h30min": "09:30:00",
        **dict.fromkeys([
            " 15-30", " 9 h 5", " at dawn", " at half three", " (evening), 8:00",
            " at 5", " 1430", " 25:61", " 10:5", " half past ten", " five pm", ", doors 19.30", " 晚上八点", " 8点一刻",
            " ten past noon", " 晚上12:00", " 10:15:7", " 1430 hrs", " 7:30 P", ", halb acht",
            " (3:45 min)", " · 12:45 minutes", " | Duration: 13:45", ", runtime 1:45:10", " (1h30)", " - 2h 15min",
            " 1 h 30 min read", " (3:45)", " won 21:15", " 1h30m", " - 1:30 hours", " • 12:03 watch",
            " 17:00 Europe/Berlin", " noon (America/Lima)", " after 5", " 8ish", ", John 3:16",
        ], REFUSED),
    },
    "de": {
        " um 8 Uhr abends": "20:00:00", " 14.30 Uhr": "14:30:00", ", Mitternacht": "00:00:00", " 9-17 Uhr": "09:00:00",
    },
    "es": {" a las 8:30 de la tarde": "20:30:00", " 1:00 de la madrugada": "01:00:00", " al mediodía": "12:00:00"},
    "fr": {" à midi": "12:00:00", " à minuit": "00:00:00", " à 8 h du soir": "20:00:00", " à 15h": "15:00:00"},
    "fr-CA": {" à 15 h 04 min 05 s": "15:04:05"},
    "ru": {" в 8 часов вечера": "20:00:00", " в 2:00 ночи": "02:00:00", " в полдень": "12:00:00"},
    "fi": {" 5.45 ip.": "17:45:00", " klo 16": "16:00:00"},
    "ko": {" 밤 11시 5분": "23:05:00", " 정오": "12:00:00"},
    "zh": {" 凌晨12:30": "00:30:00", " 中午1:00": "13:00:00", " 中午11:30": "11:30:00"},
}
DATES = [
    ("1718000000", "", "2024-06-10T06:13:20+00:00"), ("1718000000123", "", "2024-06-10T06:13:20+00:00"),
    ("171800000", "", REFUSED), ("20240305T101500Z", "", "2024-03-05T10:15:00+00:00"),
    ("Tue Mar  5 10:00:00 UTC 2024", "", "2024-03-05T10:00:00+00:00"),
    ("5 March 2024 24:00", "", "2024-03-06T00:00:00"), ("12.05.2020", "de", "2020-05-12"),
    ("12/05/2020", "fr", "2020-05-12"), ("12/05/2020", "en", REFUSED), ("12/05/2020", "es", REFUSED),
    ("12/05/2020", "zh", REFUSED), ("12/05/2020", "en-US", "2020-12-05"), ("12.05.2020", "", REFUSED),
    ("5. Mrz. 2024", "de", "2024-03-05"), ("5 fév 2024", "fr", "2024-02-05"),
    ("17 верес 2015", "", "2015-09-17"), ("5 čer 2024", "cs", REFUSED), ("14 lis 2013", "", REFUSED),
    ("the 1st day of March 2015", "", "2015-03-01"), ("05-Mar-2024", "", "2024-03-05"),
    ("5Mar2024", "", "2024-03-05"), ("21/08/2567", "th", "2024-08-21"), ("29 ก.พ. 2567", "", "2024-02-29"),
    ("21/08/2567", "", REFUSED), ("۱۴۰۳/۰۵/۱۲", "fa", REFUSED), ("1403/05/12", "", REFUSED),
    ("2081-04-15", "ne", REFUSED), ("25 October 1415", "en", "1415-10-25"), ("9999-12-31", "", "9999-12-31"),
    ("2 days ago", "", REFUSED), ("12-14 June 2021", "", "2021-06-12"), ("June 12–14, 2021", "", "2021-06-12"),
    ("12.-14.06.2021", "de", "2021-06-12"), ("28 June – 2 July 2021", "", REFUSED),
    ("Part 3 – 14 June 2021", "", "2021-06-14"), ("5 things you may know in 2024", "", REFUSED),
    ("Top 10 in May 2024", "", REFUSED), ("March 4, 2025 · 5 min read", "", "2025-03-04"),
    ("March 4, 2025 – $4.50", "", "2025-03-04"), ("March 4, 2025, 12 comments", "", "2025-03-04"),
    ("© 2023 5 March 2024", "", "2024-03-05"), ("12:30 am 25.03.2024", "de", "2024-03-25T12:30:00"),
    ("4, 5 and 6 March 2025", "", "2025-03-04"), ("4 March 1200 BC", "", REFUSED), ("0123456789", "", REFUSED),
    ("Issue 12, March 2025", "", REFUSED), ("Issue 12, 4 March 2025", "", "2025-03-04"),
    ("10 days before March 4, 2025", "", REFUSED), ("Length 12:30 March 4, 2025", "", REFUSED),
    ("25.03.2024, 2 ночи", "ru", REFUSED), ("Midnight Mass, 24 December 2024", "", REFUSED),
]
# fmt: on


@pytest.mark.parametrize("lang", TIMES)
def test_a_time_is_read_or_refused_but_never_dropped(lang):
    got = {text: read(f"4 March 2025{text}", lang).removeprefix("2025-03-04T") for text in TIMES[lang]}
    assert got == TIMES[lang]


def test_dates_as_pages_write_them():
    assert [(text, lang, read(text, lang)) for text, lang, _ in DATES] == DATES


def test_a_format_does_not_make_a_year_gregorian():
    assert read("21/08/2567", "th", "%d/%m/%Y") == "2024-08-21"
    assert read("1403/05/12", "fa", "%Y/%m/%d") == REFUSED


def test_a_date_knows_its_place():
    assert date_span("Posted March 4, 2025 at 1:15 pm by Ann", "") == (7, 31)
    assert date_span("03/04/2025", "") == (0, 10)
    assert date_span("March 2025", "") is None


def test_english_and_iso_dates_load_no_babel():
    code = (
        "import sys; from declarative.extraction.filters.dates import read_date\n"
        "for text in ('2024-03-05T10:00:00Z', 'Tue, 05 Mar 2024 10:00:00 +0000', 'On May 4, 2025 at 1:15 p.m.'):\n"
        "    read_date(text, None, ''), read_date(text, None, 'en-GB')\n"
        "sys.exit('babel' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_any_text_gives_a_date_or_a_failure():
    random = Random(1)
    pieces = [
        *"  ,.-:/+T時\0\n",
        "2024",
        "5",
        "12",
        "99",
        "March",
        "pm",
        "noon",
        "UTC",
        "5 May 2024",
        "9999-12-31",
        "24:00",
    ]
    for _ in range(3000):
        text = "".join(random.choices(pieces, k=random.randint(1, 9)))
        value = read(text, random.choice(("", "de")))
        assert value == REFUSED or datetime.fromisoformat(value)
        date_span(text, "")


def written_dates(locale, random):
    """Dates and times in the locale's own forms, each with its value."""
    moment = datetime(1990, 1, 1, tzinfo=UTC) + timedelta(minutes=random.randrange(50 * 365 * 24 * 60))
    with_time = moment.isoformat()[:19]
    for width in ("short", "medium", "long", "full"):
        yield format_date(moment, width, locale), with_time[:10]
        yield format_datetime(moment, width, locale=locale), with_time
    day = format_date(moment, "long", locale)
    for pattern in ("h:mm a", "a h:mm", "h:mm B", "h.mm a", "HH.mm"):
        with suppress(ValueError):  # some locales have rules for periods that they have no words for
            yield f"{day} {format_time(moment, pattern, locale=locale)}", with_time


def test_dates_in_every_locale_are_right_or_refused():
    random = Random(2)
    wrong, refused, count = [], 0, 0
    for name in sorted(localedata.locale_identifiers()):
        for text, value in random.sample(list(written_dates(Locale.parse(name), random)), FORMS_PER_LOCALE):
            got = read(text, name.replace("_", "-"))
            count += 1
            refused += got == REFUSED
            if got != REFUSED and got.removesuffix("+00:00") != value:
                wrong.append((name, text, got))
    assert not wrong
    assert refused < count / 5
