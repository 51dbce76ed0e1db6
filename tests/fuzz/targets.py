"""Each parser as a function of any text, which raises only if the parser breaks its contract."""

from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import yaml
from msgspec import json

from declarative import languages
from declarative.base.errors import Failure, UsageError
from declarative.base.escapes import to_bytes
from declarative.base.jsontext import encode
from declarative.base.limits import Limits
from declarative.base.links import Place
from declarative.base.responses import Response
from declarative.base.secrets import Secrets
from declarative.engine.report import Report
from declarative.extraction import documents
from declarative.extraction.evaluate import Evaluator
from declarative.extraction.targets import to_target
from declarative.extraction.filters import arabic
from declarative.extraction.filters.dates import check_format, read_date
from declarative.extraction.filters.numbers import read_number
from declarative.extraction.queries import (
    css,  # noqa: F401 (for coverage)
    finder,
    gjson,  # noqa: F401 (for coverage)
    kinds,
    pattern,  # noqa: F401 (for coverage)
    xpath,  # noqa: F401 (for coverage)
)
from declarative.extraction.reading import reading
from declarative.languages import (
    colibri,  # noqa: F401
    dialects,
    pipet,  # noqa: F401
    plan,  # noqa: F401
    web_parser,  # noqa: F401
)
from declarative.languages import pattern as pattern_reader  # noqa: F401
from declarative.output.records import RecordLayout
from declarative.tree import queries
from declarative.tree.dialect import NAMED
from declarative.tree.requests import RequestTemplate, fill
from declarative.tree.selections import Read, Selection, every

URL = "http://shop.example/list?page=1"
PAGES = (
    Response(
        URL,
        "<html lang=de><title>T</title><!--c--><div id=x class='a b'>one <a href=/2 rel=next>2.500</a><ul><li>a<li>"
        "<b>b</b></ul><table><tr><th>h<tr><td>3 May 2020</table><svg><linearGradient/></svg></div><p>p<script>[1]",
    ),
    Response(
        URL, '<r xmlns:d="u"><?p i?><!--c--><item id="1" d:k="v">t<d:c>x</d:c>u<a/></item><item/></r>', "text/xml"
    ),
    Response(
        URL,
        '{"a": {"b": [1, 2.5, null]}, "items": [{"name": "x", "n": 1e3, "tags": ["p"]}, {"name": "{\\"k\\": 1}",'
        ' "n": true}, [[]], 7], "": "", "a.b": false, "next": "/2"}',
        "application/json",
    ),
    Response(URL, "plain 12 text\nline", "text/plain"),
)
DOCUMENTS = [documents.parse(page, dialects.COLIBRI) for page in PAGES]
DOCUMENTS.append(documents.parse(PAGES[2], dialects.PIPET))
VARIABLES = {"one": "1", "many": ("a", "b")}


def _load(lang, text, checking):
    url = URL if lang == "pattern" else None
    inputs = languages.Inputs(lang, url, variables=VARIABLES, checking=checking, sandbox=not checking)
    try:
        spec = languages.load(languages.to_source(text, "spec"), inputs)
        RecordLayout(spec, None)
    except UsageError as error:
        assert str(error), "an error that says nothing"
        return None
    for warning in spec.warnings:
        str(warning)
    return spec


def spec(lang, text):
    """A spec that loads must also make its first request, and run on any page. Its commands are never run."""
    loaded = _load(lang, text, checking=len(text) % 2 == 0)
    for block in loaded.blocks if loaded else ():
        if isinstance(block.source, RequestTemplate):
            values = {**loaded.values, **next(block.runs())}
            texts = [block.source.url, block.source.body, *(h.value or () for h in block.source.manner.headers)]
            for each in texts:
                to_bytes(fill(each, values))
            manner = block.source.manner
            assert "\0" not in "".join([*manner.cookie_files, manner.save_cookies or ""])
            evaluator = Evaluator(Report(Secrets({})), Limits(), None)
            for page in PAGES:
                with suppress(Failure):
                    document = documents.parse(page, block.parser)
                    row = evaluator.page(block.selections, document)
                    json.encode(row, enc_hook=lambda piped: piped.input)


def curl(text):
    spec("pipet", f"curl {text}")


def _query(query):
    for document in DOCUMENTS:
        if document.kind in kinds(query, dialect := (NAMED, dialects.COLIBRI)[len(query.text) % 2]):
            for top, read in ((True, Read.TEXT), (False, Read.OUTER)):
                markup = document.kind.markup
                node = document.root if top or not markup else list(markup.elements(document.root))[3]
                value = reading(Selection("", None, (query,), read=read, tidy=top), document.kind)
                try:
                    found = finder(query, document.kind, dialect, top=top)(node, document)
                except (ValueError, Failure):
                    continue
                encode([value(match, document) for match in found])


def values(text):
    """The first line is the page's language, and a second one a date format."""
    lang, *forms, value = f"\n{text}".split("\n")[-3:]
    for mark in (None, ".", ","):
        with suppress(Failure):
            encode(read_number(value, mark, lang))
    with suppress(Failure):
        read_date(value, None, lang)
    with suppress(Failure):
        arabic.read_datetime(value, {})
    with suppress(Failure):
        to_target(value, Place(URL, URL, "cp1252"))
    for form in forms:
        try:
            check_format(form)
        except ValueError:
            continue
        with suppress(Failure):
            read_date(value, form, lang)


TARGETS = {
    **{lang: partial(spec, lang) for lang in languages.LANGUAGES},
    "curl": curl,
    "gjson": lambda text: _query(queries.Path(text)),
    "css": lambda text: _query(queries.Css(text)),
    "xpath": lambda text: _query(queries.XPath(text)),
    "jmespath": lambda text: _query(queries.JmesPath(text)),
    "values": values,
}
_VALUES = (
    *("de\n\n€ -1.299,50", "en-GB\n\n03/04/2021 4:05 pm +01:00", "hi\n\n12,34,567.5", "fr\n\n1er août 2020 à 14h30"),
    *("\n%d %b %Y %H:%M %z\n3 May 2020 10:00 +0100", "ar\n\n٩ مارس ٢٠٢١ 8:05", "\n\n//ü.example:80/a b?c=é#d"),
)


@cache
def _specs():
    found = []
    for path in sorted(Path(__file__).parent.with_name("conformance").glob("*.yaml")):
        for case in yaml.load(path.read_text("utf-8"), yaml.CSafeLoader):
            for name, text in case.get("files", {}).items():
                if (suffix := Path(name).suffix) in languages.EXTENSIONS:
                    by_start = "web-parser" if text.lstrip().startswith("[") else "colibri"
                    found.append((languages.EXTENSIONS[suffix] or by_start, text))
    return found


def seeds(name):
    if name in languages.LANGUAGES:
        return [text for lang, text in _specs() if lang == name]
    if name == "curl":
        return [text[5:] for text in seeds("pipet") if text.startswith("curl -") or " -" in text.partition("\n")[0]]
    if name == "values":
        return list(_VALUES)
    kind = {"gjson": queries.Path, "css": queries.Css, "xpath": queries.XPath, "jmespath": queries.JmesPath}[name]
    specs = filter(None, (_load(lang, text, checking=True) for lang, text in _specs() if lang != "plan"))
    lines = (line for each in specs for block in each.blocks for line in every(block.selections))
    return sorted({query.text for line in lines for query in line.queries if isinstance(query, kind)})


def run_all(name, texts):
    for text in texts:
        TARGETS[name](text)
