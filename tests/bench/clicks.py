"""Score the editor's clicks on saved listings. No browser is used, and nothing but the files is read.

LABELS maps each file to a selector for its rows, and one for each field that a person would want, with @href or @src
for an address. The labels in clicks.json are model-labelled.

The simulated person clicks on the first field of the second row to choose the rows, and may correct them with one more
click or button. Each field then gets a click in the first row that has it, and at most one more: another example, a
match to leave out, "wider", "narrower" or another of the offered queries. A column is right if, of the labelled rows,
95% have the labelled value or rightly none, and it has at most 5% more values than those.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from declarative.base.errors import UsageError
from declarative.base.limits import Limits
from declarative.base.responses import Response
from declarative.editor.picks import Pick, Picker
from declarative.editor.shown_pages import ShownPage
from declarative.editor.spec_text import PLACEHOLDER
from declarative.extraction import documents
from declarative.extraction.documents.html import HTML
from declarative.extraction.evaluate import Evaluator
from declarative.extraction.recognize.pictures import SOURCES
from declarative.languages import Inputs, load, to_source
from declarative.tree.selections import Group

URL = "http://localhost/"


def spec_of(text):
    return load(to_source(text, "spec.pipet"), Inputs())


def values_in(text, document):
    """Each row's element, with the value of its last column before any filter."""
    bare = "\n".join(line.partition(" | ")[0] for line in text.splitlines())
    group = next(line for line in spec_of(bare).blocks[0].selections if isinstance(line, Group))
    found = Evaluator(Limits()).page((group,), document)
    return {row: values[-1] for row, values in zip(found.findings.matches[group], found.row[0].rows, strict=True)}


def attempts(page, text, tool, element, corrections):
    """The number of clicks and the edit, for the first click and then for each possible second."""
    first = {"text": text, "page": page.id, "owner": 0, "tool": tool, "accepted": [page.numbers[element]]}

    def picked(**changes):
        try:
            return Picker(Pick(**first | changes), page, spec_of).apply()
        except UsageError:
            return None

    result = picked()
    yield 1, result
    missing, unwanted = corrections(result)
    seconds = [{"accepted": [*first["accepted"], page.numbers[each]]} for each in missing[:1]]
    seconds += [{"rejected": [page.numbers[each]]} for each in unwanted[:1]]
    seconds += [{"choice": index} for index in range(1, len(result.alternatives) if result else 0)]
    for changes in (*seconds, {"level": 1}, {"level": -1}):
        yield 2, picked(**changes)


def holder(element, rows):
    return next((each for each in (element, *element.ancestors) if each in rows), None)


def choose_rows(page, wanted):
    """The spec whose rows best hold one of these elements each."""

    def corrections(result):
        rows = list(map(page.node, result.marks)) if result else []
        held = [holder(each, set(rows)) for each in wanted]
        return [each for each, row in zip(wanted, held, strict=True) if row is None], [r for r in rows if r not in held]

    def score(result):
        rows = set(map(page.node, result.marks))
        return len({holder(each, rows) for each in wanted} - {None}) / max(len(wanted), len(rows))

    tried = attempts(page, f"curl {URL}\n{PLACEHOLDER}\n", "rows", wanted[1], corrections)
    return max(((score(result), -clicks, result.text) for clicks, result in tried if result), default=(0, 0, None))


def is_same(value, element, attribute):
    if isinstance(value, list):
        value = value[0] if len(value) == 1 else value or None
    if element is None or not value:
        return element is None and not value
    if attribute:
        return value in map(element.attr, SOURCES if attribute == "src" else [attribute])
    return value in (HTML.tidy_text(element), element.attr("datetime"), element.attr("title"))


def clicks_for(page, text, rows, keys, label):
    """How many clicks give the right column, or 0. `keys` has an element of each row, by which the row is found."""
    css, _, attribute = label.partition("@")
    wanted = [row.select_one(css + f"[{attribute}]" * (attribute == "href")) for row in rows]
    wanted = [each if each is not None and (attribute or HTML.tidy_text(each)) else None for each in wanted]
    present = [each for each in wanted if each is not None]
    assert present, f"the label {label} matches nothing"

    def wrong(result):
        values = values_in(result.text, page.document)
        holders = [holder(key if each is None else each, values) for key, each in zip(keys, wanted, strict=True)]
        extra = [row for row, value in values.items() if value and row not in holders]
        pairs = zip(wanted, holders, strict=True)
        return [(each, row) for each, row in pairs if not is_same(values.get(row), each, attribute)], extra

    def corrections(result):
        if result is None:
            return present[1:], []
        errors, extra = wrong(result)
        unwanted = {row for each, row in errors if each is None} | set(extra)
        marks = map(page.node, result.marks)
        return [each for each, _ in errors if each is not None], [each for each in marks if holder(each, unwanted)]

    for clicks, result in attempts(page, text, "column", present[0], corrections):
        is_in_rows = result and result.text.splitlines()[result.line - 1].startswith(" ")
        if is_in_rows and max(map(len, wrong(result))) <= 0.05 * len(rows):
            return clicks
    return 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("labels", metavar="LABELS", type=Path, nargs="?", default=Path(__file__).with_suffix(".json"))
    options, counts = parser.parse_args(), Counter()
    for name, (row_css, fields) in json.loads(options.labels.read_text("utf-8")).items():
        document = documents.parse(Response(URL, (options.folder / name).read_text("utf-8", "replace")))
        page, key = ShownPage(document, None, None), next(iter(fields.values()))
        rows = [row for row in document.root.select(row_css) if row.select_one(key) is not None]
        keys = [row.select_one(key) for row in rows]
        share, row_clicks, text = choose_rows(page, keys)
        # Without the default columns, so that each field has to be picked.
        text = text and "\n".join([*text.splitlines()[:2], "  none?: .none", ""])
        results = {field: clicks_for(page, text, rows, keys, css) if text else 0 for field, css in fields.items()}
        counts.update(results.values())
        print(f"{name}: {len(rows)} rows, {share:.0%} right after {-row_clicks}; {results}")
    total = counts.total()
    share = 1 - counts[0] / total
    print(f"of {total} fields, {counts[1]} are right with one click and {counts[2]} with two: {share:.1%}")


if __name__ == "__main__":
    main()
