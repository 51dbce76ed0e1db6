"""The options of `sitemap` and `crawl`, which stand among curl's."""

from declarative.base.errors import SpecError, quoted
from declarative.languages.context import Context
from declarative.languages.words import Word
from declarative.tree.spec import Crawl, Discovery, Sitemap

_OPTIONS = {"sitemap": ("--match", "--skip"), "crawl": ("--match", "--skip", "--within", "--depth")}


def _split(kind: str, given: list[Word]) -> tuple[dict[str, list[Word]], list[Word]]:
    """The values of each of our options, and the words that are left for curl."""
    own: dict[str, list[Word]] = {name: [] for name in _OPTIONS["crawl"]}
    others = []
    remaining = iter(given)
    for word in remaining:
        name, equals, attached = word.text.partition("=")
        if name not in own:
            others.append(word)
            continue
        if name not in _OPTIONS[kind]:
            raise SpecError.at(word.where, f"{name} is an option of crawl, not of {kind}")
        value = Word(attached, word.where) if equals else next(remaining, None)
        if value is None:
            raise SpecError.at(word.where, f"{name} needs a value")
        own[name].append(value)
    return own, others


def _globs(given: list[Word], context: Context) -> tuple[str, ...]:
    globs = tuple(context.constant(word.text, word.where) for word in given)
    for glob, word in zip(globs, given, strict=True):
        if not glob.startswith(("/", "*")) and not context.inputs.checking:
            message = f"a glob is tested on a URL's path and query, so it starts with / or *, and not {quoted(glob)}"
            raise SpecError.at(word.where, message)
    return globs


def _depth(given: list[Word], context: Context) -> int | None:
    if not given:
        return None
    text = context.constant(*given[-1])
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise SpecError.at(given[-1].where, f"--depth takes a whole number, not {quoted(text)}")
    return int(text)


def read_discovery(kind: str, given: list[Word], context: Context) -> tuple[Discovery, list[Word]]:
    """How the block finds its pages, and the words that are left for curl."""
    own, others = _split(kind, given)
    match, skip = _globs(own["--match"], context), _globs(own["--skip"], context)
    if kind == "sitemap":
        return Sitemap(match=match, skip=skip), others
    within, depth = _globs(own["--within"], context), _depth(own["--depth"], context)
    return Crawl(match=match, skip=skip, within=within, depth=depth), others
