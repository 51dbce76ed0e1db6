"""A watch's later rounds ask with ETags, and give what they would give without."""

import asyncio
import json
import sqlite3
import zlib
from contextlib import closing
from copy import deepcopy

import pytest
from living_shop import FRAMES, VIEWS, LivingShop, View
from msgspec import structs

from declarative.base.responses import Headers
from declarative.output.feeds.targets import feeds_setting
from declarative.runs import later_rounds
from declarative.runs.job import Job
from declarative.runs.options import Options
from declarative.runs.round import Round

OFF = {"DECLARATIVE_CONDITIONAL_REQUESTS": "0"}
FOLLOW = "curl URL/all\nitems: .item\n  >> a\n    name: h1\n    price?: .PRICE\n"


def etag_of(text):
    return f'"{zlib.crc32(text.encode()):x}"'


class WithETags:
    """The living shop, with ETags. `whole` and `unchanged` are the product pages of the last round."""

    def __init__(self, shop):
        self.shop, self.retry_policy = shop, shop.retry_policy
        self.etag = lambda response: etag_of(response.text)
        self.headers = {}
        self.whole, self.unchanged = [], []

    async def fetch(self, request):
        response = await self.shop.fetch(request)
        etag = self.etag(response)
        more = {name.encode(): [value.encode()] for name, value in {"ETag": etag, **self.headers}.items()}
        response = structs.replace(response, headers=Headers(response.headers.raw | more))
        is_unchanged = request.is_conditional and request.etag == etag
        if "/p/" in request.url:
            (self.unchanged if is_unchanged else self.whole).append(request.url)
        return structs.replace(response, status=304, given_text="") if is_unchanged else response


class Watched:
    def __init__(self, folder, shop, view=FOLLOW):
        folder.mkdir(exist_ok=True)
        self.folder, self.shop, self.site = folder, shop, WithETags(shop)
        self.view = view if isinstance(view, View) else View("s.pipet", view, ("p",))
        self.options, self.settings = {"changes": True, "key": ["name"]}, {}

    def run(self):
        """The changes as (name, new price), the exit's truth and the target."""
        (spec := self.folder / self.view.file).write_text(self.shop.spec(self.view))
        options = Options.from_arguments({"spec": spec, "state": self.folder / "state", **self.options})
        settings = {"FEEDS": feeds_setting([], [str(self.folder / "out.jsonl")]), **self.settings}
        self.site.whole, self.site.unchanged = [], []
        with closing(Job(options, settings, returns=True, listener=None)) as job, closing(Round(job)) as round:
            asyncio.run(round.read_and_finish(self.site, job.scope()))
        self.round = round
        return round.sinks.notices.changes, round.succeeded, (self.folder / "out.jsonl").read_text()

    def prices(self):
        records = map(json.loads, (self.folder / "out.jsonl").read_text().splitlines())
        return {each["name"]: each["price"] for each in records}


@pytest.fixture
def watched(tmp_path):
    return Watched(tmp_path, LivingShop(1, size=40))


@pytest.mark.parametrize("name", ["followed", "start-urls", "sitemap", "colibri"])
def test_a_living_shop_gives_the_same_changes_with_and_without(name, tmp_path, seed=7):
    view = VIEWS[name]
    conditional, plain = (Watched(tmp_path / each, LivingShop(f"{name} {seed}"), view) for each in ("with", "without"))
    plain.settings = OFF
    changes = unchanged = 0
    for number in range(30):
        for each in (conditional, plain):
            each.shop.advance(view)
            each.shop.frame = FRAMES[number >= 20]
        result = conditional.run()
        assert result == plain.run(), f"round {number}, {plain.shop.trouble}"
        assert [each.code for each in conditional.round.log.diagnostics] == [
            each.code for each in plain.round.log.diagnostics
        ]
        assert not plain.site.unchanged
        changes += len(result[0] or ())
        unchanged += len(conditional.site.unchanged)
    assert changes > 15 and unchanged > 100


def test_each_round_reads_a_twentieth_whole_in_turn(watched):
    first = watched.run()
    read = []
    for _ in range(20):
        assert watched.run() == ([], True, first[2])
        assert (len(watched.site.whole), len(watched.site.unchanged)) == (2, 38)
        read += watched.site.whole
    assert len(set(read)) == 40


def test_one_page_at_least_is_read_whole(tmp_path):
    watched = Watched(tmp_path, LivingShop(1, size=3))
    watched.run(), watched.run()
    assert (len(watched.site.whole), len(watched.site.unchanged)) == (1, 2)


def test_a_lone_false_etag_is_found_within_twenty_rounds_and_ends_the_trust(watched):
    watched.site.etag = lambda response: etag_of(response.url)
    watched.run()
    watched.shop.products[-1].cents = 1
    found = [number for number in range(20) if watched.run()[0]]
    assert len(found) == 1 and watched.prices() == watched.shop.truth(watched.view)
    watched.view = View("s.pipet", FOLLOW + "# edited\n", ())
    watched.run(), watched.run()
    assert not watched.site.unchanged


def test_the_round_that_finds_a_false_etag_reads_all_and_gives_each_record_once(watched):
    watched.site.etag = lambda response: etag_of(response.url)
    for _ in range(10):
        watched.run()
    for each in watched.shop.products:
        each.cents += 1
    changes, succeeded, target = watched.run()
    assert watched.site.unchanged, "the lie is found only half way"
    assert succeeded and len(changes) == len(target.splitlines()) == watched.round.log.records == 40
    assert watched.prices() == watched.shop.truth(watched.view)
    assert ["its ETag has not" in each.message for each in watched.round.log.diagnostics] == [True]


def test_trust_is_lost_though_the_round_fails(watched):
    watched.site.etag = lambda response: '"same"'
    watched.run()
    watched.shop.price_class = "cost"
    watched.view = View("s.pipet", FOLLOW.replace("PRICE", "price"), ())
    assert not watched.run()[1]
    watched.shop.price_class = "price"
    assert watched.run()[1] and not watched.site.unchanged


@pytest.mark.parametrize("headers", [{"Cache-Control": "private, No-Store"}, {"Vary": "*"}, {"ETag": "caf\xe9"}])
def test_a_page_that_must_not_be_stored_is_read_whole(watched, headers):
    watched.site.headers = headers
    watched.run(), watched.run()
    assert len(watched.site.whole) == 40


@pytest.mark.parametrize(
    "line",
    ["tag: header=ETag", "c?: cookie=session", "same: h1 | cat", ">> nav a\n      other: h1", "expect header=ETag"],
)
def test_a_page_whose_values_need_more_than_its_body_is_read_whole(tmp_path, line):
    watched = Watched(tmp_path, LivingShop(1, size=3), f"{FOLLOW}    {line}\n")
    assert watched.run()[1] and watched.run()[1]
    assert not watched.site.unchanged


def test_a_crawl_is_read_whole(tmp_path):
    watched = Watched(tmp_path, LivingShop(1), "crawl URL/all --match '/p/*-*'\nname: h1\nprice?: .PRICE\n")
    assert watched.run()[1] and watched.run()[1]
    assert not watched.site.unchanged


@pytest.mark.parametrize("change", ["spec", "release", "setting", "header"])
def test_all_is_read_whole_once_after_a_change_of(watched, change, monkeypatch):
    watched.view = View("s.pipet", FOLLOW.replace("/all", "/all -H 'X-Key: {{env.KEY}}'"), ())
    monkeypatch.setenv("KEY", "first-key")
    watched.run()
    if change == "spec":
        watched.view = View("s.pipet", watched.view.text.replace("name: h1", "name: main h1"), ())
    elif change == "release":
        monkeypatch.setattr(later_rounds, "VERSION", "99")
    elif change == "setting":
        watched.settings = {"USER_AGENT": "other"}
    else:
        monkeypatch.setenv("KEY", "second-key")
    watched.run()
    assert not watched.site.unchanged
    watched.run()
    assert len(watched.site.unchanged) == 38


def test_groups_numbers_and_lists_come_back_as_they_were(watched):
    lines = "    n?: .PRICE | @number\n    links[]: nav a::attr(href)\n    menu: nav a\n      text: ::text\n"
    watched.view = View("s.pipet", FOLLOW + lines, ())
    watched.shop.products[0].cents, watched.shop.products[5].is_sold_out = 500, True
    first = watched.run()
    assert watched.run() == ([], True, first[2]) and len(watched.site.unchanged) == 38


def test_a_page_that_shows_a_secret_is_not_stored(watched, monkeypatch):
    secret = watched.shop.products[-1].name
    monkeypatch.setenv("KEY", secret)
    watched.options = {"changes": True}
    watched.view = View("s.pipet", FOLLOW.replace("/all", "/all -H 'X-Key: {{env.KEY}}'"), ())
    watched.run(), watched.run()
    assert len(watched.site.unchanged) == 37
    assert secret.encode() not in (watched.folder / "state").read_bytes()


def test_a_redirect_to_a_page_with_the_same_etag_is_no_unchanged_page(watched):
    watched.site.etag = lambda response: '"same"'
    watched.run()
    last, other = watched.shop.products[-1], deepcopy(watched.shop.products[-1])
    healthy = watched.shop._healthy
    moved = {last.path: {"status": 302, "headers": {"Location": "/new" + last.path}}}
    moved["/new" + last.path] = watched.shop.page(other.name, f'<h1>{other.name}</h1><b class="price">0.02</b>')
    watched.shop._healthy = lambda path: moved.get(path) or healthy(path)
    watched.run()
    assert watched.prices()[last.name] == "0.02"


def test_a_sitemap_page_under_two_addresses_stays_one_record(tmp_path):
    watched = Watched(tmp_path, LivingShop(1), VIEWS["sitemap"])
    path, healthy = watched.shop.products[5].path, watched.shop._healthy
    first = watched.run()

    def with_alias(asked):
        route = healthy(path if asked == path + "/" else asked)
        return route | {"body": route["body"].replace("</urlset>", f"<url><loc>{path}/</loc></url></urlset>")}

    watched.shop._healthy = with_alias
    for _ in range(2):
        assert watched.run() == ([], True, first[2]) and watched.site.unchanged


@pytest.mark.parametrize("stored", [b"{", b"[]", b'{"version": 99, "pages": 1}'])
def test_stored_pages_that_cannot_be_read_cost_one_whole_round(watched, stored):
    first = watched.run()
    with closing(sqlite3.connect(watched.folder / "state")) as database, database:
        database.execute("UPDATE watch SET pages = ?", [stored])
    assert watched.run() == ([], True, first[2]) and not watched.site.unchanged


def test_the_command_sends_the_etag_and_reads_whole_with_other_cookies(cli, site):
    prices, cookie = {"rope": "1", "paint": "2", "tar": "3"}, ["a"]

    def product(handler):
        name = handler.path.removeprefix("/p/")
        headers = {"ETag": f'W/"{prices[name]}"'}
        if handler.headers["If-None-Match"] == headers["ETag"]:
            return {"status": 304, "headers": headers, "type": ""}
        return {"main": f"<h1>{name}</h1><b>{prices[name]}</b>", "headers": headers}

    links = "".join(f'<p><a href="/p/{name}">{name}</a>' for name in prices)
    site.routes = {f"/p/{name}": product for name in prices}
    site.routes["/"] = lambda handler: {"main": links, "headers": {"Set-Cookie": f"shop={cookie[0]}"}}
    cli.write("s.pipet", f"curl {site.url}/\nitems: main p\n  >> a\n    name: h1\n    price: b\n")

    def conditional_requests(expected):
        site.seen.clear()
        result = cli("s.pipet", "--changes", "--key", "name", "--jsonl")
        assert (result.status, [each["new"]["price"] for each in result.records]) == (0, expected), result
        return sum("if-none-match" in request["headers"] for request in site.seen)

    assert conditional_requests(["1", "2", "3"]) == 0
    prices["paint"] = "5"
    assert conditional_requests(["5"]) == 2
    cookie[0] = "b"
    assert conditional_requests([]) == 0
    assert conditional_requests([]) == 2
