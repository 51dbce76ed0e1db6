"""Notifications that a person can read, and changes as a table or through a template."""

import json
import random

import pytest

from declarative.output.readable import ReadableChange, difference_as_html, difference_as_text, link_of, percentage

RUN = ("s.pipet", "--changes", "--key", "sku")
TEXT = "Picked by hand in spring, rolled and fired on the estate, and packed within a week for the voyage to Europe."


def card(sku, price, name="Sencha", link="/tea"):
    return f'<li><b>{sku}</b><a href="{link}">{name}</a><i>{price}</i>'


@pytest.fixture
def shop(cli, site):
    site.routes = {"/": card("A", 10) + card("B", 20), "/hook": "ok"}
    lines = "rows: li\n  sku: b\n  name: a\n  price: i | @number\n  url: a::attr(href) | @url\n"
    cli.write("s.pipet", f"curl {site.url}/ -H 'X-Key: {{{{env.KEY}}}}'\n{lines}")
    cli.env["KEY"] = "hunter2<&>hunter2"
    return site


@pytest.mark.parametrize(
    ("old", "new", "share"),
    [
        (1108.51, 886.81, "-20%"),
        (8, 8.2, "+2.5%"),
        (100, 0.4, "-99.6%"),
        (-10, -5, "+50%"),
        (1000, 1000.5, "+0.05%"),
        ("$9.20", "$8.00", "-13%"),
        ("1 299,50 €", "999,50 €", "-23%"),
        (0, 5, ""),
        (5, None, ""),
        (True, False, ""),
        ("$5", "€5.50", ""),
        ("2024-01-05", "2024-02-05", ""),
        ("Model 3 Long Range", "Model 5 Long Range", ""),
        (10**400, 1, ""),
    ],
)
def test_a_percentage_is_given_only_where_it_has_a_meaning(old, new, share):
    assert percentage(old, new) == share


@pytest.mark.parametrize(
    ("own", "page", "link"),
    [
        ("/p/1", "https://shop.example/all?key={{env.KEY}}", "https://shop.example/p/1"),
        ("../p/1", "https://shop.example/a/b/", "https://shop.example/a/p/1"),
        ("teas/assam.html", "https://shop.example/a/", "https://shop.example/a/teas/assam.html"),
        ("N/A", "https://shop.example/a/", "https://shop.example/a/"),
        ("other.example/a.html", "https://shop.example/a/", "https://shop.example/a/"),
        ("javascript:a/b.html", "https://shop.example/a/", "https://shop.example/a/"),
        ("./1", "https://shop.example/{{env.KEY}}/", ""),
        ("/p/1", "file:///shop.html", ""),
    ],
)
def test_a_relative_link_starts_at_the_page_that_has_it(own, page, link):
    assert link_of({"url": own, "_url": page}) == link


def test_a_long_text_shows_only_the_changed_words():
    new = TEXT.replace("a week", "two <days>")
    assert (
        difference_as_text(TEXT, new) == "… estate, and packed within [a week → two <days>] for the voyage to Europe."
    )
    assert "<del>a week</del> <ins>two &lt;days&gt;</ins>" in difference_as_html(TEXT, new)
    assert difference_as_text(TEXT, f"New! {TEXT}") == "[+ New!] Picked by hand in …"
    assert (
        difference_as_text("茶" * 50 + "红" + "叶" * 50, "茶" * 50 + "绿" + "叶" * 50)
        == "… 茶茶茶茶[红 → 绿] 叶叶叶叶…"
    )


def test_any_difference_is_one_short_line():
    chance, words = random.Random(1), [*TEXT.split(), "\n", "\x1b[2J", "x" * 500, "<b>"]
    for _ in range(200):
        old, new = (" ".join(chance.choices(words, k=chance.choice([0, 3, 40, 400]))) for _ in "ab")
        change = {"change": "changed", "old": {"v": old}, "new": {"v": new}, "fields": ["v"]}
        line = ReadableChange.of(change, (), ()).as_line()
        assert len(line) < 4000 and line.isprintable()


def test_a_webhook_gets_lines_and_a_mailbox_a_table_with_links(cli, shop, inbox):
    run = (*RUN, "--notify", f"json://{shop.address}/hook", "--notify", inbox.url)
    cli(*run)
    shop.routes["/"] = card("A", 8) + card("C", 1, "&lt;img src=x&gt; hunter2&lt;&amp;&gt;hunter2", "/c")
    done = cli(*run)
    first, second = (json.loads(request["body"]) for request in shop.asked("/hook"))
    assert (first["title"], first["message"].count("\n")) == ("s.pipet: watching 2 records", 0)
    assert second["title"] == inbox[1]["Subject"] == "s.pipet: 1 changed, 1 added, 1 removed"
    assert second["message"].splitlines()[:2] == [
        "~ A (Sencha)  price: 10 → 8 (-20%)",
        f"+ C (<img src=x> {{{{env.KEY}}}})  price: 1, url: {shop.url}/c",
    ]
    assert done.out.startswith("~ A  price: 10 → 8\n")
    html = inbox[1].get_body(["html"]).get_content()
    assert "<table" in html and f'<a href="{shop.url}/tea"><b>Sencha</b></a>' in html and "&lt;img" in html
    assert "Sencha" in inbox[1].get_body(["plain"]).get_content()
    assert "hunter2" not in html + done.out


def test_changes_as_a_table_and_through_a_template(cli, shop):
    cli(*RUN)
    shop.routes["/"] = card("A", 8) + card("B", 20)
    head, _, row = cli(*RUN, "--table", "--show", "name").out.splitlines()
    assert head.split() == ["change", "key", "record", "field", "old", "new"]
    assert row.split() == ["changed", "A", "Sencha", "price", "10", "8"]
    shop.routes["/"] = card("A", 7) + card("B", 20)
    cli.write("t.tpl", "{{range .}}{{.new.sku}} now costs {{.new.price}}\n{{end}}")
    assert cli(*RUN, "--template", "t.tpl", "--notify", f"json://{shop.address}/hook").out == "A now costs 7\n"
    assert json.loads(shop.asked("/hook")[0]["body"])["message"] == "A now costs 7"


def test_a_table_of_changes_shows_a_zero(cli, shop):
    cli(*RUN)
    shop.routes["/"] = card("A", 0) + card("B", 20)
    row = cli(*RUN, "--table", "--show", "price").out.splitlines()[-1]
    assert row.split() == ["changed", "A", "0", "price", "10", "0"]
