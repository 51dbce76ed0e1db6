"""Living with a site: pages that fail or are gone, fields that vanish, and what `--accept` remembers. In memory."""

import asyncio
import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from fakes import SITE, FakeSite, Moved, framed, items

from declarative.base.errors import UsageError
from declarative.output.feeds.targets import feeds_setting
from declarative.runs.job import Job
from declarative.runs.options import Options
from declarative.runs.round import Round

STORED = Path(__file__).with_name("stored") / "start-urls"
NAMES = ("awl", "bell", "cleat", "davit", "eyelet", "fender")
FIELDS = "name: h1\nprice?: .price\n"
LISTED = f"curl {SITE}/p/{{{','.join(NAMES)}}}\n{FIELDS}"
FOLLOWED = f"curl {SITE}/all\nitems: .item\n  >> a\n    name: h1\n    price?: .price\n"
SITEMAP = f"sitemap {SITE}/sitemap.xml --match '/p/*'\n{FIELDS}"
WATCH = {"changes": True, "key": ["name"]}


def shop(**prices):
    """A price may be a status or a redirect instead."""
    pages = {"/": framed("<h1>Shop</h1>")}
    for name in NAMES:
        price = prices.get(name, "4")
        tag = f'<p class="price">{price}</p>' if price else ""
        pages[f"/p/{name}"] = price if isinstance(price, int | Moved) else framed(f"<h1>{name.title()}</h1>{tag}")
    pages["/all"] = framed("".join(f'<li class=item><a href="/p/{name}">{name}</a>' for name in NAMES))
    urls = "".join(f"<url><loc>{SITE}/p/{name}</loc></url>" for name in NAMES)
    return pages | {"/sitemap.xml": f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>'}


class Ran:
    def __init__(self, round):
        notices = round.sinks.notices
        self.is_green = round.succeeded
        self.said = "\n".join(map(str, round.log.diagnostics))
        changes = notices.changes if notices and notices.is_told else None
        self.news = [((each["new"] or each["old"])["name"], each["change"]) for each in changes or ()]


@pytest.fixture
def run(tmp_path):
    def run(spec, pages, *, target=None, **options):
        chosen = Options.from_arguments({"spec_text": spec, "lang": "pipet", "state": tmp_path / "state", **options})
        feeds = feeds_setting([], [str(tmp_path / target)] if target else [])
        with closing(Job(chosen, {"FEEDS": feeds}, returns=True, listener=None)) as job, closing(Round(job)) as round:
            asyncio.run(round.read_and_finish(FakeSite(pages), job.scope()))
            return Ran(round)

    return run


@pytest.mark.parametrize("spec", [LISTED, FOLLOWED, SITEMAP], ids=["listed", "followed", "sitemap"])
def test_a_failed_page_keeps_its_record_and_silences_no_other(spec, run):
    run(spec, shop(), **WATCH)
    for price in "3210":
        failed = run(spec, shop(awl=price, bell=503), **WATCH)
        assert (failed.is_green, failed.news) == (False, [("Awl", "changed")])
    back = run(spec, shop(awl="0"), **WATCH)
    assert (back.is_green, back.news) == (True, [])


def test_a_listing_that_fails_half_way_keeps_all_its_records(run):
    spec = f"curl {SITE}/{{a,b}}\nrows: .item\n  name: b\n> a.next\n"
    pages = {"/a": items("A"), "/b": items("B", next_page="/b2"), "/b2": items("C")}
    run(spec, pages, **WATCH)
    broken = {"/a": items("A", "D"), "/b": items("E", "B", next_page="/b2"), "/b2": 500}
    assert run(spec, broken, **WATCH).news == [("D", "added")]
    assert run(spec, broken | {"/b2": items("C")}, **WATCH).news == [("E", "added")]


@pytest.mark.parametrize("gone", [404, 410, Moved("/")], ids=str)
@pytest.mark.parametrize(
    ("spec", "news"), [(LISTED, [("Bell", "removed")]), (FOLLOWED, [])], ids=["listed", "followed"]
)
def test_a_page_that_is_gone_for_the_third_round_only_warns(spec, news, gone, run):
    run(spec, shop(), **WATCH)
    rounds = [run(spec, shop(bell=gone), **WATCH) for _ in range(4)]
    assert [(each.is_green, each.news) for each in rounds] == [(False, []), (False, []), (True, news), (True, [])]
    assert "/p/bell" in rounds[-1].said


def test_a_sitemap_s_page_is_removed_in_its_third_round(run):
    run(SITEMAP, shop(), **WATCH)
    assert [run(SITEMAP, shop(bell=404), **WATCH).news for _ in range(4)] == [[], [], [("Bell", "removed")], []]


def test_a_sitemap_with_mostly_dead_entries_is_healthy_unless_they_had_records(run):
    dead = shop(**dict.fromkeys(NAMES[:4], 404))
    assert all(run(SITEMAP, dead, target="a.csv", **WATCH).is_green for _ in range(4))
    run(SITEMAP, shop(), target="b.csv")
    assert not run(SITEMAP, dead, target="b.csv").is_green


def test_a_listing_that_is_redirected_to_a_page_without_rows_costs_no_records(run):
    spec, pages = f"curl {SITE}/{{a,b}}\nrows: .item\n  name: b\n", {"/a": items("A"), "/b": items("B")}
    run(spec, pages, target="out.csv")
    assert "/wall" in run(spec, pages | {"/b": Moved("/wall"), "/wall": framed("Hinweis")}, target="out.csv").said
    assert run(spec, pages | {"/b": items()}, target="out.csv").is_green


def test_the_rounds_must_be_in_a_row(run):
    run(LISTED, shop(), **WATCH)
    assert not any(run(LISTED, shop(bell=status), **WATCH).is_green for status in (404, 404, 503, 404, 404))


@pytest.mark.parametrize("count", [4, 6])
def test_most_pages_at_once_are_never_gone(count, run):
    run(LISTED, shop(), **WATCH)
    for _ in range(5):
        outage = run(LISTED, shop(**dict.fromkeys(NAMES[:count], 404)), **WATCH)
        assert (outage.is_green, outage.news) == (False, [])
    assert run(LISTED, shop(), **WATCH).news == []


@pytest.mark.parametrize("spec", [LISTED, FOLLOWED], ids=["listed", "followed"])
@pytest.mark.parametrize(
    ("allowed", "is_green"), [("2", True), ("1", False), ("34%", True), ("33%", False), (0, False)]
)
def test_so_many_pages_may_fail(spec, allowed, is_green, run, tmp_path):
    run(spec, shop(), target="out.jsonl")
    done = run(spec, shop(awl=500, bell=404), target="out.jsonl", allow_failed=allowed)
    prices = [json.loads(line)["price"] for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert (done.is_green, prices[:3]) == (is_green, [None, None, "4"] if is_green else ["4"] * 3)
    assert "/p/awl" in done.said


@pytest.mark.parametrize("spec", [LISTED, FOLLOWED, SITEMAP], ids=["listed", "followed", "sitemap"])
def test_an_allowed_failure_keeps_its_values_in_a_watch(spec, run):
    run(spec, shop(), **WATCH)
    done = run(spec, shop(awl=500, bell="3"), allow_failed="1", **WATCH)
    assert (done.is_green, done.news) == (True, [("Bell", "changed")])
    assert run(spec, shop(bell="3"), **WATCH).news == []


def test_a_listing_s_page_is_never_allowed_to_fail(run):
    assert not run(FOLLOWED, shop() | {"/all": 500}, allow_failed="100%").is_green


@pytest.mark.parametrize("text", ["", "-1", "1.5", "101%", "many", "9" * 400])
def test_an_allowance_must_be_a_number_or_a_percentage(text, run):
    with pytest.raises(UsageError, match="--allow-failed"):
        run(LISTED, shop(), allow_failed=text)


@pytest.mark.parametrize("keeper", [WATCH, {"target": "out.csv"}, {"target": "out.xlsx"}], ids=str)
def test_a_field_that_vanishes_is_a_doubt(keeper, run):
    unpriced = shop(**dict.fromkeys(NAMES, ""))
    run(LISTED, shop(), **keeper)
    assert run(LISTED, shop(**dict.fromkeys(NAMES[2:], "")), **keeper).is_green
    run(LISTED, shop(), **keeper)
    failed = run(LISTED, unpriced, **keeper)
    assert (failed.is_green, failed.news) == (False, [])
    assert ":3: price has a value in only 0 of 6 records" in failed.said
    assert run(LISTED, unpriced, accept=True, **keeper).is_green
    assert run(LISTED, unpriced, **keeper).said == ""


@pytest.mark.parametrize(("count", "is_news"), [(1, True), (4, True), (5, False)])
def test_a_field_that_a_few_records_lose_is_news(count, is_news, run):
    """Four offers may well end on one day, and a healthy site must not fail."""
    spec = LISTED.replace(",".join(NAMES), ",".join(NAMES[:count])).replace("{awl}", "awl")
    run(spec, shop(), **WATCH)
    done = run(spec, shop(**dict.fromkeys(NAMES, "")), **WATCH)
    assert (done.is_green, len(done.news)) == (is_news, count * is_news)


@pytest.mark.parametrize("keeper", [WATCH, {"target": "out.csv"}, {"target": "out.sqlite"}], ids=str)
@pytest.mark.parametrize("filters", ["@default -", "@default 0.00 | @number"])
def test_a_field_vanishes_behind_its_default_too(keeper, filters, run):
    spec, unpriced = LISTED.replace("price?: .price", f"price: .price | {filters}"), shop(**dict.fromkeys(NAMES, ""))
    assert [run(spec, pages, **keeper).said for pages in (unpriced, unpriced, shop())] == [""] * 3
    failed = run(spec, unpriced, **keeper)
    assert (failed.is_green, failed.news) == (False, [])
    assert ":3: price has a value in only 0 of 6 records" in failed.said


def test_a_value_that_a_filter_has_lost_vanishes_too(run):
    spec = LISTED.replace("price?: .price", "price: .price | @number?")
    run(spec, shop(), target="out.csv")
    assert not run(spec, shop(**dict.fromkeys(NAMES, "Ask us")), target="out.csv").is_green


def test_a_field_that_was_accepted_as_empty_may_go_again(run):
    unpriced = shop(**dict.fromkeys(NAMES, ""))
    run(LISTED, shop(), **WATCH)
    run(LISTED, unpriced, accept=True, **WATCH)
    run(LISTED, shop(), **WATCH)
    assert len(run(LISTED, unpriced, **WATCH).news) == len(NAMES)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_state_that_a_release_wrote_goes_on(release, run, tmp_path):
    """Each was written with `--changes --key name`, from the frame of `loopback.Site`, at prices of 4, 9 and 2."""
    shutil.copy(STORED / f"{release}.sqlite", tmp_path / "state")
    spec = (STORED / "spec.pipet").read_text()
    failed = run(spec, shop(awl="3", bell=404, cleat="2"), **WATCH)
    assert (failed.is_green, failed.news) == (False, [("Awl", "changed")])
    assert run(spec, shop(awl="3", bell="9", cleat="2"), **WATCH).news == []


def test_the_frames_that_a_release_stored_still_judge(run, tmp_path):
    shutil.copy(STORED / "0.2.0.sqlite", tmp_path / "state")
    done = run((STORED / "spec.pipet").read_text(), {"*": "<!doctype html><title>Halt</title><h1>Halt</h1>"}, **WATCH)
    assert "lacks the head, menus and footer" in done.said


@pytest.mark.parametrize("spec", [SITEMAP, SITEMAP.replace(" --match '/p/*'", "").replace("price?", "price")])
@pytest.mark.parametrize("options", [WATCH, {"target": "o.jsonl"}], ids=["watch", "target"])
def test_found_pages_behind_a_wall_are_never_gone(run, spec, options):
    walled = shop(bell=Moved("/wall?a"), davit=Moved("/wall?b")) | {"*": framed("<h1>Hinweis</h1>")}
    assert run(spec, walled, **options).is_green and run(spec, walled, **options).is_green  # it may be stale
    assert run(spec, shop(), **options).is_green
    for _ in range(4):
        ran = run(spec, walled, **options)
        assert (ran.is_green, ran.news) == (False, []) and "/wall" in ran.said
    assert run(spec, walled, accept=True, **options).is_green and run(spec, walled, **options).is_green


def test_a_gone_page_of_one_block_among_several_is_removed(run):
    spec = "\n".join(f"curl {SITE}/p/{name}\n{FIELDS}" for name in NAMES[:3])
    rounds = [run(spec, pages, **WATCH) for pages in (shop(), *[shop(bell=404)] * 3)]
    assert [ran.is_green for ran in rounds] == [True, False, False, True] and rounds[3].news == [("Bell", "removed")]
    assert rounds[1].said.startswith(f"{SITE}/p/bell: status 404 (asked for by <spec>:5)")


@pytest.mark.parametrize(
    ("lines", "landed", "is_green"),
    [
        ("name: b\n", "/l/", False),
        ("name: b\n", "/l/1", False),
        ("name: b\n", "/l/new", True),
        ("rows: .item\n  name: b\n", "/", False),
        ("rows: .item\n  name: b\n", "/l/new", True),
    ],
)
def test_a_target_shows_that_a_page_without_a_name_was_not_redirected_before(run, lines, landed, is_green):
    spec, pages = f"curl {SITE}/l/[1-3]\n{lines}", {"*": items("x")}
    assert run(spec, pages, target="o.jsonl").is_green
    moved = pages | {"/l/2": Moved(landed)}
    assert run(spec, moved, target="o.jsonl").is_green == is_green
    assert run(spec, moved, target="o.jsonl", accept=True).is_green and run(spec, moved, target="o.jsonl").is_green


@pytest.mark.parametrize("options", [{"changes": True}, {"target": "o.jsonl"}, {"target": "o.csv"}], ids=str)
@pytest.mark.parametrize(
    "spec",
    [
        f"curl {SITE}/{{a,b}}\nrows: .item\n  name: b\n> a.next\n",
        f"curl {SITE}/\nlists: p\n  >> a\n    rows: .item\n      name: b\n    > a.next\n",
    ],
    ids=["beside new records", "within a record"],
)
def test_a_page_s_lost_rows_count_though_the_records_are_as_many(run, spec, options):
    pages = {"/": "<p><a href=/a>A</a><p><a href=/b>B</a>", "/a": items("a", "b", next_page="/a2"), "/b": items("x")}
    assert run(spec, pages | {"/a2": items("c", "d")}, **options).is_green
    broken = pages | {"/a2": items()} | ({} if ">>" in spec else {"/b": items("x", "y", "z")})
    assert "/a2" in (ran := run(spec, broken, **options)).said and not ran.is_green
    assert run(spec, broken, accept=True, **options).is_green and run(spec, broken, **options).is_green


def test_a_notice_on_the_last_page_does_not_shorten_the_target_where_all_pages_share_a_url(run, tmp_path):
    spec = f"curl {SITE}/l -d page=1\nrows: li.item\n  name: b\n> body.page+=1\n"
    full, sorry = (items("a", "b"), items("c", "d")), framed("<p>We could not load the products.</p>")
    assert run(spec, {"/l": (*full, items("e"), items())}, target="o.jsonl").is_green
    assert not run(spec, {"/l": (*full, sorry, sorry, items())}, target="o.jsonl").is_green
    assert (tmp_path / "o.jsonl").read_text().count("\n") == 5
    assert run(spec, {"/l": (*full, items())}, target="o.jsonl").is_green
