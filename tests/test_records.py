"""Records: their order, their fields in every language, and the whole job from a listing to a CSV."""

import csv
import json

import pytest
from conftest import ROOT
from loopback import Site
from shop import write_shop

SHOP = """curl {url}/list/1.html
products: .card
  sku: .sku
  name: h3
  price: .price | @number
  >> h3 a
    summary: .summary
    tags[]: .tags li
> a.next
"""


def test_a_shop_becomes_a_csv_in_order(cli, site):
    site.folder = cli.folder / "site"
    products = write_shop(site.folder, 230, seed=5)
    cli.write("shop.pipet", SHOP.format(url=site.url))
    done = cli("shop.pipet", "-O", "out.csv")
    assert (done.status, done.out, done.err) == (0, "", "")
    rows = list(csv.DictReader(cli.read("out.csv").splitlines()))
    assert [(r["sku"], r["name"], float(r["price"]), r["summary"], json.loads(r["tags"])) for r in rows] == [
        (p["sku"], p["name"], float(p["price"][1:]), p["summary"], p["tags"]) for p in products
    ]
    assert cli.scrapy("-a", "spec=shop.pipet", "-O", "again.csv").status == 0
    assert cli.read("again.csv") == cli.read("out.csv")


@pytest.mark.parametrize(
    "name",
    [
        "teas.pipet",
        "teas-colibri.json",
        "teas-web-parser.json",
        "teas-pattern.pattern",
        pytest.param("teas-plan.yaml", marks=pytest.mark.browser),
    ],
)
def test_one_job_gives_the_same_values_in_every_language(name, cli):
    with Site(folder=ROOT / "specs" / "site") as site:
        cli.write(name, (ROOT / "specs" / name).read_text().replace("127.0.0.1:8765", site.address))
        url = f"{site.url}/index.html"
        done = cli(name, "--jsonl", *["--url", url] * name.endswith(".pattern"))
        by_scrapy = cli.scrapy("-a", f"spec={name}", "-a", "jsonl=1", *["-a", f"url={url}"] * name.endswith(".pattern"))
    assert (done.status, done.err) == (0, "")
    assert [list(record.values()) for record in done.records] == [
        ["Assam Gold", "$7.50", url],
        ["Sencha", "$9.20", url],
        ["Rooibos", "$5.00", url],
    ]
    assert (by_scrapy.status, by_scrapy.out) == (0, done.out)


def test_several_groups_and_blocks_are_labelled(cli, site):
    site.routes = {"/": "<h1>T</h1><p><b>1</b></p><li><i>2</i>", "/empty": "<h1>E</h1>"}
    groups = "title: h1\nps?: p\n  b: b\nlis?: li\n  i: i\n"
    cli.write("s.pipet", f"curl {site.url}/\n{groups}\ncurl {site.url}/empty\n{groups}")
    assert cli("s.pipet", "--jsonl").records == [
        {"title": "T", "b": "1", "_group": "ps", "_url": f"{site.url}/"},
        {"title": "T", "i": "2", "_group": "lis", "_url": f"{site.url}/"},
        {"title": "E", "b": None, "i": None, "_group": 2, "_url": f"{site.url}/empty"},
    ]
    assert cli("s.pipet", "-O", "-:csv").out.splitlines()[0] == "title,b,i,_group,_url"


def test_records_of_paged_categories_name_their_own_page(cli, site):
    site.routes = {
        "/": "<a href=/c1>c</a>",
        "/c1": {"body": "<h1>Seats</h1><li>Stool</li><a class=next href=c2>n</a>", "delay": 0.2},
        "/c2": "<h1>Page 2</h1><li>Bench</li>",
    }
    spec = "categories: a\n  >> a\n    title: h1\n    products: li\n      name: li\n    > a.next\n"
    cli.write("s.pipet", f"curl {site.url}/\n{spec}")
    assert cli("s.pipet", "--jsonl", "--records", "products").records == [
        {"title": "Seats", "name": "Stool", "_url": f"{site.url}/c1"},
        {"title": "Seats", "name": "Bench", "_url": f"{site.url}/c2"},
    ]
    done = cli("s.pipet", "--records", "product")
    assert (done.status, 'did you mean "products"' in done.err) == (2, True)


def test_records_are_printed_while_the_crawl_goes_on(cli, site):
    site.routes = {"/1": "<li>a</li><a href=/2>n</a>", "/2": {"body": "<li>b", "delay": 60}}
    process = cli.start(cli.write("s.pipet", f"curl {site.url}/1\nrows: li\n  x: li\n> a\n"), "--jsonl")
    assert json.loads(process.stdout.readline())["x"] == "a"
    assert process.poll() is None


def test_a_user_pipeline_sees_and_changes_the_items(cli, site):
    site.routes = {"/": "<li>a<li>drop<li>b<li>boom"}
    cli.write("s.pipet", f"curl {site.url}/\nrows: li\n  x: li\n")
    cli.write(
        "mine.py",
        "import dataclasses, datetime\nfrom scrapy.exceptions import DropItem\n"
        "Row = dataclasses.make_dataclass('Row', ['x', 'day'])\n"
        "class Pipe:\n  async def process_item(self, item):\n"
        "    if item['x'] == 'drop': raise DropItem\n"
        "    return Row(item['x'].upper(), datetime.date(2020, 1, 2 if item['x'] != 'boom' else 99))\n",
    )
    done = cli("s.pipet", "-O", "o.csv", "--set", 'ITEM_PIPELINES={"mine.Pipe": 1}', env={"PYTHONPATH": "."})
    assert (done.status, "a pipeline failed" in done.err) == (1, True)
    assert cli.read("o.csv").splitlines() == ["x,_url,day", "A,,2020-01-02", "B,,2020-01-02"]
