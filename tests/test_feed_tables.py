"""`--tables`, `--stamp` and `--show`: related tables in a workbook and a database, written and read back."""

import copy
import json
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import openpyxl
import pytest

import declarative
from declarative import languages
from declarative.base.errors import Failure, UsageError
from declarative.output.feeds import open_feeds, read_feed
from declarative.output.feeds.formats import xlsx
from declarative.output.feeds.schema import FeedSchema
from declarative.output.feeds.targets import targets_of
from declarative.output.records import RecordLayout

SPEC = """\
curl http://shop.test/
products: items
  sku: sku
  url?: url | @url
  tags[]?: tags
  variants?: variants
    size: size
    stock?: stock
      shop: shop
  reviews?: reviews
    stars: stars
"""
AWL = {
    "sku": "A",
    "url": "http://shop.test/a",
    "tags": ["new", "steel"],
    "variants": [{"size": "S", "stock": [{"shop": "Hull"}, {"shop": "York"}]}, {"size": "L", "stock": []}],
    "reviews": [{"stars": 5}],
    "_url": "u",
}
BELL = {"sku": "B", "url": None, "tags": None, "variants": [{"size": "M", "stock": [{"shop": "Ely"}]}]}
BELL |= {"reviews": [], "_url": "u"}
BOTH = pytest.mark.parametrize("name", ["t.sqlite", "t.xlsx"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def schema_of(spec, **choices):
    loaded = languages.load(languages.to_source(spec, "spec"), languages.Inputs("pipet"))
    return FeedSchema.of(RecordLayout(loaded), **choices)


def write(name, records, spec=SPEC, *, mode="overwrite", splits=True, key=(), **options):
    settings = {"FEEDS": {name: {"mode": mode, **options}}}
    [feed] = open_feeds(targets_of(settings), schema_of(spec, key=key, splits=splits), settings, spider_name="s")
    try:
        for record in records:
            feed.add(record)
        feed.commit()
        return feed.warnings
    finally:
        feed.discard()


def query(name, statement):
    with closing(sqlite3.connect(name, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def tables(name):
    """Return each table's header and rows. A database's foreign keys must hold."""
    if name.endswith(".xlsx"):
        return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(name)}
    assert query(name, "PRAGMA foreign_key_check") == []
    names = [table for (table,) in query(name, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    headers = {table: tuple(row[1] for row in query(name, f"PRAGMA table_info('{table}')")) for table in names}
    return {table: [headers[table], *query(name, f"SELECT * FROM `{table}`")] for table in names}


@BOTH
def test_children_refer_to_the_key_or_to_a_running_id(name):
    records = copy.deepcopy([AWL, BELL])
    write(name, records, key=["sku"])
    assert records == [AWL, BELL], "other feeds get the same records"
    assert tables(name) == {
        "products": [("sku", "url", "tags", "_url"), ("A", AWL["url"], "new, steel", "u"), ("B", None, None, "u")],
        "variants": [("products_sku", "_id", "size"), ("A", 1, "S"), ("A", 2, "L"), ("B", 3, "M")],
        "stock": [("variants_id", "shop"), (1, "Hull"), (1, "York"), (3, "Ely")],
        "reviews": [("products_sku", "stars"), ("A", 5)],
    }
    write(name, [BELL])
    found = tables(name)
    assert (found["products"][0][:2], found["reviews"]) == (("_id", "sku"), [("products_id", "stars")])


def test_appending_continues_the_ids():
    for _ in range(2):
        write("t.sqlite", [AWL, BELL], mode="append")
    joined = "SELECT p._id, shop FROM products p, variants v, stock WHERE p._id = products_id AND v._id = variants_id"
    assert query("t.sqlite", f"{joined} AND shop != 'York' ORDER BY 1") == list(enumerate(["Hull", "Ely"] * 2, 1))
    plan = query("t.sqlite", "EXPLAIN QUERY PLAN SELECT * FROM variants WHERE products_id = 1")
    assert "USING INDEX" in plan[0][-1]


def test_a_key_replaces_a_records_children_with_it():
    write("t.sqlite", [AWL, BELL], mode="append", key=["sku"])
    write("t.sqlite", [AWL | {"variants": [{"size": "XL", "stock": []}], "reviews": []}], mode="append", key=["sku"])
    found = tables("t.sqlite")
    assert [row[::2] for row in found["variants"][1:]] == [("B", "M"), ("A", "XL")]
    assert (len(found["products"]), found["stock"][1:], found["reviews"][1:]) == (3, [(3, "Ely")], [])


@BOTH
def test_of_records_with_one_key_the_last_is_kept_with_its_children(name):
    [warning] = write(name, [AWL, BELL | {"sku": "A"}], key=["sku"])
    assert "only 1 of 2" in warning
    assert [len(rows) - 1 for rows in tables(name).values()] == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        ({}, {"key": ["sku"]}, "written without --key"),
        ({"key": ["sku"]}, {}, "written with --key sku"),
        ({}, {"splits": False}, "written with --tables"),
        ({"splits": False}, {}, "written without --tables"),
        ({}, {"spec": SPEC.replace("products", "shops"), "mode": "overwrite"}, "belongs to its table products"),
    ],
)
def test_tables_that_are_linked_in_another_way_are_left_alone(first, second, said):
    write("t.sqlite", [AWL], **first)
    before = tables("t.sqlite")
    with pytest.raises(UsageError, match=said):
        write("t.sqlite", [AWL], **{"mode": "append"} | second)
    assert tables("t.sqlite") == before


def test_overwriting_drops_old_children_and_keeps_the_users_own():
    write("t.sqlite", [AWL | {"photos": [{"n": 1}]}], key=["sku"])
    query("t.sqlite", "CREATE TABLE notes (sku REFERENCES products (sku))")
    query("t.sqlite", "CREATE INDEX mine ON variants (size)")
    assert not write("t.sqlite", [AWL], key=["sku"])
    assert set(tables("t.sqlite")) == {"products", "variants", "stock", "reviews", "notes"}
    assert query("t.sqlite", "SELECT 1 FROM sqlite_master WHERE name = 'mine'")


@BOTH
def test_lists_that_only_the_data_has_and_names_that_clash(name):
    spec = (
        "curl http://shop.test/\nshops: s\n  data: d\n  owner: o\n  notes: n\n    a: a\n  teas: t\n"
        "    notes: n\n      b: b"
    )
    record = {"data": [{"_id": 7, "ID": 1, "id": 2}, None], "owner": {"name": "N", "phones": [{"n": 1}]}}
    write(name, [record | {"notes": [], "teas": [], "_url": "u"}], spec)
    found = tables(name)
    assert set(found) == {"shops", "shops_notes", "teas", "teas_notes", "data", "phones"}
    assert found["shops"] == [("_id", "owner", "_url"), (1, '{"name":"N"}', "u")]
    assert found["data"] == [("shops_id", "_id_2", "ID", "id_2"), (1, 7, 1, 2)]


def test_the_limit_on_tables():
    with pytest.raises(Failure, match="more than 100 tables"):
        write("t.sqlite", [AWL | {"by_id": {str(number): [{"a": 1}] for number in range(101)}}])


@BOTH
def test_each_outermost_group_and_block_is_a_table(name):
    spec = (
        "curl http://a.test/\nshop: h1\nteas: t\n  sku: s\n  sizes: z\n    g: g\npots: p\n  ml: m\n\n"
        "curl http://b.test/\nrate: r"
    )
    records = [
        {"shop": "S", "sku": "T", "sizes": [{"g": 50}], "_url": "u", "_group": "teas"},
        {"shop": "S", "ml": 700, "_url": "u", "_group": "pots"},
        {"rate": 2, "_url": "v", "_group": 2},
    ]
    write(name, records, spec, key=["sku"])
    assert tables(name) == {
        "teas": [("shop", "sku", "_url"), ("S", "T", "u")],
        "sizes": [("teas_sku", "g"), ("T", 50)],
        "pots": [("shop", "ml", "_url"), ("S", 700, "u")],
        "records": [("rate", "_url"), (2, "v")],
    }
    assert list(read_feed(name, schema_of(spec), {})) == records


@BOTH
@pytest.mark.parametrize("key", [(), ("sku",), ("sku", "_url")])
def test_any_records_are_read_back_whole(name, key):
    chance = random.Random(len(key))

    def some(make):
        return [make() for _ in range(chance.randint(0, 3))]

    def variant():
        return {"size": chance.choice("SML"), "stock": some(lambda: {"shop": chance.choice(["Ely", "=1+1"])})}

    records = [
        AWL
        | {"sku": f"{number:03}", "variants": some(variant), "reviews": some(lambda: {"stars": chance.random() // 0.2})}
        for number in range(30)
    ]
    write(name, records, key=key)
    assert list(read_feed(name, schema_of(SPEC), {})) == records


def test_long_and_reserved_names_of_sheets():
    long = "x" * 31
    spec = f"curl http://a.test/\nhistory: h\n  {long}a: a\n    n: n\n  {long}b: b\n    n: n"
    records = [{f"{long}a": [{"n": 1}], f"{long}b": [{"n": 2}], "_url": "u"}]
    write("t.xlsx", records, spec)
    assert list(tables("t.xlsx")) == ["history_2", long, long[:29] + "_2"]
    assert list(read_feed("t.xlsx", schema_of(spec), {})) == records


@pytest.mark.parametrize("splits", [True, False])
def test_a_url_is_a_link_up_to_excels_limits(splits, monkeypatch):
    monkeypatch.setattr(xlsx, "_MOST_LINKS", 2)
    urls = [
        "file:///etc/passwd",
        "http://a.test/" + "é" * 400,
        "http://a.test/1?a=b&c",
        "http://a.test/2",
        "http://a.test/3",
    ]
    write("t.xlsx", [AWL | {"url": url} for url in urls], splits=splits)
    workbook = openpyxl.load_workbook("t.xlsx")
    [cells] = [column[1:] for column in workbook["products"].columns if column[0].value == "url"]
    assert [cell.value for cell in cells] == urls
    assert [cell.hyperlink and cell.hyperlink.target for cell in cells] == [None, None, *urls[2:4], None]
    assert all(sheet.auto_filter.ref for sheet in workbook)


@pytest.mark.parametrize("name", ["t.csv", "t.sqlite"])
def test_labels_that_differ_in_case_between_records(name):
    spec = "curl http://a.test/\n*: specs"
    write(name, [{"Size": "S", "_url": "u"}, {"size": "M", "_url": "u"}], spec, splits=False)
    assert [record["size_2"] or None for record in read_feed(name, schema_of(spec), {})] == [None, "M"]


@pytest.mark.parametrize(
    ("first", "value", "kept"),
    [(1.5, 2**53 + 1, None), (1.5, str(2**53 + 1), None), (1.5, 2**53, 2**53), ("x", 0.1 + 0.2, "0.30000000000000004")],
)
def test_appending_never_rounds(first, value, kept):
    spec = "curl http://a.test/\nn: n"
    write("t.sqlite", [{"n": first}], spec, splits=False)
    if kept is None:
        with pytest.raises(Failure, match=r"would round 9007199254740993; the records are in t\.partial"):
            write("t.sqlite", [{"n": value}], spec, splits=False, mode="append")
    else:
        write("t.sqlite", [{"n": value}], spec, splits=False, mode="append")
    assert query("t.sqlite", "SELECT n FROM records")[1:] == ([(kept,)] if kept else [])


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_kill_between_two_tables_leaves_them_all(mode):
    write("t.sqlite", [AWL, BELL], key=["sku"])
    before = tables("t.sqlite")
    script = f"""
import os, sys
from declarative import languages
from declarative.output.feeds import open_feeds
from declarative.output.feeds.formats.sqlite import Sqlite
from declarative.output.feeds.schema import FeedSchema
from declarative.output.feeds.targets import targets_of
from declarative.output.records import RecordLayout
append = Sqlite._append
def append_and_die(self, database, table, *rest):
    database.execute("PRAGMA cache_size = 1")
    append(self, database, table, *rest)
    if table.name == "stock" and database.execute("PRAGMA database_list").fetchone()[2].endswith("t.sqlite"):
        os._exit(9)
Sqlite._append = append_and_die
spec = languages.load(languages.to_source({SPEC!r}, "spec"), languages.Inputs("pipet"))
settings = {{"FEEDS": {{"t.sqlite": {{"mode": {mode!r}}}}}}}
schema = FeedSchema.of(RecordLayout(spec), key=["sku"], splits=True)
[feed] = open_feeds(targets_of(settings), schema, settings, spider_name="s")
for number in range(2000):
    feed.add({AWL!r} | {{"sku": str(number or "A")}})
feed.commit()
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    assert tables("t.sqlite") == before


def shop_page(count=12, price="price", stars="stars"):
    def product(number):
        reviews = "".join(f'<p class="review"><i class="{stars}">{number}{n} stars</i> by Ann</p>' for n in range(2))
        specs = f"<dl><dt>Weight<dd>{number} g</dl>"
        return (
            f'<div class="card"><h2>Tea number {number}</h2><b class="{price}">£{number}.20</b>{specs}{reviews}</div>'
        )

    return f"<main>{''.join(map(product, range(1, count + 1)))}</main>"


@pytest.fixture
def shop(cli, site):
    site.routes = {"/": shop_page()}
    lines = (
        "  name: h2\n  price?: .price | @number\n  net = price - 1\n  *: dl | @pairs\n  reviews: .review\n"
        "    stars: .stars"
    )
    return cli.write("s.pipet", f"curl {site.url}/\nproducts: .card\n{lines}\n")


def test_every_interface_writes_the_same_tables(cli, shop):
    assert cli(shop, "--tables", "--stamp", "--key", "name", "-O", "a.sqlite").status == 0
    arguments = ("-a", f"spec={cli.folder / shop}", "-a", "tables=1", "-a", "stamp=1", "-a", "key=name")
    assert cli.scrapy(*arguments, "-O", f"{cli.folder}/b.sqlite").status == 0
    declarative.run(cli.folder / "s.pipet", tables=True, stamp=True, key="name", overwrite_output="c.sqlite")
    for name in ("a.sqlite", "b.sqlite", "c.sqlite"):
        found = tables(name)
        assert found["products"][0] == ("name", "price", "net", "Weight", "_url", "_time")
        assert found["products"][1][:4] == ("Tea number 1", 1.2, 0.2, "1 g")
        assert found["reviews"][:2] == [("products_name", "stars"), ("Tea number 1", "10 stars")]
        [time] = {row[-1] for row in found["products"][1:]}
        assert datetime.fromisoformat(time) <= datetime.now(UTC)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--tables", "-O", "t.csv"], "--tables needs a format that holds several tables"),
        (["--tables"], "--tables needs -O or -o"),
        (["--records", "products", "--records", "reviews"], "--tables"),
        (["--show", "name"], "--show needs --changes"),
    ],
)
def test_usage_errors_come_before_any_request(cli, site, shop, arguments, said):
    done = cli(shop, *arguments)
    assert (done.status, said in done.err, bool(site.asked())) == (2, True, False)


@BOTH
def test_doubts_and_repair_read_the_tables(cli, site, shop, name):
    assert cli(shop, "--tables", "-O", name).status == 0
    before = tables(name)
    site.routes = {"/": shop_page(stars="score").replace("score", "stars", 2)}
    done = cli(shop, "--tables", "-O", name)
    assert (done.status, f"most records in {name} have reviews.stars" in done.err) == (1, True)
    assert tables(name) == before

    site.routes = {"/": shop_page(price="cost", stars="score")}
    done = cli("repair", shop, "--from", name, "--json")
    assert [change["after"].split()[:2] for change in done.json["changes"]] == [
        ["price?:", ".cost"],
        ["stars:", ".score"],
    ]
    assert done.json["ok"]


@pytest.mark.parametrize("in_json", [False, True])
def test_repair_mends_a_line_of_labels(cli, site, in_json):
    def page(name):
        specs = [{"Weight": f"{number} g", "Origin": f"Hill {number}"} for number in range(12)]
        if in_json:
            return json.dumps({"div": [{"h2": f"Tea number {n}", name: each} for n, each in enumerate(specs)]})
        rows = ["".join(f"<tr><th>{label}<td>{value}" for label, value in each.items()) for each in specs]
        return "".join(
            f"<div><h2>Tea number {n}</h2><table class={name}>{each}</table></div>" for n, each in enumerate(rows)
        )

    line = "*: {}" if in_json else "*: .{} | @pairs"
    spec = cli.write("s.pipet", f"curl {site.url}/\nteas: div\n  name: h2\n  {line.format('specs')}\n")
    site.routes = {"/": page("specs")}
    assert cli(spec, "-O", "old.csv").status == 0
    site.routes = {"/": page("facts")}
    found = cli("repair", spec, "--from", "old.csv", "--json").json
    [change] = found["changes"]
    assert (found["ok"], change["after"].strip(), change["proof"]) == (
        True,
        line.format("facts"),
        "24 of 24 old values again",
    )


def test_explain_shows_the_new_lines(cli, shop):
    lines = {line["name"]: line for line in cli("explain", shop, "--json").json["lines"]}
    assert (lines["net"]["count"], lines["net"]["sample"], lines["*"]["sample"]) == (12, 0.2, {"Weight": "1 g"})


def test_the_stamp_is_in_the_nested_result_or_refused():
    assert list(declarative.extract("curl http://shop.test/\nrows: p\n  a: b", "<p><b>1", stamp=True)) == [
        "rows",
        "_time",
    ]
    with pytest.raises(declarative.UsageError, match="lines without names"):
        declarative.extract("curl http://shop.test/\np", "<p>1", stamp=True)


@pytest.mark.parametrize("form", ["--jsonl", "--json"])
def test_a_watch_of_the_whole_output_ignores_the_stamp(cli, shop, form):
    watch = (shop, "--stamp", form, "--state", "state.sqlite", "--on-change", "echo told >> told.txt")
    done = cli(*watch)
    assert "_time" in (done.json if form == "--json" else done.records)[0]
    stored = query("state.sqlite", "SELECT name FROM sqlite_master WHERE type = 'table'")
    assert "_time" not in str([str(query("state.sqlite", f"SELECT * FROM {name}")) for (name,) in stored])


def test_another_language_gives_tables_too(cli, site):
    site.routes = {"/": shop_page(2)}
    reviews = {"Expr": ".//p", "All": True, "Selectors": {"stars": "i"}}
    products = {"Expr": "//div", "All": True, "Selectors": {"name": "h2", "reviews": reviews}}
    spec = cli.write("s.json", json.dumps({"URL": f"{site.url}/", "Selectors": {"products": products}}))
    assert cli(spec, "--tables", "-O", "t.xlsx").status == 0
    assert tables("t.xlsx")["reviews"][::4] == [("products_id", "stars"), (2, "21 stars")]
