"""Print what `declarative init` makes of saved pages about one item, beside the prices that each page shows.

FOLDER has NAME.html files, and a urls.json that gives the address of each NAME. For listings, see score.py.
"""

import argparse
import re
from pathlib import Path

import turbohtml
from pages import SavedPage, read_json
from shown import MONEY, short, shown_text

from declarative.base.errors import DeclarativeError


def shown_prices(page):
    """The first amounts after the page's heading, each with the words before it."""
    root = turbohtml.parse(page.text)
    text = shown_text(root.select("body"))
    start = max(text.find(shown_text(root.select("h1")[:1])), 0)
    return [found[0] for found in re.compile(rf"(?:\S{{1,12}} ){{0,2}}(?:{MONEY})").finditer(text, start)][:5]


def review(page):
    try:
        proposal = page.propose()
    except DeclarativeError as error:
        yield f"NONE {short(error, 60)}"
    else:
        yield from (f"NOTE {short(note.message)}" for note in proposal.diagnostics if "price" in note.message)
        records = page.records(proposal.spec)
        if len(records) == 1:
            yield "; ".join(f"{name}={short(value)}" for name, value in records[0].items())
        else:
            yield f"{len(records)} records"
    yield f"shown: {' ¦ '.join(shown_prices(page))}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("names", nargs="*", help="only these pages")
    options = parser.parse_args()
    urls = read_json(options.folder / "urls.json")
    for name in options.names or urls:
        print(f"# {name} {urls[name].partition('//')[2][:60]}")
        for line in review(SavedPage(options.folder / f"{name}.html", urls[name])):
            print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
