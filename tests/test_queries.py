"""Where CSS and XPath depart from their engines, and the hints for pasted selectors."""

import random

import pytest

from declarative.base.responses import Response
from declarative.extraction.documents import Kind, parse
from declarative.extraction.queries import finder, hint, problem
from declarative.extraction.queries.xpath.compiler import Compiler
from declarative.extraction.queries.xpath.tokens import tokenize
from declarative.tree.queries import Css, XPath

PAGE = (
    '<svg id=a viewBox="0 0 8 8"><textPath id=b startOffset=5>Leaf</textPath></svg><svg id=c></svg>'
    '<p id=d class=" "><p id=e class=" x "><math id=f definitionURL=u></math>'
)


@pytest.mark.parametrize(
    ("selector", "ids"),
    [
        ("svg[viewBox]", "a"),
        ("svg[ viewbox ]", "a"),
        ('[viewBox^="0 0"] > [startOffset="5" i]', "b"),
        ('[viewBox="1"]', ""),
        ('svg[viewBox!="0 0 8 8"]', "c"),
        ("svg:not([viewBox])", "c"),
        ("svg:has([startOffset])", "a"),
        ("[definitionURL]", "f"),
        ("textPath:contains(leaf)", "b"),
        ('[class^=" "]', "e"),
        ("[class$=' ']", "e"),
        ('p:not([class*=" "])', "d"),
        ('[class=" "]', "d"),
        ('[title="[viewBox]"]', ""),
    ],
)
def test_attribute_selectors(selector, ids):
    document = parse(Response("http://shop.test/", PAGE))
    assert "".join(node.attr("id") for node in finder(Css(selector), Kind.HTML)(document.root, document)) == ids


@pytest.mark.parametrize("kind", [Kind.HTML, Kind.XML])
@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("string(10000000000)", "10000000000"),
        ("concat('#', sum(//n) * 10, '/', (0.00000001))", "#123456789010/0.00000001"),
        ("substring(number(//n), 2, 1 + 2)", "234"),
        ("lower-case(-12345678901.5)", "-12345678901.5"),
        ("concat(1 div 0, 0 div 0, -1 div 0, -0, 1 = 1)", "InfinityNaN-Infinity0true"),
    ],
)
def test_numbers_become_text_without_exponents(kind, expression, text):
    document = parse(Response("http://shop.test/", "<n>12345678901</n>", f"text/{kind.value.lower()}"))
    assert finder(XPath(expression), kind)(document.root, document) == [text]


NEAR = [
    "(self::tr[td[2]]|preceding-sibling::tr[td[2]][1])[last()]/td[1]",
    "(preceding-sibling::tr|.)[td[@rowspan]][last()]/td[1]",
    "(preceding-sibling::tr/td[@rowspan])[last()]",
    "(preceding-sibling::tr)[th][last()]",
    "./preceding-sibling::tr[count(td) = 2][1]/td[1]",
    "td/../following-sibling::*[th][2]",
    "..//td/following-sibling::td[1]",
    "../tr/preceding-sibling::tr[th][2]/td",
    "preceding::td[@rowspan][1]",
    "td/preceding::*[2]",
    "following::td[2]",
    "..//*/following::*[2]",
    "(//td/following::tr[1])[2]",
]
# These only look alike.
OTHERS = ["td/following-sibling::*[1][2]", "td/text()/following::td[1]", "(.|preceding-sibling::tr)[2][last()]"]


@pytest.mark.parametrize("expression", NEAR)
def test_steps_to_near_rows_use_an_index(expression):
    compiler = Compiler(Kind.HTML.markup, Kind.HTML, root_is_row=False, top=False)
    rewritten = compiler.rewrite(tokenize(expression))
    assert not any(slow in rewritten for slow in ("preceding", "following", "|"))


def test_the_index_gives_what_the_engine_does():
    chance = random.Random(4)
    pieces = ["<tr>", "<tr>", "<td>a", "<td rowspan=2>b", "<th>c", "<td><table><tr><td>d</table>", "<!-- -->"]
    finders = {expression: finder(XPath(expression), Kind.HTML, top=False) for expression in NEAR + OTHERS}
    for _ in range(40):
        document = parse(Response("http://shop.test/", "<table>" + "".join(chance.choices(pieces, k=20))))
        for row in document.root.select("tr"):
            for expression, find in finders.items():
                assert find(row, document) == row.xpath(expression), expression


@pytest.mark.parametrize(
    ("selector", "advice"),
    [
        ('//*[@id="sum"]/span[2]', 'xpath=//*[@id="sum"]/span[2]'),
        ("(.//a)[1]", "xpath=(.//a)[1]"),
        ("div[@class='a']", "xpath=div[@class='a']"),
        ("td[2]/text()", "xpath=td[2]/text()"),
        ("following-sibling::dd", "xpath=following-sibling::dd"),
        ("h2.lg:text-xl:first-child", r"h2.lg\:text-xl:first-child"),
        (".w-1/2 > a.p-1.5[href='a.b:c']", r".w-1\/2 > a.p-1\.5[href='a.b:c']"),
        (".md:w-[200px]", r".md\:w-\[200px\]"),
        ("#form:name", r"#form\:name"),
        (".2xl:flex", r".\32 xl\:flex"),
    ],
)
def test_a_pasted_selector_is_refused_with_what_to_write(selector, advice):
    assert problem((Css(selector),)).endswith(advice)
    if not advice.startswith("xpath="):
        assert problem((Css(advice),)) is None


def test_a_good_selector_gets_no_hint():
    good = [r".md\:flex:hover", "a.next:not(.off)", '[href^="//a.b/c[1]"]', "li.a:contains(1.5)", "#a.b:nth-child(2)"]
    assert [hint(Css(selector)) for selector in good] == [None] * len(good)
    assert hint(Css(".text-[red]")).endswith(r".text-\[red\]")
