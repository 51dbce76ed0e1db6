"""A grid that draws only some of its rows is a doubt, until paging or scrolling has brought them all."""

import pytest
from made_up import HOST, Site, each
from offline import offline_site

from declarative.languages import Inputs, load, to_source

LINES = ["rows: [role=grid] | @table\n", "rows: [role=row]\n  name: column=Name\n"]
HEADER = "<div role=row aria-rowindex=1><b role=columnheader>Name</b><b role=columnheader>Size</b></div>"


def row(i):
    return f"<div role=row aria-rowindex={i + 2}><i role=gridcell>Mug {i}</i><i role=gridcell>{i}</i></div>"


def grid(stated, start=0):
    return f"<h1>Mugs</h1><div role=grid aria-rowcount={stated}>{HEADER}{each(row, 10, start)}</div>"


def doubts(lines, pages):
    spec = load(to_source(f"curl {HOST}/1\n{lines}", "spec.pipet"), Inputs())
    log = offline_site(Site(pages).answer).run(spec).log
    assert not log.errors
    return [doubt.diagnostic for doubt in log.doubts]


@pytest.mark.parametrize("lines", LINES)
def test_the_doubt_names_the_cure(lines):
    (doubt,) = doubts(lines, {"/1": grid(61)})
    assert (doubt.line, "61 rows, and only 11" in doubt.message, "> scroll" in doubt.hint) == (2, True, True)


@pytest.mark.parametrize("lines", LINES)
@pytest.mark.parametrize(("stated", "count"), [(21, 0), (31, 1)])
def test_the_rows_of_all_pages_count(lines, stated, count):
    pages = {"/1": grid(stated) + "<a class=next href=/2>Next</a>", "/2": grid(stated, 10)}
    assert len(doubts(lines + "> a.next\n", pages)) == count


@pytest.mark.parametrize(("lines", "stated"), [(LINES[0], 10), (LINES[1], 11), (LINES[0], -1), ("title: h1\n", 61)])
def test_no_doubt_for_a_whole_grid_an_unknown_count_or_a_grid_that_is_not_read(lines, stated):
    assert doubts(lines, {"/1": grid(stated)}) == []


def test_lines_on_embedded_data_are_not_tried_on_the_page():
    page = grid(61) + '<script>{"shop": {"mugs": [{"name": "Mug"}]}}</script>'
    assert doubts("data: script | @json\n  mugs: @dig:mugs|0\n    name: name\n", {"/1": page}) == []


@pytest.mark.parametrize(("lines", "stated", "count"), [(0, 9, 1), (0, 2, 0), (0, 3, 0), (0, -1, 0), (1, 9, 0)])
def test_undrawn_columns_are_a_doubt_where_all_are_asked_for(lines, stated, count):
    found = doubts(LINES[lines], {"/1": grid(stated).replace("rowcount", "colcount")})
    assert ["9 columns, and only 2" in doubt.message for doubt in found] == [True] * count


SCROLLING = f"""<div role=grid aria-rowcount=31>{HEADER}
<div id=view style="height:300px;overflow:auto">
<div id=rows style="height:900px;box-sizing:border-box"></div></div></div>
<style>#rows > div {{ height: 30px }}</style>
<script>
const all = {[row(i) for i in range(30)]};
(view.onscroll = () => {{
  const first = Math.floor(view.scrollTop / 30);
  rows.style.paddingTop = first * 30 + "px";
  rows.innerHTML = all.slice(first, first + 12).join("");
}})();
</script>"""


@pytest.mark.browser
def test_scrolling_is_the_cure(cli, site):
    site.routes = {"/1": SCROLLING}
    done = cli(cli.write("spec.pipet", f"browser {site.url}/1\n{LINES[0]}> scroll\n"), "--strict", "-O", "out.jsonl")
    assert done.status == 0, done
    assert (cli.folder / "out.jsonl").read_text().count("Mug") == 30
