"""The shards of a crawl, sorted by position, are the whole run."""

import json

import pytest

import declarative
from declarative.base.limits import Limits
from declarative.runs.job import read_variables
from declarative.runs.options import Options

TEAS = range(18)
COLIBRI = {"Expr": "//p/a/@href", "All": True, "Follow": True, "Selectors": {"price": "//i"}}
CASES = {
    "a glob": ("curl URL/tea/[0-17]\nprice: i\n", {}),
    "a glob whose runs have next pages": ("curl URL/list/1?[1-9]\nteas: p\n  name: b\n> .next\n", {}),
    "variables": ("curl URL/tea/{{n}}?{{k}}\nprice: i\n", {"var": {"n": [1, 2, 2, 3, 4], "k": ["a", "b"]}}),
    "links, over next pages": ("curl URL/list/1\ntitle: h1\nteas: p\n  name: b\n  >> a\n    price: i\n> .next\n", {}),
    "links that repeat or lack": ("curl URL/odd\nteas: p\n  name: b\n  >> a\n    price?: i\n", {}),
    "links through a command": ("curl URL/list/1\nteas: p\n  >> a::attr(href) | cat\n    price: i\n", {}),
    "nested links": (
        "curl URL/lists\nlists: p\n  >> a\n    teas: p\n      name: b\n      >> a\n        price: i\n",
        {},
    ),
    "inner records": (
        "curl URL/list/1\nteas: p\n  name: b\n  >> a\n    tags: li\n      tag: u\n",
        {"records": "tags"},
    ),
    "links below one link": ("curl URL/lists\n>> a\n  teas: p\n    name: b\n    >> a\n      price: i\n", {}),
    "two groups, one with links": ("curl URL/list/1\nheads: h1\n  text: xpath=.\nteas: p\n  >> a\n    price: i\n", {}),
    "several blocks": (
        "curl URL/tea/1\nprice: i\n\ncurl URL/list/1\nteas: p\n  >> a\n    price: i\n\ncurl URL/tea/[2-9]\nprice: i\n",
        {},
    ),
    "an empty listing": ("curl URL/tea/1\nprice: i\nteas?: p\n  >> a\n    x: i\n\ncurl URL/tea/[2-9]\nprice: i\n", {}),
    "a plain block": ("curl URL/tea/[0-17]\nli\n  u\n", {}),
    "colibri": (json.dumps({"URL": "URL/list/1", "Selectors": {"teas": COLIBRI}}), {}),
    "web-parser": (json.dumps([{"url": f"URL/tea/{n}", "elements": [{"tag": "i"}]} for n in TEAS]), {}),
    "a pattern": ("<i>${price}</i>", {"url": "URL/tea/{{n}}", "var": {"n": list(TEAS)}}),
}


def rows(numbers):
    return "".join(f'<p><b>tea {n}</b><a href="/tea/{n}">more</a></p>' for n in numbers)


@pytest.fixture
def shop(site):
    site.routes = {f"/tea/{n}": f"<i>{n}.50</i><li><u>green {n}</u><li><u>loose</u>" for n in TEAS} | {
        "/list/1": f'<h1>one</h1>{rows(TEAS[:12])}<a class=next href="/list/2">next</a>',
        "/list/2": f"<h1>two</h1>{rows(TEAS[12:])}",
        "/lists": "".join(f'<p><a href="/list/{1 + n % 2}?{n}">list</a></p>' for n in range(12)),
        "/odd": rows([1, 2, 1]) + "<p><b>no link</b></p>" + rows([2, *TEAS]),
    }
    return site


def records(spec, **options):
    return declarative.run(spec, jsonl=True, **options)


def together(shards):
    found = sorted((record for shard in shards for record in shard), key=lambda record: record["_position"])
    assert len({tuple(record.pop("_position")) for record in found}) == len(found)
    return found


@pytest.mark.parametrize("case", CASES)
def test_shards_together_are_the_whole_run(shop, case):
    spec, options = json.loads(json.dumps(CASES[case]).replace("URL/", f"{shop.url}/"))
    whole = records(spec, **options)
    shards = [records(spec, shard=f"{number}/3", **options) for number in (1, 2, 3)]
    # submit merges them as they are.
    assert all(shard == sorted(shard, key=lambda record: record["_position"]) for shard in shards)
    assert together(shards) == whole and len(whole) > 5


def test_separate_processes_deal_alike_and_fetch_each_link_once(cli, shop):
    cli.write("s.pipet", CASES["links, over next pages"][0].replace("URL", shop.url))
    shards = [cli("s.pipet", "--jsonl", "--shard", f"{k}/2", env={"PYTHONHASHSEED": str(k)}).records for k in (1, 2)]
    assert len(shop.seen) == 2 * 2 + len(TEAS)
    assert together(shards) == cli("s.pipet", "--jsonl").records


def test_every_shard_logs_in(site, tmp_path):
    site.routes = {
        "/login": {"headers": {"Set-Cookie": "id=7"}, "body": "<h1>welcome</h1>"},
        "/mine": lambda request: f"<h1>{request.headers['Cookie']}</h1>",
    }
    jar = tmp_path / "jar"
    spec = f"curl -c {jar} -d u=me {site.url}/login\ntext: h1\n\ncurl -b {jar} {site.url}/mine?[1-6]\ntext: h1\n"
    found = together([records(spec, shard=f"{number}/3") for number in (1, 2, 3)])
    assert [record["text"] for record in found] == ["welcome", *["id=7"] * 6]
    assert len(site.asked("/login")) == 3


@pytest.mark.parametrize(
    ("spec", "shard", "message"),
    [
        ("curl URL/list/1\nteas: p\n  name: b\n> .next\n", "1/2", "cannot be split"),
        ('{"URL": "URL/tea/1", "Selectors": {"_position": "//i"}}', "1/1", "shards need that name"),
        *(("curl URL/tea/[1-9]\nprice: i\n", shard, "K/N") for shard in ("0/2", "3/2", "2", "a/b", "1/0")),
    ],
)
def test_what_cannot_be_split_says_so(shop, spec, shard, message):
    with pytest.raises(declarative.UsageError, match=message):
        records(spec.replace("URL/", f"{shop.url}/"), shard=shard)
    assert not shop.seen


def test_a_manifest_ends_the_feed_and_leaves_the_verdict_to_its_reader(cli, shop):
    cli.write("s.pipet", f"curl {shop.url}/tea/[1-2]\nprice: i\nnever: table\n")
    done = cli.scrapy("-a", "spec=s.pipet", "-a", "shard=1/1", "-a", "manifest=1", "-O", "part.jsonl")
    assert (done.status, done.out, done.err) == (0, "", "")
    manifest = json.loads(cli.read("part.jsonl").splitlines()[-1])["_manifest"]
    assert (manifest["whole"], manifest["records"], manifest["pages"], manifest["failures"]) == (True, 2, 2, [])
    assert [(line["hits"], line["misses"]) for line in manifest["lines"]] == [(2, 0), (0, 2)]


def test_variables_sent_as_json_keep_their_kind():
    options = Options.from_arguments({"var": '{"one": ["@a"], "two": ["a", "b"], "plain": "@c"}'})
    assert read_variables(options, Limits()) == {"one": ("@a",), "two": ("a", "b"), "plain": "@c"}
