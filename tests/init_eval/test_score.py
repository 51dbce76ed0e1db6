"""The scorer's verdicts on records that are right, and on records with one fault each."""

import judge
import pytest
from shown import LabelledPage

PAGE = """<h2>4 June 2026</h2>
<p><a href="/tea">Tea tasting</a> <span>7:30 pm</span> <b>£1,200.50</b> <i hidden>£3</i> <a href="/help">Help</a>
<h2>5 June 2026</h2>
<p><a href="/jam">Jam making</a> <span>9:00 am</span> <b>£8</b> <a href="#map">Map</a> <a href="/help">Help</a>"""
LABEL = {"rows": ["p"], "title": "a", "above": "h2"}
TEA = {"title": "Tea tasting", "url": "https://a.example/tea", "start": "2026-06-04T19:30:00", "price": 1200.5}
JAM = {"title": "Jam making", "url": "https://a.example/jam", "start": "2026-06-05T09:00:00", "price": 8}


@pytest.mark.parametrize(
    ("records", "faults"),
    [
        ([TEA, JAM], []),
        ([JAM, TEA], []),
        ([{"events": [TEA, JAM]}], []),
        ([TEA], ["rows: 1 for 2, lacks Jam making 9:00 am £8 Map Help"]),
        ([TEA, JAM, {"title": "Sign in"}], ["rows: 3 for 2, extra Sign in"]),
        ([TEA, JAM | {"title": None, "text": "Jam making"}], ["title: Jam making is under text in 1/2"]),
        ([TEA, JAM | {"url": None}], ["left out: link https://a.example/jam in 1/2"]),
        ([TEA | {"price": 1200}, JAM], ["left out: amount £1,200.50 in 1/2"]),
        ([TEA | {"start": "2026-06-04"}, JAM], ["left out: time 7:30 pm in 1/2"]),
        ([TEA | {"start": "2026-06-05T19:30:00"}, JAM], ["left out: date 4 June 2026 in 1/2"]),
    ],
)
def test_records_are_judged_by_what_the_rows_show(records, faults):
    assert judge.faults(LabelledPage(PAGE, "https://a.example/", LABEL).row_sets(), records) == faults


@pytest.mark.parametrize(
    ("values", "is_changed"),
    [
        ({"1.200,50 €": 1200.5, "8 €": 8}, False),
        ({"1 reply": 1, "2K replies": 2000}, False),
        ({"4 June 2026, 7:30 pm": "2026-06-04T19:30:00"}, False),
        ({"S10": 10}, True),
        ({"6 Aug": 6}, True),
        ({"007": 7}, True),
        ({"£5 – £9": 5}, True),
        ({"40211 Düsseldorf": 40211, "50667 Köln": 50667}, True),
        ({"Free": None}, True),
        ({"7–9 June 2026": "2026-06-09"}, True),
        ({"4 June": "2027-06-04"}, True),
    ],
)
def test_a_type_may_lose_only_a_unit_or_a_currency(values, is_changed):
    typed, untyped = [{"field": value} for value in values.values()], [{"field": text} for text in values]
    assert bool(judge.changes(typed, untyped)) == is_changed
