"""A small sample of the measures in docs/init.md, on pages of our own in the styles of real ones.

A spec is usable if it gives the right rows, the title under a name that says so, and every date, time, amount and link
that a row shows, unchanged.
"""

import re
from typing import NamedTuple

import pytest
from made_up import HOST, Site, each, framed, words
from test_init_things import BUY, RELATED, linked_data

ACTS = [
    "Glass Harbor",
    "Nina & The Owls",
    "S10",
    "Kiln Jam",
    "Ferry Choir",
    "1999",
    "Moth Club",
    "Ada Quartet",
    "Lumen",
]
SUPPORT = ["Support: Velvet Ash", "", "+ Guests"] * 3
DAYS = ["Mo", "Di", "Mi", "Do", "Fr", "Sa", "So"]


class Gig(NamedTuple):
    title: str
    path: str
    day: str
    month: str
    weekday: str
    time: str
    price: str


GIGS = [
    Gig(
        act,
        f"/event/{words(i, 1)}-{i}",
        f"{3 + i // 2 * 4:02}",
        "Okt",
        DAYS[i // 2],
        f"{18 + i % 3}:30",
        f"{12 + i},50 €",
    )
    for i, act in enumerate(ACTS)
]


def listed(row, around="<div class=list>{}</div>"):
    return around.format("".join(row(gig, index) for index, gig in enumerate(GIGS)))


def by_day(heading, row, around="{}{}"):
    days = {gig.day: [each for each in GIGS if each.day == gig.day] for gig in GIGS}
    return "".join(around.format(heading(gigs[0]), "".join(map(row, gigs))) for gigs in days.values())


LISTINGS = {
    "a date in pieces": listed(
        lambda g, i: (
            f"<article class=event><div class=cal><span>{g.weekday}</span><span>{g.day}</span>"
            f"<span>{g.month}</span></div>"
            f'<h2><a href="{g.path}">{g.title}</a></h2><p>Einlass {g.time}</p><p>VVK {g.price}</p></article>'
        )
    ),
    "the date as the heading": listed(
        lambda g, i: (
            f'<a class=teaser href="{g.path}"><h3>{g.weekday} {g.day}. {g.month}</h3><div>'
            f"<strong>{g.title}</strong></div>"
            f"<div>{g.time} Uhr</div><div>{g.price}</div></a>"
        )
    ),
    "utility classes": listed(
        lambda g, i: (
            f'<div class="flex gap-4 py-2"><div class="w-24 text-sm">{g.day}. {g.month}<br>{g.time}</div>'
            f'<div class="grow"><a class="font-bold" href="{g.path}">{g.title}</a>'
            f"{'<div class=text-xs>Verlegt</div>' * (i == 3)}<div class=text-xs>{words(i, 2)}</div></div>"
            f'<button class="rounded px-2">{g.price}</button></div>'
        )
    ),
    "days as headings": by_day(
        lambda g: f"<h2>{g.weekday}, {g.day}. {g.month}</h2>",
        lambda g: f'<div class=show><b>{g.time}</b> <a href="{g.path}">{g.title}</a> <i>{g.price}</i></div>',
    ),
    "days as sections": by_day(
        lambda g: f"<div class=date><span>{g.day}.</span> <span>{g.month}</span></div>",
        lambda g: f'<li><h3><a href="{g.path}">{g.title}</a></h3><span>{g.time}</span><span>{g.price}</span></li>',
        "<section class=day>{}<ul>{}</ul></section>",
    ),
    "days as rows of a table": "<table>"
    + by_day(
        lambda g: f"<tr class=day><td colspan=3>{g.day}. {g.month} 2026",
        lambda g: f'<tr><td>{g.time}<td><a href="{g.path}">{g.title}</a><td>{g.price}',
    )
    + "</table>",
    "a featured first row": listed(
        lambda g, i: (
            f'<div class="event big"><div class=hero><h2><a href="{g.path}">{g.title}</a></h2></div><p class=when>'
            f"{g.day}. {g.month}, {g.time}</p><p class=cost>{g.price}</p></div>"
            if i == 0
            else f'<div class=event><h4><a href="{g.path}">{g.title}</a></h4><p class=when>{g.day}. {g.month}, {g.time}'
            f"</p><p class=cost>{g.price}</p></div>"
        )
    ),
    "lines in a paragraph": listed(
        lambda g, i: (
            f'<p><a href="{g.path}"><b>{g.title}</b></a>'
            f"<br>{g.day}. {g.month} | {g.time} Uhr<br>Eintritt: {g.price}</p>"
        )
    ),
    "an empty link over the card": listed(
        lambda g, i: (
            f'<div class="w-dyn-item"><a class=cover href="{g.path}"></a><div><div class=css-1x2y>{g.day}</div>'
            f"<div class=css-1x2y>{g.month}</div></div><div class=heading-3>{g.title}</div>"
            f"<div><div>Beginn:</div><div>{g.time}</div></div><div><div>Preis:</div><div>{g.price}</div></div></div>"
        )
    ),
    "a copy for small screens": listed(
        lambda g, i: (
            f'<li class=gig><div class="d-md-none">{g.day}. {g.month} {g.time}</div><div class="d-none d-md-block">'
            f'<time>{g.day}. {g.month}</time><time>{g.time}</time></div><h3>{g.title}</h3><a href="{g.path}">Mehr</a>'
            f"{f'<del>99,00 €</del> <ins>{g.price}</ins>' if i % 3 == 0 else f'<span>{g.price}</span>'}</li>"
        ),
        "<ul>{}</ul>",
    ),
    "lines without markup": listed(
        lambda g, i: f'<div class=e><a href="{g.path}">{g.day}. {g.month} {g.time}<br>{g.title}<br>{g.price}</a></div>'
    ),
    "a day and a support act inside the heading": listed(
        lambda g, i: (
            f'<div class=e><h3><a href="{g.path}"><span class=d>{g.day}. {g.month}</span> {g.title} '
            f"<small>{SUPPORT[i]}</small></a></h3><p>{g.time} / {g.price}</p></div>"
        )
    ),
    "a day, an hour and the title in one text": listed(
        lambda g, i: (
            f'<div class=e><h2>{g.day}. {g.month} | {g.time} | {g.title}</h2><a href="{g.path}">{g.price}</a></div>'
        )
    ),
    "only the size of the type marks the title": listed(
        lambda g, i: (
            f'<a href="{g.path}" class=flex><div><p>{g.weekday}</p><p>{g.day}</p><p>{g.month}</p></div><div>'
            + "<p class=text-[11px]>Ausverkauft</p>" * (i % 4 == 0)
            + f"<p class=text-[13px]>{words(i + 1, 3)}</p>" * (i % 3 > 0)
            + f"<p class=text-[28px]>{g.title}</p></div><div><p>{g.time}</p><p>{g.price}</p></div></a>"
        )
    ),
    "headings of changing levels": listed(
        lambda g, i: (
            f"<div class=e><h2>{g.day}. {g.month}</h2><h5>{['Pop', 'Jazz'][i % 2]}</h5>"
            f'<h{3 + i % 2}>{g.title}</h{3 + i % 2}><a href="{g.path}">{g.price}</a><i>{g.time}</i></div>'
        )
    ),
    "like headings, of which some rows lack one": listed(
        lambda g, i: (
            f"<div class=e><h4>{g.day}. {g.month}</h4>{'<h4>Pop</h4>' * (i % 3 > 0)}"
            f'<h4><a href="{g.path}">{g.title}</a></h4><h4>{g.time}</h4><h4>{g.price}</h4></div>'
        )
    ),
    "the title in an accordion's button": listed(
        lambda g, i: (
            f"<div class=e><button><div>{g.day}. {g.month}</div><div>{g.title}</div><div>{g.time}</div></button>"
            f'<div><p>{words(i + 1, 40)}</p><b>{g.price}</b> <a href="{g.path}">Mehr</a></div></div>'
        )
    ),
    "a day as the term": listed(
        lambda g, i: f'<dt>{g.day}. {g.month} {g.time}<dd>{g.title}<dd><a href="{g.path}">{g.price}</a>', "<dl>{}</dl>"
    ),
    "a cell that starts with the title": listed(
        lambda g, i: (
            f'<tr><td>{g.day}. {g.month} {g.time}<td><b><a href="{g.path}">{g.title}</a></b><br>{words(i + 1, 12)}'
            f"<td>{g.price}"
        ),
        "<table><tr><th>Wann<th>Was<th>Preis{}</table>",
    ),
    "only a poster names the act": listed(
        lambda g, i: (
            f'<div class=e><a href="{g.path}"><img src="/{i}.jpg" alt="{g.title}"></a><p>{g.day}. {g.month} {g.time}'
            f'</p><p>{g.price}</p><a href="/t/{i}">{"Tickets" if i % 3 else "Ausverkauft"}</a></div>'
        )
    ),
    "advertisements and a teaser of news": listed(
        lambda g, i: (
            f'<div class=col><div class=card><h5><a href="{g.path}">{g.title}</a></h5>'
            f"<small>{g.day}. {g.month} · {g.time}"
            f"</small><span class=badge>{g.price}</span></div></div>"
            + '<div class=col><div class=promo><a href="/news"><img src="/ad.png">Newsletter</a></div></div>'
            * (i == 4)
        )
    )
    + each(lambda i: f'<div class=news><h4><a href="/n/{i}">{words(i, 3)}</a></h4><p>{words(i, 12)}</div>', 3),
}


def faults(records):
    if len(records) != len(GIGS):
        yield f"{len(records)} rows"
    for gig, record in zip(GIGS, records, strict=False):
        values = [item for value in record.values() for item in (value if isinstance(value, list) else [value])]
        text = " ".join(value for value in values if isinstance(value, str) and not value.startswith("http"))
        is_a_date = f"-10-{gig.day}" in text
        shown = {
            "title": gig.title in (record.get("title"), record.get("name")),
            "link": HOST + gig.path in values,
            "day": is_a_date or re.search(rf"(?<![\d:]){gig.day}(?![\d:])", text) or int(gig.day) in values,
            "month": is_a_date or gig.month in text,
            "time": gig.time in text,
            "price": gig.price in text or float(gig.price[:-2].replace(",", ".")) in values,
        }
        yield from (f"{what} of {record}" for what, is_there in shown.items() if not is_there)


@pytest.mark.parametrize("examples", [{}, {"title": GIGS[4].title, "start": GIGS[4].time}], ids=["alone", "examples"])
@pytest.mark.parametrize("name", LISTINGS)
def test_a_listing_is_usable_as_printed(name, examples):
    site = Site("<html lang=de>" + framed(f"<h1>Programm</h1>{LISTINGS[name]}", "Programm"))
    spec = site.propose(**examples).spec
    assert list(faults(site.run(spec)))[:1] == [], spec


PRICES = {
    "a model's number": f"<h1>Red mug</h1><p><b>M5</b> <b>S25+</b></p><p>From $12.50</p>{BUY}",
    "instalments": f"<h1>Red mug</h1><p>4 instalments of <b>$3.13</b></p><p class=price>$12.50</p>{BUY}",
    "a regular and a sale price": (
        "<h1>Red mug</h1><div class=price><span>Regular price <span class=money>$20.00</span></span>"
        f"<span>Sale price <span class=money>$12.50</span></span></div>{BUY}"
    ),
    "data without tax": f"{linked_data(price='10.42')}<h1>Red mug</h1><p class=price>$12.50</p>{BUY}",
    "data and an accessory": f"{linked_data()}<h1>Red mug</h1>{BUY}<label>Add a lid <b>$9.00</b></label>",
    "a range": f"<h1>Red mug</h1><p class=price><span>$12.50</span> – <span>$18.00</span></p>{BUY}",
}


@pytest.mark.parametrize("name", PRICES)
def test_the_price_of_a_product(name):
    site = Site("<html lang=en>" + framed(f"<div>{PRICES[name]}</div>{RELATED}", "Red mug"))
    assert [record.get("price") for record in site.run(site.propose().spec)] == [12.5]
