"""Logins: that they prove themselves, renew, never repeat a refused password, and keep their secrets."""

from urllib.parse import parse_qsl

import pytest
from members import ENV, PASSWORD, STEPS, Members, data, form

import declarative

QUICK = ("--set", "DECLARATIVE_RETRY_PAUSE=0.01")


@pytest.fixture
def run(cli, browser_options):
    def run(spec, *options, env=ENV):
        return cli(cli.write("s.pipet", spec), "--jsonl", *QUICK, *browser_options, *options, env=env, timeout=60)

    return run


def values(done, name):
    assert done.status == 0, done
    return [record[name] for record in done.records]


def numbers(count):
    return [str(n) for n in range(count)]


@pytest.mark.parametrize("turns_away", ["redirect", "form", "403", "401"])
def test_sessions_that_end_every_few_requests_lose_no_page(turns_away, site, run):
    members = Members(site, lasts=3, items=30, turns_away=turns_away)
    assert values(run(members.login() + members.listing()), "price") == numbers(30)
    assert len(members.passwords) == 11


def test_a_session_of_one_request_is_enough(site, run):
    members = Members(site, lasts=1, items=10)
    assert values(run(members.login() + members.listing()), "price") == numbers(10)


def test_a_form_at_the_pages_own_url_is_no_data_though_the_lines_match_it(site, run):
    members = Members(site, lasts=4, items=9, turns_away="form")
    done = run(members.login("/list") + members.listing("title: h1"))
    assert values(done, "title") == [f"Item {n}" for n in range(9)]


def test_a_redirect_to_the_page_that_showed_the_form_is_not_the_login(site, run):
    members = Members(site, turns_away="form")
    site.routes["/all"] = {"status": 301, "headers": {"Location": "/list"}}
    assert values(run(members.login("/list") + f"curl {site.url}/all\ntitle: h1\n"), "title") == ["Items"]
    assert len(members.passwords) == 1


def test_a_page_that_is_closed_to_us_costs_one_login(site, run):
    members = Members(site, items=20)
    site.routes["/item/2"] = {"status": 401}
    done = run(members.login() + members.listing())
    assert (done.status, len(members.passwords), len(site.asked("/item/2"))) == (1, 2, 2)
    assert done.err.count("401") == 1 and "/item/2" in done.err


def test_no_second_renewal_until_a_page_has_succeeded(site, run):
    members = Members(site, lasts=0, items=12)
    done = run(members.login() + f"curl {site.url}/item/[0-11]\nprice: .price\n")
    assert (done.status, len(members.passwords)) == (1, 2)


def test_a_password_that_is_refused_in_a_renewal_ends_the_run_and_the_watch(site, run):
    members = Members(site, lasts=2, items=20)

    def change_password(handler):
        members.password = "another"
        return {"main": '<p class="price">0</p>'}

    members.add("/item/0", change_password)
    done = run(members.login() + f"curl {site.url}/item/[0-19]\nprice: .price\n", "--interval", "1")
    assert done.status == 1 and "Wrong password." in done.err and "--interval stops" in done.err
    assert members.passwords.count(PASSWORD) - len(site.asked("/home")) == 1


REFUSALS = {
    "the form again": (form(notice='<p class="error">Nope.</p>'), "Nope."),
    "with a 403": (form(notice='<p role="alert">Nope.</p>') | {"status": 403}, "Nope."),
    "a message alone": ({"main": 'Invalid user name or password. <a href="/login">Back</a>'}, "Invalid user name"),
    "a 404": (data({"message": "No such user"}, 404), "No such user"),
    "a false flag": (data({"success": False, "message": "Nope."}), "Nope."),
    "a bot check": ("<title>Just a moment...</title>", "Just a moment"),
}


@pytest.mark.parametrize("how", REFUSALS)
def test_a_refused_password_is_sent_once(how, site, run):
    members = Members(site)
    answer, words = REFUSALS[how]
    site.routes["/login"] = lambda handler: answer if handler.command == "POST" else form()
    done = run(members.login().replace("/login", "/login --retry 3") + members.listing(), "--interval", "1", "-v")
    assert done.status == 1 and "the login failed" in done.err and words in done.err
    assert [request["method"] for request in site.seen] == ["GET", "POST"]
    assert "Cups" not in done.err


def test_a_refusal_before_the_steps_stops_a_watch(site, run):
    members = Members(site)
    login = f"login curl {site.url}/token -d pw=wrong\nclick a\n\n"
    assert "No such key" in run(login + members.listing(), "--interval", "1").err
    assert members.passwords == ["wrong"]


def test_an_unproven_login_that_opens_nothing_stops_a_watch(site, run):
    members = Members(site)
    site.routes["/login"] = lambda handler: {"main": "Falsch."} if handler.command == "POST" else form()
    assert "--interval stops" in run(members.login() + members.listing(), "--interval", "1").err


@pytest.mark.parametrize("first", [{"main": "Back soon"}, {"status": 503}])
def test_a_watch_goes_on_if_no_password_was_sent(first, site, cli):
    members = Members(site)
    site.routes["/start"] = [first, form()]
    login = f"login curl {site.url}/start\nlet csrf: [name=csrf]::attr(value)\n\n"
    login += f"login curl {site.url}/login -d 'csrf={{{{csrf}}}}&pw={{{{env.PW}}}}'\n\n"
    cli.write("s.pipet", login + members.listing())
    watch = cli.start("s.pipet", "--jsonl", "--interval", "0.1", "--set", "RETRY_TIMES=0", env=ENV)
    assert b'"price"' in watch.stdout.readline()


def test_a_members_page_may_offer_a_new_password(site, run):
    members = Members(site)
    members.add("/home", {"main": "<form><input type=password name=new><input type=password name=again></form>"})
    assert values(run(members.login() + members.listing()), "price") == numbers(3)


def test_steps_that_meet_the_login_renew_the_session(site, run):
    members = Members(site, lasts=2, turns_away="form")
    members.add("/search", {"main": '<form action="/item/1"><input name="q"></form>'})
    done = run(members.login() + f"curl {site.url}/search?[1-3]\nfill q tea\nsubmit\nprice: .price\n")
    assert values(done, "price") == ["1"] * 3


def test_a_second_password_that_is_refused_is_not_sent_again(site, run):
    members = Members(site)
    members.add("/vault", {"main": '<form method="post"><input type="password" name="pin"></form>'})
    done = run(members.login() + f"curl {site.url}/vault\nfill pin 98765\nsubmit\nprice: .price\n")
    assert done.status == 1 and [request["body"] for request in site.asked("/vault")] == ["", "pin=98765"]


def test_a_form_that_pages_gets_the_new_sessions_token(site, run):
    members = Members(site, lasts=3)

    def results(handler):
        sent, token = dict(parse_qsl(handler.body)), str(len(members.passwords))
        if sent and sent["csrf"] != token:
            return {"status": 403}
        page = int(sent.get("page", 0))
        button = f'<button name="page" value="{page + 1}">On</button>' if page < 7 else ""
        return {"main": f'<h2>{page}</h2><form method="post"><input type="hidden" name="csrf" value="{token}">{button}'}

    members.add("/results", results)
    done = run(members.login() + f"curl {site.url}/results\nrows: h2\n  n: ::text\n> submit button\n")
    assert values(done, "n") == numbers(8)


PAGED_APIS = {
    "header": "'URL/api?x' -H 'X-Token: {{token}}'\nLINES> header=Link\n",
    "link": "'URL/api?token={{token}}'\nLINES> header=Link\n",
    "query": "'URL/api?user={{user}}&token={{token}}&page=0'\nLINES> ?page+=1\n",
    "body": """URL/api --json '{"token": "{{token}}", "page": 0}'\nLINES> body.page+=1\n""",
}


def api_spec(members, how):
    block = PAGED_APIS[how].replace("URL", members.url).replace("LINES", "items: items\n  n: n\n")
    return f"{members.token_login()}curl {block}"


@pytest.mark.parametrize(("how", "tokens"), [*((how, "t0ken+{:04}/=") for how in PAGED_APIS), ("query", "t{}")])
def test_next_pages_get_the_new_token(how, tokens, site, run):
    members = Members(site, lasts=2, items=13, tokens=tokens)
    done = run(api_spec(members, how), "-v")
    assert values(done, "n") == list(range(13))
    assert "t0ken" not in done.out + done.err and "Cups" not in done.err


def test_a_mistyped_let_does_not_show_the_token_that_it_missed(site, run):
    members = Members(site)
    done = run(api_spec(members, "header").replace("let token: token", "let token: tokne"))
    assert "s.pipet:2: the login failed" in done.err and '"token, user"' in done.err and "s3ssion" not in done.err


def test_requests_built_from_rows_get_the_new_token(site, run):
    members = Members(site, lasts=2, items=2)
    row = f"  >> curl '{site.url}/api?row={{{{n}}}}'\n    first: items.0.n\n"
    spec = f"{members.token_login()}curl {site.url}/api -H 'X-Token: {{{{token}}}}'\nitems: items\n  n: n\n{row}"
    assert values(run(spec), "first") == [0, 0]


@pytest.mark.parametrize("how", PAGED_APIS)
def test_the_cache_outlives_the_session(how, site, run, cli):
    members = Members(site, items=5)
    spec = api_spec(members, how)
    first = run(spec, "--cache", "c")
    site.seen.clear()
    assert run(spec, "--cache", "c").out == first.out
    assert run(spec, "--cache", "c", "--offline").out == first.out
    assert values(first, "n") == list(range(5)) and [request["path"] for request in site.seen] == ["/token"]
    assert run(spec, "--cache", "c", "--offline", env={"PW": "another user's"}).status == 1
    assert not any(b"s3ssion" in file.read_bytes() for file in cli.folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("option", ["--changes", "--new-only"])
def test_a_new_session_is_no_news(option, site, run, cli):
    members = Members(site, tokens="s3ssion{:09}")

    def listing(handler):
        return {"main": f'<ul class="items"><li><a href="/item/1?{handler.headers["Cookie"]}">1</a></ul>'}

    members.add("/list", listing)
    spec = members.login() + members.listing()
    first, second = run(spec, option), run(spec, option)
    assert (first.status, second.status, second.out, len(members.passwords)) == (0, 0, "", 2)
    assert "s3ssion" not in first.out + first.err
    assert not any(b"s3ssion" in file.read_bytes() for file in cli.folder.rglob("*") if file.is_file())


def test_each_shard_logs_in(site, run):
    members = Members(site, items=8)
    spec = members.login() + f"curl {site.url}/item/[0-7]\nprice: .price\n"
    found = [price for shard in ("1/2", "2/2") for price in values(run(spec, "--shard", shard), "price")]
    assert sorted(found) == numbers(8)


def test_another_site_gets_neither_cookie_nor_token(site, sites, run):
    members, other = Members(site), sites({"/": {"main": '<p class="price">9</p>'}})
    site.routes["/out"] = {"main": f'<ul><li class="it"><a href="{other.url}/">x</a></ul>'}
    block = f"curl {site.url}/out -H 'X-Token: {{{{token}}}}'\nitems: .it\n  >> a\n    price: .price\n"
    assert values(run(members.login() + members.token_login() + block), "price") == ["9"]
    assert "s3ssion" not in str(other.seen)


def test_a_later_form_cannot_pass_the_password_on(site, sites, run):
    other = sites()
    echo = f'<form method="post" action="{other.url}/"><input type="hidden" name="p" value="tea &amp; Cups+99"></form>'
    site.routes = {"/start": form("/second"), "/second": {"main": echo}}
    done = run(f"login curl {site.url}/start\n{STEPS}submit\n\ncurl {site.url}/\nx: h1\n")
    assert "would send a secret" in done.err and not other.seen


def test_a_login_works_from_python_and_under_scrapy(site, cli, monkeypatch):
    members = Members(site, lasts=2)
    spec = members.login() + members.listing()
    monkeypatch.setenv("PW", PASSWORD)
    assert [record["price"] for record in declarative.run(spec, jsonl=True)] == numbers(3)
    done = cli.scrapy("-a", f"spec={cli.write('s.pipet', spec)}", "-o", "-:jsonl", "-L", "DEBUG", env=ENV)
    assert values(done, "price") == numbers(3) and "Cups" not in done.err and "s3ssion" not in done.err


@pytest.mark.browser
def test_a_browser_logs_in_again(site, run):
    members = Members(site, lasts=3, items=4, turns_away="form")
    done = run(members.login(kind="browser") + members.listing("title: h1", kind="browser"))
    assert values(done, "title") == [f"Item {n}" for n in range(4)]


@pytest.mark.browser
def test_a_browser_sends_a_refused_password_once(site, run):
    members = Members(site)
    done = run(members.login(kind="browser") + members.listing(), "--interval", "1", env={"PW": "n0t-this"})
    assert "Wrong password." in done.err and members.passwords == ["n0t-this"]


def test_a_small_number_from_a_login_is_not_masked_in_urls(cli, site):
    site.routes = {"/in": '{"id": 42, "token": "tok-abcdef"}', "/item/42": "<h1>Awl"}
    login = f"login curl {site.url}/in -d a=1\nlet user: id\nlet token: token\n"
    cli.write("s.pipet", f"{login}\ncurl {site.url}/item/42?t={{{{token}}}}\nname: h1\n")
    assert cli("s.pipet", "--jsonl").records == [{"name": "Awl", "_url": f"{site.url}/item/42?t={{{{token}}}}"}]
