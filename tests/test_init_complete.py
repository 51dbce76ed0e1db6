"""`declarative init` keeps every value, changes none, says what it did, and follows examples."""

import json
from pathlib import Path

import pytest
from made_up import HOST, Site, card, each, framed, words
from test_init import listing, table
from test_init_things import BUY, LD, NEWS, RELATED, STORY, linked_data, record_of, shop, sitemap

from declarative.authoring.init import listings, trial
from declarative.authoring.init.listings.groups import RowGroup
from declarative.authoring.init.markup.outline import outline
from declarative.base.responses import Response
from declarative.extraction.documents import parse

TOWNS = ["Leeds centre", "York", "Hull docks", "Bath", "Ely", "Ripon"]


def proposed(body, lang="en", **examples):
    site = Site(f'<html lang="{lang}">' + framed(body))
    proposal = site.propose(**examples)
    return proposal, site.run(proposal.spec)


def records_of(body, lang="en", **examples):
    return proposed(body, lang, **examples)[1]


def notes_of(proposal):
    return " ".join(note.message for note in proposal.diagnostics)


def home(i, more=""):
    return (
        f'<div class=home><img src="/{i}.jpg"><h3><a href="/h/{i}">Home {words(i, 1)}</a></h3>'
        f"<b class=price>£{i + 1}00</b>{more}</div>"
    )


def test_every_text_that_varies_is_kept_and_no_constant_one():
    def more(i):
        button = "Book now" if i % 2 else "Join the list"
        return f"<p>{TOWNS[i]}</p><p>{i + 2} bedrooms</p><p class=category>Homes</p><button>{button}</button>"

    record = records_of(each(lambda i: home(i, more(i)), 6))[0]
    assert list(record.items())[3:] == [
        *{"price": 100, "text": "Leeds centre", "bedrooms": 2, "button": "Join the list"}.items()
    ]


def test_like_parts_that_some_rows_lack_are_told_apart_by_what_they_hold():
    def more(i):
        return (
            f"<div>{f'<p>{i + 2} beds</p>' * (i % 3 > 0)}{f'<p>{i + 2} baths</p>' * (i % 2)}<p>{i + 5}0 sqm</p></div>"
        )

    records = records_of(each(lambda i: home(i, more(i)), 6))
    assert [(record["beds"], record["baths"], record["sqm"]) for record in records[:4]] == [
        *[(None, None, 50), (3, 3, 60), (4, None, 70), (None, 5, 80)]
    ]


def test_further_links_are_kept_and_rephrased_values_are_not():
    def more(i):
        return f'<a href="/plans/{i}.pdf">Plan</a><button>Save Home {words(i, 1)} for later</button>'

    assert list(records_of(each(lambda i: home(i, more(i)), 6))[1].values())[3:] == [200, f"{HOST}/plans/1.pdf"]


def addresses(record):
    values = [item for value in record.values() for item in (value if isinstance(value, list) else [value])]
    return {value.removeprefix(HOST) for value in values if str(value).startswith(("http", "javascript"))}


@pytest.mark.parametrize(
    "links",
    [
        lambda i: [f"/file?home={i}&type={kind}" for kind in range(i % 4)],
        lambda i: ["/tour.mp4"] * (i == 7),
        lambda i: ["/offers"] * (i % 2),
        lambda i: [f"/open?url=https://files.example/{i}.pdf"],
    ],
    ids=["that differ in their query", "of one row", "that some rows share", "that carry an address"],
)
def test_every_link_of_a_row_is_in_its_record(links):
    def more(i):
        return "".join(f'<div><a href="{link}">File</a></div>' for link in links(i))

    records = records_of(each(lambda i: home(i, more(i)), 12))
    assert list(map(addresses, records)) == [{f"/{i}.jpg", f"/h/{i}", *links(i)} for i in range(12)]


def test_a_column_with_several_links_is_a_list():
    def row(i):
        files = each(lambda j: f'<a href="/{i}-{j}.pdf">Part {j}</a> ', 1 + (i == 4))
        return f"<td>{words(i, 2)}<td>{files}"

    records = records_of(table("<tr><th>Town<th>Agenda", row, 6))
    assert [len(record["agenda_urls"]) for record in records] == [1, 1, 1, 1, 2, 1]


def test_one_mistyped_link_leaves_the_others_whole():
    records = records_of(each(lambda i: home(i, f'<a href="{f"/t/{i}" if i else "http://["}">Tickets</a>'), 4))
    assert [record["link"] for record in records[:2]] == [None, f"{HOST}/t/1"]


def test_a_scripts_button_is_no_link():
    def more(i):
        return f'<a class=tickets href="{f"/t/{i}" if i % 3 else "javascript:void(0)"}">Tickets</a>'

    records = records_of(each(lambda i: home(i, more(i)), 6))
    assert [addresses(record) - {f"/{i}.jpg", f"/h/{i}"} for i, record in enumerate(records[:2])] == [set(), {"/t/1"}]


def test_a_number_that_one_row_has_in_a_place_of_its_own():
    records = records_of(each(lambda i: home(i, "<div><div><i>Only 3 left</i></div></div>" * (i == 17)), 40))
    assert ["Only 3 left" in record.values() for record in records] == [i == 17 for i in range(40)]


@pytest.mark.parametrize(
    ("day", "values"),
    [
        ("<div><b>Sa</b> <b>{}</b> <b>Okt</b></div>", {"date": "Sa 12 Okt"}),
        ("<div><b>Sa</b><b>{}</b><b>Okt</b></div>", {"weekday": "Sa", "day": 12, "month": "Okt"}),
        ("<div><b>24</b><b>Dec</b></div>", {"day": 24, "month": "Dec"}),
        ('<time datetime="2026-10-{0}">{0}. – 31. Okt</time>', {"date": "12. – 31. Okt"}),
        ("<div><b>{}</b>/<b>10</b></div>", {"date": "12/10"}),
        (
            "<div><b>Doors</b> <b>19:{0}</b> <b>Show</b> <b>20:{0}</b></div>",
            {"doors_time": "19:12", "show_time": "20:12"},
        ),
        ("<div><b>9:{}</b> <b>P.M.</b></div>", {"time": "9:12 P.M."}),
    ],
    ids=["with spaces", "without", "the same in all rows", "a range", "in digits", "two hours", "an hour"],
)
def test_a_day_or_an_hour_in_pieces(day, values):
    record = records_of(each(lambda i: home(i, day.format(11 + i)), 6))[1]
    assert dict(list(record.items())[4:]) == values


def test_months_and_days_above_the_rows():
    def month(name, start):
        return f"<h2>{name} 2026</h2>" + each(lambda d: f"<h3>Fr {d + 1}</h3>{each(card, 2, start + 2 * d)}", 3)

    record = records_of(month("Oktober", 0) + month("November", 6), "de")[8]
    assert (record["month"], record["date"]) == ("November 2026", "Fr 2")


def test_the_one_month_above_rows_that_give_only_their_day():
    records = records_of("<h2>Oktober 2026</h2>" + each(lambda i: home(i, f"<p>Fr {i + 11}., 20 Uhr</p>"), 6), "de")
    assert [record["month"] for record in records] == ["Oktober 2026"] * 6


def test_a_day_before_a_link_is_a_field_of_its_own():
    rows = each(lambda i: f'<li>{i + 1}. Mai 2026 <a href="/e/{i}">Fest in {TOWNS[i]}</a>', 6)
    assert records_of(f"<ul>{rows}</ul>", "de")[1] == {
        "date": "2026-05-02",
        "title": "Fest in York",
        "url": f"{HOST}/e/1",
    }


def test_a_rows_days_are_a_list_whatever_their_weekdays():
    def day(i, j):
        return (
            f"<div class=shows><h4>{['Friday', 'Sunday', 'Monday'][(i + j) % 3]} {i + j + 1} May</h4><p>2{j}:00</div>"
        )

    record = records_of(each(lambda i: home(i, each(lambda j: day(i, j), 1 + i % 3)), 9))[1]
    assert list(record.items())[4:] == [("dates", ["Sunday 2 May", "Monday 3 May"]), ("times", ["20:00", "21:00"])]


def test_a_bold_paragraph_in_running_text_is_its_title():
    def row(i):
        story = each(lambda j: f"<p>{words(i + j, 25)}</p>", 1 + i % 3)
        text = f'<p>{i + 1}. Okt, 20 Uhr</p><p><b>{TOWNS[i]}</b></p>{story}<p><a href="/t/{i}">Tickets</a></p>'
        return f"<div class=frame><div class=bodytext>{text}</div></div>"

    assert [record["title"] for record in records_of(each(row, 6), "de")] == TOWNS


def test_what_lies_around_a_row_is_in_its_record():
    def row(i):
        body = f"<div class=body><h3>Walk to {TOWNS[i]}</h3><p>{words(i, 30)}</p></div>"
        return f'<article><a href="/w/{i}">{body}</a><footer><i>{i + 10}:30</i></footer></article>'

    document = parse(Response(HOST, framed(each(row, 6))))
    draft = listings.draft_for(RowGroup([box for box in outline(document) if box.word == "body"]), document)
    assert {"/w/1", "11:30"} <= set(trial.read(draft, document)[1])


def test_a_seller_is_not_the_title():
    def row(i):
        seller = f'<a href="/u/{words(i, 1)}{i}"><p data-testid=seller-name>{words(i, 1)}{i}</p></a>'
        thing = f'<img src="/{i}.jpg" alt="Mug from {TOWNS[i]}"><p>Mug from {TOWNS[i]}</p><p>${i + 1}</p>'
        return f'<div class=ad>{seller}<a href="/p/{i}">{thing}</a></div>'

    record = records_of(each(row, 6))[1]
    assert (record["title"], record["url"]) == ("Mug from York", f"{HOST}/p/1")


def column(cells, lang="en"):
    page = table("<tr><th>Town<th>Detail", lambda i: f"<td>{words(i, 2)}<td>{cells[i]}", len(cells))
    return [record["detail"] for record in records_of(page, lang)]


@pytest.mark.parametrize("lang", ["en", "de", ""])
@pytest.mark.parametrize(
    "cells",
    [
        ["S10", "S11", "S7"],
        ["1.10.", "2.10.", "14.11."],
        ["6 Aug", "7 Aug", "19 Aug"],
        ["40211 Düsseldorf", "40213 Düsseldorf", "40225 Düsseldorf"],
        ["2,3", "1", "4,5"],
        ["1.9", "1.10", "1.11"],
        ["8 pm", "9 pm", "7 pm"],
        ["12 High Street", "14 High Street", "3 High Street"],
        ["From $10", "$12", "$14"],
        ["From $10", "From $12", "From $14"],
        ["14.10", "21.10", "11.11"],
        ["19.30", "20.00", "21.15"],
        ["£10/week", "£45/month", "£12/week"],
        ["May 7, 2024, 10:00 AM - 11:30 AM", "May 8, 2024, 9:00 AM - 11:00 AM", "May 9, 2024, 1:00 PM - 2:00 PM"],
        ["7–9 June 2024", "8–10 June 2024", "1–3 July 2024"],
        ["March 2024", "April 2024", "May 2024"],
        ["7 hours", "Self-paced", "2 hours"],
    ],
    ids=lambda cells: cells[0],
)
def test_typing_changes_no_value(cells, lang):
    assert column(cells, lang) == cells


@pytest.mark.parametrize(
    ("cells", "lang", "values"),
    [
        (["3 Zimmer", "4 Zimmer", "2,5 Zimmer"], "de", [3, 4, 2.5]),
        (["May 7, 2024 6:30 pm", "May 8, 2024 12:00 am"], "en", ["2024-05-07T18:30:00", "2024-05-08T00:00:00"]),
        (["1,5", "2,0", "3,5"], "de", [1.5, 2, 3.5]),
        (["$1.50", "Sale price $2", "$3.10"], "en", [1.5, 2, 3.1]),
    ],
)
def test_only_a_unit_or_a_currency_is_lost(cells, lang, values):
    assert column(cells, lang) == values


def test_a_price_that_may_be_a_word():
    site = listing(lambda _, to: f'<a class="next" href="{to}">Next</a>' * bool(to))
    assert "\n  price: .price | @number? .\n" in site.propose().spec
    records = records_of(each(lambda i: card(i, "Free" if i == 2 else None), 5))
    assert (records[2]["price"], records[2]["price_text"], records[1]["price"]) == (None, "Free", 1.5)


def test_a_date_is_no_title_and_a_lone_price_no_old_one():
    def row(i):
        link = f'<a href="/g/{i}">{words(i, 2)}</a>'
        return f"<div class=gig><h3>Sat {i + 1} Aug</h3>{link}<i class=price-original>£{i}</i></div>"

    assert records_of(each(row, 5))[1] == {
        "date": "Sat 2 Aug",
        "title": "fjord grove",
        "url": f"{HOST}/g/1",
        "price": 1,
    }


def test_an_aria_grid_is_read_by_its_headers():
    head = "<div role=row><div role=columnheader>Town</div><div role=columnheader>Net area</div></div>"
    rows = each(lambda i: f"<div role=row><div role=gridcell>{TOWNS[i]}</div><div role=gridcell>{i}.5</div></div>", 6)
    proposal, records = proposed(f"<div role=grid><div role=rowgroup>{head}</div><div role=rowgroup>{rows}</div></div>")
    assert (len(records), records[1]) == (6, {"town": "York", "net_area": 1.5})
    assert 'column="Net area"' in proposal.spec


def programme(heading):
    return each(lambda day: f"<section>{heading(day)}<div>{each(card, 2 + day, 5 * day)}</div></section>", 3)


def test_a_day_above_the_rows_is_a_field():
    records = records_of(programme(lambda day: f"<h2>Monday {day + 1} June</h2>"))
    assert [record["date"][7] for record in records] == list("112223333")


def test_dated_lines_are_the_records_and_not_the_years_that_hold_them():
    def line(year, month):
        files = f'<a href="/{year}/{month}.pdf">Agenda</a>' * (year < 2026 or month < 2)
        return f"<li>March {month + 1}, {year} – Board {files}"

    years = each(
        lambda year: f"<div class=year><h3>{year}</h3><ul>{each(lambda m: line(year, m), 6)}</ul></div>", 3, 2024
    )
    assert len(records_of(f"<h1>Meetings</h1><p>{words(1, 150)}</p>{years}")) == 18


def test_a_close_choice_is_said():
    cups = each(lambda i: f'<li class=cup><a href="/c/{i}">Cup {i}</a><i>${i}.10</i><u>{words(i, 1)}</u>', 6)
    assert "the choice of records was close" in notes_of(proposed(f"<div>{each(card, 6)}</div><ul>{cups}</ul>")[0])
    assert not proposed(each(card, 6))[0].diagnostics


def test_a_next_link_that_is_not_confirmed_is_a_comment():
    proposal, records = proposed(each(card, 4) + '<a class=next href="/2">Next</a>')
    assert proposal.spec.endswith("\n// > a.next\n")
    assert ("remove the //" in notes_of(proposal), len(records)) == (True, 4)


def test_a_link_to_all_records_in_another_language_is_no_next_page():
    site = Site({"/list": framed(each(card, 4) + '<a class="next" href="/list?n=0">Kaikki</a>')})
    site.pages["/list?n=0"] = framed(each(card, 20).replace('">Mug', '?from=n0">Mug'))
    assert "> " not in site.propose().spec


def test_numbers_in_a_sitemaps_paths_are_wildcards():
    page = framed(f"<article>{LD(json.dumps(NEWS))}<h1>Kilns</h1>{STORY}</article>", "Kilns")
    pages = {f"/{2024 + i % 2}/0{i + 1}/post-{i}/": page for i in range(5)} | {"/about/us": framed("<h1>Us</h1>")}
    proposal = Site({"/map.xml": sitemap("urlset", "url", pages)} | pages).propose()
    assert "--match '/[0-9]*/*'\n" in proposal.spec
    assert "takes 5 of the sitemap's 6 URLs" in notes_of(proposal)


def test_the_output_file_is_new_and_the_first_records_are_shown(cli, site, tmp_path):
    site.routes = {"/": framed(each(card, 4)), "/empty": "<h1>Mugs</h1>"}
    path = tmp_path / "mugs.pipet"
    assert (cli("init", f"{site.url}/empty", "-O", str(path)).status, path.exists()) == (1, False)
    done = cli("init", site.url, "-O", str(path))
    assert (done.status, done.out) == (0, "")
    assert "4 records" in done.err
    assert "  title  Mug 1\n" in done.err
    spec, asked = path.read_text(), len(site.seen)
    again = cli("init", site.url, "-O", str(path))
    assert (again.status, path.read_text(), len(site.seen)) == (2, spec, asked)
    assert "items: .card" in spec


RECIPE = {
    "@type": "Recipe",
    "name": "Red soup",
    "author": [{"@type": "Person", "name": "Ann Lee"}, {"@type": "Person", "name": "Bo Chen"}],
    "recipeIngredient": ["1 beet", "salt"],
    "recipeInstructions": [{"@type": "HowToSection", "itemListElement": [{"text": "Boil."}, {"text": "Eat."}]}],
    "totalTime": "PT1H",
}
JOB = {
    "@type": "JobPosting",
    "title": "Potter",
    "description": "<p>Throw <b>mugs</b></p>",
    "hiringOrganization": {"@type": "Organization", "name": "Kilns Ltd"},
    "baseSalary": {"currency": "GBP", "value": {"minValue": 30000}},
}
FILM = {"@type": "Movie", "name": "Clay", "director": {"name": "Ann Lee"}, "genre": ["a", "b"], "duration": "PT2H"}


@pytest.mark.parametrize(
    ("thing", "record"),
    [
        (
            RECIPE,
            {"name": "Red soup", "authors": ["Ann Lee", "Bo Chen"], "ingredients": ["1 beet", "salt"]}
            | {"instructions": ["Boil.", "Eat."], "total_time": "PT1H"},
        ),
        (
            JOB,
            {"title": "Potter", "description": "Throw **mugs**", "hiring_organization": "Kilns Ltd"}
            | {"base_salary_currency": "GBP", "base_salary_value_min": 30000},
        ),
        (FILM, {"name": "Clay", "directors": ["Ann Lee"], "genre": ["a", "b"], "duration": "PT2H"}),
    ],
    ids=["recipe", "job", "film"],
)
def test_any_stated_thing(thing, record):
    name = thing.get("name") or thing["title"]
    article = LD(json.dumps(NEWS | {"headline": name}))
    assert record_of(f"{article}{LD(json.dumps(thing))}<h1>{name}</h1>{STORY}{RELATED}", name) == record


def test_the_owner_of_a_site_is_not_the_thing():
    store = {"@type": "Store", "name": "Mugs", "telephone": "1", "email": "a@b", "priceRange": "$", "url": HOST}
    assert len(records_of(f"{LD(json.dumps(store))}<h1>Mugs</h1>{each(card, 8)}")) == 8


def test_an_article_has_all_its_authors_and_its_own_content_element():
    head = LD(json.dumps(NEWS | {"author": RECIPE["author"]}))
    site = Site(framed(f"{head}<h1>Kilns</h1><div class=entry-content>{STORY}</div>", "Kilns"))
    spec = site.propose().spec
    assert "text: .entry-content | @markdown\n" in spec
    assert site.run(spec)[0]["authors"] == ["Ann Lee", "Bo Chen"]


def test_a_thread_with_a_pager_is_no_article():
    posts = each(lambda i: f"<div class=comment><b class=user>User {i}</b><p>{words(i, 60)}</div>", 6)
    head = LD(json.dumps(NEWS | {"@type": "BlogPosting"}))
    assert len(records_of(f'{head}<h1>Kilns</h1>{posts}<a class=next href="/?page=2">Next</a>')) == 6


def test_a_followed_page_gives_its_table_and_not_its_headings():
    def page(i):
        sizes = table("<tr><th>Size<th>Stock", lambda j: f"<td>{'SML'[j]}<td>{i + j}", 3)
        about = f"<div id=product_description><h2>Product Description</h2></div><p>{words(i, 9)}</p>"
        return framed(f"<h1>Mug {i}</h1>{about}{sizes}", f"Mug {i}")

    site = Site({"/": framed(each(card, 4))} | {f"/p/{i}": page(i) for i in range(4)})
    spec = site.propose(follow=True).spec
    assert "      size: column=Size\n" in spec
    shown = json.dumps(site.run(spec))
    assert words(2, 9) in shown
    assert '"stock": 5' in shown
    assert "Product Description" not in shown


@pytest.mark.parametrize(
    "data",
    [
        linked_data(price="20.00"),
        linked_data(offers=[{"price": 9}, {"price": 12.5}]),
        linked_data(offers={"priceSpecification": [{"price": 20, "priceType": "ListPrice"}, {"price": 12.5}]}),
    ],
    ids=["the former price", "another variant", "a list price"],
)
def test_the_price_that_is_paid(data):
    body = f"{data}<div><h1>Red mug</h1><p class=price><del>$20.00</del> <ins>$12.50</ins></p>{BUY}</div>"
    assert record_of(body)["price"] == 12.5


def test_a_price_that_cannot_be_chosen_is_left_out_with_a_note():
    body = f"<div><h1>Red mug</h1><p class=price>$12.50</p><p class=price>$17.00</p>{BUY}</div>"
    proposal, (record,) = proposed(body)
    assert "price" not in record
    assert '"$12.50" and "$17.00"' in notes_of(proposal) or '"$17.00" and "$12.50"' in notes_of(proposal)
    assert records_of(body, price="17.00")[0]["price"] == 17


def test_an_example_in_a_list_of_varying_length():
    def more(i):
        return f"<div>{each(lambda j: f'<span>{words(i + j, 1)}</span>', 1 + i % 2 + (i == 4))}</div>"

    records = records_of(each(lambda i: home(i, more(i)), 6), labels=words(6, 1))
    assert [record["labels"] for record in records[:2]] == [["amber"], ["fjord", "kelp"]]


def test_an_example_that_is_split_over_elements():
    def more(i):
        return f"<div class=when><span class=d>{i + 10}</span><span class=m>{['Mar', 'May'][i % 2]}</span></div>"

    assert records_of(each(lambda i: home(i, more(i)), 6), day="11 May")[2]["day"] == "12Mar"


@pytest.mark.parametrize("more", [{}, {"mug": "Mug 6"}])
def test_an_example_above_the_rows(more):
    records = records_of(programme(lambda day: f"<div class=stage>{TOWNS[day]}</div>"), stage="York", **more)
    assert [record["stage"][0] for record in records] == list("LLYYYHHHH")


def test_examples_overrule_an_article_and_a_list_that_only_mentions_them():
    shops = each(lambda i: f"<li><b>{TOWNS[i]}</b> <i>open till {i + 1}</i>", 4)
    mentions = each(lambda i: home(i, f"<p>{words(i, 6)} near {TOWNS[i % 6]}</p>"), 12)
    for main in (f"{LD(json.dumps(NEWS))}<h1>Kilns</h1>{STORY}", f"<div>{mentions}</div>"):
        assert [record["shop"] for record in records_of(f"{main}<ul>{shops}</ul>", shop="York")] == TOWNS[:4]


# Of the two that are left out, one has its data in another file, and one has a single record.
APPS = [p for p in Path(__file__).with_name("page_data").glob("*.html") if p.stem not in ("nuxt-static", "svelte-both")]


@pytest.mark.parametrize("path", sorted(APPS), ids=lambda path: path.stem)
def test_records_in_a_frameworks_data(path):
    text = path.read_text("utf-8")
    scripts = "".join(f"<script{part.partition('</script>')[0]}</script>" for part in text.split("<script")[1:])
    site = Site(f"<div id=app></div>{scripts}")
    assert "39.5" in json.dumps(site.run(site.propose().spec))


def test_an_address_in_place_of_a_spec_points_to_init(cli, site):
    done = cli(f"{site.url}/?a=1&b=2")
    assert (done.status, site.seen) == (2, [])
    assert f"declarative init '{site.url}/?a=1&b=2'" in done.err


def test_the_linked_start_of_a_text_is_its_title():
    rows = each(lambda i: f'<li><a href="/s/{i}"><b>{TOWNS[i]} fund</b></a> – {words(i, 20)}', 6)
    record = records_of(f"<ul>{rows}</ul>")[1]
    assert (record["title"], record["url"]) == ("York fund", f"{HOST}/s/1")
    assert words(1, 20) in record["description"]


def test_the_price_on_pages_that_were_not_read_may_be_a_word():
    pages = shop(9)
    spec = Site({"/map.xml": sitemap("urlset", "url", pages)} | pages).propose().spec
    assert "\nprice: .price | @number?\n" in spec
