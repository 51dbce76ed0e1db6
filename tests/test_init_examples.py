"""An example is found as a reader sees it, and gives its like in every row."""

import pytest
from made_up import each, words
from test_init_complete import records_of
from test_init_programmes import link, title

WEEKDAYS = ["Mo", "Di", "Mi", "Do", "Fr", "Sa"]


def pieces(i):
    return f"<span>{WEEKDAYS[i]}</span><span>{i + 11}</span><span>Jun</span>"


@pytest.mark.parametrize(
    ("row", "example", "fourth"),
    [
        (lambda i: f"<li><a href=/e/{i}>{title(i)} ({i + 1}.06.2026)</a>", "2.06.2026", "4.06.2026"),
        (lambda i: f"<li>{title(i)}, am {i + 1}. Juni im Saal {words(i, 1)}", "2. Juni", "4. Juni"),
        (lambda i: f"<li><h3>{link(i)}</h3><p>{words(i, 9)} am {i + 1}. Mai {words(i, 20)}", "2. Mai", "4. Mai"),
        (lambda i: f"<li><div>{pieces(i)}</div><h3>{link(i)}</h3>", "12 Jun", "Do14Jun"),
        (lambda i: f"<li>{pieces(i)}<h3>{link(i)}</h3>", "Di 12 Jun", "Do14Jun"),
        (lambda i: f"<li><p>{WEEKDAYS[i]} {i + 11}.06.2026</p><h3>{link(i)}</h3>", "2026-06-12", "2026-06-14"),
    ],
)
def test_a_day_in_a_longer_text_in_pieces_or_in_another_form(row, example, fourth):
    records = records_of(f"<ul>{each(row, 6)}</ul>", "de", title=title(1), date=example)
    assert (len(records), records[3]["title"], records[3]["date"]) == (6, title(3), fourth)


def test_the_day_beside_the_title_counts_though_a_calendar_shows_it_more_exactly():
    days = each(lambda i: f"<a href=/d/{i}>{i + 1}. Mai</a>", 30)
    rows = each(lambda i: f"<li><p>{WEEKDAYS[i]}, {i + 1}. Mai</p><h3>{link(i)}</h3>", 6)
    records = records_of(f"<div>{days}</div><ul>{rows}</ul>", "de", title=title(1), date="2. Mai")
    assert [record["date"] for record in records[:2]] == ["Mo, 1. Mai", "Di, 2. Mai"]
