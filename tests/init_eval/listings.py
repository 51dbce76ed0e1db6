"""Score `declarative init` on real listings. See docs/init.md for the method."""

import sys

import pages

from declarative.base.errors import DeclarativeError
from declarative.extraction.documents import html

TOLERANCE = 0.05


def found_keys(keys, records):
    """How many keys are in a record each, in order."""
    texts = [[str(value) for value in record.values() if value is not None] for record in records]
    count = start = 0
    for key in keys:
        near = range(start, min(start + 30, len(texts)))
        if (index := next((i for i in near if any(key in text for text in texts[i])), None)) is not None:
            count, start = count + 1, index + 1
    return count


def judge(label, path, examples):
    """What is wrong with the proposed spec, if anything, and the spec."""
    root = html.parse(path.read_text("utf-8", "replace"))
    keys = [html.HTML.tidy_text(node).rstrip("¶") for node in root.select(label["keys"])]
    if len(keys) != label["count"]:
        sys.exit(f"{path} is not the version that was labelled")
    try:
        spec = pages.spec_for(path, examples)
    except DeclarativeError as error:
        return str(error), ""
    records = pages.outcome_of(spec).records
    if "\n> " in spec:
        return "a next-page line on a page that has none", spec
    if abs(len(records) - len(keys)) > TOLERANCE * len(keys):
        return f"{len(records)} records, not {len(keys)}", spec
    if (count := found_keys(keys, records)) < (1 - TOLERANCE) * len(keys):
        return f"only {count} of {len(keys)} keys", spec
    if examples and not any(label["example"] in str(record["key"]) for record in records):
        return "the example is not in its field", spec
    return "", spec


def main():
    parser = pages.parser(__doc__)
    parser.add_argument("--sites", action="store_true", help="score the saved sites, and not the documentation")
    options = parser.parse_args()
    labels = pages.labels("listings")["sites" if options.sites else "held_out" if options.held_out else "pages"]
    for title, with_example in (("no example", False), ("one example", True)):
        right = 0
        for label in labels:
            examples = {"key": label["example"]} if with_example else {}
            fault, spec = judge(label, pages.path_of(label, options.folder), examples)
            right += not fault
            if fault or options.show:
                print(f"{label['path']}: {fault or 'right'}\n{spec}")
        print(f"{title}: {right} of {len(labels)}\n")


if __name__ == "__main__":
    main()
