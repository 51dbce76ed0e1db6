"""Score `declarative init` on real pages about one product or article. See docs/init.md for the method."""

import json
from collections import Counter

import pages

from declarative.base.errors import DeclarativeError


def proposed(path):
    """The spec for a page, and its records."""
    try:
        spec = pages.spec_for(path)
    except DeclarativeError as error:
        return str(error), []
    return spec, pages.outcome_of(spec).records


def verdict(records, field, is_right):
    """A spec for a list is a wrong answer, whatever its fields are."""
    if len(records) > 1:
        return "wrong"
    if not records or records[0].get(field) is None:
        return "none"
    return "right" if is_right(records[0][field]) else "wrong"


def judge_product(label, folder):
    spec, records = proposed(pages.path_of(label, folder))
    return spec, records, {"price": verdict(records, "price", lambda price: price == label["price"])}


def share_of_words(text, other):
    words = text.casefold().split()
    return len([word for word in words if word in other.casefold()]) / max(len(words), 1)


def judge_article(label, folder):
    """The right values are those of newspaper4k's own tests."""
    data = folder / "newspaper4k/tests/data"
    right = json.loads((data / f"metadata/{label['path']}.json").read_text("utf-8"))
    spec, records = proposed(data / f"html/{label['path']}.html")
    verdicts = {"title": verdict(records, "title", lambda title: share_of_words(right["title"], title) >= 0.8)}
    if right.get("publish_date"):
        verdicts["date"] = verdict(records, "date", lambda date: date[:10] == right["publish_date"][:10])
    if right.get("authors"):
        names = " ".join(right["authors"])
        verdicts["author"] = verdict(records, "author", lambda author: share_of_words(author, names) >= 0.5)
    return spec, records, verdicts


def main():
    options = pages.parser(__doc__).parse_args()
    counts = {}
    for kind, judge in (("products", judge_product), ("articles", judge_article)):
        for label in pages.labels("things")[kind]:
            if label["held_out"] != options.held_out:
                continue
            spec, records, verdicts = judge(label, options.folder)
            for field, found in verdicts.items():
                counts.setdefault(field, Counter())[found] += 1
            if options.show or set(verdicts.values()) != {"right"}:
                print(f"{label} {verdicts}\n{spec}{str(records[:1])[:300]}\n")
    for field, count in counts.items():
        print(f"{field}: {count['right']} right, {count['wrong']} wrong, {count['none']} none")


if __name__ == "__main__":
    main()
