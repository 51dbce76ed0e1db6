"""`sitemap`: reading sitemaps, and the pages that they give to a run, a shard and a later run."""

from random import Random
from xml.sax.saxutils import escape

import pytest

from declarative.engine.discovery.sitemap_files import SitemapEntry, read_sitemap, sitemaps_in_robots
from declarative.languages import Inputs, load, to_source
from declarative.output.records import RecordLayout
from declarative.runs.shards import Shard

QUICK = ("--jsonl", "--set", "DECLARATIVE_RETRY_PAUSE=0.001")
BOT_CHECK = "<!doctype html><title>Just a moment...</title><h1>Hold on</h1>"


def listing(site, *paths, root="urlset", stamps=None):
    tag = {"urlset": "url", "sitemapindex": "sitemap"}[root]
    entries = [
        f"<{tag}><loc>{site.url}{path}</loc><lastmod>{(stamps or {}).get(path, '')}</lastmod></{tag}>" for path in paths
    ]
    return {"type": "application/xml", "body": f"<{root}>{''.join(entries)}</{root}>"}


@pytest.fixture
def scrape(cli, site):
    site.routes = {f"/{number}": {"main": f"<h1>{number}</h1><p>a</p><p>b</p>"} for number in range(10)}

    def run(options="", *arguments, lines="title: h1"):
        return cli(cli.write("s.pipet", f"sitemap {site.url}/ {options}\n{lines}\n"), *QUICK, *arguments)

    return run


def titles(done):
    return "".join(record["title"] for record in done.records)


def random_sitemap(chance):
    """Some entries, and one of the ways to write them."""
    prefix = chance.choice(["", "sm:"])
    entries, parts = [], []
    for _ in range(chance.randint(1, 5)):
        address = "http://shop.test/" + "".join(chance.choices("ab/é?&=%'", k=chance.randint(0, 8)))
        stamp = chance.choice(["", "2024-05-01"])
        written = chance.choice([escape(address), f"\n  {escape(address)} ", f"<![CDATA[{address}]]>", address])
        children = [
            f"<{prefix}loc>{written}</{prefix}loc>",
            f"<{prefix}lastmod>{stamp}</{prefix}lastmod>",
            "<image:image><image:loc>http://shop.test/a.png</image:loc></image:image>",
            "<image:loc>http://shop.test/b.png</image:loc><!-- <loc>no</loc> -->",
        ]
        chance.shuffle(children)
        parts.append(f"<{prefix}url>{''.join(children)}</{prefix}url>\r\n")
        entries.append(SitemapEntry(address, stamp))
    start = chance.choice(["", "\ufeff", "<br /><b>Warning</b>: a < b<!-- <urlset/> -->", "Notice: in line 3"])
    start += chance.choice(["", '\n<?xml version="1.0" encoding="ISO-8859-1"?>'])
    wrappers = chance.randint(1, 2)
    return entries, start + f"<{prefix}urlset>" * wrappers + "".join(parts) + f"</{prefix}urlset>" * wrappers


def test_a_sitemap_is_read_whole_or_refused():
    chance = Random(3)
    for _ in range(300):
        entries, text = random_sitemap(chance)
        assert read_sitemap(text).entries == entries
        junk = chance.choice(["<!-- cached -->", "<script>a && b</script>", "0.2 s\0"])
        assert read_sitemap((text if "CDATA" in text else text.replace("é", "&eacute;")) + junk).entries == entries
        assert read_sitemap(text + junk + text).entries == entries * 2
        with pytest.raises(ValueError, match=r"cut off|no sitemap"):
            read_sitemap(text[: chance.randrange(len(text))])


@pytest.mark.parametrize(
    "text",
    [
        "# all pages\r\nhttp://shop.test/a\r\n\r\n",
        "<rss><channel><link>http://shop.test/</link><item><link>http://shop.test/a</link></item></channel></rss>",
        '<rdf:RDF><channel><link>/</link></channel><item rdf:about="x"><link>http://shop.test/a</link></item></rdf:RDF>',
        '<rss><item><guid isPermaLink="false">http://shop.test/1</guid></item><item><guid>http://shop.test/a</guid></item></rss>',
        '<feed xml:base="http://shop.test/x/y/"><entry xml:base="../"><link href="../a"/></entry></feed>',
        '<feed><entry><link rel="edit" href="/e"/><link href="http://shop.test/a"/></entry></feed>',
    ],
)
def test_lists_and_feeds_are_sitemaps(text):
    assert read_sitemap(text).entries == [SitemapEntry("http://shop.test/a")]


@pytest.mark.parametrize(
    "text", ["", BOT_CHECK, '{"error": 1}', "http://shop.test/\nOops", '<!DOCTYPE a [<!ENTITY b "c">]><urlset/>']
)
def test_other_texts_are_not(text):
    with pytest.raises(ValueError, match=r"no sitemap|malformed|line 2|entities"):
        read_sitemap(text)


def test_robots_names_sitemaps():
    text = "\ufeffSITEMAP : http://shop.test/a.xml # main\r# Sitemap: /no\rSitemap:\nDisallow: /\nsitemap:/b.xml"
    assert sitemaps_in_robots(text) == [SitemapEntry("http://shop.test/a.xml"), SitemapEntry("/b.xml")]


def test_a_sitemap_that_fails_is_a_failure_and_the_others_are_read(scrape, site):
    site.routes |= {
        "/sitemap.xml": listing(site, "/a.xml", "/gone.xml", "/sitemap.xml", "/b.xml", root="sitemapindex"),
        "/a.xml": [BOT_CHECK, listing(site, "/2", "/1")],
        "/b.xml": listing(site, "/1", "/0") | {"gz_file": True},
    }
    done = scrape()
    assert (titles(done), done.status) == ("210", 1)
    assert "/gone.xml: 404" in done.err
    assert "a.xml" not in done.err


def test_the_limit_is_exact(scrape, site):
    site.routes |= {
        "/robots.txt": {"type": "text/plain", "body": "User-agent: *\nDisallow: /9"},
        "/sitemap.xml": listing(site, "/gone", "/9", "/old", "/a.pdf", "/1", "/2", "/3"),
        "/old": {"status": 301, "headers": {"Location": "/2"}},
        "/a.pdf": {"type": "application/pdf", "body": "%PDF"},
    }
    done = scrape("", "--max-pages", 2)
    assert (titles(done), done.status, site.asked("/3")) == ("12", 0, [])


def test_shards_have_each_page_once_between_them(scrape, site):
    old = {f"/old{number}": {"status": 301, "headers": {"Location": f"/{number}"}} for number in range(3)}
    site.routes |= old | {"/sitemap.xml": listing(site, "/gone", *old, *(f"/{number}" for number in range(10)))}
    parts = [titles(scrape("", "--shard", f"{number}/2", "--max-pages", 12)) for number in (1, 2)]
    assert sorted("".join(parts)) == list("01234567")


def test_shards_have_a_page_once_whatever_its_addresses(scrape, site):
    paths = [f"/{number}{end}" for number in range(10) for end in ("", "/", "/index.html")]
    site.routes |= {path: site.routes[path[:2]] for path in paths} | {"/sitemap.xml": listing(site, *paths)}
    parts = [titles(scrape("", "--shard", f"{number}/2")) for number in (1, 2)]
    assert sorted("".join(parts)) == list("0123456789")


def test_a_page_goes_to_the_shard_of_its_url_as_stored_states_expect(scrape, site):
    paths = [f"/{number}/" for number in range(10)]
    site.routes |= {path: site.routes[path[:2]] for path in paths} | {"/sitemap.xml": listing(site, *paths)}
    spec = load(to_source(f"sitemap {site.url}/sitemap.xml\ntitle: h1\n", "s.pipet"), Inputs())
    own = [path[1] for path in paths if Shard("1/2", spec, RecordLayout(spec)).owns(site.url + path)]
    assert list(titles(scrape("", "--shard", "1/2"))) == own


def test_new_only_goes_by_lastmod(scrape, site):
    def new_rows(*paths, stamps):
        site.routes["/sitemap.xml"] = listing(site, *paths, stamps=stamps)
        done = scrape("", "--new-only", lines="title: h1\nrows: main p\n  text: p")
        assert (done.status, done.err) == (0, "")
        return titles(done)

    assert new_rows("/1", "/2", "/3", stamps={"/1": "2024", "/2": "2024"}) == "112233"
    assert new_rows("/1", "/2", "/3", "/4", stamps={"/1": "2024", "/2": "2025"}) == "2244"
    assert new_rows("/1", stamps={"/1": "2024"}) == ""
    assert len(site.asked("/1")) == 1


@pytest.mark.parametrize(("options", "status"), [("", 0), ("--match '/*'", 1)])
def test_a_bot_check_gives_no_record(scrape, site, options, status):
    site.routes |= {"/sitemap.xml": listing(site, "/0", "/1", "/2", "/3"), "/0": BOT_CHECK, "/2": BOT_CHECK}
    done = scrape(options)
    assert (titles(done), done.status) == ("13", status)
    assert "Just a moment" in done.err


def test_a_page_that_has_moved_out_of_the_globs_is_named(scrape, site):
    site.routes |= {"/sitemap.xml": listing(site, "/1", "/2"), "/2": {"status": 301, "headers": {"Location": "/9"}}}
    done = scrape("--match /1 --match /2")
    assert (titles(done), done.status) == ("1", 0)
    assert "/2 gave no record: it redirects to" in done.err


def test_pages_may_be_json_and_a_sitemap_without_pages_is_a_doubt(scrape, site):
    site.routes |= {"/sitemap.xml": listing(site, "/1"), "/1": {"type": "application/json", "body": '{"h1": "One"}'}}
    assert titles(scrape()) == "One"
    site.routes["/1"] = {"type": "image/png", "body": "PNG"}
    done = scrape("", "--strict")
    assert done.status == 1
    assert "no page was found" in done.err


@pytest.mark.parametrize("place", ["/maps/all.xml", "/sitemap_index.xml", "/wp-sitemap.xml"])
def test_a_sitemap_is_looked_for_in_other_places(scrape, site, place):
    home = {"main": '<link rel="Sitemap" href="maps/all.xml"><h1>Home</h1>'}
    site.routes |= {"/": home, "/sitemap.xml": home, place: listing(site, "/1", "/2")}
    done = scrape()
    assert (titles(done), done.status, done.err, len(site.asked(place))) == ("12", 0, "", 1)


def test_a_site_without_a_sitemap_fails_and_a_broken_one_is_not_passed_over(scrape, site):
    done = scrape()
    assert (done.status, "/wp-sitemap.xml" in done.err) == (1, True)
    site.routes |= {"/sitemap.xml": "<urlset><url>", "/wp-sitemap.xml": listing(site, "/1")}
    done = scrape()
    assert (done.status, titles(done), "cut off" in done.err) == (1, "", True)


def test_a_guid_that_says_it_is_a_link_may_be_relative():
    items = '<item><guid isPermaLink="true">a</guid></item><item><guid>17</guid></item>'
    file = read_sitemap(f'<rss xml:base="http://x.test/news/"><channel>{items}</channel></rss>')
    assert [entry.address for entry in file.entries] == ["http://x.test/news/a"]
