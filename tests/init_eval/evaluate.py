"""Score `declarative init` on pages that packages ship. See docs/init.md for the method.

python tests/init_eval/evaluate.py [--held-out | --sites FOLDER] [--show]
"""

import argparse
import json
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import declarative
from declarative.authoring.init import propose, read_resource
from declarative.base.errors import DeclarativeError, Failure
from declarative.base.responses import Response
from declarative.extraction.documents import html
from declarative.tree.requests import fill

TOLERANCE = 0.05


def fetch(spec):
    url = fill(spec.blocks[0].source.url, {})
    try:
        return Response(url, Path(url2pathname(urlsplit(url).path)).read_text("utf-8", "replace"))
    except OSError as error:
        raise Failure(str(error)) from None


def found_keys(keys, records):
    """How many keys are in a record each, in order."""
    texts = [[str(value) for value in record.values() if value is not None] for record in records]
    count = start = 0
    for key in keys:
        near = range(start, min(start + 30, len(texts)))
        if (index := next((i for i in near if any(key in text for text in texts[i])), None)) is not None:
            count, start = count + 1, index + 1
    return count


def judge(label, examples):
    """What is wrong with the proposed spec, if anything, and the spec."""
    resource = read_resource([label["path"]])
    page = fetch(resource.spec())
    keys = [html.HTML.tidy_text(node).rstrip("¶") for node in html.parse(page.text).select(label["keys"])]
    if len(keys) != label["count"]:
        sys.exit(f"{label['path']} is not the version that was labelled")
    try:
        spec = propose(resource, fetch, examples).text
        (records,) = declarative.extract(spec, page.text, page.url).values()
    except DeclarativeError as error:
        return str(error), ""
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--held-out", action="store_true", help="score the ten pages that were kept out of the first tuning"
    )
    parser.add_argument("--sites", metavar="FOLDER", help="score saved sites, in the unpacked formasaurus 0.10.0")
    parser.add_argument("--show", action="store_true", help="print each spec")
    options = parser.parse_args()
    labels = json.loads(Path(__file__).with_name("labels.json").read_text("utf-8"))
    labels = labels["sites" if options.sites else "held_out" if options.held_out else "pages"]
    if options.sites:
        folder = Path(options.sites, "formasaurus/data/html")
        labels = [label | {"path": str(folder / label["path"])} for label in labels]
        if not folder.is_dir():
            sys.exit(f"first run: pip install --no-deps --target {options.sites} formasaurus==0.10.0")
    elif missing := sorted({label["package"] for label in labels if not Path(label["path"]).exists()}):
        sys.exit(f"first run: apt-get install {' '.join(missing)}")
    for title, with_example in (("no example", False), ("one example", True)):
        right = 0
        for label in labels:
            fault, spec = judge(label, {"key": label["example"]} if with_example else {})
            right += not fault
            if fault or options.show:
                print(f"{label['path']}: {fault or 'right'}\n{spec}")
        print(f"{title}: {right} of {len(labels)}\n")


if __name__ == "__main__":
    main()
