"""Specs against real software, compared with its database. The admin's sessions end once, at the fourth page."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.xdist_group("real-app")

APP = Path(__file__).with_name("real_app")
PASSWORD = "tea&Cups+99"
FIELDS = {
    "admin": {"sku", "price", "added", "note"},
    "crawl": {"sku", "price"},
    "graphql": {"sku", "price"},
    "open-api": {"sku", "price"},
    "sitemap": {"sku", "price", "sheet"},
    "token-api": {"sku", "price"},
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    env = os.environ | {"STORE_DATABASE": str(tmp_path_factory.mktemp("store") / "db"), "STORE_PASSWORD": PASSWORD}
    with subprocess.Popen([sys.executable, APP / "serve.py"], env=env, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())
        finally:
            server.kill()


def scrape(cli, store, name, *options, password=PASSWORD):
    return cli(APP / f"specs/{name}.pipet", "--var", f"site={store['url']}", *options, env={"STORE_PASSWORD": password})


@pytest.mark.parametrize("name", FIELDS)
def test_a_spec_gives_what_the_database_holds(cli, store, name):
    done = scrape(cli, store, name, "--jsonl")
    assert done.status == 0 and PASSWORD not in done.err, done
    records = sorted(done.records, key=lambda record: record["sku"])
    for record in records:
        del record["_url"]
        if "sheet" in record:
            record["sheet"] = cli.read(record["sheet"])
    assert records == [{field: product[field] for field in FIELDS[name]} for product in store["products"].values()]


@pytest.mark.parametrize(
    ("name", "words"), [("admin", "correct username and password"), ("token-api", "Unable to log")]
)
def test_a_wrong_password_fails_in_the_sites_own_words(cli, store, name, words):
    done = scrape(cli, store, name, "-O", cli.write("out.csv", "old"), password="not-the-one")
    assert done.status == 1 and words in done.err and "not-the-one" not in done.err, done
    assert cli.read("out.csv") == "old"


def test_the_login_form_is_not_taken_for_an_empty_listing(cli, store):
    cli.write("s.pipet", f"curl {store['url']}/admin/store/product/\nproducts?: #result_list tbody tr\n  sku: th\n")
    done = cli("s.pipet", "-O", cli.write("out.csv", "sku,_url\nS-001,\n"))
    assert done.status == 1 and cli.read("out.csv") == "sku,_url\nS-001,\n", done
