"""Refreshes, forms that send themselves, logins on other hosts, and sessions that are kept in a file."""

import random

import pytest
from badsite import QUICK, redirect, titles
from members import ENV, STEPS, Members, form

from declarative.base.responses import Headers, Response
from declarative.engine.fetching.client import Client
from declarative.engine.fetching.cookies import CookieJar
from declarative.engine.fetching.session import BlockSession, SharedValues
from declarative.extraction.documents import parse
from declarative.extraction.recognize.refreshes import Refresh, may_have_refresh, parse_refresh, refresh_of
from declarative.extraction.recognize.relays import relay_of
from declarative.tree.requests import RequestOptions

HIDDEN = '<form method=post action="/finish"><input type=hidden name=ticket value=7>BUTTON</form>'
SENT_AT_LOAD = '<body onload="document.forms[0].submit()">' + HIDDEN.replace("BUTTON", "")


def meta(content):
    return f'<meta http-equiv="refresh" content="{content}">'


@pytest.fixture
def run(cli, browser_options):
    def run(spec, *options):
        return cli(cli.write("s.pipet", spec), "--jsonl", *QUICK, *browser_options, *options, env=ENV, timeout=60)

    return run


@pytest.mark.parametrize(
    ("page", "leads_to"),
    [
        (meta("5; url=/on") + "One moment", "/on"),
        ("<META CONTENT='0.5,URL = \"on?a=1\"' HTTP-EQUIV=Refresh>", "/on?a=1"),
        (meta("6; url=/on"), None),
        (meta("0"), None),
        (meta("0; url=/here#top"), None),
        (meta("0; url=/logout"), None),
        (meta("0; url=file:///etc/hosts"), None),
        (meta("0; url=http://[/"), None),
        (f"<noscript>{meta('0; url=/on')}</noscript>", None),
        (f"<!-- {meta('0; url=/on')} -->", None),
        (meta("0; url=/on") + "<p>A real page. " * 20, None),
        (meta("0; url=/") + "Wrong password", None),
        (SENT_AT_LOAD, "form"),
        (HIDDEN.replace("BUTTON", "<button>Go on</button>") + "<script>document.forms[0].submit()</script>", "form"),
        (HIDDEN.replace("ticket", "SAMLResponse") + "<script src=post.js></script>", "form"),
        (SENT_AT_LOAD + "<form action=/search><input name=q></form>", "form"),
        (HIDDEN.replace("BUTTON", "<noscript><input type=submit></noscript>") + "<script src=a.js></script>", "form"),
        (HIDDEN + "<script>$('form').trigger('submit')</script>", "form"),
        (HIDDEN + "<script src=app.js></script><noscript>Turn scripts on</noscript>", None),
        (HIDDEN, None),
        (
            HIDDEN + "<a onclick='drop()'>Delete</a><script>function drop() { document.forms[0].submit() }</script>",
            None,
        ),
        (
            HIDDEN.replace("ticket", "SAMLRequest").replace("BUTTON", "<button>Allow</button><button>Deny</button>"),
            None,
        ),
        (SENT_AT_LOAD.replace("/finish", "/logout"), None),
        (SENT_AT_LOAD.replace("type=hidden", ""), None),
    ],
)
def test_which_pages_send_a_login_on(page, leads_to):
    relay = relay_of(parse(Response("http://shop.test/here", page)))
    if isinstance(relay, Refresh):
        assert relay.url == f"http://shop.test{leads_to}" and may_have_refresh(page.encode())
    else:
        assert (relay is not None and relay.tag) == (leads_to or False)


def test_the_search_of_the_body_misses_no_refresh():
    chance = random.Random(3)
    for _ in range(200):
        space, quote = chance.choice(["", " ", "\n\t"]), chance.choice(["", '"', "'"])
        meta = f"<meta http-equiv{space}={space}{quote}refresh{quote} content=0;url=/next>"
        written = "".join(chance.choice([letter, letter.upper()]) for letter in meta)
        body = b"<!--" + chance.randbytes(30).replace(b">", b"") + b"-->" + written.encode()
        assert refresh_of(Response("http://shop.test/", body=b" " + body), 1)
        assert may_have_refresh(body)
    assert not may_have_refresh(b"<meta http-equiv=content-type><p>Refresh your quiver")


def test_any_refresh_is_read_or_passed_over():
    chance = random.Random(2)
    pieces = ["0", "12", "9" * 5000, ".", ";", ",", " ", "url", "URL=", "=", "'", '"', "/a", "\n", "é", "//[", "x:"]
    for _ in range(1500):
        content = "".join(chance.choices(pieces, k=chance.randrange(7)))
        page = Response("http://shop.test/", "", headers=Headers({b"Refresh": [content.encode()]}))
        refresh = refresh_of(page, 5)
        assert refresh is None or (refresh.seconds <= 5 and refresh.url.startswith("http") and refresh.url.isascii())
        seconds, quote = chance.randrange(99), chance.choice(["", "'", '"'])
        written = f"{seconds}{chance.choice([';', ', ', ' ', '.5 ;'])}{chance.choice(['', 'url=', 'URL = '])}"
        assert parse_refresh(f"{written}{quote}/a;b=c{quote}") == Refresh(seconds, "/a;b=c")


def test_only_a_bare_page_that_refreshes_at_once_is_a_redirect_and_only_in_a_named_block(site, run):
    site.routes = {
        "/meta": meta("1; url=/other") + "<h1>stub",
        "/header": {"body": "Moved", "type": "text/plain", "headers": {"Refresh": "0; url=/on"}},
        "/on": meta("0; url=/last"),
        "/last": "<h1>last",
        "/late": meta("2; url=/other") + "<h1>late",
        "/full": meta("0; url=/other") + "<h1>full</h1>" + "<p>A real page. " * 20,
        "/other": "<h1>other",
    }
    done = run(f"curl {site.url}/{{meta,header,late,full}}\ntitle: h1\n")
    assert (done.status, titles(done)) == (0, ["other", "last", "late", "full"])
    assert done.records[0]["_url"] == f"{site.url}/other"
    assert "stub" in run(f"curl {site.url}/meta\nh1\n").out


def shop(site, answer):
    """Its session begins only at /finish, and a guest gets another title."""
    site.routes = {
        "/in": form("/session"),
        "/session": answer,
        "/relay": SENT_AT_LOAD,
        "/finish": redirect("/rope", **{"Set-Cookie": "sid=1; Path=/"}),
        "/rope": {"if": {"sid=1": {"main": "<h1>member"}}, "else": {"main": "<h1>guest"}},
    }
    return f"\ncurl {site.url}/rope\ntitle: h1\n"


@pytest.mark.parametrize(
    ("answer", "lines"),
    [
        ({"body": "", "headers": {"Refresh": "4;url=/relay"}}, STEPS),
        (meta("3; url=/finish") + "<p class=thanks>Thank you", f"{STEPS}expect .thanks\n"),
        (SENT_AT_LOAD, f"{STEPS}submit\n"),
        (SENT_AT_LOAD, None),
    ],
)
def test_a_login_goes_on_to_its_end(answer, lines, site, run):
    block = shop(site, answer)
    login = f"login curl {site.url}/in\n{lines}" if lines else f"login curl {site.url}/session -d pw=1\n"
    assert titles(run(login + block)) == ["member"]
    assert len(site.asked("/finish")) == 1


def test_a_login_passes_a_form_that_sends_itself_before_its_first_step(site, run):
    block = shop(site, SENT_AT_LOAD)
    site.routes["/start"] = SENT_AT_LOAD.replace("/finish", "/in")
    assert titles(run(f"login curl {site.url}/start\n{STEPS}{block}")) == ["member"]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (meta("0; url=/rope") + "Wrong password", "refused"),
        (meta("0; url=/in"), "still asks"),
        (SENT_AT_LOAD.replace("/finish", "/session"), "only sent it on"),
    ],
)
def test_a_login_that_is_sent_on_can_still_fail(answer, said, site, run):
    done = run(f"login curl {site.url}/in\n{STEPS}{shop(site, answer)}")
    assert (done.status, done.out) == (1, "") and said in done.err


@pytest.mark.browser
def test_a_browser_waits_for_a_late_refresh_on_a_sign_on_host(sites, run):
    site, other = sites(), sites()
    block = shop(site, None)
    site.routes["/in"] = redirect(f"{other.url}/in")
    other.routes = {"/in": form("/session"), "/session": meta(f"2; url={site.url}/relay")}
    done = run(f"login browser {site.url}/in --sign-on {other.address}\n{STEPS}{block}")
    assert titles(done) == ["member"], done


@pytest.mark.browser
def test_a_browser_does_not_read_a_page_that_is_about_to_refresh(site, run):
    site.routes = {"/": meta("1; url=/other") + "<h1>stub", "/other": "<h1>other"}
    done = run(f"browser {site.url}/\ntitle: h1\n\nbrowser {site.url}/\nwait h1\ntitle: h1\n")
    assert titles(done) == ["other", "other"], done


@pytest.mark.browser
def test_a_browser_is_not_sent_on_to_log_out(site, run):
    block = shop(site, {"body": meta("0; url=/logout") + "Welcome", "headers": {"Set-Cookie": "sid=1"}})
    done = run(f"login browser {site.url}/in\n{STEPS}{block}")
    assert (titles(done), site.asked("/logout")) == (["member"], []), done


@pytest.mark.parametrize(
    ("start", "url", "is_allowed"),
    [
        ("https://www.shop.co.uk", "https://id.eu.shop.co.uk", True),
        ("http://shop.test:8080", "http://id.shop.test:8080", True),
        ("http://shop.test:8080", "https://id.shop.test", True),
        ("https://shop.test", "https://login.example", True),
        ("https://shop.test", "https://id.shop.test:8443", False),
        ("https://shop.test", "http://id.shop.test", False),
        ("https://shop.test", "http://login.example", False),
        ("https://shop.test", "https://evil.login.example", False),
        ("https://shop.co.uk", "https://other.co.uk", False),
        ("https://ann.github.io", "https://bob.github.io", False),
        ("http://10.1.0.1", "http://10.2.0.1", False),
    ],
)
def test_where_a_password_may_go(start, url, is_allowed):
    session = BlockSession(SharedValues({}), {}, CookieJar())
    client = Client(RequestOptions(sign_on=(("login.example", None),)), session, start)
    assert not client.may_send_password(url)
    session.is_login = True
    assert client.may_send_password(url) == is_allowed


def test_the_refusal_offers_the_option_that_lifts_it(sites, run):
    site, other = sites(), sites()
    block = shop(site, None)
    site.routes["/in"] = form(f"{other.url}/session")
    other.routes = {"/session": redirect(f"{site.url}/finish")}
    done = run(f"login curl {site.url}/in\n{STEPS}{block}")
    assert (done.status, other.seen) == (1, []) and f"--sign-on {other.address} " in done.err
    assert titles(run(f"login curl {site.url}/in --sign-on {other.address}\n{STEPS}{block}")) == ["member"]
    for line in (f"curl {site.url}/ --sign-on a.test\ntitle: h1", f"login curl {site.url}/ --sign-on 'a b/c'"):
        done = run(f"{line}\n{block}")
        assert done.status == 2 and "--sign-on" in done.err


@pytest.mark.parametrize(("start", "turns_away"), [("/login", "redirect"), ("/login", "401"), ("/list", "form")])
def test_a_login_is_skipped_while_the_session_in_its_file_lasts(start, turns_away, site, run):
    members = Members(site, turns_away=turns_away)
    spec = members.login(f"{start} -b jar -c ./jar") + members.listing("title: h1")
    for logins, lasts in ((1, 100), (1, 0), (2, 2), (3, 0)):
        done = run(spec)
        assert (done.status, len(done.records), len(members.passwords)) == (0, 3, logins), done
        assert all(title.startswith("Item") for title in titles(done))
        members.left = dict.fromkeys(members.left, lasts)


def test_a_saved_session_must_show_itself_where_guests_get_pages_too(site, run):
    spec = f"login curl {site.url}/in -b jar -c jar\n{STEPS}{shop(site, redirect('/finish'))}"
    site.routes["/in"] = {"if": {"sid=1": redirect("/rope")}, "else": form("/session")}
    assert [titles(run(spec)) for _ in range(2)] == [["member"]] * 2
    assert len(site.asked("/session")) == 1

    site.routes["/in"] = form("/session")
    site.routes["/finish"] = redirect("/rope", **{"Set-Cookie": "sid=2; Path=/"})
    site.routes["/rope"]["if"] = {"sid=2": {"main": "<h1>member"}}
    assert titles(run(spec)) == ["member"]
