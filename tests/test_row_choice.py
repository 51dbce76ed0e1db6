"""`where` and `unique`: which rows they keep, and which links they spare."""

import pytest

from declarative.extraction.conditions import compile_where

QUICK = ("--jsonl", "--set", "RETRY_TIMES=0")
FOLLOWED = "  >> a\n    stock: i | @number\n"


def rows(*items):
    return "".join(f'<li><a href="/p/{number}">{name}</a><b>{price}</b></li>' for number, name, price in items)


@pytest.fixture
def scrape(cli, site):
    site.routes = {f"/p/{number}": f"<i>{number}</i>" for number in range(10)}

    def run(lines, *arguments):
        spec = f"curl {site.url}/\nrows: li\n  name: a\n  price: b | @number\n{lines}"
        return cli(cli.write("s.pipet", spec), *QUICK, *arguments)

    return run


def column(done, name):
    return [record[name] for record in done.records]


def followed(site):
    return sorted(request["path"] for request in site.seen if request["path"].startswith("/p/"))


def test_rows_that_their_own_fields_rule_out_cost_no_request_and_do_not_end_the_paging(scrape, site):
    site.routes |= {
        "/": rows((1, "Awl", 500), (2, "Bell", 500)) + '<u>5 tools</u><link rel="next" href="/2">',
        "/2": rows((3, "Awl", 5), (4, "Awl", 6), (5, "Bell", 7)),
    }
    done = scrape(f"{FOLLOWED}  where price < 100\n  unique name\ntotal u\n> link[rel=next]\n", "--strict")
    assert (column(done, "stock"), done.status, done.err) == ([3, 5], 0, "")
    assert followed(site) == ["/p/3", "/p/5"]


def test_unique_keeps_the_first_row_that_a_followed_field_lets_through(scrape, site):
    site.routes["/"] = rows((0, "Awl", 1), (1, "Awl", 1), (2, "Awl", 1))
    assert column(scrape(f"{FOLLOWED}  unique name\n  where stock > 0\n"), "stock") == [1]


def test_a_row_below_one_that_is_dropped_is_not_the_first(cli, site):
    site.routes = {
        "/": "".join(f'<ul><a class="shelf" href="/p/{n}"></a>{rows((n + 2, "Awl", 1))}</ul>' for n in (0, 1)),
        **{f"/p/{number}": f"<i>{number}</i>" for number in range(4)},
    }
    shelves = "shelves: ul\n  >> .shelf\n    open: i | @number\n  where open > 0\n"
    tools = "  tools: li\n    name: a\n    >> a\n      stock: i | @number\n    unique name\n"
    done = cli(cli.write("s.pipet", f"curl {site.url}/\n{shelves}{tools}"), *QUICK, "--records", "tools")
    assert column(done, "stock") == [3]


def test_a_row_whose_page_failed_is_kept_unless_its_own_fields_rule_it_out(scrape, site):
    site.routes |= {"/": rows((1, "Awl", 1), (2, "Bell", 1), (0, "Cord", 1)), "/p/2": {"status": 500}}
    done = scrape(f"{FOLLOWED}  where stock > 0\n")
    assert (column(done, "name"), column(done, "stock"), done.status) == (["Awl", "Bell"], [1, None], 1)
    assert column(scrape(f"{FOLLOWED}  where stock > 0\n  where name != 'Bell'\n"), "name") == ["Awl"]


def test_a_watch_does_not_report_a_row_whose_page_failed_as_removed(scrape, site):
    lines = f"{FOLLOWED}  where stock > 0\n"
    site.routes["/"] = rows((1, "Awl", 1), (2, "Bell", 1))
    assert scrape(lines, "--changes", "--key", "name").status == 0
    site.routes |= {"/": rows((1, "Awl", 9), (2, "Bell", 1)), "/p/2": {"status": 500}}
    done = scrape(lines, "--changes", "--key", "name")
    assert (column(done, "change"), done.status) == (["changed"], 1)


def test_an_unknown_field_is_a_spec_error_and_under_table_a_failure(scrape, cli, site):
    site.routes["/"] = "<table><tr><th>Unit price<tr><td>5<tr><td>50</table>"
    for line in ("where prise < 9", "unique prise"):
        done = scrape(f"  {line}\n")
        assert (done.status, site.seen) == (2, [])
        assert "s.pipet:5" in done.err
    table = f"curl {site.url}/\nrows: table | @table\n  where "
    assert column(cli(cli.write("t.pipet", table + '"Unit price" < 9\n'), *QUICK), "Unit price") == ["5"]
    assert cli(cli.write("t.pipet", table + "price < 9\n"), *QUICK).status == 1


def test_a_request_built_from_a_row_takes_credentials_only_to_their_own_site(cli, site, sites):
    other = sites({"/p/1": {"status": 401, "headers": {"WWW-Authenticate": 'Digest realm="a", nonce="b"'}}})
    site.routes = {"/": rows((1, "1", 1)), "/p/1": "<i>1</i>"}
    start = f"curl {site.url}/ --digest -u ann:tea -H 'X-Shelf: {{{{name}}}}'\nrows: li\n  name: a\n"
    for target in (site, other):
        spec = cli.write("s.pipet", f"{start}  >> curl {target.url}/p/{{{{name}}}}\n    stock: i\n")
        cli(spec, *QUICK, "--var", "name=top")
    assert [request["headers"]["x-shelf"] for request in site.asked("/p/1")] == ["top"]
    assert [request["headers"].get("authorization") for request in other.seen] == [None]


def test_the_operators_of_sql_are_explained():
    with pytest.raises(ValueError, match=r"write == for =, && for and$"):
        compile_where("price < 5 and name = 'this or that'", ["name", "price"])
