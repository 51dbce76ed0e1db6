"""`@download`."""

import gzip
import os
import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from random import Random
from urllib.parse import quote

import badsite
import pytest
from badsite import QUICK, redirect, settings

from declarative.base.responses import Headers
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


def stating(name, body, **route):
    return file(body, **{"Content-Disposition": f"attachment; {name}"}) | route


def test_a_stated_name_is_read_in_each_spelling_and_stays_in_the_folder():
    def name_in(header):
        return names.from_headers(Headers({b"Content-Disposition": [header]}))

    chance = Random(3)
    for _ in range(300):
        name = "a" + "".join(chance.choices("bé; ,=ß'", k=4)) + ".pdf"
        path = chance.choice(["", "../", "/etc/", ".", "C:\\docs\\"]) + name
        for header in (
            f'attachment; filename="{path}"'.encode(chance.choice(["utf-8", "latin-1"])),
            f"inline; FILENAME={quote(path)}; size=3".encode(),
            f"attachment; filename=plain.pdf; filename*=UTF-8''{quote(path)}".encode(),
            f'filename="=?UTF-8?B?{b64encode(path.encode()).decode()}?="'.encode(),
        ):
            assert name_in(header) == name, header
        noise = "".join(chance.choices(["filename", "*", "0", "=", '"', "'", ";", "%", "/", ".", "=?", "é"], k=9))
        assert not re.search(r"^\.|/", name_in(noise.encode()))


def test_files_take_their_stated_names_in_the_order_of_their_rows_and_keep_them(site, cli):
    site.routes = {"/get?1": stating("filename=a.txt", "1", delay=0.1), "/get?2": stating("filename=a.txt", "2")}
    first = run(site, cli, ["/get?1", "/get?2"])
    assert (first.records[0]["path"], contents(cli, first)) == ("files/a.txt", ["1", "2"])
    site.routes["/get?1"] = stating("filename=b.txt", "3")
    second = run(site, cli, ["/get?1", "/get?2"])
    assert (second.records, contents(cli, second)) == (first.records, ["3", "2"])


def test_a_page_is_saved_only_if_it_is_meant_as_the_file(site, cli):
    page = "<!doctype html><title>Too many downloads</title>"
    site.routes = {"/get": page, "/get.php": "<h1>Wait</h1>", "/a.html": page, "/x": stating("filename=b.xls", page)}
    done = run(site, cli, list(site.routes))
    assert (done.status, set(saved(cli)), "Too many downloads" in done.err) == (1, {"a.html", "b.xls"}, True)


def test_a_gz_file_is_saved_packed_once(site, cli):
    packed, label = gzip.compress(b"charts", 1), {"Content-Encoding": "gzip"}
    site.routes = {
        "/a.tar.gz": file(packed, **label),
        "/twice.gz": file(gzip.compress(packed), **label),
        "/get": file(packed, **label, **{"Content-Disposition": "attachment; filename=c.tgz"}),
        "/notice.gz": {"body": "<html><title>Wait</title>", "gzip": True},
    }
    assert run(site, cli, list(site.routes)).status == 1
    assert saved(cli) == dict.fromkeys(["a.tar.gz", "twice.gz", "c.tgz"], packed)


def test_another_origin_learns_only_the_origin_of_the_linking_page(sites, cli):
    store = sites({"/f": file("x")})
    site = sites({"/list": '<a href="/f"></a>', "/f": redirect(f"{store.url}/f")})
    assert cli(cli.write("s.pipet", f"curl {site.url}/list?key=1\nf: a | @download files\n")).status == 0
    told = [each.asked("/f")[0]["headers"]["referer"] for each in (site, store)]
    assert told == [f"{site.url}/list?key=1", f"{site.url}/"]


def test_a_file_that_the_user_changed_is_never_replaced(site, cli):
    site.routes = {"/a.txt": [file("one"), file("two"), file("six")]}
    run(site, cli, ["/a.txt"])
    cli.write("files/a.txt", "own")
    assert [contents(cli, run(site, cli, ["/a.txt"])) for _ in range(2)] == [["two"], ["six"]]
    assert (cli.read("files/a.txt"), len(saved(cli))) == ("own", 2)


def test_a_signed_link_replaces_its_file_unless_a_row_has_the_old_one(site, cli):
    site.routes = dict.fromkeys(["/f", "/other"], lambda request: file(request.path))

    def save(*links):
        return contents(cli, run(site, cli, links, target="files/{{sku}}.txt"))

    save("/f?1")
    assert (save("/f?2"), saved(cli)) == (["/f?2"], {"x.txt": b"/f?2"})
    others = [(f"n{number}", f"/other?{number}") for number in range(40)]
    assert save("/f?3", *others, "/f?2")[::41] == ["/f?3", "/f?2"]
    assert (save("/other"), cli.read("files/x.txt")) == (["/other"], "/f?2")


def test_new_only_replaces_no_file_of_a_row_that_it_leaves_out(site, cli):
    site.routes = {"/p": "<h1>Bill</h1>", "/f": lambda request: file(request.path)}
    spec = f"curl {site.url}/\nrows: li\n  f: .f | @download files/bill.txt\n  >> .p\n    title: h1\n"
    for numbers in ("1", "21"):
        site.routes["/"] = "".join(
            f'<li><a class="f" href="/f?{n}"></a><a class="p" href="/p?{n}"></a>' for n in numbers
        )
        assert cli(cli.write("s.pipet", spec), "--new-only").status == 0
    assert sorted(saved(cli).values()) == [b"/f?1", b"/f?2"]


def test_a_command_may_come_before_a_named_download_of_a_list(site, cli):
    site.routes = {"/": '<b>x</b><img src="/s1"><img src="/s2">', "/l1": file("1"), "/l2": file("2")}
    lines = "sku: b\nall[]: img::attr(src) | tr s l | @download a\none: img::attr(src) | tr s l | @download b/{{sku}}"
    [entry] = cli(cli.write("s.pipet", f"curl {site.url}/\n{lines}\n")).json
    assert (entry["all"], entry["one"], cli.read("b/x")) == (["a/l1", "a/l2"], "b/x", "1")


def test_the_index_of_format_1_still_knows_its_files(site, cli):
    """Release 0.2.0 wrote it, for three files that each held "old" and had the ETag "1"."""
    folder = cli.folder / "files"
    index = f".state/declarative/downloads/{sha256(bytes(folder.resolve())).hexdigest()[:32]}.sqlite"
    for name in ("same", "newer", "edited"):
        os.utime(cli.folder / cli.write(f"files/{name}.txt", "old"), (1, 1))
    cli.write(index, Path(__file__).with_name("stored").joinpath("downloads-1.sqlite").read_bytes())
    os.utime(cli.folder / index, (2, 2))
    cli.write("files/edited.txt", "own")
    site.routes = {
        "http://shop.test/": '<a href="same.txt"></a><a href="newer.txt"></a><a href="edited.txt"></a>',
        "http://shop.test/same.txt": {"if": {'"1"': {"status": 304}}, "else": file("asked again")},
        "http://shop.test/newer.txt": file("new"),
        "http://shop.test/edited.txt": file("new"),
    }
    cli.write("s.pipet", f"curl http://shop.test/ -x {site.url}\nf[]: a | @download files\n")
    for _ in range(2):
        paths = cli("s.pipet").json[0]["f"]
        assert (paths[:2], [*map(cli.read, paths)]) == (["files/same.txt", "files/newer.txt"], ["old", "new", "new"])
        assert (cli.read("files/edited.txt"), len(saved(cli))) == ("own", 4)


@pytest.mark.parametrize(("option", "told"), [("-H 'Referer:'", None), ("-e http://shop.test/", "http://shop.test/")])
def test_the_referer_of_the_spec_wins(site, cli, option, told):
    site.routes = {"/": '<a href="/f"></a>', "/f": file("x")}
    assert cli(cli.write("s.pipet", f"curl {site.url}/ {option}\nf: a | @download files\n")).status == 0
    assert site.asked("/f")[0]["headers"].get("referer") == told


def test_a_page_that_only_refreshes_leads_to_the_file(site, cli):
    site.routes = {
        "/get": '<meta http-equiv="refresh" content="1; url=/store/1"><p>Your download is starting',
        "/store/1": stating("filename=terms.pdf", "%PDF-1"),
        "/old.pdf": {"headers": {"Refresh": "0; url=/store/2"}},
        "/store/2": file("%PDF-2"),
    }
    assert run(site, cli, ["/get", "/old.pdf"]).status == 0
    assert saved(cli) == {"terms.pdf": b"%PDF-1", "old.pdf": b"%PDF-2"}


def test_a_notice_that_starts_with_words_is_no_file(site, cli):
    site.routes = {"/get": "Your link has expired. <a href=/>Back</a>", "/list": "name,note\nAwl,<b>new</b>\n"}
    done = run(site, cli, ["/get", "/list"])
    assert (done.status, list(saved(cli))) == (1, ["list"])


def test_a_notice_without_tags_is_no_file(site, cli):
    notices = {
        "/a.pdf": {"type": "text/plain", "body": "Ihr Link ist abgelaufen"},
        "/b.zip": file("Quota exceeded for today"),
        "/c.png": "Not found",
        "/d.pdf": "リンクの有効期限が切れました",
        "/e.csv": "Your link has expired.",
        "/f.txt": "Sorry, we are busy. Please try again later.",
        "/g": "The daily limit is reached",
    }
    files = {
        "/h.txt": "Steep for three minutes.",
        "/i.csv": "port, fee, day\nHolm, 4, Monday\n",
        "/j.csv": "port, fee, day\n",
        "/k": {"type": "text/plain", "body": "Access denied"},
        "/l.pdf": "%PDF-1.4 please try again later",
        "/m.dat": "12 15 18",
    }
    site.routes = notices | files
    done = run(site, cli, list(site.routes))
    assert (done.status, sorted(f"/{name}" for name in saved(cli))) == (1, list(files))
    assert 'the notice "Ihr Link ist abgelaufen" came instead of a .pdf file' in done.err
