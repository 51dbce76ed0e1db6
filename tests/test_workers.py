"""Pages that are read in other processes give what they give in the run's own."""

import asyncio
import gzip
import importlib
import json
import logging
import os
import re
import signal
import sys
import time
from pathlib import Path
from random import Random

import pytest
import with_worker
from fakes import BOT_CHECK, FakeSite, framed, walk
from members import ENV, Members
from processes import assert_all_end, descendants, is_running, needs_proc, until

from declarative.base.limits import Limits
from declarative.base.responses import Response
from declarative.engine import workers
from declarative.engine.workers import need, process
from declarative.engine.workers.evaluation import PageQueries
from declarative.engine.workers.wire import Wire
from declarative.languages import Inputs, load, to_source
from declarative.tree.dialect import NAMED

COUNT = re.compile(r"Pages read by workers: (\d+); workers: (\d+)")
NAMES = "curl SITE/[0-99]\nname: h1\n"
PRODUCTS = """\
curl SITE/
products: li
  >> a
    expect main
    name: h1
    price: .price | @number
    sizes[]: .size | @number | @default 0
    note?: .note
    picture?: img::attr(src)
    parts?: .part
      label: b
      >> a
        maker: h1
"""


@pytest.fixture
def counts(caplog):
    """Gives how many pages the last walk's workers have read, and how many workers it had."""
    caplog.set_level(logging.DEBUG, "declarative")
    return lambda: tuple(map(int, (COUNT.findall(caplog.text) or [(0, 0)])[-1]))


@pytest.fixture
def eager(monkeypatch):
    """After a call, walks have a worker from their first page."""
    for name, value in with_worker.EAGER.items():
        monkeypatch.setattr(process, name, value)
    return lambda: monkeypatch.setattr(workers.Workers, "read", with_worker.read_once_a_worker_is_up)


def named(path):
    return framed(f"<h1>{path}</h1>")


def product(random, number):
    price = random.choice([f"€{number},50"] * 9 + ["ask us"])
    sizes = "".join(f'<i class="size">{random.choice(["38", "40", "42", "XL"])}</i>' for _ in range(3))
    extras = [
        '<p class="note">Größe fällt klein aus</p>',
        '<img src="data:," data-src="/real.jpg">',
        '<div class="part"><b>Lid</b><a href="/maker"></a></div>',
        '<div class="part"><b>Pot</b><a href="mailto:pots@shop.test"></a></div>',
    ]
    page = f'<h1>Tea {number}</h1><p class="price">{price}</p>{sizes}{"".join(random.sample(extras, 2))}'
    return random.choice([framed(page)] * 12 + [framed(f"<h1>Tea {number}</h1>"), BOT_CHECK, (BOT_CHECK, framed(page))])


def all_of(outcome, log):
    report = outcome.log
    tallies = {where.start: (tally.hits, tally.misses) for where, tally in outcome.outcome.match_counts.items()}
    skipped = sorted(message for message in log.messages if message.startswith("Skipped"))
    log.clear()
    return outcome.records, report.failure_count, tallies, report.warnings, outcome.doubts, skipped


@pytest.mark.parametrize("spec", [PRODUCTS, PRODUCTS.replace("    expect main\n", "")], ids=["expect", "verdicts"])
def test_a_worker_changes_no_record_failure_count_or_message(spec, eager, counts, caplog):
    random = Random(len(spec))
    pages = {f"/{number}": product(random, number) for number in range(120)}
    pages |= {"/": "".join(f'<li><a href="{path}"></a>' for path in pages), "/maker": named("Maker")}
    alone = all_of(walk(spec, pages, limits=Limits(max_workers=0)), caplog)
    assert all(alone[:4])
    assert alone[-1]
    eager()
    shared = walk(spec, FakeSite(pages, ticks=lambda path: random.randrange(3000)), concurrency=1)
    assert counts()[0] > 20
    assert all_of(shared, caplog) == alone


def test_a_failure_is_reported_once_with_its_line_and_page(eager):
    eager()
    outcome = walk("curl SITE/\nname: h1\nprice: b | @number\n", {"/": "<h1>Tea</h1><b>ask us</b>"})
    (failure,) = outcome.failures
    assert re.fullmatch(r'spec:3: number failed on "ask us".*\(on http://shop.test/\)', failure)


@pytest.fixture
def sent(monkeypatch):
    """The requests that workers get."""
    requests, real_ask = [], process.Worker.ask

    def ask(worker, wire, response):
        requests.append(b"".join(wire.write_request([response])))
        return real_ask(worker, wire, response)

    monkeypatch.setattr(process.Worker, "ask", ask)
    return requests


@pytest.mark.parametrize(
    "lines", ["name: h1 | sed 's/<[^>]*>//g'", "name: h1\nid?: cookie=id", "rows: main\n  name: h1\n  id?: cookie=id"]
)
def test_lines_that_need_the_run_are_read_in_it(lines, eager, sent):
    eager()
    outcome = walk(f"curl SITE/[0-9]\n{lines}\n", named)
    assert (outcome.column("name"), outcome.is_quiet, sent) == ([f"/{number}" for number in range(10)], True, [])


def test_pages_that_come_back_unread_are_soon_no_longer_sent(eager, sent):
    eager()
    site = FakeSite(named, ticks=lambda path: 200)
    assert len(walk("curl SITE/[0-299]\nname: h1\nprice: .price\n", site, concurrency=1).records) == 300
    assert 0 < len(sent) < 40


def test_a_request_does_not_grow_with_the_specs_text(eager, sent):
    eager()
    walk("// a long comment\n" * 10_000 + "curl SITE/\nname: h1\n", named)
    assert [len(request) < 5000 for request in sent] == [True]


@needs_proc
@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP])
def test_a_worker_that_dies_or_stands_still_costs_no_page(mishap, eager, counts, monkeypatch):
    monkeypatch.setattr(process, "_PATIENCE_SECONDS", 0.3)
    before, asked, ask = set(descendants(os.getpid())), [], process.Worker.ask

    def ask_and_kill(*arguments):
        asked.append(1)
        if len(asked) == 5:
            (worker,) = set(descendants(os.getpid())) - before
            os.kill(worker, mishap)
        return ask(*arguments)

    monkeypatch.setattr(process.Worker, "ask", ask_and_kill)
    eager()
    outcome = walk(NAMES, named)
    assert outcome.column("name") == [f"/{number}" for number in range(100)]
    assert outcome.is_quiet
    assert counts()[0] < 5 <= len(asked)
    assert set(descendants(os.getpid())) <= before


@needs_proc
def test_a_worker_that_was_stuck_is_used_again_once_it_answers(eager, monkeypatch):
    monkeypatch.setattr(process, "_PATIENCE_SECONDS", 0.05)
    before = set(descendants(os.getpid()))
    (block,) = load(to_source("curl http://a.test/\nname: h1\n", "s.pipet"), Inputs()).blocks
    wire = Wire(PageQueries(block.selections, (), NAMED), Limits())
    page = Response("http://a.test/", framed("<h1>Tea</h1>"))

    async def until_it_has_room(worker):
        while not worker.has_room:
            await asyncio.sleep(0.01)

    async def stop_and_go_on():
        worker = process.Worker()
        await until_it_has_room(worker)
        (pid,) = set(descendants(os.getpid())) - before
        os.kill(pid, signal.SIGSTOP)
        assert (await worker.ask(wire, page), worker.has_room) == (None, False)
        monkeypatch.setattr(process, "_PATIENCE_SECONDS", 30)
        os.kill(pid, signal.SIGCONT)
        await until_it_has_room(worker)
        reading = await worker.ask(wire, page)
        await worker.close()
        return reading.data.row

    assert asyncio.run(stop_and_go_on()) == ["Tea"]


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [(sys, "executable", "/nowhere/python"), (process, "_PROGRAM", "import nothing")],
)
def test_a_worker_that_cannot_start_is_not_used(module, name, value, eager, counts, monkeypatch):
    monkeypatch.setattr(module, name, value)
    eager()
    outcome = walk(NAMES, named)
    assert (len(outcome.records), outcome.is_quiet, counts()) == (100, True, (0, 1))


class Clocks:
    """Each page takes so many seconds of reading, of other work, and of waiting."""

    def __init__(self, monkeypatch, reading, other, waiting):
        self.cpu = self.wall = 0.0
        # Earlier tests have written modules and imported them.
        monkeypatch.setattr(need, "_IMPORTED_AT", time.time() + 60)
        read = workers.read

        def timed_read(*arguments):
            self.cpu += reading
            self.wall += reading
            return read(*arguments)

        async def after_other_work(*arguments):
            self.cpu += other
            self.wall += other + waiting
            return await with_worker.real_read(*arguments)

        monkeypatch.setattr(workers.Workers, "read", after_other_work)
        monkeypatch.setattr(workers, "read", timed_read)
        monkeypatch.setattr(workers, "thread_time", lambda: self.cpu)
        monkeypatch.setattr(need, "thread_time", lambda: self.cpu)
        monkeypatch.setattr(need, "monotonic", lambda: self.wall)


class BusyWorker:
    is_ready, has_room = True, False

    async def close(self):
        await asyncio.sleep(0)


@pytest.mark.parametrize(
    ("seconds", "cores", "most", "started"),
    [
        ((0.002, 0.001, 0), 4, 7, 3),
        ((0.002, 0.001, 0), 64, 2, 2),
        ((0.002, 0.001, 0), 1, 7, 0),
        ((0.002, 0.001, 0), 4, 0, 0),
        ((0.002, 0.001, 0.01), 4, 7, 0),  # the site sets the pace
        ((0.0001, 0.001, 0), 4, 7, 0),  # the pages are small
    ],
)
def test_workers_start_only_where_reading_holds_the_run_up(seconds, cores, most, started, counts, monkeypatch):
    monkeypatch.setattr("declarative.engine.workers.process.Worker", BusyWorker)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)
    Clocks(monkeypatch, *seconds)
    assert len(walk("curl SITE/[0-499]\nname: h1\n", named, limits=Limits(max_workers=most)).records) == 500
    assert counts()[1] == started


@pytest.mark.parametrize(("links", "waiting", "started"), [(600, 0, 1), (600, 0.1, 0), (10, 0, 0)])
def test_a_worker_starts_at_once_for_many_links_on_a_fast_site(links, waiting, started, monkeypatch):
    pages, pages_at_start = [], []
    monkeypatch.setattr(process, "Worker", lambda: pages_at_start.append(len(pages)) or BusyWorker())
    monkeypatch.setattr(workers, "spare_cores", lambda: 1)
    Clocks(monkeypatch, 0.03, 0, waiting)
    listing = "".join(f'<li><a href="/{number}"></a>' for number in range(links))
    walk(
        "curl SITE/\nrows: li\n  >> a\n    name: h1\n",
        lambda path: pages.append(path) or named(path) + listing * (path == "/"),
    )
    assert pages_at_start == [1] * started


def test_no_worker_starts_once_the_installed_code_has_changed(counts, monkeypatch, tmp_path):
    (tmp_path / "upgraded.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("upgraded")
    monkeypatch.setattr("declarative.engine.workers.process.Worker", BusyWorker)
    monkeypatch.setattr(workers, "spare_cores", lambda: 1)
    Clocks(monkeypatch, 0.002, 0, 0)
    for imported_at, started in ((time.time() - 60, 0), (time.time() + 60, 1)):
        monkeypatch.setattr(need, "_IMPORTED_AT", imported_at)
        walk(NAMES, named)
        assert counts()[1] == started
    del sys.modules["upgraded"]


def test_a_frozen_program_is_not_started_again(counts, monkeypatch):
    monkeypatch.setattr("declarative.engine.workers.process.Worker", BusyWorker)
    monkeypatch.setattr(sys, "executable", "/opt/shop/watcher")
    Clocks(monkeypatch, 0.002, 0, 0)
    assert len(walk(NAMES, named).records) == 100
    assert counts() == (0, 0)


def start_with_worker(cli, *arguments, env=None):
    return cli.start(Path(with_worker.__file__), *arguments, program=sys.executable, env=env)


def test_the_command_reads_any_encoding_header_and_file_in_a_worker(cli, site):
    html = {"type": "text/html", "headers": {"X-Stock": "7"}}
    site.routes = {
        "/0": html | {"body": "<meta charset=windows-1251><h1>Чай</h1>".encode("cp1251")},
        "/1": html | {"body": "\ufeff<h1>お茶</h1>".encode("utf-16-le")},
        "/2": html | {"body": gzip.compress("<h1>Thé</h1>".encode())},
        "/3": html | {"body": b"<h1>Tea \xff</h1>", "type": "text/html; charset=utf-8"},
        "/api": {"body": json.dumps({"name": "Çay", "id": 2**70}, ensure_ascii=False).encode(), "type": "text/plain"},
    }
    cli.write(
        "s.pipet",
        f"curl {site.url}/[0-3]\nname: h1\nstock: header=X-Stock\n\ncurl {site.url}/api\nid: id\nname: name\n",
    )
    # A module in the working directory is not the worker's to run.
    cli.write("pickle.py", "open('was-run', 'w')")
    done = cli.finish(start_with_worker(cli, "s.pipet", "--jsonl", "-v"))
    assert COUNT.findall(done.err) == [("4", "1")]  # the gzipped file stays in the run
    assert [record["name"] for record in done.records] == ["Чай", "お茶", "Thé", "Tea \ufffd", "Çay"]
    assert done.out == cli("s.pipet", "--jsonl").out
    assert not (cli.folder / "was-run").exists()


def test_a_page_that_a_worker_is_reading_may_yet_vouch_for_its_session(cli, site):
    members = Members(site, lasts=2, turns_away="form")
    members.add("/search", {"main": '<form action="/item/1"><input name="q"></form>'})
    cli.write("s.pipet", members.login() + f"curl {site.url}/search?[1-3]\nfill q tea\nsubmit\nprice: .price\n")
    done = cli.finish(start_with_worker(cli, "s.pipet", "--jsonl", env=ENV))
    assert (done.status, [record["price"] for record in done.records]) == (0, ["1"] * 3)


@needs_proc
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_worker_ends_with_its_run(ending, cli, site):
    site.routes = {"/0": "<h1>Tea</h1>", "/1": {"body": "<h1>Late</h1>", "delay": 60}}
    run = start_with_worker(cli, cli.write("s.pipet", f"curl {site.url}/[0-1]\nname: h1\n"), "--jsonl")
    assert b"Tea" in run.stdout.readline()
    started = until(lambda: descendants(run.pid))
    assert all(map(is_running, started))
    run.send_signal(ending)
    assert cli.finish(run).status in (130, -signal.SIGKILL)
    assert_all_end(started)
