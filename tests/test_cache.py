"""--cache and --offline."""

import itertools
import os
import random
from pathlib import Path

import pytest
from badsite import QUICK, redirect
from blog import kill_at_random, links, titles

STORED = Path(__file__).with_name("stored")


def test_a_cache_of_format_1_opens(cli):
    text = "curl http://127.0.0.1:8765/index.html -H 'X-Key: 1'\nh1\n"
    assert cli("-", "--lang", "pipet", "--cache", STORED / "cache", "--offline", stdin=text).out == "Teas\n"


def test_the_cache_keeps_requests_apart_and_takes_a_damaged_entry_for_a_miss(cli, site):
    site.routes = {"/": lambda handler: f"<h1>{handler.headers['X-Lang']}</h1>"}
    cli.write("s.pipet", f"curl {site.url}/ -H 'X-Lang: {{{{lang}}}}'\nh1\n")
    run = ("s.pipet", "--cache", "c", "--var", "lang=fi", "--var", "lang=sv")
    assert (cli(*run).out, cli(*run, "--offline").out, len(site.seen)) == ("fi, sv\n", "fi, sv\n", 2)
    for size, entry in zip((0, 30), (path for path in (cli.folder / "c").rglob("*") if path.is_file()), strict=True):
        os.truncate(entry, size)
    done = cli(*run)
    assert (done.out, done.err, len(site.seen)) == ("fi, sv\n", "", 4)


def test_the_end_of_counted_paging_is_cached(cli, site):
    site.routes = {"/?p=1": "<li>a"}
    cli.write("s.pipet", f"curl {site.url}/?p=1\nrows: li\n  x: li\n> ?p+=1\n")
    assert cli("s.pipet", "--cache", "c").json == [{"rows": [{"x": "a"}]}]
    assert cli("s.pipet", "--cache", "c", "--offline").status == 0


def test_a_killed_crawl_resumes_from_the_cache(cli, site, posts):
    site.routes["/"] = links(*range(60))
    chance, unbroken = random.Random(13), cli(posts, "--jsonl").out
    for _ in range(5):
        kill_at_random(cli, site, chance, posts, "--cache", "c", "--jsonl")
    assert cli(posts, "--cache", "c", "--jsonl").out == unbroken
    assert len(site.asked("/")) < 7


def test_sessions_are_stored_apart(cli, site):
    site.routes = {f"/as/{name}": redirect("/me", **{"Set-Cookie": f"user={name}; Path=/"}) for name in "ab"}
    site.routes["/me"] = lambda handler: f"<h1>{handler.headers['Cookie']}</h1>"
    cli.write("s.pipet", f"curl {site.url}/as/{{{{name}}}} -c jar\nh1\n\ncurl {site.url}/me -b jar\nh1\n")
    for more in ([], ["--offline"]):
        for name in "ab":
            assert cli("s.pipet", "--cache", "c", "--var", f"name={name}", *more).out == f"user={name}, user={name}\n"
    assert cli(cli.write("me.pipet", f"curl {site.url}/me\nh1\n"), "--cache", "c", "--offline").status == 1


@pytest.mark.parametrize("setting", ['DEFAULT_REQUEST_HEADERS={"X-Key": "%s"}', "HTTPAUTH_USER=%s"])
def test_logins_from_settings_are_stored_apart(setting, cli, site):
    site.routes["/"] = "<h1>me</h1>"
    cli.write("s.pipet", f"curl {site.url}/\nh1\n")
    for user in "aba":
        cli("s.pipet", "--cache", "c", "--set", setting % user, "--set", f"HTTPAUTH_DOMAIN={site.address}")
    assert len(site.seen) == 2


def test_cookies_that_change_with_every_page_cause_no_miss(cli, site, posts):
    numbers = itertools.count()

    def page(handler):
        return {"body": f"<h1>{handler.path}", "headers": {"Set-Cookie": f"visit={next(numbers)}"}}

    site.routes = {"/": links(*range(40))} | {f"/p{n}": page for n in range(40)}
    first = cli(posts, "--cache", "c", "--jsonl")
    assert titles(cli(posts, "--cache", "c", "--jsonl", "--offline")) == titles(first) == [f"/p{n}" for n in range(40)]


@pytest.mark.parametrize("bad", [{"body": '{"a": "o', "type": "application/json"}, {"status": 206}, redirect("/down")])
def test_a_page_that_failed_is_asked_for_again(bad, cli, site):
    site.routes = {"/": [bad, '{"a": "ok"}'], "/down": {"status": 503}}
    cli.write("s.pipet", f"curl {site.url}/\na: jmespath=a\n")
    assert [cli("s.pipet", "--cache", "c", *QUICK).status for _ in range(2)] == [1, 0]


def test_a_projects_own_cache_holds_no_secret(cli, site):
    site.routes["/"] = "<h1>tea</h1>"
    cli.write("scrapy.cfg", "")
    cli.write("s.pipet", f"curl {site.url}/ -H 'X-Key: {{{{env.KEY}}}}'\nh1\n")
    for _ in range(2):
        assert cli.scrapy("-a", "spec=s.pipet", "-s", "HTTPCACHE_ENABLED=1", env={"KEY": "hunter2"}).out == "tea\n"
    assert len(site.seen) == 1
    assert not any(b"hunter2" in path.read_bytes() for path in cli.folder.rglob("*") if path.is_file())


def test_a_login_is_cached_by_its_inputs_and_not_by_its_token(cli, site):
    numbers, users = itertools.count(), {}

    def log_in(handler):
        token = f"token +/{next(numbers)}"
        users[token] = handler.body.partition("=")[2]
        return {"body": f'{{"token": "{token}"}}', "type": "application/json"}

    site.routes = {"/login": log_in, "/me": lambda handler: f"<h1>{users[handler.headers['X-Token']]}"}
    login = f"login curl {site.url}/login -d user={{{{user}}}}\nlet token: token\n"
    cli.write("s.pipet", f"{login}\ncurl {site.url}/me?t={{{{token}}}} -H 'X-Token: {{{{token}}}}'\nname: h1\n")
    for user, more in (("ann", []), ("bob", []), ("ann", []), ("bob", ["--offline"])):
        assert cli("s.pipet", "--cache", "c", "--var", f"user={user}", *more).json == [{"name": user}]
    assert [request["path"][:3] for request in site.seen] == ["/lo", "/me", "/lo", "/me", "/lo"]
    assert cli("s.pipet", "--cache", "c", "--var", "user=eve", "--offline").status == 1

    cli.write("scrapy.cfg", "")
    assert cli.scrapy("-a", "spec=s.pipet", "-a", "var=user=ann", "-s", "HTTPCACHE_ENABLED=1").status == 0
    assert not any(b"token +/" in path.read_bytes() for path in cli.folder.rglob("*") if path.is_file())


def test_a_body_that_a_crawl_skipped_is_not_stored_as_the_file(cli, site):
    site.routes = {"/": "<h1>home</h1><a href=/data></a>", "/data": {"body": '{"a": 1}', "type": "application/json"}}
    cli.write("crawl.pipet", f"crawl {site.url}/\ntitle: h1\n")
    for more in ([], ["--offline"]):
        done = cli("crawl.pipet", "--cache", "c", "--jsonl", *more)
        assert (done.status, titles(done)) == (0, ["home"])
    assert cli(cli.write("s.pipet", f"curl {site.url}/data\na: a\n"), "--cache", "c").json == [{"a": 1}]


def test_the_links_of_a_post_have_the_keys_of_format_1(cli):
    text = "curl http://127.0.0.1:8765/ -d a=1 -b k=1\n>> a\n  title: h1\n"
    done = cli("-", "--lang", "pipet", "--cache", STORED / "cache-of-a-post", "--offline", stdin=text)
    assert done.json == [{"title": "Linked"}]
