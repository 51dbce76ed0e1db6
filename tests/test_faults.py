"""Bad sites, commands and disks: each fault is named, the other pages' data is kept, and the run fails."""

import json
import os
from collections import Counter
from random import Random

import badsite
import pytest
from badsite import QUICK, arguments, complaint, settings, titles
from processes import assert_all_end, capped, needs_proc

PLAIN = ("pipet", "colibri", "web-parser", "pattern")


@pytest.mark.parametrize("language", PLAIN)
def test_every_fault_of_the_bad_site(language, sites, cli):
    site, untrusted = sites(badsite.routes()), sites({"/": "<h1>half"}, tls=badsite.self_signed(cli.folder))
    with badsite.refusing_socket() as refusing:
        causes = {site.url + path: cause for path, (_, cause) in badsite.faults().items()}
        causes[f"http://127.0.0.1:{refusing.getsockname()[1]}/"] = "refused"
        causes[f"{untrusted.url}/"] = "certificate"
        causes[f"https://{site.address}/"] = "TLS"
        limits = settings(DOWNLOAD_TIMEOUT=1.5, DOWNLOAD_MAXSIZE=badsite.SIZE_LIMIT, RETRY_TIMES=0)
        done = cli(*arguments(cli, language, [f"{site.url}/first", *causes, f"{site.url}/last"]), *limits, **capped())

    assert [url for url, cause in causes.items() if cause not in complaint(done, url)] == [], done.err
    assert (done.status, titles(done)) == (1, ["first", "last"])


def test_a_bad_followed_page_keeps_its_row_and_a_bad_next_page_the_pages_before(sites, cli):
    paths = ["/first", "/reset", "/cut-gzip", "/loop", "http://[/", "http://127.0.0.1:99999/", "/last"]
    rows = "".join(f"<li><a href='{path}'>{number}</a>" for number, path in enumerate(paths))
    site = sites(badsite.routes() | {"/": f"{rows}<a rel=next href=/cut-chunked></a>"})
    spec = f"curl {site.url}/\nrows: li\n  n: a\n  >> a\n    title: h1\n> [rel=next]\n"
    done = cli(cli.write("s.pipet", spec), "--jsonl", *QUICK)

    assert (done.status, titles(done)) == (1, ["first", *[None] * 5, "last"])
    assert all(path in done.err for path in [*paths[1:-1], "/cut-chunked"])


def test_whole_bodies_are_read_in_every_coding(sites, cli):
    body = b"<h1>whole</h1>"
    routes = {f"/{name}": badsite.encoded(name, encode(body)) for name, encode in badsite.ENCODERS.items()}
    for name in ("gzip", "zstd"):
        frames = badsite.ENCODERS[name](body[:6]) + badsite.ENCODERS[name](body[6:])
        routes[f"/frames-{name}"] = badsite.encoded(name, frames)
    skippable = b"\x53\x2a\x4d\x18\x03\x00\x00\x00abc"
    halves = [badsite.ENCODERS["zstd"](half) for half in (body[:6], body[6:])]
    routes["/skippable"] = badsite.encoded("zstd", skippable + skippable.join(halves) + skippable)
    routes["/twice"] = badsite.encoded("gzip, BR", badsite.ENCODERS["br"](badsite.ENCODERS["gzip"](body)))
    routes["/misnamed"] = badsite.encoded("utf-8", body)
    routes["/unmeasured"] = badsite.unmeasured(body)
    site = sites(routes)
    done = cli(*arguments(cli, "pipet", [site.url + path for path in routes]))
    assert (done.status, titles(done)) == (0, ["whole"] * len(routes)), done


def test_over_tls_a_reset_is_told_from_a_close_without_goodbye(sites, cli):
    site = sites(
        badsite.routes() | {"/whole": badsite.unmeasured(b"<!--" + badsite.LONG_PAGE + b"--><h1>whole")},
        tls=badsite.self_signed(cli.folder),
    )
    spec = f"curl -k {site.url}/{{reset-in-unmeasured-body,whole}}\ntitle: h1\n"
    done = cli(cli.write("s.pipet", spec), "--jsonl", *settings(RETRY_TIMES=0))
    assert (done.status, titles(done)) == (1, ["whole"])
    assert "cut off" in complaint(done, f"{site.url}/reset-in-unmeasured-body")


def test_no_stated_charset_breaks_the_run(sites, cli):
    charsets = "hex base64 rot13 zlib idna punycode undefined unicode_escape raw_unicode_escape utf-7 a\xffb".split()
    body = b"<h1>text</h1><p>\\ud800 +2AA- \xff"
    routes = {f"/{n}": {"body": body, "type": f"text/html; charset={name}"} for n, name in enumerate(charsets)}
    routes |= {
        f"/meta{n}": {"body": f"<meta charset={name}>".encode() + body, "type": "text/html"}
        for n, name in enumerate(charsets)
    }
    site = sites(routes)
    cli.write("s.pipet", "curl {{url}}\ntitle: h1\nrest: p\n")
    done = cli("s.pipet", "--jsonl", *(f"--var=url={site.url}{path}" for path in routes))
    assert (done.status, titles(done)) == (0, ["text"] * len(routes)), done


@pytest.mark.parametrize("form", ["--json", "--jsonl", "--changes", "-Oout.xml", "-Oout.csv"])
def test_deep_json_fails_alone(form, sites, cli):
    depths = (1, 199, 200, 450, 900, 100_000, 2)
    routes = {f"/{n}": {"body": f'{{"a": {"[" * n}{"]" * n}}}', "type": "application/json"} for n in depths}
    site = sites(routes)
    done = cli(cli.write("s.pipet", "curl " + site.url + "/{" + ",".join(map(str, depths)) + "}\na: a\n"), form)

    assert done.status == 1
    assert "nested too deeply" in complaint(done, f"{site.url}/100000")
    assert all("nested too deeply" in line and site.url in line for line in done.err.splitlines()), done
    assert form != "--jsonl" or done.records[-1]["a"] == [[]]


def test_a_json_number_out_of_range_stays_text(site, cli):
    site.routes = {"/": f'{{"a": 1.5, "b": 1e400, "c": {"9" * 5000}}}'}
    done = cli(cli.write("s.pipet", f"curl {site.url}/\na: a\nb: b\nc: c\n"), "--jsonl")
    assert done.records == [{"a": 1.5, "b": "1e400", "c": "9" * 5000, "_url": f"{site.url}/"}]


def test_a_fault_while_printing_fails_the_run(site, cli):
    site.routes = {"/": "<h1>page"}
    cli.write("broken/sitecustomize.py", "from declarative.output.printing import Renderer\nRenderer.render = None\n")
    done = cli(cli.write("s.pipet", f"curl {site.url}/\nh1\n"), env={"PYTHONPATH": "broken"})
    assert (done.status, done.out) == (1, "")
    assert "the run broke off" in done.err


def test_xml_entities_that_multiply(sites, cli):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    body = f'<!DOCTYPE h1 [<!ENTITY e0 "half">{entities}]><h1>&e12;</h1>'
    site = sites({"/bomb": {"body": body, "type": "text/xml"}, "/last": "<h1>last"})
    done = cli(*arguments(cli, "colibri", [f"{site.url}/bomb", f"{site.url}/last"]), **capped())
    assert (done.status, titles(done)) == (1, ["last"])
    assert "malformed XML" in complaint(done, f"{site.url}/bomb")


def test_endless_paging_of_each_kind(site, cli):
    def page(handler):
        number = int(handler.path.rpartition("=")[2])
        return f"<h1>{number}</h1><a href='?p={number + 1}'>{number + 1}</a>"

    site.routes = dict.fromkeys(("/link", "/cursor", "/count"), page)
    lines = {"link": "> a", "cursor": "> ?p=a", "count": "> ?p+=1"}
    spec = "\n".join(f"curl {site.url}/{path}?p=0\ntitle: h1\n{line}\n" for path, line in lines.items())
    done = cli(cli.write("s.pipet", spec), "--jsonl", *settings(DECLARATIVE_MAX_PAGES=20))

    assert (done.status, titles(done)) == (1, list(map(str, range(20))) * 3)
    assert all(f"had not ended after 20 pages, at {site.url}/{path}?p=20" in done.err for path in lines)


def test_a_flaky_site_gives_every_record_once(site, cli):
    random, visits = Random(9), Counter()
    ways = [badsite.faults()[path][0] for path in ("/reset", "/hang-up", "/cut-plain", "/cut-chunked", "/cut-gzip")]
    ways += [{"status": status} for status in (500, 502, 503)]

    def flaky(path, body):
        failures = random.choices(ways, k=random.choice((1, 2))) if random.random() < 0.2 else []

        def route(handler):
            visits[path] += 1
            answer = failures[visits[path] - 1] if visits[path] <= len(failures) else body
            return answer(handler) if callable(answer) else answer

        site.routes[path] = route

    for page in range(100):
        numbers = range(19 * page, 19 * page + 19)
        rows = "".join(f"<li><a href=/item/{number}></a>" for number in numbers)
        flaky(f"/list/{page}", rows + f"<a rel=next href=/list/{page + 1}></a>" * (page < 99))
        for number in numbers:
            flaky(f"/item/{number}", f"<h1>{number}")
    spec = f"curl {site.url}/list/0\nrows: li\n  >> a\n    title: h1\n> [rel=next]\n"
    done = cli(cli.write("s.pipet", spec), "--jsonl", *settings(DECLARATIVE_RETRY_PAUSE=0.001))

    assert (done.status, done.err) == (0, "")
    assert titles(done) == list(map(str, range(1900)))
    assert len(visits) == 2000
    assert visits.total() > 2500


@needs_proc
def test_commands_that_never_end(site, cli):
    site.routes = {"/": "<h1>kept</h1>"}
    commands = {
        "sleeps": "(sleep 600 & echo $! >> pids; wait)",
        "deaf": "(trap '' TERM INT; echo $BASHPID >> pids; exec sleep 600 >&- 2>&-)",
        "prints": "yes",
    }
    lines = "".join(f"{name}: h1 | {command}\n" for name, command in commands.items())
    spec = cli.write("s.pipet", f"curl {site.url}/\ntitle: h1\n{lines}")
    done = cli(spec, "--jsonl", *settings(DECLARATIVE_COMMAND_TIMEOUT=2, DECLARATIVE_MAX_COMMAND_OUTPUT=1 << 20))

    assert (done.status, titles(done)) == (1, ["kept"])
    told = complaint(done, f"{site.url}/")
    assert (told.count("DECLARATIVE_COMMAND_TIMEOUT"), told.count("DECLARATIVE_MAX_COMMAND_OUTPUT")) == (2, 1)
    assert_all_end(cli.read("pids").split())


EXPONENTIAL = "^(?:a|aa)+$"
TIMED = {
    "s.pipet": f"curl {{{{url}}}}\ntitle: h1 | @match '{EXPONENTIAL}|last'\n",
    "s.pattern": f"<h1>${{title}}${{/{EXPONENTIAL}|last/}}</h1>",
}


@pytest.mark.parametrize("name", TIMED)
def test_a_backtracking_expression_runs_out_of_time(name, site, cli):
    """The page after many bad ones is still read."""
    site.routes = {"/bad": f"<h1>{'a' * 200}!</h1>", "/last": {"body": "<h1>last</h1>", "delay": 0.5}}
    urls = [f"--var=url={site.url}/bad?{number}" for number in range(5)]
    address = ["--url", "{{url}}"] if name.endswith("pattern") else []
    limit = settings(DECLARATIVE_REGEX_TIMEOUT=0.05)
    done = cli(cli.write(name, TIMED[name]), "--jsonl", *address, *urls, f"--var=url={site.url}/last", *limit)

    assert (done.status, titles(done)[-1]) == (1, "last")
    assert "DECLARATIVE_REGEX_TIMEOUT" in complaint(done, f"{site.url}/bad?0")


def test_the_other_expressions_do_not_backtrack(site, cli):
    text = "a" * 5000 + "!"
    site.routes = {
        "/": f"<h1 id={text}>{text}</h1>",
        "/j": json.dumps({text: [text]}),
        "/t": {"body": text, "type": "text/plain"},
    }
    stars = "*a" * 30 + "b"
    spec = (
        f"curl {site.url}/\ncss?: h1:matches({EXPONENTIAL})\nid?: [id#={EXPONENTIAL}]\n"
        f"xpath?: xpath=//h1[matches(., '{EXPONENTIAL}')]\n\n"
        f'curl {site.url}/j\nkey?: {stars}\nlike?: *.#(%"{stars}")\n'
    )
    done = cli(cli.write("s.pipet", spec), **capped())
    assert (done.status, done.json) == (0, [{"css": None, "id": None, "xpath": None}, {"key": None, "like": None}])

    rules = {"URL": f"{site.url}/t", "Selectors": {"a": {"Expr": EXPONENTIAL, "Type": "regular"}}}
    assert cli(cli.write("s.json", json.dumps(rules)), **capped()).json == {"a": ""}


@pytest.fixture
def long_listing(site, cli):
    site.routes = {"/": "".join(f"<li><b>{number} {'x' * 100}</b>" for number in range(3000))}
    return cli.write("s.pipet", f"curl {site.url}/\nrows: li\n  text: b\n")


@pytest.mark.parametrize("target", ["-Oout.jsonl", "-Oout.json", "-oout.csv", "--cache=out", "--changes"])
def test_a_full_disk(target, long_listing, cli):
    """A cap on the size of files makes writes fail as a full disk does."""
    old = {"out.jsonl": '{"text":"old"}\n', "out.json": "[]", "out.csv": "text,_url\r\nold,\r\n"}
    for name, text in old.items():
        cli.write(name, text)
    done = cli(long_listing, target, "--state", "out.sqlite", **capped(file_size=50_000))

    assert done.status == 1
    assert "out" in done.err and ("too large" in done.err or "disk" in done.err), done
    assert {name: (cli.folder / name).read_bytes().decode() for name in old} == old
    assert [path.name for path in cli.folder.glob("out/**/.*")] == []


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it writes to /dev/full")
@pytest.mark.parametrize("form", ["--json", "--jsonl"])
def test_a_full_standard_output(form, long_listing, cli):
    with open("/dev/full", "wb") as full:
        done = cli(long_listing, form, stdout=full)
    assert (done.status, done.err) == (1, "error: cannot write to standard output: No space left on device\n")


def test_a_disk_that_fills_during_one_unbuffered_write(long_listing, cli):
    with (cli.folder / "out.json").open("wb") as out:
        done = cli(long_listing, "--json", stdout=out, env={"PYTHONUNBUFFERED": "1"}, **capped(file_size=50_000))
    assert (done.status, done.err) == (1, "error: cannot write to standard output: File too large\n")


@pytest.mark.parametrize("option", [["-O", "locked/a.csv"], ["--cache", "locked/a"], ["--changes", "--state=locked/a"]])
def test_a_read_only_folder_is_refused_before_any_request(option, long_listing, site, cli):
    (cli.folder / "locked").mkdir(0o555)
    # Root writes anywhere, unless it gives that power up.
    powerless = ["--bounding-set=-dac_override", "declarative"]
    done = (
        cli(*powerless, long_listing, *option, program="setpriv") if os.geteuid() == 0 else cli(long_listing, *option)
    )
    assert done.status in (1, 2)
    assert "locked/a" in done.err and "Permission denied" in done.err
    assert site.seen == []
