"""The checkout as a Scrapy project, and the add-on in somebody else's."""

import json

import pytest
from cluster import ROOT, documented

from declarative.languages import EXTENSIONS

SETTINGS = """\
SPIDER_MODULES = ["myproject.spiders"]
ITEM_PIPELINES = {"myproject.parts.Stamp": 300}
DOWNLOADER_MIDDLEWARES = {"myproject.parts.Sign": 500}
FEEDS = {"%(name)s.jsonl": {"format": "jsonlines", "mode": "overwrite"}}
USER_AGENT = "mine"
LOG_LEVEL = "WARNING"
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False
"""
PARTS = """\
import logging
from scrapy.exceptions import DropItem

class Stamp:
    def process_item(self, item):
        if item["name"] == "stale":
            raise DropItem("stale", log_level="DEBUG")
        return item | {"stamped": True}

class Sign:
    def process_request(self, request):
        request.headers["X-Signed"] = "yes"

# Not for the project's own spider: at its first cookie, Scrapy's middleware downloads the public suffix list.
class Consent:
    def process_request(self, request):
        request.cookies["consent"] = "1"

class Database:
    def process_item(self, item):
        logging.warning("a slip in a log call", item)
        return item

    def close_spider(self):
        raise OSError("cannot commit")
"""
SPIDER = """\
import json
import scrapy

class Own(scrapy.Spider):
    name = "own"

    async def start(self):
        with open("settings.json", "w") as file:
            json.dump({name: repr(value) for name, value in self.settings.copy_to_dict().items()}, file)
        yield scrapy.Request(self.url)

    def parse(self, response):
        for name in response.css("b::text").getall():
            yield {"name": name}
"""


@pytest.fixture
def scrapy(cli, site):
    """Runs Scrapy's command in a project that does not have the add-on yet."""
    site.routes["/"] = "<p><b>green</b><p><b>stale</b><p><b>black</b>"
    files = {"__init__": "", "settings": SETTINGS, "parts": PARTS, "spiders": SPIDER}
    for name, text in files.items():
        cli.write(f"myproject/{name}.py", text)
    cli.write("scrapy.cfg", "[settings]\ndefault = myproject.settings\n")
    cli.write("shop.pipet", f"curl {site.url}/\nteas: p\n  name: b\n")
    return lambda *arguments: cli(*arguments, program="scrapy")


def test_a_projects_own_spider_behaves_as_before(cli, site, scrapy):
    def outcome():
        done = scrapy("crawl", "own", "-a", f"url={site.url}/")
        settings = json.loads(cli.read("settings.json"))
        del settings["ADDONS"], settings["SPIDER_MODULES"]
        return done.status, done.out, done.err, cli.read("own.jsonl"), site.seen[-1]["headers"], settings

    before = outcome()
    cli.write("myproject/settings.py", SETTINGS + documented("ADDONS ="))
    assert outcome() == before
    assert before[0] == 0 and before[3].count('"stamped": true') == 2


def test_records_pass_through_the_projects_pipelines_to_its_feeds(cli, site, scrapy):
    cli.write("myproject/settings.py", SETTINGS + documented("ADDONS ="))
    done = scrapy("crawl", "declarative", "-a", "spec=shop.pipet")
    assert (done.status, done.out, done.err) == (0, "", "")
    expected = [{"name": name, "_url": f"{site.url}/", "stamped": True} for name in ("green", "black")]
    assert [json.loads(line) for line in cli.read("declarative.jsonl").splitlines()] == expected
    assert (site.seen[0]["headers"]["user-agent"], site.seen[0]["headers"]["x-signed"]) == ("mine", "yes")
    consent = 'DOWNLOADER_MIDDLEWARES={"myproject.parts.Consent": 500}'
    for _ in range(2):
        assert scrapy("crawl", "declarative", "-a", "spec=shop.pipet", "-o", "all.csv", "-s", consent).status == 0
    assert site.seen[-1]["headers"]["cookie"] == "consent=1"
    assert [line.rpartition(",")[2] for line in cli.read("all.csv").splitlines()] == ["stamped", *["true"] * 4]


def test_records_are_not_seen_if_a_pipeline_fails_on_closing(cli, site, scrapy):
    cli.write("myproject/settings.py", SETTINGS + documented("ADDONS =") + "\nFEEDS = {}")
    site.routes = {"/": "<a href=/1></a>", "/1": "<b>green</b>"}
    cli.write("shop.pipet", f"curl {site.url}/\nteas: a\n  >> a\n    name: b\n")
    run = ("crawl", "declarative", "-a", "spec=shop.pipet", "-a", "new_only=1", "-a", "jsonl=1")
    failed = scrapy(*run, "-s", 'ITEM_PIPELINES={"myproject.parts.Database": 1}')
    assert (failed.status, len(failed.records), "cannot commit" in failed.err) == (1, 1, True)
    assert [len(scrapy(*run).records) for _ in range(2)] == [1, 0]


def test_another_reactor_is_refused(cli, scrapy):
    reactor = "TWISTED_REACTOR=twisted.internet.selectreactor.SelectReactor"
    cli.write("myproject/settings.py", SETTINGS + documented("ADDONS ="))
    done = scrapy("crawl", "declarative", "-a", "spec=shop.pipet", "-s", reactor)
    assert (done.status, "TWISTED_REACTOR" in done.err) == (1, True)


def test_a_package_of_specs_gives_a_spider_for_each(cli, scrapy):
    cli.write("myproject/settings.py", SETTINGS + documented("SPIDER_MODULES ="))
    code = f"{documented('from declarative import')}\n{documented('globals()')}\n"
    cli.write("myproject/specs/__init__.py", code)
    cli.write("myproject/specs/teas.pipet", cli.read("shop.pipet"))
    # Neither a broken spec nor two of one name may spoil the project.
    cli.write("myproject/specs/twin.pipet", "not a spec")
    cli.write("myproject/specs/twin.json", "{")
    assert scrapy("list").out.split() == ["declarative", "own", "teas", "twin.json", "twin.pipet"]
    assert scrapy("crawl", "teas").status == 0 and cli.read("teas.jsonl").count("stamped") == 2
    broken = scrapy("crawl", "twin.json")
    assert broken.status == 1 and "twin.json:1" in broken.err


def test_the_checkout_lists_its_specs_and_logs_only_warnings(cli, site):
    specs = {path.stem for path in (ROOT / "specs").iterdir() if path.suffix in EXTENSIONS}
    assert set(cli("list", program="scrapy", cwd=ROOT).out.split()) == {"declarative", *specs}
    site.routes["/"] = "<h1>tea</h1>"
    cli.write("x.pipet", f"curl {site.url}/\nname: h1\n")
    done = cli("crawl", "declarative", "-a", f"spec={cli.folder}/x.pipet", program="scrapy", cwd=ROOT)
    assert (done.status, done.err, done.out) == (0, "", cli("x.pipet").out) and "tea" in done.out
