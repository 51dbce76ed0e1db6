"""Feeds to files and to S3: valid whatever happens, and never in place of good data."""

import csv
import gzip
import json
import os
import random
import re
import signal
import sqlite3
import stat
import threading
import time
from contextlib import closing
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import openpyxl
import pytest
from histories import write_history
from lxml import etree

from declarative.base.errors import UsageError
from declarative.output.feeds import open_feeds
from declarative.output.feeds.schema import FeedSchema
from declarative.output.feeds.targets import targets_of

READERS = {
    "jsonl": lambda text: [json.loads(line)["x"] for line in text.splitlines()],
    "json": lambda text: [record["x"] for record in json.loads(text)],
    "csv": lambda text: [row["x"] for row in csv.DictReader(text.splitlines())],
    "xml": lambda text: etree.fromstring(text.encode()).xpath("//item/x/text()"),
}


@pytest.fixture
def spec(cli, site):
    site.routes = {"/": "<li>a<li>b"}
    return cli.write("s.pipet", f"curl {site.url}/\nrows?: li\n  x: li\n")


def every_format(flag):
    return [word for kind in READERS for word in (flag, f"out.{kind}")]


def test_appending_gives_one_valid_document(cli, site, spec):
    for page in ("", "<li>a<li>b", "", "<li>c"):
        site.routes = {"/": page}
        assert cli(spec, *every_format("-o")).status == 0
    assert [read(cli.read(f"out.{kind}")) for kind, read in READERS.items()] == [["a", "b", "c"]] * len(READERS)
    assert sorted(os.listdir(cli.folder)) == sorted([spec, *(f"out.{kind}" for kind in READERS)])


@pytest.mark.parametrize("page", ["<p>new look", "<li>no name"])
def test_a_redesign_does_not_empty_a_target_though_lines_only_warn(page, cli, site):
    site.routes = {"/": ["<li><b>a</b>", page]}
    cli.write("s.pipet", f"curl {site.url}/\nli\n  b\n")
    assert [cli("s.pipet", "-O", target).status for target in ("out.csv", "out.csv", "new.csv")] == [0, 1, 0]
    assert cli.read("out.csv").splitlines()[1] == f"a,{site.url}/"


def test_feed_options_mean_what_they_do_in_scrapy():
    def mode(options, **settings):
        return targets_of({"FEEDS": {"a.csv": options}, **settings})[0].mode

    assert mode({"overwrite": False}, FEED_MODE="overwrite") == mode({}) == "append"
    assert mode({"overwrite": True}, FEED_MODE="create") == mode({}, FEED_MODE="overwrite") == "overwrite"
    for options in ({"mode": "a"}, {"batch_item_count": 5}, {"encoding": "rot13"}):
        with pytest.raises(UsageError):
            mode(options)


def test_keys_in_a_target_are_in_no_message():
    [target] = targets_of({"FEEDS": {"s3://KEY:se/cret%2B@bucket/a@b.csv": {}}})
    assert (target.uri, unquote(target.login)) == ("s3://bucket/a@b.csv", "KEY:se/cret+")
    with pytest.raises(UsageError, match=r"^s3://bucket/a\.txt: "):
        targets_of({"FEEDS": {"s3://KEY:secret@bucket/a.txt": {}}})


def test_a_redirected_stream_is_not_replaced(cli, spec):
    with (cli.folder / cli.write("log", "before\n")).open("ab") as log:
        targets = ("-O", "/dev/stdout:csv", "-O", f"/dev/fd/{log.fileno()}:csv")
        assert cli(spec, *targets, stdout=log, pass_fds=[log.fileno()]).status == 0
    assert cli.read("log").startswith("before\n") and cli.read("log").count("x,_url") == 2


def test_fields_that_no_record_has_fail_the_run(cli, spec):
    done = cli(spec, "-O", cli.write("out.csv", "old"), "--set", "FEED_EXPORT_FIELDS=title,url")
    assert (done.status, "FEED_EXPORT_FIELDS" in done.err, cli.read("out.csv")) == (1, True, "old")


def test_a_target_keeps_its_owner_and_mode(cli, spec):
    owner = 65534 if os.geteuid() == 0 else os.geteuid()
    os.chown(path := cli.folder / cli.write("out.jsonl", "{}\n"), owner, -1)
    path.chmod(0o640)
    for flag in ("-o", "-O"):
        assert (cli(spec, flag, path).status, path.stat().st_uid, path.stat().st_mode & 0o777) == (0, owner, 0o640)


def test_a_warning_that_cannot_be_shown_costs_no_records(cli, site, spec):
    cli.write(spec, f"curl {site.url}/\nli\n  li\n  .absent\n")
    assert cli(spec, "-O", "out.jsonl", preexec_fn=lambda: os.close(2)).status == 0
    assert len(cli.read("out.jsonl").splitlines()) == 2


def test_scrapy_crawl_writes_the_same_bytes(cli, spec):
    assert cli(spec, *every_format("-O")).status == 0
    ours = {kind: cli.read(f"out.{kind}") for kind in READERS}
    done = cli.scrapy("-a", f"spec={spec}", *every_format("-O"))
    assert (done.status, done.out, done.err) == (0, "", "")
    assert {kind: cli.read(f"out.{kind}") for kind in READERS} == ours


@pytest.mark.parametrize(
    ("name", "old"),
    [("o.csv", "other,_url\r\n1,2\r\n"), ("o.json", '{"a": 1}'), ("o.jsonl", '{"a": 1}\n{"b'), ("o.xml", "<a/>")],
)
def test_a_target_that_cannot_be_appended_to_is_refused_first(name, old, cli, site, spec):
    done = cli(spec, "-o", cli.write(name, old))
    assert (done.status, site.seen, (cli.folder / name).read_bytes()) == (2, [], old.encode())
    assert f"{name}: cannot append" in done.err


def test_appending_to_a_csv_as_a_spreadsheet_saves_it(cli, spec):
    assert cli(spec, "-o", cli.write("o.csv", "\ufeffx,_url\nold,u")).status == 0
    assert READERS["csv"](cli.read("o.csv").lstrip("\ufeff")) == ["old", "a", "b"]


@pytest.mark.parametrize("target", ["out.txt", "nowhere://store/x.csv", "s.pipet/x.csv"])
def test_a_bad_target_is_found_before_any_request(target, cli, site, spec):
    assert cli(spec, "-O", "good.csv", "-O", target).status == 2
    assert (site.seen, os.listdir(cli.folder)) == ([], [spec])


def test_a_failed_run_leaves_its_records_beside_the_target(cli, site):
    site.routes = {"/": "<li>new"}
    cli.write("s.pipet", f"curl {site.url}/{{,gone}}\nrows: li\n  x: li\n")
    cli.write("out.json", "[]")
    for done in (cli("s.pipet", "-O", "out.json"), cli.scrapy("-a", "spec=s.pipet", "-O", "out.json")):
        assert (done.status, "out.partial.json" in done.err, cli.read("out.json")) == (1, True, "[]")
        assert READERS["json"](cli.read("out.partial.json")) == ["new"]
    assert cli("s.pipet", "-O", "fresh.json").status == 1
    assert READERS["json"](cli.read("fresh.json")) == ["new"]


def test_a_run_that_a_limit_stops_does_not_replace_the_target(cli, site):
    site.routes = {f"/{n}": f"<li>{n}</li><a href=/{n + 1}>n</a>" for n in range(300)}
    cli.write("s.pipet", f"curl {site.url}/0\nrows: li\n  x: li\n> a\n")
    done = cli("s.pipet", "-O", cli.write("out.csv", "old"), "--set", "CLOSESPIDER_PAGECOUNT=5")
    assert (done.status, cli.read("out.csv"), "closespider_pagecount" in done.err) == (1, "old", True)
    assert len(site.seen) < 20


def test_a_limit_that_stops_a_run_fails_no_waiting_request(cli, site):
    is_over = threading.Event()
    site.routes = {f"/{n}": lambda _: is_over.wait(30) and "<h1>Late</h1>" for n in range(30)}
    site.routes["/"] = "".join(f"<li><a href=/{n}>n</a>" for n in range(30))
    cli.write("s.pipet", f"curl {site.url}/\nrows: li\n  >> a::attr(href)\n    x: h1\n")
    done = cli("s.pipet", "--set", "CLOSESPIDER_TIMEOUT=0.5")
    is_over.set()
    assert (done.status, done.err.count("error:"), "closespider_timeout" in done.err) == (1, 1, True)


def test_a_killed_run_leaves_the_target_as_it_was(cli, site):
    site.routes = {f"/{n}": f"<li>{n}</li><a href=/{n + 1}>n</a>" for n in range(40)}
    site.routes["/40"] = {"delay": 100}
    cli.write("s.pipet", f"curl {site.url}/0\nrows: li\n  x: li\n> a\n")
    chance = random.Random(4)
    for how in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGKILL):
        site.seen.clear()
        target, pages = cli.write("out.csv", "old"), chance.randrange(1, 41)
        done = cli("s.pipet", "-O", target, signal_when=lambda pages=pages, how=how: len(site.seen) >= pages and how)
        assert done.status == (-how if how == signal.SIGKILL else 130)
        assert cli.read("out.csv") == "old"


def test_two_runs_cannot_write_one_target(cli, site, spec):
    site.routes = {"/": {"delay": 100}}
    cli.start(spec, "-O", "out.csv")
    while not site.seen:
        time.sleep(0.01)
    done = cli(spec, "-o", "out.csv")
    assert (done.status, "another run" in done.err) == (2, True)


def test_a_link_and_the_permissions_of_a_target_stay(cli, spec):
    real = cli.folder / cli.write("data/real.csv", "old")
    real.chmod(0o640)
    (cli.folder / "out.csv").symlink_to(real)
    assert cli(spec, "-O", "out.csv").status == 0
    assert (READERS["csv"](real.read_text()), stat.S_IMODE(real.stat().st_mode)) == (["a", "b"], 0o640)


def test_awkward_values_and_keys_stay_data(cli, site):
    values = ["=1+1", "-4", "+x", "@a", "\tb", 'a\x01"<&', "\ud800"]
    site.routes = {"/": json.dumps([{"x": value, "a b": [1, {"c": None}], "ok": True} for value in values])}
    cli.write("s.pipet", f"curl {site.url}/\nrows: @this\n  x: x\n  a b\n  ok: ok\n")
    assert cli("s.pipet", *every_format("-O")).status == 0
    rows = list(csv.DictReader(cli.read("out.csv").splitlines()))
    assert [row["x"] for row in rows] == ["'=1+1", "-4", "'+x", "'@a", "'\tb", 'a\x01"<&', "\ufffd"]
    assert (rows[0]["a b"], rows[0]["ok"]) == ('[1,{"c":null}]', "true")
    assert READERS["xml"](cli.read("out.xml"))[5] == 'a\ufffd"<&'
    assert etree.parse(cli.folder / "out.xml").xpath("string(//field[@name='a b']/value)") == "1"
    raw = cli("s.pipet", "-O", "-:csv", "--set", "DECLARATIVE_CSV_RAW=1", "--set", "FEED_EXPORT_FIELDS=x")
    assert raw.out.splitlines()[:2] == ["x", "=1+1"]


@pytest.fixture(scope="module")
def s3_server():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def bucket(s3_server, cli, request):
    import boto3

    cli.env |= {"AWS_ENDPOINT_URL": s3_server, "TMPDIR": str(cli.folder)}
    name = re.sub("[^a-z]", "", request.node.name)[:60]
    return boto3.resource("s3", endpoint_url=s3_server).create_bucket(Bucket=name)


def stored(bucket):
    return {each.key: READERS["jsonl"](each.get()["Body"].read().decode()) for each in bucket.objects.all()}


@pytest.mark.xdist_group("s3")
def test_s3_is_replaced_only_by_a_good_run(cli, site, spec, bucket):
    target = f"s3://{bucket.name}/a/out.jsonl"
    assert cli.scrapy("-a", f"spec={spec}", "-o", target).status == 0
    assert cli(spec, "-o", target).status == 2
    site.routes = {"/": "<li>x"}
    lines = cli.read(spec).partition("\n")[2]
    done = cli(cli.write(spec, f"curl {site.url}/{{?a,gone}}\n{lines}"), "-O", target)
    assert (done.status, "a/out.partial.jsonl" in done.err) == (1, True)
    assert stored(bucket) == {"a/out.jsonl": ["a", "b"], "a/out.partial.jsonl": ["x"]}
    site.routes = {"/": "<li>c", "/gone": "<p>None today"}
    assert cli(spec, "-O", target).status == 0
    assert (stored(bucket)["a/out.jsonl"], os.listdir(cli.folder)) == (["c"], [spec])


@pytest.mark.xdist_group("s3")
def test_s3_keys_reach_no_log(cli, spec, bucket):
    options = ("-L", "DEBUG", "-s", "AWS_SECRET_ACCESS_KEY=hunter2", "-O", f"s3://k:hunter4@{bucket.name}/o.jsonl")
    done = cli.scrapy("-a", f"spec={spec}", *options, env={"AWS_SESSION_TOKEN": "hunter3"})
    assert (done.status, "AWS_SECRET_ACCESS_KEY" in done.err, "hunter" in done.err) == (0, True, False)


@pytest.mark.xdist_group("s3")
def test_a_failed_upload_keeps_a_local_file(cli, site, spec, bucket):
    site.routes = {"/": lambda _: bucket.delete() and "<li>kept"}
    done = cli(spec, "-O", cli.write("old.csv", "old"), "-O", f"s3://{bucket.name}/out.jsonl", "--changes")
    assert (done.out, cli.read("old.csv")) == ("", "old")
    kept = re.search(r"the records are in (\S+):", done.err)
    assert (done.status, READERS["jsonl"](Path(kept[1]).read_text())) == (1, ["kept"])
    site.seen.clear()
    assert (cli(spec, "-O", f"s3://{bucket.name}/out.jsonl").status, site.seen) == (2, [])


def s3_feed(bucket, key, mode):
    settings = {"FEEDS": {f"s3://{bucket.name}/{key}": {"mode": mode}}}
    settings["AWS_ENDPOINT_URL"] = bucket.meta.client.meta.endpoint_url
    [feed] = open_feeds(targets_of(settings), FeedSchema(columns=("x",)), settings, spider_name="s")
    feed.add({"x": "ours"})
    return feed


@pytest.mark.xdist_group("s3")
@pytest.mark.parametrize(("mode", "may_change"), [("append", True), ("create", True), ("overwrite", False)])
def test_s3_keeps_an_object_that_appears_during_the_run(mode, may_change, bucket):
    feed = s3_feed(bucket, f"{mode}.jsonl", mode)
    bucket.put_object(Key=f"{mode}.jsonl", Body=b'{"x": "theirs"}')
    assert feed.commit(may_change=may_change) == f"s3://{bucket.name}/{mode}.partial.jsonl"
    assert (stored(bucket)[f"{mode}.jsonl"], stored(bucket)[f"{mode}.partial.jsonl"]) == (["theirs"], ["ours"])


@pytest.mark.xdist_group("s3")
def test_s3_shows_its_old_records_and_keeps_the_other_tables_of_a_database(bucket, tmp_path):
    path = tmp_path / "old.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("CREATE TABLE notes AS SELECT 'mine' AS x; CREATE TABLE records AS SELECT 'old' AS x")
    bucket.upload_file(str(path), "out.db")
    feed = s3_feed(bucket, "out.db", "overwrite")
    assert (list(feed.old_records()), feed.commit()) == ([{"x": "old"}], None)
    bucket.download_file("out.db", str(path))
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT * FROM notes, records").fetchall() == [("mine", "ours")]


def test_s3_takes_a_new_key_from_keys_that_cannot_list_and_signs_for_aws_region(cli, site, spec):
    puts = []

    class WriteOnlyStore(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self, status, body=b""):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            self.answer(403, b"<Error><Code>AccessDenied</Code></Error>")

        def do_PUT(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            puts.append((self.path, self.headers["If-None-Match"], self.headers["Authorization"].split("/")[2]))
            self.answer(200)

    with ThreadingHTTPServer(("127.0.0.1", 0), WriteOnlyStore) as store:
        threading.Thread(target=store.serve_forever, args=[0.01], daemon=True).start()
        env = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{store.server_port}", "AWS_REGION": "eu-north-1"}
        done = cli(spec, "-o", "s3://key:secret@bucket/new.csv", env=env)
        store.shutdown()
    assert (done.status, puts) == (0, [("/bucket/new.csv", "*", "eu-north-1")])


def test_the_commands_write_a_database_by_key_and_a_typed_sheet(cli, site):
    site.routes = {"/": ["<li><b>a</b><i>$1</i><u>3 May 2024</u>", *["<li><b>a</b><i>$2</i><u>3 May 2024</u>"] * 2]}
    cli.write("s.pipet", f"curl {site.url}/\nteas: li\n  x: b\n  price: i | @number\n  day: u | @date\n")
    for _ in range(2):
        assert cli("s.pipet", "-o", "out.db", "--key", "x").status == 0
    with closing(sqlite3.connect(cli.folder / "out.db")) as database:
        assert database.execute("SELECT x, price FROM teas").fetchall() == [("a", 2)]
    assert cli.scrapy("-a", "spec=s.pipet", "-O", "out.xlsx").status == 0
    assert list(openpyxl.load_workbook(cli.folder / "out.xlsx")["teas"].values)[1][:3] == ("a", 2, datetime(2024, 5, 3))


COMPONENTS = """
import asyncio, dataclasses, pathlib
from scrapy.exporters import BaseItemExporter
from scrapy.extensions.feedexport import BlockingFeedStorage

@dataclasses.dataclass
class Tea:
    x: str

class OnlyFirstIsTea:
    def process_item(self, item):
        return Tea(item["x"]) if item["x"] == "a" else item

class Lines(BaseItemExporter):
    def __init__(self, file, mark="", **options):
        super().__init__(**options)
        self.file, self.mark = file, mark
    async def export_item(self, item):
        await asyncio.sleep(0)
        self.file.write(f"{self.mark}{type(item).__name__}\\n".encode())

class Broken(Lines):
    def export_item(self, item):
        raise KeyError("oops")

class Shelf(BlockingFeedStorage):
    def __init__(self, uri, *, feed_options=None):
        self.path = pathlib.Path(uri.removeprefix("shelf://me:hunter2@"))
    def _store_in_thread(self, file):
        file.seek(0)
        self.path.write_bytes(file.read())

def twice(item):
    return [item, item]

def parameters(known, spider):
    return {**known, "shop": "teas"}
"""


def run_with_components(cli, spec, feeds):
    cli.write("parts.py", COMPONENTS)
    settings = {
        "FEEDS": feeds,
        "FEED_EXPORTERS": {"txt": "parts.Lines", "bad": "parts.Broken"},
        "FEED_STORAGES": {"shelf": "parts.Shelf"},
        "ITEM_PIPELINES": {"parts.OnlyFirstIsTea": 1},
    }
    words = [word for name, value in settings.items() for word in ("-s", f"{name}={json.dumps(value)}")]
    path = os.pathsep.join([str(cli.folder), os.environ.get("PYTHONPATH", "")])
    return cli.scrapy("-a", f"spec={spec}", *words, env={"PYTHONPATH": path, "TMPDIR": str(cli.folder)})


def test_a_projects_feed_components_work_behind_the_commit(cli, site, spec):
    feeds = {
        "own.txt": {"mode": "overwrite", "item_export_kwargs": {"mark": "> "}},
        "out.gz": {"format": "jsonl", "postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"]},
        "shelf://me:hunter2@shelved.csv": {},
        "%(shop)s.json": {
            "uri_params": "parts.parameters",
            "item_classes": ["parts.Tea"],
            "item_processor": "parts.twice",
        },
    }
    for _ in range(2):
        done = run_with_components(cli, spec, feeds)
        assert (done.status, done.err) == (0, "")
    assert READERS["jsonl"](gzip.decompress((cli.folder / "out.gz").read_bytes()).decode()) == list("abab")
    assert READERS["json"](cli.read("teas.json")) == list("aaaa")
    site.routes = {"/": {"status": 404}}
    done = run_with_components(cli, spec, feeds)
    assert (done.status, "shelf://shelved.csv was left" in done.err, "hunter2" in done.err) == (1, True, False)
    assert (cli.read("own.txt"), READERS["csv"](cli.read("shelved.csv"))) == ("> Tea\n> dict\n", ["a", "b"])


def test_a_component_that_fails_is_reported_and_costs_no_target(cli, site, spec):
    done = run_with_components(cli, spec, {"out.csv": {"postprocessing": ["parts.Missing"]}})
    assert (done.status, "cannot use its post-processing" in done.err, site.seen) == (1, True, [])
    done = run_with_components(cli, spec, {cli.write("out.bad", "old"): {"mode": "overwrite"}})
    assert (done.status, "its exporter failed: KeyError" in done.err, cli.read("out.bad")) == (1, True, "old")


def test_the_tables_of_all_pages_share_one_header(cli, site):
    site.routes = {f"/{name}": f"<table><tr><th>Town<th>{name}<tr><td>Holm<td>{name}1</table>" for name in "ab"}
    cli.write("s.pipet", f"curl {site.url}/{{a,b}}\ntowns: table | @table\n")
    assert cli("s.pipet", "-O", "out.csv").status == 0
    assert cli.read("out.csv").splitlines() == ["Town,a,b,_url", f"Holm,a1,,{site.url}/a", f"Holm,,b1,{site.url}/b"]
    done = cli("s.pipet", "-O", "-:csv")
    assert (done.status, '"b" has no column' in done.err) == (1, True)


def test_a_report_on_s3_is_shown_and_not_downloaded(cli, bucket):
    write_history(cli.folder / "h.sqlite", [[{"sku": "A"}]])
    for _ in range(2):
        assert cli("report", "h.sqlite", "-O", f"s3://{bucket.name}/index.html").status == 0
    assert bucket.Object("index.html").content_type == "text/html; charset=utf-8"
