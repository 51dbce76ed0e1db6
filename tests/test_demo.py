"""The demo site, and the example specs that run on it."""

from pathlib import Path

import pytest

from specs import demo

SPECS = Path(demo.__file__).parent
TEAS = [{"name": tea["name"], "price": tea["price"]} for tea in demo.TEAS]


@pytest.fixture(scope="module")
def shelf():
    with demo.running() as server:
        yield server


@pytest.fixture
def example(cli, shelf, browser_options):
    def run(name, **env):
        cli.write(name, (SPECS / name).read_text().replace("127.0.0.1:8765", shelf.address))
        return cli(name, "--jsonl", *browser_options, env=env)

    return run


def fields(done):
    return [{name: value for name, value in record.items() if name[0] != "_"} for record in done.records]


@pytest.mark.parametrize("name", ["api", "graphql", pytest.param("load-more", marks=pytest.mark.browser)])
def test_each_way_of_paging_gives_all_teas(name, example):
    done = example(f"{name}.pipet")
    assert (done.status, fields(done)) == (0, TEAS)


def test_the_login_gives_all_orders(example):
    done = example("orders.pipet", TEA_PASSWORD=demo.PASSWORD)
    assert (done.status, [order["total"] for order in done.records]) == (0, [18.4, 5, 20.4])


def test_a_wrong_password_is_told_in_the_sites_words(example):
    done = example("orders.pipet", TEA_PASSWORD="lapsang")
    assert done.status == 1 and "Wrong name or password." in done.err
