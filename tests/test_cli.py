"""The command itself: its messages, its terminal, and specs as people really save them."""

import os
import pty
import subprocess
from contextlib import suppress

import pytest
from conftest import ROOT
from loopback import Site

import declarative

SAVED = {
    "bom": lambda text: f"\ufeff{text}".encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "empty lines": lambda text: f"\n \n{text}\n\n\t\n".replace("\t", " ").encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: text.encode("latin-1"),
}
NAMES = ["teas.pipet", "teas-colibri.json", "teas-web-parser.json", "teas-pattern.pattern"]


@pytest.mark.parametrize("name", [*NAMES, pytest.param("teas-plan.yaml", marks=pytest.mark.browser)])
def test_a_spec_as_people_save_it_gives_the_same_or_names_the_cause(name, tmp_path):
    with Site(folder=ROOT / "specs" / "site") as site:
        text = (ROOT / "specs" / name).read_text().replace("127.0.0.1:8765", site.address)
        text = text.replace("name", "größe", 1) if "web" not in name else text.replace('"name"}', '"größe"}')
        text = text.replace("demo site", "démo site").replace("größes no page", "names no pagé")
        options = {"url": f"{site.url}/index.html"} if name.endswith(".pattern") else {}
        clean = declarative.run(text, **options)
        assert "Sencha" in str(clean)
        for how, save in SAVED.items():
            (path := tmp_path / name.upper()).write_bytes(save(text))
            if cause := {"latin-1": "UTF-8", "tabs": "tabs" * name.endswith(".yaml")}.get(how):
                with pytest.raises(declarative.UsageError, match=rf"{path.name}:\d+.*{cause}"):
                    declarative.run(path, **options)
            elif how in ("bom", "crlf", "utf-16") or not name.endswith(".yaml"):
                assert declarative.run(path, **options) == clean, how


def test_a_spec_error_shows_its_line_and_a_caret(cli):
    done = cli(cli.write("s.pipet", "curl http://127.0.0.1:1/\nrows: li\n\tprice: b | @numbr\n"))
    assert (done.status, done.out) == (2, "")
    assert done.err == (
        's.pipet:3:13: unknown filter "numbr"; did you mean "number"?\n'
        "  3 |     price: b | @numbr\n"
        "    |                ^^^^^^\n"
    )
    by_scrapy = cli.scrapy("-a", "spec=s.pipet")
    assert (by_scrapy.status, done.err in by_scrapy.err) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.pipet"], "missing.pipet: cannot read the spec"),
        (["s.txt"], "cannot tell its language"),
        (["s.pipet", "--lang", "pipit"], 'did you mean "pipet"'),
        (["s.pipet", "-p", "many"], "--max-pages takes a whole number"),
        (["s.pipet", "--var", "novalue"], "NAME=VALUE"),
        (["s.pipet", "-t", "missing.tpl"], "missing.tpl: cannot read the template"),
        (["s.pipet", "--set", "DECLARATIVE_MAX_DEPTH=deep"], "must be a number"),
        (["s.pipet", "--set", "CONCURRENT_REQUESTS=many"], "many"),
        (["s.pipet", "--url", "http://127.0.0.1:1/"], "--url is for patterns"),
    ],
)
def test_a_bad_command_line_is_status_2(arguments, words, cli, site):
    for name in ("s.pipet", "s.txt"):
        cli.write(name, f"curl {site.url}\nh1\n")
    done = cli(*arguments)
    assert (done.status, site.seen) == (2, [])
    assert words in done.err


def test_a_terminal_gets_a_progress_line_that_is_gone_before_the_output(cli, site):
    site.routes = {"/1": "<h1>one</h1><a href=/2>n</a>", "/2": {"body": "<h1>two</h1>", "delay": 1}}
    ours, theirs = pty.openpty()
    process = cli.start(cli.write("s.pipet", f"curl {site.url}/1\nh1\n> a\n"), stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", 0) as terminal:
        while chunk := terminal.read(1000):
            shown += chunk
    assert process.wait() == 0
    assert b"\r1 page, " in shown
    assert shown.rpartition(b"\r\x1b[K")[2] == b"one, two\r\n"


def test_help_and_plain_runs_import_only_what_they_need(cli, site):
    site.routes = {"/": "<h1>a</h1>"}
    imports = {"PYTHONPROFILEIMPORTTIME": "1"}
    assert "scrapy" not in cli("--help", env=imports).err
    loaded = cli(cli.write("s.pipet", f"curl {site.url}\nh1\n"), env=imports).err
    assert [name for name in ("playwright", "gotpl", "apprise", "boto", "babel", "rich") if name in loaded] == []


def test_verbose_shows_one_line_for_each_request(cli, site):
    site.routes = {"/": {"status": 302, "headers": {"Location": "/new"}}, "/new": "<h1>a</h1>"}
    run = (cli.write("s.pipet", f"curl {site.url}/\nh1\n"), "-v", "--cache", "c")
    assert cli(*run).err == f"GET {site.url}/ 302\nGET {site.url}/new 200\n"
    assert cli(*run).err.endswith(f"GET {site.url}/new 200 (cached)\n")


def test_records_can_be_shown_as_a_table(cli, site):
    site.routes = {"/": "<p><b>Sencha</b>"}
    done = cli(cli.write("s.pipet", f"curl {site.url}/\nteas: p\n  name: b\n"), "--table")
    lines = done.out.splitlines()
    assert (lines[0].split()[0], lines[-1].split()[0]) == ("name", "Sencha")


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("rep", "repair"),
        ("s", "s.pipet"),
        ("--acc", "--accept"),
        ("s.pipet --acc", "--accept"),
        ("submit --sha", "--shards"),
        ("check s.", "s.pipet"),
        ("completion z", "zsh"),
    ],
)
def test_bash_completes_commands_options_and_files(words, offered, cli):
    cli.write("s.pipet", "")
    ask = f"""
        COMP_WORDS=(declarative {words}); COMP_CWORD={len(words.split())}
        _shtab_declarative; echo "${{COMPREPLY[@]}}"
    """
    script = cli("completion", "bash").out + ask
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, cwd=cli.folder)
    assert offered in done.stdout.split()


def test_a_refused_login_stops_an_interval(cli, site):
    form = "<form method=post action=/in><input name=user><input name=pw type=password></form>"
    site.routes = {"/login": form, "/in": f"<p>Wrong password</p>{form}"}
    login = f"login curl {site.url}/login\nfill user me\nfill pw {{{{env.PW}}}}\nsubmit\n"
    cli.write("s.pipet", f"{login}\ncurl {site.url}/\ntitle: h1\n")
    done = cli("s.pipet", "--interval", 0.01, env={"PW": "hunter22"}, timeout=20)
    assert (done.status, len(site.asked("/in")), "--interval stops" in done.err) == (1, 1, True)
