"""A project's own Scrapy components, with a spec as its spider."""

import json
import threading

import pytest

PARTS = """\
import asyncio, json, sys
from dataclasses import dataclass
from scrapy import signals
from scrapy.exceptions import CloseSpider, DropItem

class Source:
    async def process_spider_output(self, response, result):
        async for item in result:
            if item["name"] == "broken":
                raise ValueError("no good")
            if item["name"] == "last":
                raise CloseSpider("enough")
            yield item | {"source": response.url}

@dataclass
class Tea:
    name: str

class Uneven:
    async def process_item(self, item):
        await asyncio.sleep(0.2 if item["name"] == "0" else 0)
        if item["name"] == "1":
            raise DropItem("one", log_level="DEBUG")
        return Tea(item["name"])

class Witness:
    @classmethod
    def from_crawler(cls, crawler):
        witness = cls()
        witness.stats, witness.names = crawler.stats, []
        if crawler.settings.getbool("HEARS_ITEMS"):
            crawler.signals.connect(witness.scraped, signals.item_scraped)
        crawler.signals.connect(witness.stopped, signals.engine_stopped)
        return witness

    def scraped(self, item):
        self.names.append(item["name"])

    def stopped(self):
        with open("witness.json", "w") as file:
            json.dump(self.stats.get_stats() | {"names": self.names}, file, default=str)
"""
MONITORS = """\
from spidermon import MonitorSuite
from spidermon.contrib.scrapy.monitors import ErrorCountMonitor, FinishReasonMonitor, ItemCountMonitor

class Suite(MonitorSuite):
    monitors = [ItemCountMonitor, ErrorCountMonitor, FinishReasonMonitor]

    def on_monitors_finished(self, result):
        failed = sorted(type(each.monitor).__name__ for each in result.monitors_failed_results)
        with open("verdict", "w") as file:
            print(result.testsRun, *failed, file=file)
"""


def teas(*names, more=""):
    return "".join(f"<p><b>{name}</b>" for name in names) + more


@pytest.fixture
def crawl(cli, site):
    """Runs `scrapy crawl` on two pages of teas, with some settings."""
    site.routes = {"/": teas(0, 1, 2, more="<a href=/2>next</a>"), "/2": teas(3, 4)}
    cli.write("parts.py", PARTS)
    cli.write("scrapy.cfg", "")  # which puts its folder on Python's path
    cli.write("s.pipet", f"curl {site.url}/\nteas: p\n  name: b\n> a\n")

    def crawl(*arguments, **settings):
        words = [word for name, value in settings.items() for word in ("-s", f"{name}={json.dumps(value)}")]
        return cli.scrapy(
            "-a",
            "spec=s.pipet",
            "-a",
            "jsonl=1",
            *arguments,
            *words,
        )

    return crawl


def test_a_spider_middleware_sees_the_records_of_each_page(site, crawl):
    done = crawl(SPIDER_MIDDLEWARES={"parts.Source": 500})
    assert [(each["name"], each["source"]) for each in done.records] == [
        (name, site.url + ("/" if name < "3" else "/2")) for name in "01234"
    ]


@pytest.mark.parametrize(("name", "words"), [("broken", "no good"), ("last", "enough")])
def test_a_spider_middleware_that_stops_keeps_the_target(name, words, cli, site, crawl):
    site.routes["/2"] = teas(3, name)
    done = crawl("-O", cli.write("o.csv", "old"), SPIDER_MIDDLEWARES={"parts.Source": 500})
    assert (done.status, words in done.err, cli.read("o.csv")) == (1, True, "old")


def test_records_keep_their_order_behind_an_uneven_pipeline(cli, crawl):
    done = crawl("-O", "o.jsonl", ITEM_PIPELINES={"parts.Uneven": 100})
    assert (done.status, done.records) == (0, [{"name": name} for name in "0234"])
    assert [json.loads(line)["name"] for line in cli.read("o.jsonl").splitlines()] == list("0234")


@pytest.mark.parametrize("hears_items", [False, True])
def test_an_extension_gets_the_usual_stats_and_signals(hears_items, cli, crawl):
    assert crawl("-a", "jsonl=0", EXTENSIONS={"parts.Witness": 0}, HEARS_ITEMS=hears_items).status == 0
    seen = json.loads(cli.read("witness.json"))
    assert seen["names"] == (list("01234") if hears_items else [])
    counts = ("item_scraped_count", "response_received_count", "downloader/response_status_count/200")
    assert ([seen[name] for name in counts], seen["finish_reason"]) == ([5, 2, 2], "finished")


def test_the_command_keeps_the_usual_stats_for_an_extension_or_the_log(cli, crawl):
    extension = ("--set", 'EXTENSIONS={"parts.Witness": 0}')
    assert cli("s.pipet", *extension, env={"PYTHONPATH": str(cli.folder)}).status == 0
    seen = json.loads(cli.read("witness.json"))
    assert (seen["response_received_count"], seen["downloader/request_count"]) == (2, 2)
    log = cli("s.pipet", "--set", "LOG_LEVEL=DEBUG").err
    assert ("'downloader/request_count': 2" in log, log.count("Crawled (200)")) == (True, 2)


def test_the_command_sends_the_login_of_scrapys_settings(cli, site, crawl):
    settings = ("HTTPAUTH_USER=ada", "HTTPAUTH_PASS=tea", f"HTTPAUTH_DOMAIN={site.address}")
    assert cli("s.pipet", *(f"--set={setting}" for setting in settings)).status == 0
    assert [request["headers"]["authorization"] for request in site.seen] == ["Basic YWRhOnRlYQ=="] * 2


def test_spidermon_passes_a_good_run_and_fails_a_bad_one(cli, site, crawl):
    cli.write("monitors.py", MONITORS)
    settings = {
        "EXTENSIONS": {"spidermon.contrib.scrapy.extensions.Spidermon": 500},
        "SPIDERMON_ENABLED": 1,
        "SPIDERMON_MIN_ITEMS": 5,
        "SPIDERMON_MAX_ERRORS": 0,
    }
    suite = ("-s", "SPIDERMON_SPIDER_CLOSE_MONITORS=monitors.Suite")
    assert (crawl(*suite, **settings).status, cli.read("verdict")) == (0, "3\n")
    site.routes["/"] = "<p>A new look"
    # Spidermon logs a traceback for each monitor that fails.
    assert crawl(*suite, "-s", "LOG_FILE=log", **settings).status == 1
    assert cli.read("verdict") == "3 ErrorCountMonitor ItemCountMonitor\n"


def test_the_files_pipeline_fetches_several_at_once_as_the_block_does(cli, site, crawl):
    together = threading.Barrier(3, timeout=10)

    def file(handler):
        together.wait()
        return "content"

    pages = {
        f"/{n}": {"body": f"<p><i data-file=/f{n}.txt></i><a href=/{n + 1}>next</a>", "headers": {"Set-Cookie": "s=1"}}
        for n in range(3)
    }
    pages["/2"] = "<p><i data-file=/f2.txt></i>"
    site.routes = pages | {f"/f{n}.txt": file for n in range(3)}
    cli.write("s.pipet", f"curl {site.url}/0 -A mine\nteas: p\n  file_urls[]: i::attr(data-file) | @url\n> a\n")
    done = crawl("-s", "FILES_STORE=store", ITEM_PIPELINES={"scrapy.pipelines.files.FilesPipeline": 1})
    assert [each["files"][0]["url"] for each in done.records] == [f"{site.url}/f{n}.txt" for n in range(3)]
    assert cli.read(f"store/{done.records[0]['files'][0]['path']}") == "content"
    headers = site.asked("/f1.txt")[0]["headers"]
    assert (headers["user-agent"], headers["cookie"]) == ("mine", "s=1")


def test_a_setting_that_cannot_apply_is_reported(crawl):
    done = crawl(DEPTH_LIMIT=1)
    assert (done.status, len(done.records), "DEPTH_LIMIT has no effect" in done.err) == (0, 5, True)


def test_under_scrapyd_only_the_listed_environment_is_open(cli, site):
    site.routes = {"/": "<h1>in</h1>"}
    server = {"TOKEN": "tea-token", "OTHER": "other-token", "DECLARATIVE_SECRETS": "USER_NAME, TOKEN"}

    def job(name, *more):
        text = f"spec_text=curl {site.url}/?t={{{{env.{name}}}}}\ntitle: h1\n"
        return cli.scrapy("-a", "_job=1", "-a", "lang=pipet", "-a", text, "-L", "DEBUG", *more, env=server)

    listed = job("TOKEN")
    assert (listed.json, "tea-token" in listed.err) == ([{"title": "in"}], False)
    for refused in (job("OTHER"), job("TOKEN", "-a", f"notify=json://{site.address}/{{{{env.OTHER}}}}")):
        assert (refused.status, "sandbox" in refused.err) == (1, True)
    assert [request["path"] for request in site.seen] == ["/?t=tea-token"]
