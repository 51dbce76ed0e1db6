"""Defaults of Scrapy that lose data or give wrong results, and what we do instead."""

import json
import os
import signal
import sys
import threading
from itertools import pairwise

import badsite
import pytest
from badsite import QUICK, arguments, complaint, redirect, settings, titles
from conftest import ROOT
from processes import assert_all_end, descendants, needs_proc, until

import declarative


def follow(site, cli, links, *options):
    site.routes["/"] = "".join(f"<li><a href='{link}'></a>" for link in links)
    return cli(cli.write("s.pipet", f"curl {site.url}/\nrows: li\n  >> a\n    title: h1\n"), "--jsonl", *options)


def gaps(requests):
    return [later["at"] - earlier["at"] for earlier, later in pairwise(requests)]


def test_no_request_is_dropped_as_a_repeat_or_for_its_length(site, cli):
    def sets_a_cookie(handler):
        return "<h1>page" if handler.headers["Cookie"] else redirect("/again", **{"Set-Cookie": "a=1"})

    site.routes = {"/a": "<h1>page", "/b": redirect("/a"), "/c": redirect("/a"), "/again": sets_a_cookie}
    links = ["/a", "/a", "/a#part", "/a?x=1&y=2", "/a?y=2&x=1", "/b", "/c", "/again", f"/a?{'x' * 20_000}"]
    done = follow(site, cli, links)

    assert (done.status, titles(done), done.err) == (0, ["page"] * len(links), "")
    assert all(site.asked(link) for link in links if "#" not in link)


def test_every_status_is_checked_and_redirects_still_work(site, cli):
    statuses = (300, 304, 400, 401, 404, 410, 418, 500, 599)
    site.routes = {f"/{status}": {"status": status, "body": "<h1>error" * (status != 304)} for status in statuses}
    site.routes |= {f"/{status}": redirect("/good", status) for status in (301, 302, 303, 307, 308)}
    urls = [site.url + path for path in site.routes]
    site.routes["/good"] = "<h1>good"
    done = cli(*arguments(cli, "pipet", urls))

    assert (done.status, titles(done)) == (1, ["good"] * 5)
    assert all(f": {status}" in complaint(done, f"{site.url}/{status}") for status in statuses)


def test_a_later_refresh_does_not_replace_a_page(site, cli):
    site.routes = {"/page": "<meta http-equiv=refresh content='60;url=/other'><h1>page", "/other": "<h1>other"}
    assert titles(follow(site, cli, ["/page"])) == ["page"]
    assert not site.asked("/other")


def test_a_cookie_header_is_sent_as_it_is(site, cli):
    site.routes = {"/": {"body": "<a href=/2></a>", "headers": {"Set-Cookie": "c=3"}}, "/2": "<a></a>"}
    cli(cli.write("s.pipet", f"curl {site.url}/ -H 'Cookie: a=\"1 2\"; b'\na\n> a\n"))
    assert [request["headers"]["cookie"] for request in site.seen] == ['a="1 2"; b', 'a="1 2"; b; c=3']


def test_the_spec_and_not_the_class_of_a_response_chooses_the_parser(site, cli):
    site.routes = {
        "/ld": {"body": '{"h1": "é"}', "type": "application/ld+json"},
        "/binary": {"body": "<h1>é</h1>", "type": "application/octet-stream"},
        "/latin": {"body": "<h1>é</h1>", "type": "text/html; charset=iso-8859-1", "encoding": "latin-1"},
        "/marked": {"body": "<h1>é</h1>", "type": "text/html; charset=iso-8859-1", "encoding": "utf-16"},
    }
    done = cli(*arguments(cli, "pipet", [site.url + path for path in site.routes]))
    assert (done.status, titles(done)) == (0, ["é"] * 4)


def test_certificates_are_checked_and_k_is_for_its_block_alone(sites, cli):
    site = sites({"/": "<h1>open", "/checked": "<h1>checked"}, tls=badsite.self_signed(cli.folder))
    # A POST makes the next block wait, so that an unchecked connection is there to be reused.
    spec = f"curl -k -d x {site.url}/\ntitle: h1\n\ncurl {site.url}/checked\ntitle: h1\n"
    done = cli(cli.write("s.pipet", spec), "--jsonl")
    assert (done.status, titles(done), site.asked("/checked")) == (1, ["open"], [])
    assert "certificate" in complaint(done, f"{site.url}/checked")

    trusting = {"SSL_CERT_FILE": str(cli.folder / "certificate.pem")}
    misnamed = site.url.replace("127.0.0.1", "localhost")
    done = cli(*arguments(cli, "pipet", [f"{site.url}/checked", f"{misnamed}/"]), env=trusting)
    assert (done.status, titles(done)) == (1, ["checked"])
    assert "certificate" in complaint(done, f"{misnamed}/")


def test_crawl_delay_and_rules_hold_under_robotstxt_obey(site, cli):
    site.routes = {"/robots.txt": "User-agent: *\nCrawl-delay: 0.3\nDisallow: /no", "/a": "<h1>a", "/no": "<h1>no"}
    urls = [f"{site.url}/{path}" for path in ("a?1", "a?2", "a?3", "no")]
    done = cli(*arguments(cli, "pipet", urls), *settings(ROBOTSTXT_OBEY=True))

    assert (done.status, titles(done)) == (1, ["a"] * 3)
    assert "robots.txt forbids" in complaint(done, urls[-1])
    assert min(gaps(site.seen[1:])) > 0.29


def test_a_bad_robots_txt_stops_its_site_alone(sites, cli):
    rules = [badsite.forever(b"#" * 65536), badsite.reset, {"status": 503}, "User-agent: *\nCrawl-delay: 3600", None]
    hosts = [sites({"/robots.txt": route, "/": "<h1>page"}) for route in rules]
    limits = settings(ROBOTSTXT_OBEY=True, DOWNLOAD_MAXSIZE=badsite.SIZE_LIMIT)
    done = cli(*arguments(cli, "pipet", [f"{site.url}/" for site in hosts]), *limits)

    assert (done.status, titles(done)) == (1, ["page"])
    assert all("robots.txt" in complaint(done, f"{site.url}/") and not site.asked("/") for site in hosts[:-1])


def test_eight_requests_at_once_to_a_host(site, cli):
    together, lock, running, most = threading.Barrier(8), threading.Lock(), set(), []

    def page(handler):
        with lock:
            running.add(handler)
            most.append(len(running))
        together.wait(30)
        site.closing.wait(0.1)
        with lock:
            running.remove(handler)
        return "<h1>page"

    site.routes = {"/page": page}
    done = follow(site, cli, [f"/page?{number}" for number in range(24)])
    assert (done.status, max(most)) == (0, 8)


@needs_proc
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("wait", ["reply", "retry", "command"])
def test_ctrl_c_ends_the_run_quietly_whatever_it_waits_for(wait, number, site, cli):
    """Each wait would outlast the test."""
    waits = {"reply": badsite.silence, "retry": {"status": 429, "headers": {"Retry-After": "500"}}, "command": "<h1>b"}
    site.routes = {"/1": "<h1>a", "/2": waits[wait]}
    pipe = "(grep a || sleep 500)"
    spec = cli.write("s.pipet", f"curl {site.url}/[1-2]\ntitle: h1::text | {pipe}\n")
    process = cli.start(spec, "--jsonl", *settings(DOWNLOAD_TIMEOUT=500, DECLARATIVE_COMMAND_TIMEOUT=500))
    assert json.loads(process.stdout.readline())["title"] == "a"
    started = until(lambda: descendants(process.pid) if wait == "command" else site.asked("/2") and [process.pid])
    process.send_signal(number)

    done = cli.finish(process, timeout=14)  # the runner stops waiting for the crawl at 15
    assert done.status == 130
    expected = ("waiting 500 s", "warning: the run was interrupted")
    assert [line for line in done.err.splitlines() if not any(words in line for words in expected)] == []
    assert_all_end(started)


@pytest.mark.parametrize("form", ["--jsonl", "-O-:csv"])
def test_a_closed_pipe_stops_the_crawl_quietly(form, site, cli):
    site.routes = {"/": {"body": "<h1>page", "delay": 0.01}}
    process = cli.start(cli.write("s.pipet", f"curl {site.url}/?[1-3000]\ntitle: h1\n"), form)
    assert process.stdout.readline()
    process.stdout.close()

    assert (process.wait(60), process.stderr.read()) == (141, b"")
    assert len(site.seen) < 3000


def test_scrapy_crawl_fails_when_a_page_does(sites, cli):
    site = sites(badsite.routes())
    spec = cli.write("s.pipet", f"curl {site.url}/{{first,cut-gzip,reset,error,last}}\ntitle: h1\n")
    done = cli.scrapy("-a", f"spec={spec}", "-a", "jsonl=1", *QUICK)
    assert (done.status, titles(done)) == (1, ["first", "last"])
    assert all(complaint(done, f"{site.url}/{path}") for path in ("cut-gzip", "reset", "error"))


def test_scrapy_crawl_fails_when_it_is_interrupted(site, cli):
    site.routes = {"/": badsite.silence}
    spec = cli.write("s.pipet", f"curl {site.url}/\ntitle: h1\n")
    project = {"SCRAPY_SETTINGS_MODULE": "declarative.settings"}
    process = cli.start(
        "crawl", "declarative", "-a", f"spec={spec}", "-sDOWNLOAD_TIMEOUT=500", program="scrapy", env=project
    )
    until(site.asked)
    process.send_signal(signal.SIGINT)
    assert cli.finish(process, timeout=30).status != 0


@needs_proc
def test_rounds_in_one_process_leak_no_descriptor(site, cli):
    site.routes = {"/": "<h1>page"}
    program = (
        "import os, declarative\n"
        "for _ in range(30):\n"
        f"    declarative.run('curl {site.url}/?[1-3]\\nh1')\n"
        "    print(len(os.listdir('/proc/self/fd')))\n"
    )
    counts = list(map(int, cli("-c", program, program=sys.executable).out.split()))
    assert len(counts) == 30
    assert min(counts[-5:]) <= max(counts[:5])


@pytest.mark.parametrize("language", ["pipet", "colibri", "web-parser", "pattern"])
def test_plain_specs_never_import_playwright(language, site, cli):
    site.routes = {"/": "<h1>page"}
    done = cli(*arguments(cli, language, [f"{site.url}/"]), env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert titles(done) == ["page"]
    assert "scrapy.crawler" in done.err
    assert "playwright" not in done.err


PROJECT = """
from scrapy import Request, signals
from scrapy.exceptions import StopDownload

class Extension:
    @classmethod
    def from_crawler(cls, crawler):
        crawler.signals.connect(extension := cls(), signals.headers_received)
        return extension

    def __call__(self, request, body_length):
        if body_length > 1000:
            raise StopDownload(fail=False)

class Middleware:
    @classmethod
    def from_crawler(cls, crawler):
        middleware = cls()
        middleware.crawler = crawler
        return middleware

    async def process_request(self, request):
        if "/page" in request.url:
            own = Request(request.url.replace("/page", "/token"), cookies={"given": "1"})
            request.headers["X-Token"] = (await self.crawler.engine.download_async(own)).json()["token"]
"""


def test_a_projects_own_requests_and_signals_work(site, cli):
    site.routes = {
        "/token": redirect("/json", **{"Set-Cookie": "set=2"}),
        "/json": {"body": '{"token": "t"}', "type": "application/json", "gzip": True},
        "/page": lambda handler: f"<h1>{handler.headers['X-Token']}",
        "/large": {"body": badsite.LONG_PAGE},
    }
    cli.write("own.py", PROJECT)
    own = settings(EXTENSIONS='{"own.Extension": 0}', DOWNLOADER_MIDDLEWARES='{"own.Middleware": 543}')
    urls = [f"{site.url}/page?{number}" for number in range(20)] + [f"{site.url}/large"]
    done = cli(*arguments(cli, "pipet", urls), *own, env={"PYTHONPATH": f"{ROOT}{os.pathsep}."})

    assert (done.status, titles(done)) == (1, ["t"] * 20)
    assert "stopped the download" in complaint(done, urls[-1])
    assert {request["headers"]["cookie"] for request in site.asked("/json")} == {"given=1; set=2"}
    assert site.asked("/json")[0]["headers"]["user-agent"].startswith("Scrapy/")


def test_a_middleware_can_await_a_request_in_a_session(site, cli):
    site.routes = {"/token": {"body": '{"token": "t"}'}, "/page": lambda handler: f"<h1>{handler.headers['X-Token']}"}
    cli.write("own.py", PROJECT.replace("self.crawler.engine.download_async(own)", "own"))
    cli.write("s.pipet", f"curl {site.url}/page\ntitle: h1\n")
    program = """import declarative
with declarative.Session(settings={"DOWNLOADER_MIDDLEWARES": {"own.Middleware": 543}}) as session:
    print(session.run("s.pipet").value)
"""
    done = cli.finish(cli.start(cli.write("main.py", program), program=sys.executable))
    assert (done.status, done.out) == (0, "[{'title': 't'}]\n")


def test_a_project_may_have_a_downloader_of_its_own(site, cli):
    site.routes = {"/0": redirect("/1"), "/1": "<h1>page"}
    done = cli(*arguments(cli, "pipet", [f"{site.url}/0"]), *settings(DOWNLOADER="scrapy.core.downloader.Downloader"))
    assert (done.status, titles(done)) == (0, ["page"])


def test_a_request_has_none_of_the_options_of_the_one_before(site, cli):
    site.routes = {"/": "<h1>page"}
    options = ["", "-H 'X-Key: 1'", "", "-d a=1", "-d a=2", "", "-X PUT", ""]
    spec = "".join(f"curl {each} {site.url}/?{number}\ntitle: h1\n\n" for number, each in enumerate(options))
    assert cli(cli.write("s.pipet", spec), *settings(CONCURRENT_REQUESTS=1)).status == 0
    sent = [(each["method"], each["headers"].get("x-key", ""), each["body"]) for each in site.asked()]
    plain = ("GET", "", "")
    posts = [("POST", "", "a=1"), ("POST", "", "a=2")]
    assert sent == [plain, ("GET", "1", ""), plain, *posts, plain, ("PUT", "", ""), plain]


def test_a_crawl_obeys_robots_txt_and_its_delay_unless_that_is_set_off(site, cli):
    site.routes = {
        "/robots.txt": "User-agent: *\nCrawl-delay: 0.2\nDisallow: /no",
        "/": "<h1>home</h1><a href=/a></a><a href=/no></a><a href=/film></a>",
        "/film": badsite.forever(b" " * 65536, Content_Type="video/mp4"),
        "/a": "<h1>a",
        "/no": "<h1>no",
    }
    spec = cli.write("s.pipet", f"crawl {site.url}/\ntitle: h1\n")
    done = cli(spec, "--jsonl")
    assert (done.status, titles(done), site.asked("/no")) == (0, ["home", "a"], [])
    assert min(gaps(site.seen[1:])) > 0.19
    assert titles(cli(spec, "--jsonl", *settings(ROBOTSTXT_OBEY=False))) == ["home", "a", "no"]
    assert len(site.asked("/robots.txt")) == 1


def test_a_gets_content_type_goes_to_its_next_pages_and_not_to_its_links(site, cli):
    site.routes = {"/": "<li><a href=/item></a></li><a rel=next href=/2></a>", "/2": "<li><a href=/item></a>"}
    site.routes["/item"] = "<h1>item"
    cli(cli.write("s.pipet", f"curl {site.url}/ -H 'Content-Type: a/b'\nrows: li\n  >> a\n    t: h1\n> [rel=next]\n"))
    sent = {request["path"]: request["headers"].get("content-type") for request in site.seen}
    assert sent == {"/": "a/b", "/2": "a/b", "/item": None}


def test_a_long_crawl_delay_is_among_the_diagnostics(site):
    site.routes = {"/robots.txt": "User-agent: *\nCrawl-delay: 9", "/": "<h1>a"}
    heard = []
    declarative.run(f"crawl {site.url}/\ntitle: h1\n", on_diagnostic=heard.append)
    assert [each.message for each in heard] == ["waiting 9 s between the pages of 127.0.0.1, as its robots.txt asks"]
