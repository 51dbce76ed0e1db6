"""Each promise of the README's "What it does", in all five languages."""

import csv
import json
import threading

import pytest
from teashop import LANGUAGES, LISTINGS, TeaShop, each, names_and_prices

import declarative

pytestmark = each(LANGUAGES)


@pytest.fixture
def shop(site):
    return TeaShop(site)


@pytest.fixture
def scrape(crawl, shop, cli, site, browser_options):
    """Runs the command on the language's spec, with further options."""
    fixed = [*crawl.arguments(cli, site), "--set", "DECLARATIVE_RETRY_PAUSE=0.001", *browser_options]
    return lambda *options, **named: cli(*fixed, *options, **named)


def test_it_never_passes_off_a_failure_as_data(scrape, shop, cli):
    assert scrape("-O", "teas.csv").status == 0
    good = cli.read("teas.csv")

    error_page = shop.site.frame.replace("MAIN", '<article class="tea"><h2>Oops</h2><span class="price">0</span>')
    shop.swapped = {LISTINGS[1]: {"status": 500, "body": error_page}}
    done = scrape("-O", "teas.csv", "--jsonl")
    assert done.status == 1 and "/list?n=2" in done.err and "500" in done.err, done
    assert "Oops" not in done.out and cli.read("teas.csv") == good

    shop.swapped = {}
    shop.price_class = "cost"
    done = scrape("-O", "teas.csv")
    assert done.status == 1 and "matched nothing" in done.err, done
    assert cli.read("teas.csv") == good


def test_it_gives_named_records_to_feeds(scrape, shop, cli):
    done = scrape("--jsonl", "-O", "teas.csv", "-O", "teas.json", "-O", "teas.jsonl")
    assert (done.status, done.err) == (0, "")
    assert names_and_prices(done.records) == shop.records()
    assert json.loads(cli.read("teas.json")) == done.records and cli.read("teas.jsonl") == done.out
    assert names_and_prices(csv.DictReader(cli.read("teas.csv").splitlines())) == shop.records()


def test_it_says_what_changed_and_an_outage_is_no_change(scrape, shop, sites):
    hook = sites({"/hook": "ok"})
    watch = ("--changes", "--key", "name", "--notify", f"json://{hook.address}/hook")
    assert scrape(*watch).status == 0

    shop.swapped = {page: {"status": 503, "body": "Unavailable"} for page in LISTINGS}
    outage = scrape(*watch)
    assert (outage.status, outage.out) == (1, "")

    shop.swapped = {}
    shop.prices["Tea 05"] = "4.00"
    done = scrape(*watch)
    assert (done.status, done.out) == (0, "~ Tea 05  price: 5.50 → 4.00\n")
    assert sum("4.00" in request["body"] for request in hook.seen) == 1


def test_it_is_fast_for_it_asks_for_each_page_once_and_for_all_at_a_time(scrape, shop):
    # No page is answered until all have been asked for.
    all_asked = threading.Barrier(len(LISTINGS), timeout=30)

    def wait_for_the_others():
        all_asked.wait()

    shop.swapped = dict.fromkeys(LISTINGS, wait_for_the_others)
    done = scrape("--jsonl")
    assert done.status == 0 and names_and_prices(done.records) == shop.records(), done
    assert len([request for request in shop.site.seen if request["path"].startswith("/list")]) == len(LISTINGS)


def test_it_is_a_scrapy_project_with_one_run_behind_every_interface(scrape, crawl, cli, site):
    # `cold` is the command just as a user starts it. tests/test_scrapyd.py runs each language on a server.
    by_command = scrape("--jsonl", cold=True)
    options = crawl.options_for(site)
    as_text = {name: value if isinstance(value, str) else json.dumps(value) for name, value in options.items()}
    arguments = [f"-a{name}={value}" for name, value in (as_text | {"spec": crawl.file}).items()]
    by_scrapy = cli.scrapy(*arguments, "-O", "teas.jsonl")
    assert (by_command.status, by_scrapy.status, cli.read("teas.jsonl")) == (0, 0, by_command.out)
    assert declarative.run(cli.folder / crawl.file, jsonl=True, **options) == by_command.records
