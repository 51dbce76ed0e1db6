"""Tries, pauses, outages and rate limits. Most tests shorten the pauses, and the outages by the same factor."""

import threading
import time
from collections import Counter
from email.utils import formatdate
from itertools import pairwise

import badsite
import pytest
from badsite import QUICK, arguments, complaint, settings, titles

from declarative.engine.fetching.pace import Pace, RequestSlot
from declarative.engine.fetching.retries import RetryPolicy, Setback, parse_retry_after

TENTH = settings(DECLARATIVE_RETRY_PAUSE=RetryPolicy().first_pause / 10)


def pages(site, cli, count, *options):
    spec = cli.write("s.pipet", f"curl {site.url}/p?[1-{count}]\ntitle: h1\n")
    return cli(spec, "--jsonl", *options)


def page(handler):
    return f"<h1>{handler.path.partition('?')[2]}</h1>"


def numbers(count):
    return [str(number) for number in range(1, count + 1)]


def outage(site, after, seconds):
    """A route that answers 502 for some seconds, once the site has seen so many requests."""

    def route(handler):
        if len(site.seen) > after and time.monotonic() - site.seen[after]["at"] < seconds:
            return {"status": 502}
        return page(handler)

    return route


def test_the_default_pauses_outlast_five_seconds_and_an_outage_gets_about_a_minute():
    policy = RetryPolicy()
    totals = [sum(policy.pause(retry + 1) for retry in range(policy.retries)) for _ in range(100)]
    assert 5 < min(totals) < max(totals) < 7
    assert 50 < policy.patience < 70
    assert policy.pause(10**9) < 20


@pytest.mark.parametrize(("count", "after", "seconds"), [(1, 0, 0.5), (1000, 100, 0.5), (60, 20, 2)])
def test_an_outage_costs_no_page(count, after, seconds, site, cli):
    site.routes = {"/p": outage(site, after, seconds)}
    done = pages(site, cli, count, *TENTH)
    assert (done.status, titles(done), done.err) == (0, numbers(count), "")
    assert count < len(site.seen) < count + 40


def test_an_origin_that_stays_down_gets_one_message_and_others_go_on(sites, cli):
    down, up = sites(), sites({"/p": page})
    down.routes = {"/p": outage(down, 10, 1000)}
    urls = [f"{site.url}/p?{number}" for site in (down, up) for number in range(100)]
    done = cli(*arguments(cli, "pipet", urls))

    assert (done.status, titles(done)[-100:]) == (1, list(map(str, range(100))))
    assert done.err.count("502 Bad Gateway") == 1, done.err
    assert f"gave up on {down.url}" in done.err
    assert len(down.seen) < 90


def test_broken_pages_do_not_stop_a_healthy_origin(site, cli):
    site.routes = {"/p": page} | {f"/p?{number}": {"status": 500} for number in range(3, 120, 3)}
    done = pages(site, cli, 120, *QUICK)
    assert (done.status, len(titles(done))) == (1, 81)
    assert "gave up" not in done.err


def test_a_rate_limiter_that_says_so_gives_every_page(site, cli):
    lock, served = threading.Lock(), Counter()

    def limited(handler):
        with lock:
            second = int(time.monotonic() - site.seen[0]["at"])
            served[second] += 1
            return page(handler) if served[second] <= 5 else {"status": 429, "headers": {"Retry-After": "1"}}

    site.routes = {"/p": limited}
    done = pages(site, cli, 13, *settings(RETRY_TIMES=0))
    assert (done.status, titles(done), done.err) == (0, numbers(13), "")
    later = [request["at"] for request in site.seen if request["at"] > site.seen[0]["at"] + 1]
    assert later[-1] - later[0] > 0.08 * (len(later) - 1)


def test_every_passing_5xx_is_tried_again_and_a_403_that_names_a_wait(site, cli):
    answers = {status: {"status": status} for status in (403, 501, 505, 507, 520, 525, 530)}
    answers["wait"] = {"status": 403, "headers": {"Retry-After": "1"}}
    site.routes = {f"/{name}": [answer, f"<h1>{name}"] for name, answer in answers.items()}
    done = cli(*arguments(cli, "pipet", [site.url + path for path in site.routes]))
    assert titles(done) == ["507", "520", "525", "530", "wait"]


def test_pages_that_always_answer_503_are_soon_known_to_be_no_rate_limit(site, cli):
    site.routes = {"/p": page} | {f"/p?{number}": {"status": 503} for number in range(3, 120, 3)}
    done = pages(site, cli, 120, *QUICK)
    assert (done.status, len(titles(done))) == (1, 81) and "gave up" not in done.err

    pace, broken = Pace("http://shop.test", RetryPolicy(first_pause=0.001), print), Setback(reason="503", status=503)
    pace.succeeded(RequestSlot(0))
    pace.failed(RequestSlot(0, is_after_rest=True), broken, new_url=None)
    assert not pace.is_slowed
    pace.succeeded(RequestSlot(0, was_limited=True))
    pace.failed(RequestSlot(0), broken, new_url=None)
    assert pace.is_slowed


def test_a_wait_past_the_limit_stops_the_origin(site, cli):
    site.routes = {"/p": {"status": 429, "headers": {"Retry-After": "3600"}}}
    done = pages(site, cli, 200, *settings(CONCURRENT_REQUESTS_PER_DOMAIN=1))
    assert (done.status, len(site.seen)) == (1, 1)
    assert done.err.count("Retry-After of 3,600 s") == 1


def test_obeyed_waits_are_limited_in_all(site, cli):
    site.routes = {"/p": {"status": 503, "headers": {"Retry-After": "0"}}}
    done = pages(site, cli, 1, *settings(DECLARATIVE_MAX_RETRY_AFTER=1.5))
    assert (done.status, len(site.seen)) == (1, 2)
    assert site.seen[1]["at"] - site.seen[0]["at"] > 0.95
    assert "DECLARATIVE_MAX_RETRY_AFTER" in done.err


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="it changes the time zone")
@pytest.mark.parametrize("zone", ["AAA-9", "BBB+8"])
def test_every_form_of_retry_after_is_gmt(zone, monkeypatch):
    then = time.time() + 100
    moment = time.gmtime(then)
    forms = ["100", formatdate(then, usegmt=True), time.asctime(moment), time.strftime("%A, %d-%b-%y %X GMT", moment)]
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        waits = [parse_retry_after(form) for form in forms]
    time.tzset()
    assert waits == pytest.approx([100] * 4, abs=10)
    assert [parse_retry_after(form) for form in ("soon", "", "-1", "nan", "inf", "0")] == [*[None] * 5, 1]


@pytest.mark.parametrize(
    ("options", "answer", "count"),
    [
        ("-d a=1", {"status": 502}, 1),
        ("-d a=1", badsite.reset, 1),
        ("-X PATCH", {"status": 503}, 1),
        ("-d a=1", {"status": 429}, 3),
        ("-d a=1 --retry 4", {"status": 502}, 5),
        ("-X PUT -d a=1", {"status": 502}, 3),
        ("--retry 0", {"status": 502}, 1),
    ],
)
def test_a_post_is_sent_again_only_where_that_is_safe(options, answer, count, site, cli):
    # The first block leaves a connection, on which libcurl would repeat a request by itself.
    site.routes = {"/": "<h1>first", "/order": answer}
    spec = f"curl -d a {site.url}/\nh1\n\ncurl {site.url}/order {options}\nh1\n"
    assert cli(cli.write("s.pipet", spec), *QUICK).status == 1
    assert len(site.asked("/order")) == count


def test_a_post_that_cannot_have_arrived_is_sent_again(cli):
    with badsite.refusing_socket() as refusing:
        url = f"http://127.0.0.1:{refusing.getsockname()[1]}/"
        done = cli(cli.write("s.pipet", f"curl {url} -d a=1\nh1\n"), "-v", *QUICK)
    assert done.err.count("trying again") == 2
    assert "refused" in complaint(done, url)


def test_download_delay_spaces_requests(site, cli):
    site.routes = {"/p": page}
    assert pages(site, cli, 4, *settings(DOWNLOAD_DELAY=0.15, DOWNLOAD_DELAY_JITTER=0)).status == 0
    times = [request["at"] for request in site.seen]
    assert sum(later - earlier for earlier, later in pairwise(times)) > 0.35


def test_autothrottle_spaces_requests(site, cli):
    site.routes = {"/p": lambda handler: {"body": page(handler), "delay": 0.1}}
    assert pages(site, cli, 4, *settings(AUTOTHROTTLE_ENABLED=True, AUTOTHROTTLE_START_DELAY=0.2)).status == 0
    assert site.seen[-1]["at"] - site.seen[0]["at"] > 0.14


def test_a_slow_host_leaves_room_for_another(sites, cli):
    other_done = threading.Event()
    slow = sites({"/quick": page, "/p": lambda handler: page(handler) if other_done.wait(20) else {"status": 404}})
    other = sites({"/p": lambda handler: other_done.set() or page(handler)})
    # The quick pages show that records are small, which lets the engine run far ahead.
    urls = [f"{slow.url}/{path}?{number}" for path in ("quick", "p") for number in range(30)]
    urls.append(other.url.replace("127.0.0.1", "localhost") + "/p?x")
    assert cli(*arguments(cli, "pipet", urls)).status == 0


@pytest.mark.parametrize(("seconds", "count"), [(5, 0), (30, 1)])
def test_a_long_wait_is_announced_once(seconds, count):
    said = []
    pace = Pace("http://shop.test", RetryPolicy(), said.append)
    for _ in range(8):
        pace.failed(RequestSlot(0), Setback(reason="429", status=429, retry_after=seconds), new_url=None)
    assert "".join(said).count(f"waiting {seconds} s") == count
