"""A tea shop whose pages can be reached in many ways, and specs in all five languages that read them.

Each crawl gives the name and the price of every tea. `URL` in a spec stands for the site.
"""

import json
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

import pytest

PAGE_COUNT = 4
PER_PAGE = 3
PAGE_NUMBERS = range(1, PAGE_COUNT + 1)


class TeaShop:
    """Serves the shop on a Site. `swapped` maps a page, such as ("list", 2), to what answers in its place."""

    def __init__(self, site):
        self.site = site
        self.prices = {f"Tea {number:02}": f"{number}.50" for number in range(1, PAGE_COUNT * PER_PAGE + 1)}
        self.price_class = "price"
        self.swapped = {}
        site.routes = {"/": {"main": "Welcome"}, "/sitemap.xml": self._sitemap, "/all": self._all_links}
        for kind, render in {"list": self._listing, "api": self._api, "tea": self._tea}.items():
            site.routes[f"/{kind}"] = lambda request, kind=kind, render=render: self._page(request, kind, render)

    def _page(self, request, kind, render):
        sent = parse_qs(urlsplit(request.path).query)
        if request.body.startswith("{"):
            sent["n"] = [json.loads(request.body)["n"]]
        elif request.body:
            sent = parse_qs(request.body)
        number = int(sent.get("n", [1])[0])
        answer = self.swapped.get((kind, number))
        if callable(answer):
            answer = answer()
        return answer or render(number)

    def _teas_on(self, page):
        return list(enumerate(self.prices.items(), 1))[(page - 1) * PER_PAGE : page * PER_PAGE]

    def _card(self, number, name, price):
        return (
            f'<article class="tea"><h2>{name}</h2><span class="{self.price_class}">{price}</span>'
            f'<a class="more" href="/tea?n={number}">Details</a></article>'
        )

    def _listing(self, page):
        main = "<h1>Teas</h1>" + "".join(self._card(number, *tea) for number, tea in self._teas_on(page))
        if page < PAGE_COUNT:
            main += f'<a class="next" href="/list?n={page + 1}">Next</a>'
            main += f'<form method="post" action="/list"><button name="n" value="{page + 1}">Onward</button></form>'
        return {"main": main}

    def _tea(self, number):
        return {"main": self._card(number, *list(self.prices.items())[number - 1])}

    def _api(self, page):
        body = {"teas": [{"name": name, "price": price} for _, (name, price) in self._teas_on(page)]}
        body |= {"cursor": None, "next": None}
        headers = {}
        if page < PAGE_COUNT:
            body |= {"cursor": page + 1, "next": f"/api?n={page + 1}"}
            headers["Link"] = f'<{body["next"]}>; rel="next"'
        return {"body": json.dumps(body), "type": "application/json", "headers": headers}

    def _tea_urls(self):
        return [f"{self.site.url}/tea?n={number}" for number in range(1, len(self.prices) + 1)]

    def _all_links(self, _):
        return {"main": "".join(f'<a class="more" href="{url}">Details</a>' for url in self._tea_urls())}

    def _sitemap(self, _):
        urls = "".join(f"<url><loc>{url}</loc></url>" for url in self._tea_urls())
        body = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>'
        return {"body": body, "type": "application/xml"}

    def records(self):
        return [{"name": name, "price": price} for name, price in self.prices.items()]


def names_and_prices(records):
    """The two fields of each record, whatever else its language adds. A list of one value counts as that value."""

    def single(value):
        return value[0] if isinstance(value, list) and len(value) == 1 else value

    return [{name: single(record.get(name)) for name in ("name", "price")} for record in records]


@dataclass(frozen=True)
class Crawl:
    """A spec. `pages` are those of the shop that it takes data from, and `options` are for Python's `run`."""

    file: str
    text: str
    pages: list
    options: dict | None = None
    needs_browser: bool = False

    def write(self, cli, site):
        return cli.write(self.file, self.text.replace("URL/", f"{site.url}/"))

    def options_for(self, site):
        return json.loads(json.dumps(self.options or {}).replace("URL/", f"{site.url}/"))

    def arguments(self, cli, site):
        """The spec's file and its options, for the command line."""
        options = self.options_for(site)
        words = [self.write(cli, site)]
        words += [f"--var={name}={value}" for name, values in options.pop("var", {}).items() for value in values]
        return words + [f"--{name}={value}" for name, value in options.items()]


LISTINGS = [("list", number) for number in PAGE_NUMBERS]
API_PAGES = [("api", number) for number in PAGE_NUMBERS]
TEA_PAGES = [("tea", number) for number in range(1, PAGE_COUNT * PER_PAGE + 1)]
EACH_LISTING = {"var": {"n": list(PAGE_NUMBERS)}}

_CARDS = "teas: .tea\n  name: h2\n  price: .price\n"
_ROWS = "teas: teas\n  name: name\n  price: price\n"
_FIELDS = "name: h2\nprice: .price\n"
_COLIBRI_FIELDS = {"name": "//h2", "price": "//span[@class='price']"}
_COLIBRI_CARDS = {"teas": {"Expr": "//article", "All": True, "Selectors": _COLIBRI_FIELDS}}
_COLIBRI_LINKS = {
    "teas": {"Expr": "//a[@class='more']/@href", "All": True, "Follow": True, "Selectors": _COLIBRI_FIELDS}
}
_PRICE_TAG = {"tag": "span", "attrs": [{"key": "class", "val": "price"}], "name": "price"}
_PARSER_CARDS = [{"tag": "article", "elements": [{"tag": "h2", "name": "name"}, _PRICE_TAG]}]
_PATTERN = '<article datatype="block" key="teas[]"><h2>${name}</h2><span class="price">${price}</span></article>'
_PLAN = """\
concurrency_field: n
interactions:
  - {do_once: visit_page, inputs: {url: "URL/list?n={n}"}}
  - do_once: scrape_page
    inputs:
      selectors: [.tea]
      data_to_get:
        - {field_alias: name, kind: text, relocate: [h2]}
        - {field_alias: price, kind: text, relocate: [.price]}
"""

# The same job in each language: every listing page, by a list variable.
LANGUAGES = {
    "pipet": Crawl("s.pipet", "curl URL/list?n={{n}}\n" + _CARDS, LISTINGS, EACH_LISTING),
    "colibri": Crawl(
        "s.json", json.dumps({"URL": "URL/list?n={{n}}", "Selectors": _COLIBRI_CARDS}), LISTINGS, EACH_LISTING
    ),
    "web-parser": Crawl(
        "s.json", json.dumps([{"url": "URL/list?n={{n}}", "elements": _PARSER_CARDS}]), LISTINGS, EACH_LISTING
    ),
    "pattern": Crawl("s.pattern", _PATTERN, LISTINGS, EACH_LISTING | {"url": "URL/list?n={{n}}"}),
    "plan": Crawl("s.yaml", _PLAN, LISTINGS, EACH_LISTING, needs_browser=True),
}
# Every other way to get from page to page.
PAGING = {
    "next-link": Crawl("s.pipet", f"curl URL/list?n=1\n{_CARDS}> a.next\n", LISTINGS),
    "counted": Crawl("s.pipet", f"curl URL/list?n=1\n{_CARDS}> ?n+=1\n", LISTINGS),
    "glob": Crawl("s.pipet", f"curl URL/list?n=[1-{PAGE_COUNT}]\n{_CARDS}", LISTINGS),
    "form": Crawl("s.pipet", f"curl URL/list\n{_CARDS}> submit button\n", LISTINGS),
    "followed": Crawl(
        "s.pipet",
        "curl URL/list?n=1\nteas: .tea\n  name: h2\n  >> a.more\n    price: .price\n> a.next\n",
        LISTINGS + TEA_PAGES,
    ),
    "json-link": Crawl("s.pipet", f"curl URL/api?n=1\n{_ROWS}> next\n", API_PAGES),
    "json-cursor": Crawl("s.pipet", f"curl URL/api\n{_ROWS}> ?n=cursor\n", API_PAGES),
    "json-counted": Crawl("s.pipet", f"curl URL/api?n=1\n{_ROWS}> ?n+=1\n", API_PAGES),
    "link-header": Crawl("s.pipet", f"curl URL/api?n=1\n{_ROWS}> header=Link\n", API_PAGES),
    "body-cursor": Crawl("s.pipet", f"curl URL/api --json '{{\"n\": 1}}'\n{_ROWS}> body.n=cursor\n", API_PAGES),
    "body-counted": Crawl("s.pipet", f"curl URL/api --json '{{\"n\": 1}}'\n{_ROWS}> body.n+=1\n", API_PAGES),
    "sitemap": Crawl("s.pipet", f"sitemap URL/sitemap.xml --match '/tea*'\n{_FIELDS}", TEA_PAGES),
    "crawl": Crawl("s.pipet", f"crawl URL/all --match '/tea*'\n{_FIELDS}", TEA_PAGES),
    "colibri-follow": Crawl("s.json", json.dumps({"URL": "URL/all", "Selectors": _COLIBRI_LINKS}), TEA_PAGES),
    "rendered": Crawl("s.pipet", f"browser URL/list?n=1\n{_CARDS}> a.next\n", LISTINGS, needs_browser=True),
    "clicked": Crawl("s.pipet", f"browser URL/list?n=1\n{_CARDS}> click a.next\n", LISTINGS, needs_browser=True),
}


def each(crawls):
    """Runs a test once for each of the crawls, which it gets as `crawl`."""
    marks = {False: [], True: [pytest.mark.browser]}
    cases = [pytest.param(crawl, id=name, marks=marks[crawl.needs_browser]) for name, crawl in crawls.items()]
    return pytest.mark.parametrize("crawl", cases)
