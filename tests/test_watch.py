"""Watching, its state and notifications."""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from blog import kill_at_random, links
from processes import assert_all_end

from declarative.base.errors import Failure, UsageError
from declarative.base.limits import Limits
from declarative.extraction.conditions import compile_when
from declarative.output.records import RecordLayout
from declarative.output.watch.changes import as_line, compare, in_one_only
from declarative.output.watch.on_change import with_variable
from declarative.runs.job import load_spec
from declarative.runs.options import Options

STORED = Path(__file__).with_name("stored")


def listing(**prices):
    return "".join(f"<li><b>{sku}</b><i>{price}</i>" for sku, price in prices.items())


@pytest.fixture
def spec(cli, site):
    site.routes = {"/": listing(A=10, B=20), "/hook": "ok"}
    return cli.write("s.pipet", f"curl {site.url}/\nrows: li\n  sku: b\n  price: i | @number\n")


def messages(site):
    return [json.loads(request["body"]) for request in site.asked("/hook")]


def lines(old, new, key=(), ignored=None):
    changes = compare(old, new, key, {"_url": None, **(ignored or {})})
    return [as_line(change, key).rstrip("\n") for change in changes]


def test_order_and_url_are_no_change():
    old = [{"k": 1, "tags": ["a", "b"], "_url": "1"}, {"k": 2, "tags": [], "_url": "1"}]
    new = [{"k": 2, "tags": [], "_url": "1"}, {"k": 1, "tags": ["b", "a"], "_url": "2"}]
    assert lines(old, new) == lines(old, new, ["k"]) == []
    assert lines([{"k": 1, "score": [1, 2]}], [{"k": 1, "score": [2, 1]}], ["k"]) == ["~ 1  score: [1,2] → [2,1]"]
    assert lines([{"k": 1, "v": 1}], [{"k": 1, "v": True}], ["k"]) == ["~ 1  v: 1 → true"]


def test_null_and_repeated_keys_are_compared_whole():
    old = [{"k": None, "v": 1}, {"k": "a", "v": 1}, {"k": "b", "v": 1}, {"k": "b", "v": 1}]
    new = [{"k": None, "v": 2}, {"k": "a", "v": 1}, {"k": "a", "v": 2}, {"k": "b", "v": 1}]
    assert lines(old, new, ["k"]) == ["+ k: null, v: 2", "+ a  v: 2", "- k: null, v: 1", "- b  v: 1"]


def test_only_the_fields_of_both_rounds_are_compared():
    ignored = in_one_only({"k": {}, "gone": {}, "in": {"a": {}}}, {"k": {}, "new": {}, "in": {"a": {}, "b": {}}})
    assert (
        lines([{"k": 1, "gone": 1, "in": [{"a": 1}]}], [{"k": 1, "new": 1, "in": [{"a": 1, "b": 2}]}], (), ignored)
        == []
    )


def test_changes_turn_the_old_records_into_the_new():
    chance = random.Random(1)
    for _ in range(300):
        old, new = ([{"k": chance.choice([None, *range(6)]), "v": chance.randrange(2)} for _ in range(5)] for _ in "ab")
        records = list(old)
        for change in compare(old, new, chance.choice([(), ["k"]]), {}):
            records += [change["new"]] if change["new"] else []
            records.remove(change["old"]) if change["old"] else None
        assert sorted(records, key=repr) == sorted(new, key=repr)


def test_page_text_cannot_break_a_line_or_steer_a_terminal():
    assert lines([], [{"v": "a\n- b\x1b[2J"}]) == ["+ v: a\\n- b\\u001b[2J"]


def test_the_output_is_data_in_every_kind_of_quotes():
    variable = "${DECLARATIVE_OUTPUT}"
    assert with_variable("a \"$(b {})\" \\{} $'{}'") == f'a "$(b "{variable}")" \\{{}} $\'\'"{variable}"$\'\''


@pytest.mark.parametrize(
    "command",
    [
        "# it's new\nprintf '%s\\n' {}",
        'true "$#" a#b # don\'t\nprintf \'%s\\n\' "{}"',
        "cat <<END\n{}\nEND",
        "cat <<-END >/dev/null; true\n\tit's \"{}\n\tEND\ncat <<<{}",
        "cat <<'A' >/dev/null <<B\nit's\nA\nB\ncat <<B\n$(printf %s {})\nB\n: $((1 << 2))",
    ],
)
def test_comments_and_here_documents_open_no_quotes(command):
    output = "a  * '$(exit)' \"b"
    run = subprocess.run(
        ["bash", "-c", with_variable(command)], env={"DECLARATIVE_OUTPUT": output}, capture_output=True
    )
    assert (run.stdout.decode(), run.stderr) == (f"{output}\n", b"")


def test_a_here_document_that_expands_nothing_is_refused():
    with pytest.raises(UsageError, match="here-document"):
        with_variable("cat <<'END'\n{}\nEND")


def test_a_large_output_reaches_the_command_whole(cli, site):
    site.routes = {"/": f"<h1>{'x' * 300_000}</h1>"}
    cli.write("s.pipet", f"curl {site.url}/\nh1\n")
    assert cli("s.pipet", "-c", "printf %s {} > log").status == 0
    assert cli.read("log") == "x" * 300_000


def test_ctrl_c_ends_a_waiting_command_and_keeps_its_news(cli, spec):
    process = cli.start(spec, "--changes", "-c", "echo $$ >&2; exec sleep 100")
    command = int(process.stderr.readline())
    process.send_signal(signal.SIGINT)
    assert cli.finish(process, timeout=10).status == 130
    assert_all_end([command])
    assert cli(spec, "--changes").out.startswith("+ ")


def test_scrapy_crawl_shares_the_state(cli, site, spec):
    assert cli(spec, "--changes", "--key", "sku").out == "+ A  price: 10\n+ B  price: 20\n"
    site.routes["/"] = listing(B=20.5)
    done = cli.scrapy("-a", f"spec={spec}", "-a", "changes=1", "-a", "key=sku", "-O", "all.jsonl")
    assert (done.status, done.out) == (0, "~ B  price: 20 → 20.5\n- A  price: 10\n")
    assert len(cli.read("all.jsonl").splitlines()) == 1


def test_a_redesign_is_no_removal_in_a_language_without_names(cli, site):
    site.routes = {"/": [listing(A=1), "<p>new look", listing(A=1)]}
    cli.write("p.pattern", '<li datatype="block" key="rows[]"><b>${sku}</b></li>')
    rounds = [cli("p.pattern", "--url", site.url, "--changes") for _ in range(3)]
    assert [(done.status, done.out) for done in rounds] == [(0, "+ sku: A\n"), (1, ""), (0, "")]


def test_only_a_group_that_had_records_can_lose_them(cli, site):
    site.routes = {"/": [listing(A=1), listing(A=1), "<p>new look"]}
    groups = {name: {"Expr": f"//{name}", "All": True, "Selectors": {"sku": "b"}} for name in ("li", "aside")}
    cli.write("s.json", json.dumps({"URL": f"{site.url}/", "Selectors": groups}))
    assert [cli("s.json", "--changes").status for _ in range(3)] == [0, 0, 1]


def test_records_without_any_value_are_a_redesign_too(cli, site):
    site.routes = {"/": [listing(A=1), "<li>Down for maintenance", listing(A=1)]}
    rows = {"Expr": "//li", "All": True, "Selectors": {"sku": "b"}}
    cli.write("s.json", json.dumps({"URL": f"{site.url}/", "Selectors": {"rows": rows}}))
    rounds = [cli("s.json", "--changes") for _ in range(3)]
    assert [(done.status, done.out) for done in rounds] == [(0, "+ sku: A\n"), (1, ""), (0, "")]


@pytest.mark.parametrize(
    ("old", "new", "fell"),
    [
        ("$10.50", "$8.00", True),
        ("$9.20", "$10.00", False),
        (10, "9", True),
        ("$5", "Sold out", False),
        (5, None, False),
        ("2024-10-01", "2024-09-30", True),
        ("2024-03-05 10:30", "2024-03-05 10:15", True),
        ("2024-03-05T09:00:00+00:00", "2024-03-05T10:00:00+02:00", True),
        ("1 299,50 €", "999,50 €", True),
        ("b", "a", True),
    ],
)
def test_when_orders_text_by_the_number_in_it(old, new, fell):
    assert compile_when("new.v < old.v", ["v"])({"old": {"v": old}, "new": {"v": new}}) is fell


@pytest.mark.parametrize(
    ("old", "new"), [("1.200", "900"), ("1 kg", "900 g"), ("5 Jan 2024", "2 Jan 2025"), ("10:15", "10:30")]
)
def test_when_guesses_no_order(old, new):
    with pytest.raises(Failure, match="@number"):
        compile_when("new.v < old.v", ["v"])({"old": {"v": old}, "new": {"v": new}})


def test_a_field_added_inside_a_plans_record_is_no_change():
    def schema(*inner):
        fields = [{"field_alias": name, "kind": "text"} for name in inner]
        nested = {"field_alias": "parts", "kind": "nested", "data_to_get": fields}
        plan = {"interactions": [{"do_once": "scrape_page", "inputs": {"selectors": "li", "data_to_get": [nested]}}]}
        return RecordLayout(load_spec(Options(spec_text=json.dumps(plan), lang="plan"), Limits())).schema

    assert in_one_only(schema("a"), schema("a", "b")) == {"parts": {"b": None}}


def test_a_spec_from_a_pipe_is_known_by_its_text(cli, spec):
    rounds = [cli("/dev/stdin", "--lang", "pipet", "--changes", stdin=cli.read(spec)) for _ in range(2)]
    assert [done.out.count("+") for done in rounds] == [2, 0]


def test_an_optional_listing_may_become_empty(cli, site):
    site.routes = {"/": ["<h1>Jobs</h1><li>Cook", "<h1>Jobs</h1>"]}
    cli.write("s.pipet", f"curl {site.url}/\ntitle: h1\njobs?: li\n  name: li\n")
    assert [cli("s.pipet", "--changes").out[0] for _ in range(2)] == ["+", "-"]


def test_a_message_reaches_a_webhook_and_a_mail_server(cli, site, spec, inbox):
    cli(spec, "--changes")
    site.routes["/"] += listing(**{"&lt;img src=x&gt;*[a](b)": 1})
    urls = [f"json://user:hunter2@{site.address}/hook", f"json://{site.address}/hook?format=markdown"]
    urls.append(f"{inbox.url}&format=html")
    done = cli(spec, "-v", "--changes", *(word for url in urls for word in ("--notify", url)))
    assert done.status == 0
    plain, markdown = (message["message"] for message in messages(site))
    assert plain == "+ sku: <img src=x>*[a](b), price: 1"
    assert r"\*\[a\]\(b\)" in markdown
    assert inbox[0]["Subject"] == "s.pipet: 1 added"
    assert "&lt;img" in inbox[0].get_body(["html"]).get_content()
    assert "hunter2" not in done.err
    assert not any(b"hunter2" in path.read_bytes() for path in (cli.folder / ".state").rglob("*.sqlite"))


def test_a_long_report_says_how_much_was_left_out(cli, site, spec):
    cli(spec, "--changes")
    site.routes["/"] += listing(**{f"SKU-{n}": n for n in range(3000)})
    assert cli(spec, "--changes", "--notify", f"json://{site.address}/hook").status == 0
    *shown, last = (text := messages(site)[0]["message"]).split("\n")
    assert (last, len(text) <= 32768) == (f"… and {3000 - len(shown):,} more lines left out", True)


def test_a_chat_shows_page_text_as_text(cli, site, spec):
    cli(spec, "--changes")
    site.routes |= {"/": listing(**{"@channel [a](b)": 1}), "/hooks/token": "ok"}
    assert cli(spec, "--changes", "--notify", f"mmost://{site.address}/token").status == 0
    assert "@\u200bchannel \\[a\\]\\(b\\)" in json.loads(site.asked("/hooks/token")[0]["body"])["text"]


def test_a_dead_url_does_not_repeat_an_outage_to_the_others(cli, site, spec):
    site.routes["/"] = {"status": 404}
    for _ in range(4):
        cli(spec, "--notify", f"json://{site.address}/dead", "--notify", f"json://{site.address}/hook")
    assert [message["title"] for message in messages(site)] == ["s.pipet is failing"]


def test_news_comes_again_when_its_message_fails(cli, site, spec):
    site.routes["/hook"] = [{"status": 500}, "ok"]
    rounds = [cli(spec, "--changes", "--notify", f"json://{site.address}/hook").status for _ in range(3)]
    assert (rounds, len(messages(site))) == ([1, 0, 0], 2)


def test_a_url_that_failed_gets_its_messages_later_and_the_others_once(cli, site, spec):
    site.routes["/late"] = [{"status": 503}, {"status": 503}, "ok"]
    urls = ("--notify", f"json://me:hunter2@{site.address}/late", "--notify", f"json://{site.address}/hook")
    rounds = []
    for price in (10, 9, 9, 9):
        site.routes["/"] = listing(A=price)
        rounds.append(cli(spec, "--changes", "--key", "sku", *urls))
    assert [done.status for done in rounds] == [1, 1, 0, 0]
    assert "URL number 1" in rounds[0].err and "503" in rounds[0].err and "hunter2" not in rounds[0].err
    news = ["The first run found 1 record. From now on, changes are sent.", "~ A  price: 10 → 9 (-10%)"]
    assert [message["message"] for message in messages(site)] == news
    assert [json.loads(request["body"])["message"] for request in site.asked("/late")[2:]] == news


def test_a_failing_command_repeats_no_message(cli, site, spec):
    for command in ("false", "false", "echo >> log", "echo >> log"):
        cli(spec, "-c", command, "--notify", f"json://{site.address}/hook")
    assert (len(messages(site)), cli.read("log")) == (1, "\n")


def test_a_limit_in_bytes_is_kept_and_a_urls_overflow_is_honoured(site, monkeypatch):
    from apprise.plugins.custom_json import NotifyJSON

    from declarative.output.watch.notify import recipients_of

    site.routes["/hook"] = "ok"
    monkeypatch.setattr(NotifyJSON, "maxlen_in_bytes", True)
    monkeypatch.setattr(NotifyJSON, "body_maxlen", 300)
    urls = [f"json://{site.address}/hook", f"json://{site.address}/hook?overflow=split"]
    for recipient in recipients_of(urls):
        recipient.send("news", "\n".join(["чайник"] * 40))
    cut, *pieces = (message["message"] for message in messages(site))
    assert 280 < len(cut.encode()) <= 300 and cut.endswith("more lines left out")
    assert "".join(pieces).count("чайник") == 40


def test_an_outage_by_a_broken_line_points_to_repair(cli, site, spec):
    run = (spec, "--notify", f"json://{site.address}/hook")
    cli(*run)
    site.routes["/"] = listing(A=10, B=20).replace("i>", "u>")
    rounds = [cli(*run) for _ in range(3)]
    assert "declarative repair s.pipet" in rounds[0].err
    assert "declarative repair s.pipet" in messages(site)[1]["message"]


def test_repair_is_advised_only_with_good_records_and_the_right_page(cli, site, spec):
    good, redesigned = site.routes["/"], site.routes["/"].replace("i>", "u>")
    login = "<title>Sign in</title><form method=post><input name=user><input name=pw type=password></form>"
    rounds = []
    for page, target in ((redesigned, "a.csv"), (good, "b.csv"), (redesigned, "b.csv"), (login, "b.csv")):
        site.routes["/"] = page
        rounds.append(cli(spec, "-O", target))
    assert [(done.status, "repair" in done.err) for done in rounds] == [(1, False), (0, False), (1, True), (1, False)]
    assert "`login` block" in rounds[3].err


@pytest.mark.parametrize("inside_a_list", [False, True])
def test_a_pattern_whose_field_vanishes_from_most_rows_keeps_its_target(inside_a_list, cli, site):
    pattern = '<li datatype="block" key="rows[]"><b>${sku}</b><i>${price}</i></li>'
    run = (cli.write("p.pattern", f"<ul>{pattern}</ul>" if inside_a_list else pattern), "--url", site.url)

    def outcome(priced, unpriced, *options):
        site.routes["/"] = "<ul>" + listing(**dict.fromkeys("ABCDEF"[:priced], 1)) + "<li><b>X</b>" * unpriced
        done = cli(*run, "-O", "o.jsonl", *options)
        return done.status, len(cli.read("o.jsonl").splitlines()), done.err

    # As a filter it may pass over most rows, and lose some of its own.
    assert [outcome(6, 9, "--strict"), outcome(5, 9)] == [(0, 6, ""), (0, 5, "")]
    status, kept, message = outcome(2, 3)
    assert (status, kept, "only 2 of 5 <li>" in message) == (1, 5, True)
    assert outcome(2, 0) == (0, 2, "")


@pytest.mark.parametrize("follows", [False, True])
@pytest.mark.parametrize("mode", [("--changes", "--key", "sku"), ()], ids=["changes", "output"])
def test_a_removal_from_a_paged_listing_needs_a_second_reading(follows, mode, cli, site):
    def page(skus, more=""):
        return "".join(f"<li><b>{sku}</b><a href=/{sku}></a>" for sku in skus) + more

    first, more = "/1", "<a class=next href=/2>next</a>"
    site.routes = {f"/{sku}": "<h1>name" for sku in "ABCD"} | {first: page("AB", more), "/2": page("CD")}
    details = "  >> a\n    name: h1\n" if follows else ""
    run = (cli.write("s.pipet", f"curl {site.url}/1\nrows: li\n  sku: b\n{details}> a.next\n"), *mode)
    run += ("-c", "echo >> log")
    cli(*run)
    # C is missed once, as when the listing shifts between its pages.
    site.routes["/2"] = [page("D"), page("CD")]
    site.seen.clear()
    assert (cli(*run).status, cli.read("log")) == (0, "\n")
    assert (len(site.asked(first)), len(site.asked("/A"))) == (2, follows)
    site.routes["/2"] = page("D")
    done = cli(*run)
    assert (done.status, cli.read("log")) == (0, "\n\n")
    assert not mode or done.out.startswith("- C")


def test_a_second_reading_that_fails_confirms_nothing(cli, site):
    site.routes = {"/1": listing(A=1) + "<a href=/2>next</a>", "/2": listing(B=1, C=1)}
    run = (cli.write("s.pipet", f"curl {site.url}/1\nrows: li\n  sku: b\n> a\n"), "--changes")
    cli(*run)
    site.routes["/2"] = [listing(B=1), {"status": 404}]
    site.seen.clear()
    done = cli(*run)
    assert (done.status, done.out, "second reading" in done.err) == (1, "", True)


def test_a_command_gets_the_last_values_of_a_dead_link(cli, site, posts):
    site.routes["/"] = links(1, 2)
    run = (posts, "--json", "-c", "echo {} | tr -d ' \\n' >> log; echo >> log")
    cli(*run)
    site.routes["/p1"] = {"status": 404}
    assert cli(*run).status == 1
    site.routes["/p2"] = "<h1>new</h1>"
    assert cli(*run).status == 1
    site.routes["/p1"] = "<h1>1</h1>"
    assert cli(*run).status == 0
    told = [[post["title"] for post in json.loads(line)[0]["posts"]] for line in cli.read("log").splitlines()]
    assert told == [["1", "2"], ["1", "new"]]


def test_the_fields_of_a_table_can_be_a_key_and_be_tested(cli, site):
    def table(**prices):
        rows = "".join(f"<tr><td>{sku}<td>{price}" for sku, price in prices.items())
        return f"<table><tr><th>Sku<th>Price{rows}</table>"

    site.routes["/"] = table(A=10, B=20)
    run = (cli.write("s.pipet", f"curl {site.url}/\nrows: table | @table\n"), "--changes", "--key")
    assert 'did you mean "Sku"' in cli(*run, "Skku").err
    assert 'did you mean "Price"' in cli(*run, "Sku", "--when", "new.Prise < old.Price").err
    cli(*run, "Sku", "--when", "new.Price < old.Price")
    site.routes["/"] = table(A=9, B=21)
    assert cli(*run, "Sku", "--when", "new.Price < old.Price").out == "~ A  Price: 10 → 9\n"


def test_one_field_that_mostly_vanishes_fails_but_never_warns_in_a_language_without_a_mark(cli, site):
    fields = {"sku": "b", "price": "i"}
    rows = {"Expr": "//li", "All": True, "Selectors": fields}
    cli.write("s.json", json.dumps({"URL": f"{site.url}/", "IgnoreRobotsTxt": True, "Selectors": {"rows": rows}}))
    site.routes["/"] = listing(A=1, B=2, C=3)
    cli("s.json", "-O", "o.csv")
    site.routes["/"] = listing(A=1) + "<li><b>B</b><li><b>C</b>"
    printed, failed = cli("s.json"), cli("s.json", "-O", "o.csv")
    assert (printed.status, printed.err, failed.status) == (0, "", 1)
    assert "most records in o.csv have price" in failed.err and "repair s.json --from o.csv" in failed.err


def unreadable(path, kind):
    if kind == "text":
        path.write_text("my notes")
        return
    shutil.copy(STORED / "state-1.sqlite", path)
    if kind == "cut":
        os.truncate(path, 6000)
        return
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99" if kind == "newer" else "PRAGMA application_id = 7")


@pytest.mark.parametrize("kind", ["text", "cut", "newer", "foreign"])
def test_state_that_cannot_be_read_is_named_and_left_alone(kind, cli, site, spec):
    unreadable(path := cli.folder / "my.db", kind)
    before = path.read_bytes()
    done = cli(spec, "--changes", "--state", "my.db")
    assert (done.status, "my.db" in done.err, path.read_bytes(), site.seen) == (1, True, before, [])


def test_state_of_format_1_opens(cli):
    shutil.copy(STORED / "state-1.sqlite", cli.folder / "my.db")
    cli.write("page.html", listing(A=9, B=20))
    text = "curl file:page.html\nrows: li\n  sku: b\n  price: i | @number\n"
    done = cli("-", "--lang", "pipet", "--changes", "--key", "sku", "--state", "my.db", stdin=text)
    assert done.out == "~ A  price: 10 → 9\n"


def test_all_that_format_1_stored_is_kept_in_tables_that_older_sqlite_reads(cli, site):
    """Release 0.1.0 wrote this file, with `-c`, `--changes` and `--new-only`."""
    shutil.copytree(STORED / "format-1", cli.folder, dirs_exist_ok=True)
    site.routes = {"/a": "<h1>Awl</h1><i>4</i>", "/b": "<h1>Bell</h1><i>9</i>"}
    site.routes["/list.html"] = '<li><a href="a">a</a><li><a href="b">b</a>'

    def run(*options):
        spec = cli.read("spec.pipet")
        return cli("-", "--lang", "pipet", "--state", "state.sqlite", *options, stdin=spec, env={"SITE": site.url})

    assert run("-c", "touch changed").status == 0 and not (cli.folder / "changed").exists()
    assert run("--new-only", "--jsonl").records == []
    site.routes |= {"/a": {"status": 404}, "/b": "<h1>Bell</h1><i>7</i>"}
    assert run("--changes", "--key", "name").out == "~ Bell  price: 9 → 7\n"
    with closing(sqlite3.connect(cli.folder / "state.sqlite")) as database:
        assert "STRICT" not in str(database.execute("SELECT sql FROM sqlite_master").fetchall())


def test_a_second_run_on_the_same_state_fails(cli, site, spec):
    cli.start(spec, "--changes", "--interval", 100).stdout.readline()
    done = cli(spec, "--changes")
    assert (done.status, "another run is using this state" in done.err) == (1, True)


def test_kills_lose_no_change(cli, site, posts):
    chance, run = random.Random(11), (posts, "--changes", "-c", "echo {} >> log")
    for count in range(1, 9):
        site.routes["/"] = links(*range(count))
        kill_at_random(cli, site, chance, *run)
    assert cli(*run).status == 0
    assert set(cli.read("log").splitlines()) == {f"+ title: {n}" for n in range(8)}


@pytest.mark.parametrize(
    "options",
    [
        ["--key", "sku"],
        ["--changes", "--key", "nope"],
        ["--changes", "--when", "new.price <"],
        ["--changes", "--when", "new.prise < old.price"],
        ["--changes", "--cache", "c"],
        ["--offline"],
        ["--new-only"],
        ["--notify", "nonsense://secret"],
        ["--sandbox", "-c", "true"],
        ["--set", "JOBDIR=j"],
    ],
)
def test_options_that_cannot_work_are_refused_first(options, cli, site, spec):
    done = cli(spec, *options)
    assert (done.status, site.seen, "secret" in done.err) == (2, [], False)
