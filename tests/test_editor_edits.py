"""The editor without its page: edits of the text, marks in each language, and the readers of text and styles."""

import random
from contextlib import closing

import pytest
import teashop
from editing import framed, mug_shop

from declarative.authoring.preview import Effect
from declarative.base.errors import UsageError
from declarative.editor import colouring
from declarative.editor.columns import ColumnEdit
from declarative.editor.picks import Pick
from declarative.editor.styles import relinked
from declarative.editor.workbench import PageRequest, ViewRequest, Workbench
from declarative.runs.options import Options

SPEC = """\
// Mugs
curl URL/list/1
mugs: .mug
\t// What it is called
\tname: h2
\tprice: .price | @trim | @number?
\tdouble = price * 2
\t>> h2 a
\t\torigin: dd
\twhere price > 1 && name != "price"
> a.next
"""


@pytest.fixture(scope="module")
def bench():
    with closing(Workbench("", Options(), {})) as opened:
        yield opened


@pytest.fixture
def spec(site):
    site.routes = mug_shop()
    return SPEC.replace("URL", site.url)


def view_of(bench, text):
    return bench.view(ViewRequest(text, granted=frozenset(Effect), reload=True))


def picked(bench, text, tool, *selectors, page=0, **more):
    shown = view_of(bench, text).pages[page]
    own = bench._pages.get(shown.id)
    accepted = [own.numbers[own.document.root.select_one(each)] for each in selectors]
    return bench.pick(Pick(text=text, page=shown.id, owner=shown.owner, tool=tool, accepted=accepted, **more)).text


def test_a_click_is_a_small_edit_that_keeps_comments_order_and_indents(bench, spec):
    assert picked(bench, spec, "column", ".maker") == spec.replace("* 2\n", "* 2\n\tmaker: .maker\n")
    added = picked(bench, spec, "column", "dd:last-child", page=2)
    assert added == spec.replace("origin: dd\n", f"origin: dd\n{added.splitlines()[9]}\n")
    assert added.splitlines()[9].startswith("\t\tholds: ")
    assert picked(bench, spec, "column", "h1").splitlines()[10].endswith(": h1")
    assert picked(bench, spec.replace("mugs: .mug", "mugs: article"), "rows", ".price") == spec
    assert picked(bench, spec, "link", "h2 a") == picked(bench, spec, "next", "a.next") == spec


def test_a_column_is_changed_in_its_place_or_moved_out_of_the_rows(bench, spec):
    assert picked(bench, spec, "column", ".maker", line=5) == spec.replace("name: h2", "name: .maker")
    moved = picked(bench, spec, "column", "h1", line=5, is_single=True)
    assert moved == spec.replace("\tname: h2\n", "").replace("> a.next", "name: h1\n> a.next")


def test_a_click_is_refused_while_the_spec_has_a_mistake(bench, spec):
    with pytest.raises(UsageError, match="line 5"):
        picked(bench, spec.replace("name: h2", "name: h2 | @nope"), "column", ".maker")


@pytest.mark.parametrize(
    ("line", "change", "replacements"),
    [
        (6, {"name": "Unit cost"}, {"price:": "Unit_cost:", "price *": "Unit_cost *", "price >": "Unit_cost >"}),
        (7, {"name": "twice"}, {"double": "twice"}),
        (6, {"type": "text"}, {" | @number?": ""}),
        (6, {"type": "date", "is_optional": True}, {"@number?": "@date", "price:": "price?:"}),
        (9, {"type": "link", "is_anchor": True}, {": dd": ": dd::attr(href) | @url"}),
        (9, {"remove": "this"}, {"\t>> h2 a\n\t\torigin: dd\n": ""}),
    ],
)
def test_what_a_header_does(bench, spec, line, change, replacements):
    wanted = spec
    for old, new in replacements.items():
        wanted = wanted.replace(old, new)
    assert bench.column(ColumnEdit(text=spec, line=line, **change)).text == wanted


def test_a_new_type_replaces_any_filter_that_gives_a_type(bench):
    spec = "curl http://localhost/\nday: p | @trim | @to_number\n"
    assert bench.column(ColumnEdit(text=spec, line=2, type="date")).text == spec.replace("to_number", "date")


@pytest.mark.parametrize("name", ["price", "| ", ""])
def test_a_name_that_is_taken_or_is_none_is_refused(bench, spec, name):
    with pytest.raises(UsageError):
        bench.column(ColumnEdit(text=spec, line=5, name=name))


def test_a_query_that_fails_on_the_further_pages_says_so(bench, site, spec):
    site.routes["/list/2"] = site.routes["/list/2"].replace("maker", "brand")
    site.routes["/mug/1"] = framed("<h1>Blue mug</h1>")
    lines = view_of(
        bench, spec.replace("\tdouble = price * 2", "\tmaker: .maker\n\tgone: .makr").replace(": dd", ": dd\n\t\th: h1")
    ).lines
    warnings = {line.name: line.warning for line in lines if line.warning}
    assert warnings == {"maker": "Finds nothing on page 2.", "origin": "Finds nothing on 1 of the 3 pages tried."}
    assert "maker" in next(line for line in lines if line.name == "gone").reasons[0]


@teashop.each(teashop.LANGUAGES)
def test_each_language_gets_its_marks_and_its_table(cli, site, crawl, monkeypatch):
    shop = teashop.TeaShop(site)
    monkeypatch.chdir(cli.folder)
    options = Options.from_arguments(crawl.options_for(site))
    with closing(Workbench(crawl.write(cli, site), options, {})) as bench:
        view = view_of(bench, cli.read(crawl.file))
        texts = {node[0]: node[1] for node in bench.page(PageRequest(view.pages[0].id)) if len(node) == 2}
    names = [column.name for column in view.columns]
    assert teashop.names_and_prices(dict(zip(names, row, strict=True)) for row in view.rows) == shop.records()[:3]
    marked = {
        view.lines[index].name: [texts.get(number) for number in numbers] for index, numbers in view.pages[0].marks
    }
    assert (marked["name"], marked["price"]) == (["Tea 01", "Tea 02", "Tea 03"], ["1.50", "2.50", "3.50"])
    assert ["".join(text for text, _ in line) for line in view.code] == cli.read(crawl.file).split("\n")


def test_a_plain_block_and_a_feed_are_marked_too(bench, site, spec):
    site.routes["/feed"] = {"body": "<rss><item><t>A</t></item><item><t>B</t></item></rss>", "type": "text/xml"}
    for text, count in ((f"curl {site.url}/list/1\n.mug\n  h2\n", 3), (f"curl {site.url}/feed\ni: item\n  t: t\n", 2)):
        (page,) = view_of(bench, text).pages
        assert [len(numbers) for _, numbers in page.marks] == [count, count]
        assert (page.can_pick, len(bench.page(PageRequest(page.id))) > 4) == (False, True)


def test_any_text_is_coloured_whole_and_gets_a_view(bench, spec):
    view_of(bench, spec)
    rng = random.Random(1)
    for _ in range(150):
        text = list(spec)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text))
            text[at : at + rng.randint(0, 6)] = rng.choice([*"\n\t >|:?[]'\"=@\\😀", "", "//", " \\\n", ">> ", "{{a}}"])
        code = bench.view(ViewRequest("".join(text))).code
        assert "\n".join("".join(piece for piece, _ in line) for line in code) == "".join(text)


def test_the_kinds_of_a_line():
    *_, line = colouring.pieces("curl x\n  a?: p | @trim | rev", None, [], is_pipet=True)
    assert [piece for piece in line if piece[1]] == [
        ("a?: ", "name"),
        ("p", "query"),
        ("@trim", "filter"),
        ("rev", "command"),
    ]


@pytest.mark.parametrize(
    ("css", "wanted"),
    [
        ("a{b:URL( x.png )}", 'a{b:url("picture:x.png")}'),
        ("a{b:url('x)y')}", 'a{b:url("picture:x)y")}'),
        ("@import url(x) screen;a{content:'x'}", '@import url("style:x") screen;a{content:"x"}'),
        (
            "@media x{@font-face{src:url(f) format('woff')}a{b:url(p)}}",
            '@media x{@font-face{src:url("font:f") format("woff")}a{b:url("picture:p")}}',
        ),
        ("a{b:image-set('x' 1x,url(y) 2x)}", 'a{b:image-set("picture:x" 1x,url("picture:y") 2x)}'),
        ("@namespace s url(n);a{content:'url(x)'}", '@namespace s url(n);a{content:"url(x)"}'),
    ],
)
def test_addresses_in_styles(css, wanted):
    assert relinked(css, lambda link, kind: f"{kind}:{link}") == wanted


def test_any_styles_can_be_relinked():
    rng = random.Random(2)
    parts = ["url(", "@import ", "@font-face", "image-set(", "/*", "*/", "a", *"(){};'\"\\\n "]
    for _ in range(500):
        assert isinstance(relinked("".join(rng.choices(parts, k=12)), lambda link, kind: "x"), str)
    assert relinked("url(a)" + "(" * 5000, lambda link, kind: "x") == ""
