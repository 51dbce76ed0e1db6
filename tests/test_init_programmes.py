"""`declarative init` finds the events of a programme, however the page lays them out."""

import json

import pytest
from made_up import HOST, each, words
from test_init_complete import records_of


def title(i):
    return f"{words(i, 2 + i % 3).title()} {'ABCDEFGHIJKLMNOPQRSTUVWXYZ'[i]}x"


def day(i):
    return f"{i + 1}. Mai 2026"


def link(i):
    return f"<a href=/e/{i}>{title(i)}</a>"


def gig(i, names="gig"):
    return f'<div class="{names}"><span class=when>{day(i)}</span><h3>{link(i)}</h3><p>{words(i, 5)}</p></div>'


def prose(count, size=60):
    return each(lambda i: f"<p>{words(i, size)}.</p>", count)


def teasers(count):
    def teaser(i):
        return (
            f"<div class=teaser><img src=/{i}.jpg><h3><a href=/n/{i}>{words(i, 4)}</a></h3><p>{words(i, 30)}</p></div>"
        )

    return f"<div class=teasers>{each(teaser, count)}</div>"


def linked_data(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


def event(i):
    return {"@type": "MusicEvent", "name": title(i), "startDate": day(i), "url": f"/e/{i}"}


def consent():
    def table(i):
        return f"<div class=service><h4>{words(i, 1)}</h4><p>{words(i, 30)}<p><b>Laufzeit</b> {i} Tage</div>"

    return f"<div id=gdpr-consent-box>{each(table, 14)}</div>"


def featured(i):
    return f"<div class=hero><img src=/{i}.jpg><h2>{link(i)}</h2><span class=when>{day(i)}</span></div>"


def cells(i):
    return f"<div class=when>{day(i)}</div><div class=what>{link(i)}</div><div class=more>{words(i, 9)}</div>"


def block(inside, names="block"):
    return f'<div class="{names}"><div class=inner>{inside}</div></div>'


def built(i):
    """As a page builder's user makes it: no two quite alike."""
    head = block(f"<h2>{title(i)}</h2>", "widget") + block(f"<p>{day(i)}</p>", "widget")
    rest = block(prose(1 + i % 3, 20), "widget") + block(f"<a href=/t/{i}>Tickets</a>", "widget") * (i % 2)
    picture = block(f"<img src=/{i}.jpg>", "column")
    return block((picture + block(head + rest, "column"), block(head + rest, "column") + picture)[i % 2], "section")


def modules(i):
    return block(f"<h2>{title(i)}</h2>", "module head") + block(f"<p>{day(i)}</p>{prose(1)}", "module text")


def plain(i):
    return f"<div class=gig><span class=when>{day(i)}</span><h3>{title(i)}</h3></div>"


def table_row(i):
    return f"<tr><td>{day(i)}<td>{link(i)}<td>{words(i, 3)}"


def parts(i):
    """The parts of a card with no card around them. Some lack one."""
    note = f"<div class=note>{words(i, 2)}</div>" * (i % 2)
    return f"<a class=poster href=/e/{i}><img src=/{i}.jpg></a>{note}<div class=when>{day(i)}</div><h3>{title(i)}</h3>"


def spacer(i):
    return block(f"<h3>{words(i, 2)}</h3>{prose(1, 15)}", "section")


def utility_card(i):
    return (
        f'<a class="flex p-4" href=/e/{i}><div class="w-8 text-sm">{day(i)}</div>'
        f'<div class="grow"><div class="font-bold">{title(i)}</div><div class="text-xs">{words(i, 3)}</div></div></a>'
    )


def months(row, sizes, wrapper="<section><h2>Monat {}</h2><div>{}</div></section>"):
    return "".join(wrapper.format(n, each(row, size, sum(sizes[:n]))) for n, size in enumerate(sizes))


# Each has the page and the number of its events.
PROGRAMMES = {
    "months": (months(gig, [5, 1, 3]), 9),
    "months of one or two": (months(gig, [1, 2, 1, 1, 1]), 6),
    "months at several depths": (f"<div>{each(gig, 5)}</div><div><div><div>{each(gig, 3, 5)}</div></div></div>", 8),
    "months of plain cards": (months(utility_card, [4, 1, 3]), 8),
    "a copy for phones": (f"<div class=wide>{each(gig, 6)}</div><div class=narrow>{each(gig, 6)}</div>", 6),
    "highlights that recur": (f"<div class=tips>{gig(4)}{gig(2)}</div><div class=all>{each(gig, 7)}</div>", 7),
    "a featured first event": (f"<div class=programme>{featured(0)}{each(gig, 6, 1)}</div>", 7),
    "two sorts of tag": (each(lambda i: gig(i).replace("div", "article") if i % 3 else gig(i), 7), 7),
    "beside longer teasers": (f"<div>{each(gig, 4)}</div>{teasers(6)}", 4),
    "beside a consent dialog": (f"<div>{each(gig, 3)}</div>{consent()}", 3),
    "two beside a long menu": (
        f"<ul>{each(lambda i: f'<li><a href=/k/{i}>{words(i, 4)}</a>', 40)}</ul><div>{each(gig, 2)}</div>",
        2,
    ),
    "in a sidebar layout": (
        f"<div class=content-sidebar>{each(gig, 4)}</div><main>{teasers(2)}</main>",
        4,
    ),
    "in an aside": (f"<aside>{each(gig, 9)}</aside>", 9),
    "in an unclosed header": (f"<header><h1>Club</h1><div>{each(gig, 9)}</div></header>", 9),
    "named for a filter": (f"<div>{each(lambda i: gig(i, 'gig filter-item'), 5)}</div>{teasers(3)}", 5),
    "in a carousel": (f"<div class=swiper>{each(gig, 9)}</div>{teasers(3)}", 9),
    "in tabs": (f"<div>{each(gig, 3)}</div><div hidden>{each(gig, 4, 3)}</div><div hidden>{each(gig, 2, 7)}</div>", 9),
    "headings and paragraphs": (each(lambda i: f"<h3>{title(i)}</h3><p>{day(i)}</p>{prose(1 + i % 3)}", 6), 6),
    "a day above each heading": (each(lambda i: f"<p>{day(i)}</p><h3>{title(i)}</h3>{prose(1 + i % 2)}<hr>", 6), 6),
    "a day and a title as headings": (each(lambda i: f"<h4>{day(i)}</h4><h2>{title(i)}</h2>{prose(1)}", 6), 6),
    "runs of paragraphs": (each(lambda i: f"<p><b>{day(i)}</b></p><p>{title(i)}</p>{prose(1 + i % 2, 20)}", 6), 6),
    "runs of named cells": (each(cells, 6), 6),
    "a page builder's sections": (each(spacer, 3) + each(built, 5) + each(spacer, 3, 3), 5),
    "a page builder's modules": (each(lambda i: modules(i) + block("<hr>", "module line") * (i % 3 > 0), 6), 6),
    "lines between breaks": (f"<h1>Termine</h1><p>{each(lambda i: f'{day(i)} {link(i)}<br>', 6)}</p>", 6),
    "bold days between breaks": (f"<p>{each(lambda i: f'<b>{day(i)}</b><br>{title(i)}<br><br>', 6)}</p>", 6),
    "folds": (
        each(lambda i: f"<details><summary><b>{day(i)}</b><i>{title(i)}</i></summary>{prose(3)}</details>", 5),
        5,
    ),
    "a table for each": (
        each(lambda i: f"<table><tr><td>{day(i)}<td><b>{title(i)}</b><tr><td>{prose(1)}</table>", 5),
        5,
    ),
    "buttons": (each(lambda i: f"<button class=gig><span>{day(i)}</span><h3>{title(i)}</h3></button>", 5), 5),
    "headers of cards": (
        each(lambda i: f"<article><header><h2>{link(i)}</h2><time>{day(i)}</time></header></article>", 4) + teasers(3),
        4,
    ),
    "months among the lines": (
        f"<ul>{months(lambda i: f'<li><b>{day(i)}</b> {link(i)}', [4, 5], '<li>Mai 202{}{}')}</ul>",
        9,
    ),
    "twins for phones": (each(lambda i: gig(i, "gig d-none") + gig(i, "gig d-md-none"), 5), 5),
    "a slider's clones": (gig(4, "gig cloned") + each(gig, 5) + gig(0, "gig cloned"), 5),
    "below days to pick from": (
        f"<div>{each(lambda i: f'<a href=/d/{i}><i>Mo</i><b>{day(i)}</b></a>', 31)}</div>" + each(plain, 7),
        7,
    ),
    "a bold title above each day": (each(lambda i: f"<p><b>{title(i)}</b><p>{day(i)}{prose(1 + i % 2, 30)}", 6), 6),
    "plain lines": (f"<h1>Termine</h1>{prose(2)}<p>Mai<br>{each(lambda i: f'{day(i)}: {title(i)}<br>', 6)}</p>", 6),
    "most in links": (each(lambda i: f"<a href=/e/{i}>{plain(i)}</a>" if i != 3 else plain(i), 7), 7),
    "a table with months": (f"<table>{months(table_row, [3, 1, 4], '<tr><td colspan=3><b>Monat {}</b>{}')}</table>", 8),
    "a table for each month": (months(table_row, [3, 1, 4], "<h2>Monat {}</h2><table>{}</table>"), 8),
    "two table rows for each": (
        f"<table>{each(lambda i: table_row(i) + f'<tr><td colspan=3>{words(i, 30)}' * (i % 3 > 0), 7)}</table>",
        7,
    ),
    "in a layout table": (f"<table><tr><td>{teasers(2)}<td>{each(gig, 4)}</table>", 4),
    "with advertisements": (each(lambda i: gig(i) + f"<div class=gig><p>{words(i, 9)}</div>" * (i == 2), 6), 6),
    "with a template": (
        f"<div>{each(gig, 5)}<div class=gig hidden><h3>{{{{title}}}}</h3><p>{{{{text}}}}</div></div>",
        5,
    ),
    "with a dialog for each": (
        each(lambda i: gig(i) + f"<div class=popup><h2>{title(i)}</h2><b>{day(i)}</b>{prose(3)}</div>", 5),
        5,
    ),
    "with line-ups": (
        each(
            lambda i: (
                gig(i)[:-6]
                + f"<ul>{each(lambda j: f'<li><a href=/a/{j}>{words(j, 3)}</a><i>DJ</i>', 4, 4 * i)}</ul></div>"
            ),
            5,
        ),
        5,
    ),
    "in two columns": (f"<div class=left>{each(gig, 3)}</div><div class=right><div>{each(gig, 2, 3)}</div></div>", 5),
    "a last line of one": (
        months(lambda i: f"<div class=col>{utility_card(i)}</div>", [3, 3, 1], "<div id=r{}>{}</div>"),
        7,
    ),
    "a day beside each card": (
        each(lambda i: f"<div><div class=d>{day(i)}</div><div>{gig(i).replace(day(i), '')}</div></div>", 6),
        6,
    ),
    "days with one or two": (
        each(lambda i: f"<div class=day><h2>{day(i)}</h2>{gig(i).replace(day(i), '20:00')}</div>", 5)
        + f"<div class=day><h2>{day(5)}</h2>{gig(5).replace(day(5), '19:00')}{gig(6).replace(day(6), '22:00')}</div>",
        7,
    ),
    "runs that start with a picture": (f"<div>{each(parts, 6)}</div>", 6),
    "a head and a body": (
        each(lambda i: f"<div class=head><b>{day(i)}</b><i>{title(i)}</i></div><div class=more>{prose(2)}</div>", 6),
        6,
    ),
    "terms": (f"<dl>{each(lambda i: f'<dt>{day(i)}<dd>{link(i)}', 6)}</dl>", 6),
    "a page that calls itself an article": (
        linked_data({"@type": "Article", "headline": "Programm", "datePublished": "2020-01-01"})
        + f"<h1>Programm</h1><div>{prose(6)}</div><div>{each(gig, 5)}</div>",
        5,
    ),
    "a page that states its next event": (linked_data(event(0) | {"description": "x"}) + each(gig, 5), 5),
    "only in linked data": (each(lambda i: linked_data(event(i)), 5) + teasers(2), 5),
    "only in linked data, below a text": (f"<h1>Programm</h1>{prose(3)}{linked_data(list(map(event, range(4))))}", 4),
    "only in a script": (
        f"<script type=application/json>{json.dumps({'gigs': list(map(event, range(8)))})}</script>{teasers(3)}",
        8,
    ),
}


@pytest.mark.parametrize("layout", PROGRAMMES)
@pytest.mark.parametrize("examples", [{}, {"title": title(1), "date": day(1)}], ids=["alone", "examples"])
def test_each_event_is_one_record_with_its_title_and_its_day(layout, examples):
    page, count = PROGRAMMES[layout]
    records = records_of(page, "de", **examples)
    assert len(records) == count
    for i, record in enumerate(records):
        assert title(i) in record.values()
        first = min(i, 5) if layout == "days with one or two" else i
        assert {day(first), f"2026-05-{first + 1:02}"} & set(map(str, record.values()))


def test_a_link_around_most_rows_is_kept():
    records = records_of(PROGRAMMES["most in links"][0], "de")
    assert [record["url"] for record in records[2:5]] == [f"{HOST}/e/2", None, f"{HOST}/e/4"]


def test_two_examples_find_a_programme_of_one_event():
    (record,) = records_of(f"<div class=programme>{gig(1)}</div>", "de", title=title(1), date=day(1))
    assert (record["title"], record["date"], record["url"]) == (title(1), "2026-05-02", f"{HOST}/e/1")


def test_a_picture_above_its_heading_stays_with_it():
    records = records_of(PROGRAMMES["runs that start with a picture"][0], "de")
    assert [record["image"] for record in records] == [f"{HOST}/{i}.jpg" for i in range(6)]


def test_the_same_films_on_two_days_are_no_copy():
    films = each(lambda i: f"<div class=film><b>1{i}:00</b><h3>{link(i)}</h3></div>", 4)
    assert len(records_of(each(lambda i: f"<h2>{day(i)}</h2><div class=films>{films}</div>", 2), "de")) == 8


@pytest.mark.parametrize(
    "form", ["Fr {}", "Fr.{:02}.06.", "Thu 6/{}", "{:02}.06", "{}. MÄRZ", "6月{}日", "vor {} Tagen"]
)
def test_short_rows_with_days_beat_longer_teasers(form):
    rows = each(lambda i: f"<li><b>{form.format(i + 2)}</b>{link(i)}", 5)
    assert len(records_of(f"<ul>{rows}</ul>{teasers(3)}", "de")) == 5


def test_the_events_that_do_not_repeat_their_day_are_records_too():
    def row(i):
        when = f"<div class=when>{day(i)}</div>" * (i % 2 == 0)
        return (
            f"<div class='gig{' first' * (i % 2 == 0)}'>{when}<h3>{title(i)}</h3><p>{words(i, 5)}</p><i>{i} €</i></div>"
        )

    assert [record["title"] for record in records_of(each(row, 10), "de")] == list(map(title, range(10)))


def test_a_film_with_its_showings_is_one_record():
    def showing(j):
        return f"<li class=showing><b>{day(j % 9)}</b><i>20:00</i><a href=/t/{j}>Saal {words(j % 2, 1)}</a>"

    def film(i):
        return f"<div class=film><img src=/{i}.jpg><h2>{link(i)}</h2><ul>{each(showing, 6, 6 * i)}</ul></div>"

    assert [record["title"] for record in records_of(each(film, 5), "de")] == list(map(title, range(5)))


@pytest.mark.parametrize(
    ("around", "first", "later"),
    [
        ("table", "<tr><td>{day}<td>{hour}<td>{link}", "<tr><td><td>{hour}<td>{link}"),
        ("table", "<tr><td rowspan=3>{day}<td>{hour}<td>{link}", "<tr><td>{hour}<td>{link}"),
        ("table", "<tr><td>{day}<td><tr><td>{hour}<td>{link}", "<tr><td>{hour}<td>{link}"),
        ("ul", "<li><b>{day}</b><span>{hour}</span>{link}", "<li><span>{hour}</span>{link}"),
        ("div", "<p><b>{day}</b><p><i>{hour}</i> {link}", "<p><i>{hour}</i> {link}"),
    ],
)
@pytest.mark.parametrize("examples", [{}, {"title": title(3), "date": day(3)}], ids=["alone", "examples"])
def test_a_day_that_is_shown_once_belongs_to_all_its_events(around, first, later, examples):
    rows = each(lambda i: (later if i % 3 else first).format(day=day(i), hour=f"2{i % 3}:00", link=link(i)), 9)
    records = records_of(f"<{around}>{rows}</{around}>", "de", **examples)
    assert [(record["date"], record["time"], record["title"]) for record in records] == [
        (f"2026-05-0{i - i % 3 + 1}", f"2{i % 3}:00", title(i)) for i in range(9)
    ]
