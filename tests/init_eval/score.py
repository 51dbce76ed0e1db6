"""Score `declarative init` on saved listings. See docs/init.md for the method.

FOLDER has NAME.html files, a urls.json with the address of each NAME, and a labels.json with its label:

  rows      CSS selectors. Each gives an acceptable set of rows, and the best comes first.
  title     A selector inside a row, or a list of acceptable ones. "" is the row itself, and null means no title.
  examples  Two NAME: TEXT pairs from one row. They are tried if the spec without them is not usable.

A label may also have:

  optional  A selector for rows that may be given or not, such as advertisements.
  until     Each row goes on through its siblings, up to the next row or to this selector, which may be "".
  above     A selector for headings. What a heading shows belongs to the rows after it.
  ignore    A selector for elements that a style sheet hides, or that are no part of a record.
  names     Further names that are right for the title.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

import judge
from pages import SavedPage, read_json
from shown import LabelledPage, short

from declarative.base.errors import DeclarativeError

_TYPE = re.compile(r" \| @(?:number|date)\b[^|\n]*?(?= \||$)", re.MULTILINE)


def attempt(page, label, examples=None, *, show=False):
    """The reasons why the spec that `init` writes is not usable."""
    try:
        spec = page.propose(examples).spec
        records = page.records(spec)
    except DeclarativeError as error:
        return [f"rows: no spec, {short(error, 60)}"]
    if show:
        print(spec, *(json.dumps(record, ensure_ascii=False, default=str)[:1500] for record in records[:2]), sep="\n")
    faults = judge.faults(LabelledPage(page.text, page.url, label).row_sets(), records)
    untyped = _TYPE.sub("", spec)
    return faults if untyped == spec else faults + judge.changes(records, page.records(untyped))


def score(page, label, *, show=False):
    printed = attempt(page, label, show=show)
    return {"printed": printed, "examples": printed and attempt(page, label, label["examples"], show=show)}


def describe(name, result):
    if not result["printed"]:
        return f"{name} ok"
    printed, helped = ("; ".join(result[key][:3]) for key in ("printed", "examples"))
    return f"{name} FAIL {printed} || with examples: {'the same' if helped == printed else helped or 'ok'}"


def totals(results):
    for key, title in (("printed", "as printed"), ("examples", "with two examples")):
        usable = sum(not result[key] for result in results.values())
        kinds = Counter(kind for result in results.values() for kind in {f.partition(":")[0] for f in result[key]})
        reasons = ", ".join(f"{kind} {count}" for kind, count in kinds.most_common())
        yield f"{title}: {usable} of {len(results)} usable ({usable / len(results):.0%}); {reasons or 'no faults'}"


def differences(results, earlier):
    for key in ("printed", "examples"):
        both = [
            (name, bool(result[key]), bool(earlier[name][key])) for name, result in results.items() if name in earlier
        ]
        yield f"{key}, worse: {' '.join(name for name, fails, failed in both if fails and not failed) or 'none'}"
        yield f"{key}, better: {' '.join(name for name, fails, failed in both if failed and not fails) or 'none'}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("names", nargs="*", help="only these pages")
    parser.add_argument("--show", action="store_true", help="print each spec and its first records")
    parser.add_argument("--save", metavar="FILE", type=Path, help="write the results")
    parser.add_argument("--compare", metavar="FILE", type=Path, help="list what differs from saved results")
    options = parser.parse_intermixed_args()
    urls, labels = read_json(options.folder / "urls.json"), read_json(options.folder / "labels.json")
    results = {}
    for name in options.names or labels:
        results[name] = score(SavedPage(options.folder / f"{name}.html", urls[name]), labels[name], show=options.show)
        print(describe(name, results[name]), flush=True)
    print(*totals(results), sep="\n")
    if options.compare:
        print(*differences(results, read_json(options.compare)), sep="\n")
    if options.save:
        options.save.write_text(json.dumps(results, indent=1), "utf-8")


if __name__ == "__main__":
    main()
