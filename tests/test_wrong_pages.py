"""Any one page of a crawl is swapped for a wrong one. The run gives all the records, or fails and changes nothing.

A seed picks the page for each kind of wrong page. WRONG_PAGES=all in the environment tries every page, in every way.
"""

import json
import os
from itertools import product
from random import Random

import pytest
from teashop import LANGUAGES, PAGING, TeaShop, each, names_and_prices

JSON = "application/json"
LOGIN_FORM = '<h1>Sign in</h1><form method="post"><input name="user"><input name="pass" type="password"></form>'
WRONG_PAGES = {
    "bot check": {"body": "<!doctype html><title>One moment</title><h1>One moment</h1><p>Checking your browser</p>"},
    "maintenance": {"body": "<html><body><h2>Back soon</h2><p>We are repainting the shop.</p></body></html>"},
    "login form": {"main": LOGIN_FORM},
    "redirect to a login": {"status": 302, "headers": {"Location": "/signin"}},
    "error object": {"body": json.dumps({"error": "quota used up"}), "type": JSON},
    "other object": {"body": json.dumps({"message": "Slow down", "code": 88}), "type": JSON},
    "plain text": {"body": "upstream connect error", "type": "text/plain"},
    "empty body": {"body": ""},
    "forbidden": {"status": 403, "body": "<h1>Forbidden</h1>"},
    "outage": {"status": 503, "body": "<h1>Unavailable</h1>"},
}
# A run in Chromium costs as much as twenty others.
KINDS_IN_A_BROWSER = 2
QUICK_RETRIES = ("--set", "DECLARATIVE_RETRY_PAUSE=0.001")


def trials(crawl):
    """Each is a kind of wrong page, the page that it replaces, whether it lasts, and whether the run is a watch."""
    kinds = list(WRONG_PAGES)
    if "+=" in crawl.text:
        kinds.remove("empty body")  # which is how some sites end their counted pages
    if os.environ.get("WRONG_PAGES") == "all":
        return list(product(kinds, crawl.pages, (True, False), (True, False)))
    chance = Random(crawl.text)
    if crawl.needs_browser:
        kinds = chance.sample(kinds, KINDS_IN_A_BROWSER)
    return [(kind, chance.choice(crawl.pages), chance.random() < 0.8, chance.random() < 0.4) for kind in kinds]


def once(answer):
    answers = iter([answer])
    return lambda: next(answers, None)


@each(LANGUAGES | PAGING)
def test_a_wrong_page_never_costs_data(crawl, cli, site, browser_options):
    shop = TeaShop(site)
    site.routes["/signin"] = {"main": LOGIN_FORM}
    command = [*crawl.arguments(cli, site), "-O", "out.jsonl", *QUICK_RETRIES, *browser_options]
    watch = [*command, "--changes"]
    first = cli(*watch)
    assert (first.status, first.err) == (0, "")
    good = cli.read("out.jsonl")
    assert names_and_prices(map(json.loads, good.splitlines())) == shop.records()

    faults = []
    for kind, page, lasts, is_watch in trials(crawl):
        shop.swapped = {page: WRONG_PAGES[kind] if lasts else once(WRONG_PAGES[kind])}
        done = cli(*(watch if is_watch else command))
        # A run that succeeds has written the same records again, and one that fails has written none.
        is_safe = cli.read("out.jsonl") == good and not done.out.strip()
        if not is_safe or done.status not in ((1,) if lasts else (0, 1)):
            faults.append(f"{kind} as {page}, {lasts=}, {is_watch=}: {done}")
            cli.write("out.jsonl", good)
    if faults:
        pytest.fail(f"{len(faults)} trials went wrong:\n" + "\n".join(faults), pytrace=False)

    shop.swapped = {}
    last = cli(*watch)
    assert (last.status, last.out.strip()) == (0, ""), "a failed run has changed the state"
