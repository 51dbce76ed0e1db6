"""--new-only."""

import json
import random

import pytest
from blog import kill_at_random, links, titles


def test_new_only_tries_a_failed_record_again(cli, site, posts):
    site.routes |= {"/": links(1, 2) + "<li>no link", "/p2": [{"status": 404}, "<h1>2</h1>"]}
    assert titles(cli(posts, "--new-only", "--jsonl")) == ["1", None, None]
    assert titles(cli.scrapy("-a", f"spec={posts}", "-a", "jsonl=1", "-s", "DELTAFETCH_ENABLED=1")) == ["2", None]
    assert titles(cli(posts, "--new-only", "--jsonl", "--set", "DELTAFETCH_RESET=1")) == ["1", "2", None]


def test_new_only_stores_nothing_after_a_redesign(cli, site, posts):
    site.routes |= {"/": links(1), "/p1": ["<h2>1</h2>", "<h1>1</h1>"]}
    assert [titles(cli(posts, "--new-only", "--jsonl")) for _ in range(3)] == [[None], ["1"], []]
    assert cli(posts, "--new-only", "-O", cli.write("old.csv", "x")).status == 2


def test_new_only_always_reads_pages_that_lead_on(cli, site):
    site.routes = {"/": "<a href=/mid>x</a>", "/mid": [links(1), links(1), links(2)], "/p1": "<h1>1", "/p2": "<h1>2"}
    cli.write("s.pipet", f"curl {site.url}/\nrows: a\n  >> a\n    >> a\n      title: h1\n")
    assert [titles(cli("s.pipet", "--new-only", "--jsonl")) for _ in range(3)] == [["1"], [], ["2"]]
    assert (len(site.asked("/mid")), len(site.asked("/p1"))) == (3, 1)


def test_kills_lose_no_new_record(cli, site, posts):
    chance, run = random.Random(12), (posts, "--new-only", "-o", "out.jsonl")
    for count in range(2, 18, 2):
        site.routes["/"] = links(*range(count))
        kill_at_random(cli, site, chance, *run)
    assert cli(*run).status == 0
    assert {json.loads(line)["title"] for line in cli.read("out.jsonl").splitlines()} == set(map(str, range(16)))


def test_a_line_that_only_warns_stores_nothing_either(cli, site):
    site.routes = {"/": links(1), "/p1": ["<h2>1</h2>", "<h1>1</h1>"]}
    follow = {"Expr": "//a/@href", "All": True, "Follow": True, "Selectors": {"title": "//h1"}}
    cli.write("s.json", json.dumps({"URL": f"{site.url}/", "Selectors": {"posts": follow}}))
    assert [titles(cli("s.json", "--new-only", "--jsonl")) for _ in range(3)] == [[None], ["1"], []]


def test_records_that_will_come_again_are_not_appended(cli, site, posts):
    site.routes |= {"/": [links(1), links(1, 2)], "/p2": ["<h2>2</h2>", "<h1>2</h1>"]}
    rounds = [cli(posts, "--new-only", "-o", "out.jsonl") for _ in range(3)]
    assert [done.status for done in rounds] == [0, 1, 0] and "out.partial.jsonl" in rounds[1].err
    assert [json.loads(line)["title"] for line in cli.read("out.jsonl").splitlines()] == ["1", "2"]


def test_a_refused_run_leaves_the_records_of_a_failed_one(cli, posts):
    cli.write("out.partial.csv", "kept")
    assert cli(posts, "--new-only", "-O", cli.write("out.csv", "old")).status == 2
    assert cli.read("out.partial.csv") == "kept"
    assert cli(posts, "--new-only", "-O", "new.csv", "--interval", 1).status == 2


@pytest.mark.browser
def test_rendered_pages_differ_by_their_fragment(cli, site):
    site.routes = {
        "/": ["<a href=/app#1></a>", "<a href=/app#1></a><a href=/app#2></a>"],
        "/app": "<h1></h1><script>document.querySelector('h1').append(location.hash)</script>",
    }
    cli.write("s.pipet", f"browser {site.url}/\nrows: a\n  >> a\n    title: h1\n")
    assert [titles(cli("s.pipet", "--new-only", "--jsonl")) for _ in range(2)] == [["#1"], ["#2"]]
    assert titles(cli("s.pipet", "--cache", "c", "--jsonl", "--set", "CONCURRENT_REQUESTS=1")) == ["#1", "#2"]
