"""Records that are only lines of text between `br` elements, each of which starts with its day."""

import re
from collections import defaultdict
from collections.abc import Iterator

from turbohtml import Text

from declarative.authoring.init import trial
from declarative.authoring.init.draft import Draft, Field
from declarative.authoring.init.listings.dated_titles import with_days_apart
from declarative.authoring.init.listings.days import LONGEST_CAPTION, days_in_text
from declarative.authoring.init.markup.boxes import Box, Zone
from declarative.authoring.init.markup.outline import outline
from declarative.extraction.documents import Document

_LEAST_LINES = 4
_LINE = Field("title", "xpath=.")
_WITH_A_DIGIT = 'text()[translate(., "0123456789", "")!=.]'


def _are_dated(lines: list[str], lang: str) -> bool:
    dated = sum(bool(days_in_text(line[:LONGEST_CAPTION], lang)) for line in lines)
    return dated >= max(_LEAST_LINES, 0.9 * len(lines))


def _path(box: Box) -> str:
    return "/".join(each.tag + "".join(hook.xpath for hook in each.hooks[:1]) for each in (box.parent or box, box))


def line_drafts(document: Document) -> Iterator[Draft]:
    lang = document.place.lang
    found: defaultdict[str, list[str]] = defaultdict(list)
    for box in outline(document):
        if box.own > box.size / 2 and box.zone is Zone.CONTENT and box.node.select_one("br") is not None:
            texts = (node.data.strip() for node in box.node if isinstance(node, Text))
            found[_path(box)] += (text for text in texts if re.search(r"\d", text))
    for path in sorted((path for path in found if _are_dated(found[path], lang)), key=lambda path: -len(found[path])):
        draft = Draft("lines", f"xpath=//{path}[br]/{_WITH_A_DIGIT}", (_LINE,))
        lines = [line for (line,) in trial.read(draft, document) if line]
        fields = with_days_apart([_LINE], {_LINE.query: lines}, lang)
        if _are_dated(lines, lang) and len(fields) > 1:
            yield Draft(draft.name, draft.query, tuple(fields))
