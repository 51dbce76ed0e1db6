"""Separated values, in the ways that people save them."""

import csv
import io
from contextlib import suppress
from random import Random

import pytest
from fakes import SITE

from declarative.base.errors import Failure
from declarative.base.responses import Response
from declarative.extraction import documents
from declarative.tree.dialect import Dialect, RowFields

FEES = [{"port": "Holm", "fee": "4"}, {"port": "Ness", "fee": "5"}]


def rows(text, fields="", media_type="text/csv"):
    """A field that ends in ? is optional."""
    names = fields.split()
    table = RowFields(tuple(name.rstrip("?") for name in names), tuple(name for name in names if name[-1] != "?"))
    return documents.parse(Response(f"{SITE}/f", text, media_type), Dialect(row_fields=(table,))).root


def saved(chance, names, records):
    separator = chance.choice(",;\t|")
    pad = chance.choice(["", separator * (len(names) - 1)])
    above = [f"Fees in May{pad}", pad, "   ", "# made by hand, in May; twice", f'"Fees, all"{pad}']
    lines = chance.sample(above, chance.randint(0, 3))
    gap = chance.choice(["", " "])
    for cells in [names, *(record.values() for record in records)]:
        written = []
        for cell in cells:
            file = io.StringIO()
            csv.writer(file, delimiter=separator).writerow([cell, ""])
            written.append(file.getvalue()[:-3])
        lines += [(separator + gap).join(written), *chance.choices(["  "], k=chance.random() < 0.1)]
    lines += chance.choice([[], [""], ["3 rows"], [pad, f"Source: the office{pad}"]])
    return chance.choice(["", "\ufeff"]) + chance.choice(["\n", "\r\n", "\r"]).join(lines)


def test_a_table_is_read_the_same_however_it_was_saved():
    chance = Random(1)
    values = ["Holm", "4", "4,5", "a;b", 'the "Tern"', "two\nlines", "é", "1 200", "a|b"]
    for _ in range(1000):
        names = chance.sample(["port", "fee", "#", "boat", "2024"], chance.randint(2, 4))
        records = [{name: chance.choice(values) for name in names} for _ in range(chance.randint(3, 6))]
        text = saved(chance, names, records)
        assert rows(text, " ".join(names)) == rows(text, " ".join(names), "text/plain") == records, text
        assert rows(text) == records, text


def test_no_text_ends_in_another_error():
    chance = Random(2)
    for _ in range(2000):
        text = "".join(chance.choices([*',;"\n\n\r #a1\0', "sep=", "# "], k=chance.randint(0, 14)))
        with suppress(Failure):
            assert all(isinstance(row, dict) for row in rows(text, chance.choice(["", "a"])))


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("From,May\nTo,June\n\nPORT,Fee\nHolm,4\nNess,5", "port fee day?", FEES),
        ("Fee\nport,fee\nHolm,4\nNess,5", "fee", FEES),
        ("Fees, in May, by port\nport,fee\nHolm,4\nNess,5", "", FEES),
        ("port,fee\nHolm,4\n# a note\nNess,5\nEnd of file", "", FEES),
        ("port  , fee\nHolm  , 4  \nNess  , 5", "", FEES),
        ("#,name\n1,Awl", "", [{"#": "1", "name": "Awl"}]),
        ("Fee,FEE\n1,2", "fee", [{"Fee": "1", "FEE": "2"}]),
        ("Fee,fee\n1,2", "fee", [{"Fee": "1", "fee": "2"}]),
        ("port,fee\nHolm,4\nVoe,", "", [FEES[0], {"port": "Voe", "fee": ""}]),
        ("port,fee,note\nHolm,4\nNess,5", "", FEES),
        ("Ports\n\nport\nHolm; east\nNess", "port", [{"port": "Holm; east"}, {"port": "Ness"}]),
        ("port;fee\nHolm;4,5\nNess;5,5", "", [{"port": "Holm", "fee": "4,5"}, {"port": "Ness", "fee": "5,5"}]),
    ],
)
def test_the_header_and_the_records_are_told_from_the_rest(text, fields, expected):
    assert rows(text, fields) == expected


@pytest.mark.parametrize(
    ("text", "told"),
    [("port,fee\nHolm,4,5\nNess,5,5", "line 2: it has 3 cells"), ('a,b\n1,"2\n3,4', "line 2"), (" \n,\n", "empty")],
)
def test_a_file_that_cannot_be_read_says_why(text, told):
    with pytest.raises(Failure, match=told):
        rows(text)


def test_prose_is_no_table():
    assert not isinstance(rows("Sorry, we are closed.\nTry again later.", "port", "text/plain"), list)


def test_a_followed_file_is_read_by_the_fields_of_its_lines(site, cli):
    site.routes = {"/": '<a href="/f">Fees</a>', "/f": {"type": "text/plain", "body": "As of,May\nUnit Price,No.\n4,1"}}
    spec = f"curl {site.url}/\n>> a\n  rows: @this\n    price: unit price\n    n: no\\.\n"
    assert [(each["price"], each["n"]) for each in cli(cli.write("s.pipet", spec), "--jsonl").records] == [("4", "1")]


@pytest.mark.parametrize("footer", ["2 rows", "Prices exclude VAT", "Exported by Harbour Office", "End of report"])
def test_a_footer_that_a_spreadsheet_has_padded_is_no_record(footer):
    assert rows(f"port,fee\nHolm,4\nNess,5\n{footer},\n") == FEES


@pytest.mark.parametrize("port", ["Voe", "Isle of Man", "Port St Mary", "Pier 4"])
def test_a_last_record_may_have_only_its_first_cell(port):
    assert rows(f"port,fee\nHolm,4\nNess,5\n{port},\n") == [*FEES, {"port": port, "fee": ""}]


@pytest.mark.parametrize(
    "table",
    [
        "port,fee\nHolm,4\nNess,5\nTotal,9",
        "port,fee\nHolm,4\nTOTAL:,4\n1 row",
        'no,port,fee,rate\n1,Holm,"$1,200",2%\n2,Ness,($200),4%\n\n,Grand total,"$1,000",3%',
        "port;fee;note\nHolm;1.000,33;\nNess;0,33;new\nVoe;;\nSumme;1.000,67;-",
        "port,fee\nHolm,4\nNess,5\nVoe,7\n,16",
    ],
)
def test_a_row_of_totals_is_no_record(table):
    assert {row["port"] for row in rows(table)} == {port for port in ("Holm", "Ness", "Voe") if port in table}


@pytest.mark.parametrize(
    "table",
    [
        "firm,sales\nShell,4\nEni,5\nTotal,7",
        "firm,rank\nShell,1\nEni,2\nTotal,3",
        "firm,spills\nShell,0\nEni,0\nTotal,0",
        "firm,sales,land\nShell,4,UK\nEni,5,Italy\nTotal,9,France",
        "firm,sales\nShell,4\nEni,5\nBP,9",
        "firm,sales\nShell,4\nEni,5\n,9",
        "firm,sales\nTotal,9",
        "remark,sales\n,0\n,1\n,0\n,1",
        "firm,sales\nShell,1\n,2\nEni,1\n,4",
    ],
)
def test_a_last_record_that_only_resembles_totals_stays(table):
    assert len(rows(table)) == table.count("\n")
