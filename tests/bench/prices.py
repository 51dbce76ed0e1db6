"""`@number` on the strings of price-parser's tests: python tests/bench/prices.py FOLDER

FOLDER is the unpacked source release of price-parser 0.5.1. Its empty strings are left out, and so is its list of
currencies that it does not know. They are read as a field named `price` is, with no language or mark. To refuse a
string that holds no price is right.
"""

import runpy
import sys
from collections import Counter
from pathlib import Path

from declarative.base.errors import Failure
from declarative.extraction.filters.numbers import read_number


def main(folder):
    sys.path.insert(0, str(folder))
    lists = runpy.run_path(str(folder / "tests" / "test_price_parsing.py"))
    names = [name for name in lists if name.startswith("PRICE_PARSING") and not name.endswith("TO_BE_ADDED")]
    counts = Counter()
    for example in (each for name in names for each in lists[name] if each.price_raw):
        try:
            number = read_number(example.price_raw, None, "", is_price=True)
        except Failure:
            number = None
        result = "right" if number == example.amount_float else "refused" if number is None else "wrong"
        counts[result] += 1
        if result != "right":
            print(result, repr(example.price_raw), number, example.amount_float)
    print(dict(counts), "of", counts.total())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
