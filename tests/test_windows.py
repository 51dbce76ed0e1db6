"""Whole runs under the rules of Windows, as far as as_windows.py can imitate them. No test here runs on Windows.

CI also runs `mypy --platform win32`, which finds a missing name on paths that these runs do not take.
"""

import json
import sys
from pathlib import Path

import pytest
from teashop import PAGING, TeaShop, names_and_prices

LAUNCHER = Path(__file__).with_name("as_windows.py")
TARGETS = ("out.csv", "out.json", "out.xml", "out.xlsx", "out.sqlite", "out.parquet")


@pytest.fixture
def shop(site):
    return TeaShop(site)


@pytest.fixture
def on_windows(cli):
    def run(*arguments):
        return cli("-X", "warn_default_encoding", LAUNCHER, *arguments, program=sys.executable)

    return run


@pytest.fixture
def spec(cli, shop):
    return PAGING["followed"].write(cli, shop.site)


def lines_of(cli, name):
    return names_and_prices(map(json.loads, cli.read(name).splitlines()))


def test_feeds_are_made_replaced_added_to_and_kept(on_windows, spec, shop, cli):
    options = [*(f"-O{target}" for target in TARGETS), "-o", "log.jsonl"]
    for _ in range(2):
        done = on_windows(spec, *options)
        assert (done.status, done.err) == (0, "")
    assert lines_of(cli, "log.jsonl") == shop.records() * 2
    assert {path.name for path in cli.folder.glob("*out*")} == set(TARGETS)

    good = [(cli.folder / target).read_bytes() for target in TARGETS]
    shop.swapped = {("tea", 2): {"status": 404}}
    done = on_windows(spec, *options)
    assert done.status == 1 and done.err.count("left as it was") == len(TARGETS), done
    assert [(cli.folder / target).read_bytes() for target in TARGETS] == good


def test_a_watch_keeps_its_state_and_runs_its_command(on_windows, spec, shop, cli):
    watch = [spec, "--changes", "--key", "name", "--on-change", "echo {} > told.txt"]
    assert on_windows(*watch).status == 0
    shop.prices["Tea 05"] = "4.00"
    done = on_windows(*watch)
    assert (done.status, done.err) == (0, "") and "4.00" in done.out and "4.00" in cli.read("told.txt")


def test_new_only_remembers_its_records(on_windows, spec, shop, cli):
    for _ in range(2):
        done = on_windows(spec, "--new-only", "-o", "new.jsonl")
        assert (done.status, done.err) == (0, "")
    assert lines_of(cli, "new.jsonl") == shop.records()


def test_the_cache_a_cookie_file_a_download_and_commands(on_windows, site, cli):
    page = '<h1>tea</h1><p>slow</p><a href="/files/what%3F%3A%20a*.txt">sheet</a>'
    site.routes = {
        "/": {"body": page, "headers": {"Set-Cookie": "id=7"}},
        "/files/what%3F%3A%20a*.txt": {"body": "leaves", "type": "text/plain"},
    }
    lines = "name: h1::text | tr t T\nlate: p | sleep 100; true\nsheet: a::attr(href) | @download sheets\n"
    cli.write("s.pipet", f"curl -c jar.txt {site.url}/\n{lines}")
    done = on_windows("s.pipet", "--jsonl", "--set", "DECLARATIVE_COMMAND_TIMEOUT=1")
    assert done.status == 1 and done.err.count("error:") == 1 and "DECLARATIVE_COMMAND_TIMEOUT" in done.err, done
    assert (done.records[0]["name"], cli.read(done.records[0]["sheet"])) == ("Tea", "leaves")

    cli.write("s.pipet", f"curl -c jar.txt {site.url}/\nname: h1\n")
    done = on_windows("s.pipet", "--jsonl", "--cache", "pages")
    assert (done.status, done.err) == (0, "") and "id\t7" in cli.read("jar.txt")
    assert list((cli.folder / "pages").rglob("*"))
