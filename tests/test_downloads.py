"""`@download`."""

import gzip
from random import Random

import badsite
import pytest
from badsite import QUICK, redirect, settings

from declarative.engine.downloads import names
from declarative.tree.requests import Slot

LOGIN = "<html><title>Sign in</title><form><input name=u><input type=password name=p></form>"


def file(body, **headers):
    return {"body": body, "type": "application/octet-stream", "headers": headers}


def run(site, cli, rows, *options, target="files"):
    """`rows` are links, or pairs of a name and a link."""
    rows = [row if isinstance(row, tuple) else ("x", row) for row in rows]
    site.routes["/"] = "".join(f"<li><b>{name}</b><a href='{link}'></a>" for name, link in rows)
    spec = f"curl {site.url}/\nrows: li\n  sku: b\n  path: a::attr(href) | @download '{target}'\n"
    return cli(cli.write("s.pipet", spec), "--jsonl", *QUICK, *options)


def saved(cli):
    folder = cli.folder / "files"
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def contents(cli, done):
    return [cli.read(record["path"]) for record in done.records]


def test_two_urls_never_share_a_file_and_one_is_fetched_once(site, cli):
    site.routes = {
        f"/{folder}/{name}": file(folder) for folder, name in (("a", "x.bin"), ("b", "x.bin"), ("c", "X.bin"))
    }
    cli.write("files/mine.bin", "the user's")
    site.routes["/mine.bin"] = file("the site's")
    first = run(site, cli, ["/a/x.bin", "/b/x.bin", "/a/x.bin#part", "/c/X.bin", "/mine.bin"])
    assert (first.status, contents(cli, first)) == (0, ["a", "b", "a", "c", "the site's"])
    assert first.records[0]["path"] == "files/x.bin"
    assert len({name.lower() for name in saved(cli)}) == 5
    assert (len(site.asked("/a/x.bin")), cli.read("files/mine.bin")) == (1, "the user's")

    second = run(site, cli, ["/b/x.bin", "/a/x.bin"])
    assert [record["path"] for record in second.records] == [first.records[1]["path"], "files/x.bin"]
    assert (contents(cli, second), len(saved(cli))) == (["b", "a"], 5)


def test_one_url_under_two_names_is_fetched_once(site, cli):
    site.routes = {"/f": file("sheet")}
    for _ in range(2):
        assert run(site, cli, [("A", "/f"), ("B", "/f")], target="files/{{sku}}.txt").status == 0
    assert (saved(cli), len(site.asked("/f"))) == ({"A.txt": b"sheet", "B.txt": b"sheet"}, 2)


def test_a_later_run_asks_only_whether_it_changed(sites, cli):
    version = ["1"]

    def versioned(handler):
        if handler.headers["If-None-Match"] == f'"{version[0]}"':
            return {"status": 304}
        return file(version[0], ETag=f'"{version[0]}"')

    store = sites({"/f": versioned})
    site = sites({"/f.bin": redirect(f"{store.url}/f")})
    results = []
    for now in "112":
        version[0] = now
        results += contents(cli, run(site, cli, ["/f.bin"]))
    (cli.folder / "files/f.bin").unlink()
    results += contents(cli, run(site, cli, ["/f.bin"], "--cache", "c"))
    results += contents(cli, run(site, cli, ["/f.bin"], "--cache", "c", "--offline"))
    assert results == list("11222")
    assert [request["headers"].get("if-none-match") for request in store.seen] == [None, '"1"', '"1"', None]


@pytest.mark.parametrize(
    ("route", "told"),
    [
        (LOGIN, "password"),
        (redirect("/login"), "password"),
        ("<html><title>Just a moment</title>", "Just a moment"),
        ({"body": '{"error": "quota"}', "type": "application/json"}, "quota"),
        (file(""), "empty"),
        (badsite.faults()["/cut-plain"][0], "cut off"),
        (badsite.faults()["/cut-gzip"][0], "cut off"),
        (badsite.faults()["/bomb-gzip"][0], "DECLARATIVE_MAX_DOWNLOAD_SIZE"),
        (badsite.forever(b" " * 65536), "DECLARATIVE_MAX_DOWNLOAD_SIZE"),
        (badsite.forever(b" " * 65536, status=404), "404"),
    ],
)
def test_a_failed_download_fails_the_run_and_keeps_the_last_file(route, told, site, cli):
    site.routes = {"/plan.pdf": [file("%PDF good"), route], "/login": LOGIN}
    assert run(site, cli, ["/plan.pdf"]).status == 0
    done = run(site, cli, ["/plan.pdf"], *settings(DECLARATIVE_MAX_DOWNLOAD_SIZE=badsite.SIZE_LIMIT))
    assert (done.status, saved(cli)) == (1, {"plan.pdf": b"%PDF good"})
    assert told in done.err
    assert "plan.pdf" in done.err


def test_a_file_may_pass_the_limit_of_a_page_and_is_stored_as_it_was_meant(site, cli):
    body = Random(1).randbytes(300_000)
    packed = gzip.compress(body)
    site.routes = {"/a": file(body), "/b": file(packed, **{"Content-Encoding": "gzip"}), "/c.gz": file(packed)}
    assert run(site, cli, ["/a", "/b", "/c.gz"], *settings(DOWNLOAD_MAXSIZE=1000)).status == 0
    assert saved(cli) == {"a": body, "b": body, "c.gz": packed}


def test_no_text_from_a_page_leaves_the_folder(site, cli):
    site.routes = {"/f": file("x")}
    (cli.folder / "files").mkdir()
    (cli.folder / "outside").mkdir()
    (cli.folder / "files/link").symlink_to(cli.folder / "outside")
    texts = ["..", "../outside", "/tmp", "..\\..", "C:", "link"]
    done = run(site, cli, [(text, f"/f?{n}") for n, text in enumerate(texts)], target="files/{{sku}}/a")
    assert (done.status, len(saved(cli)), list((cli.folder / "outside").iterdir())) == (1, 5, [])
    assert not (cli.folder / "a").exists()


def test_every_name_is_one_that_windows_takes():
    chance = Random(2)
    pieces = [
        "..",
        ".",
        "/",
        "\\",
        "%2f",
        "%2e",
        "%00",
        " ",
        "NUL",
        "com1",
        ":",
        "*",
        "é" * 90,
        "a",
        ".pdf",
        "-",
        "\u202e",
    ]
    for _ in range(2000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 6)))
        for name in (names.from_url(f"http://a.test/{text}"), names.from_template((Slot("x"),), {"x": text})):
            assert 0 < len(name.encode()) < 230
            assert not set(name) & set("/\\:*\0\u202e")
            assert name[0] not in ".-"
            assert name[-1] not in ". "
            assert name.partition(".")[0].strip().upper() not in ("NUL", "COM1")
