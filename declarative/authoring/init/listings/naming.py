"""A name for the records, and for one value: from what the page calls it, or else from what it holds."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from statistics import fmean

from declarative.authoring.init.markup.boxes import HEADINGS, Box, shared_hooks
from declarative.authoring.init.markup.hooks import FIELD_WORDS, RECORD_WORDS, id_hooks
from declarative.authoring.init.markup.slots import FieldSlot
from declarative.authoring.init.markup.tables import FOOTNOTE, table_of
from declarative.authoring.init.texts import (
    LONGEST_VALUE,
    is_fact,
    is_month,
    is_price,
    is_weekday,
    may_be_an_hour,
    tells_a_day,
    tells_a_time,
    tells_stock,
)
from declarative.authoring.init.words import as_name, last_word, plural, word_set, words_of
from declarative.extraction.filters.numbers import decimal_mark_of

_FILLERS = word_set(
    "block body box card cell col color container content el element entry field grid group holder info inner "
    "internal item line link list listing main media module offscreen pod post product reference root row styles tile "
    "url value view wrap wrapper woocommerce"
)
# What design systems call their parts. They say how a text looks, and not what it is.
_COMPONENTS = word_set(
    "base bold bottom btn button caption chip component copy css desktop flex footer formatted header icon label large "
    "layout left meta mobile muted paragraph pill primary right secondary section small span stack strong "
    "style styled sub text top txt typography ui "
    "bg black blue chakra dark elementor gray green grey light medium mui normal nowrap red regular sans serif smaller "
    "sr truncate white"
)
_VAGUE = _FILLERS - {"product", "post", "listing"} | word_set(
    "athing data default featured form icon pic results section styled table thumbnail toctree under"
)
_SYNONYMS = {"desc": "description", "price_amount": "price", "money": "price", "heading": "title", "by": "author"}
_BY_TAG = {"time": "date", "address": "address", "blockquote": "text", "figcaption": "caption"}
_BY_TAG |= dict.fromkeys(HEADINGS, "title")
_CODE = re.compile(r".|[a-z]{1,4}\d")
_COUNT = re.compile(r"\(?[\d.,]+k? ([^\W\d]{2,15})(?: [^\W\d]+)?\)?")
_CAPTION = re.compile(r"([^\W\d][\w .]{0,30}):(?!(?<=\d:)\d)")
_WHEN_CAPTION = re.compile(r"(?i)^(?:date|when)[^\d:]{0,20}: ")
_DESCRIPTION = 40
_LONGEST_MONTH = 12
_MOST_CLASSES = 3
_ENDINGS = ("price", "title", "name", "date", "time", "rating", "user")


def _is_word(text: str) -> bool:
    """As an abbreviation or a hash is not."""
    return len(text) > 2 and text.isalpha() and re.search(r"[b-df-hj-np-tv-xz]{5}|^[^aeiouy]+$", text, re.ASCII) is None


def _holder_names(rows: Sequence[Box]) -> list[str]:
    """The plural names of the list or table that holds all the rows."""
    holder = table_of(rows[0]) if rows[0].tag == "tr" else rows[0].parent
    if holder is None or not all(map(holder.holds, rows)):
        return []
    names = [holder.word, *(hook.word for hook in id_hooks(holder.node))]
    return [name for name in names if name.endswith("s")]


def records_name(rows: Sequence[Box]) -> str:
    words = [word for hook in shared_hooks(rows) for word in reversed(words_of(hook.word)) if word not in _VAGUE]
    if known := [word for word in words if word in RECORD_WORDS]:
        return plural(known[0])
    # One class of several is seldom the one that names the row.
    is_only_class = len(rows[0].attribute("class").split()) <= 1
    names = [hook.word for hook in shared_hooks(rows)[:1] if is_only_class]
    for name in names + _holder_names(rows):
        if words := [word for word in words_of(name) if word not in _VAGUE and _is_word(word)]:
            return plural(words[-1])
    if rows[0].tag == "tr":
        return "rows"
    return "items"


def record_words(row: Box) -> frozenset[str]:
    """The record's own name, and a prefix that the classes inside it share. They say nothing about a value."""
    names = {hook.word for box in islice(row.walk(), 100) for hook in box.hooks[:1] if hook.word}
    starts = Counter(words[0] for words in map(words_of, names) if len(words) > 1)
    prefixes = {word for word, count in starts.items() if count > 2}
    return frozenset(prefixes | {word for hook in row.hooks for word in words_of(hook.word)}) - FIELD_WORDS


def column_name(slot: FieldSlot) -> str:
    title = re.sub(FOOTNOTE, "", slot.column)
    title = re.sub(r"(?i)(?<=^title) ?\(.*\)$", "", title)
    title = re.sub(r"(?<=\w) ?\(.{20,}\)$", "", title)  # a remark, where a unit would be short
    return as_name(title.replace("#", " number ").replace("%", " percent ")).lower()


def is_telling(name: str) -> bool:
    """Whether the name ends in a word that records' fields usually have."""
    return last_word(name) in FIELD_WORDS


def says_what(name: str) -> bool:
    """Whether any part of the name is a word that records' fields usually have."""
    words = name.split("_")
    return any(word.removesuffix("s") in FIELD_WORDS or word.endswith(_ENDINGS) for word in words) or is_telling(name)


def _name_in_class(word: str, slot: FieldSlot, left_out: frozenset[str]) -> str:
    words = words_of(word.partition("--")[0].rpartition("__")[2])
    telling = [each for each in words if not _CODE.fullmatch(each) and each not in left_out]
    if slot.is_constant or len(slot.boxes) == 1:  # "badge-hot" around "Hot" is named after its value
        telling = [each for each in telling if each in FIELD_WORDS or each not in words_of(slot.texts[0])]
    name = "_".join(telling or [each for each in words if each in FIELD_WORDS])
    return _SYNONYMS.get(name, name)


def name_by_hooks(slot: FieldSlot, record: frozenset[str] = frozenset()) -> str:
    """The slot's name from its own classes and attributes, less the words of the `record`."""
    left_out = _FILLERS | _COMPONENTS | record
    names = filter(None, (_name_in_class(hook.word, slot, left_out) for hook in shared_hooks(slot.boxes)))
    # Among many classes, an unknown one is most likely for looks.
    is_styled = len(slot.boxes[0].attribute("class").split()) > _MOST_CLASSES
    return next((name for name in names if says_what(name) or (not is_styled and _is_word(last_word(name)))), "")


def _with_wrappers(slot: FieldSlot) -> list[FieldSlot]:
    """The slot, and the parts around it that hold nothing else, from the inside out."""
    found = []
    for each in reversed(slot.lineage()[1:]):
        if each.size > 1.1 * slot.size + len(each.boxes):
            break
        found.append(each)
    return found


def given_name(slot: FieldSlot, record: frozenset[str]) -> str:
    """The page's name for the slot, or for a part around it that holds nothing else."""
    if any(each.boxes[0].is_superseded for each in slot.lineage()[1:]) and any(map(is_price, slot.texts)):
        return "old_price"
    names: list[str] = []
    for each in _with_wrappers(slot):
        if each.label:
            return "_".join(words_of(each.label))
        names += filter(None, [name_by_hooks(each, record), _BY_TAG.get(each.tag)])
    names.sort(key=lambda name: name == "content")  # some systems call every value that
    return next(filter(is_telling, names[:1] + [name for name in names if name != "content"]), "".join(names[:1]))


def _is_amount(text: str) -> bool:
    return all(map(is_price, re.split(" ?– ?| - | to ", text.rstrip("+*| "))))


def _unit(texts: Sequence[str]) -> str:
    """A count names itself: "12 comments"."""
    units = [found[1].lower() for text in texts if (found := _COUNT.fullmatch(text))]
    if len(units) > 0.7 * len(texts) and len({plural(unit) for unit in units}) == 1:
        return max(units, key=len)
    return ""


def _caption(texts: Sequence[str]) -> str:
    """The words before a colon that all the texts start with."""
    starts = {found[1] if (found := _CAPTION.match(text)) else "" for text in texts}
    if len(starts) == 1 < len(texts):
        return "_".join(words_of(starts.pop()))
    return ""


def label_in(texts: Sequence[str]) -> str:
    """A name, if all the texts are one label with its colon."""
    if all(map(_CAPTION.fullmatch, texts)):
        return _caption(texts)
    return ""


def _are_bare_hours(slot: FieldSlot, texts: list[str]) -> bool:
    """Where the decimal mark is a comma, 19.30 is no amount, unless the page has a name for it."""
    box = slot.boxes[0]
    return not box.is_named and decimal_mark_of(box.lang) == "," and all(map(may_be_an_hour, texts))


def name_by_content(slot: FieldSlot) -> str:
    texts = [text for text in slot.texts if text][:50]
    if not texts:
        return ""
    if fmean(map(_is_amount, texts)) > 0.7:
        return "price"
    if fmean(tells_a_day(_WHEN_CAPTION.sub("", text), slot.boxes[0].lang) for text in texts) > 0.7:
        return "date"
    if fmean(map(tells_a_time, texts)) > 0.7 or _are_bare_hours(slot, texts):
        return "time"
    if fmean(map(tells_stock, texts)) > 0.7:
        return "availability"
    return _unit(texts) or _caption(texts)


def name_by_caption(slot: FieldSlot) -> str:
    """From the one other part beside it, if that says the same in every row: "Rooms" over 4."""
    holder = (_with_wrappers(slot) or [slot])[-1]
    others = [each for each in (holder.parent.children if holder.parent else ()) if each is not holder and each.size]
    if len(others) != 1 or not holder.parent or not holder.parent.parent or others[0].tag in ("a", "button"):
        return ""
    words = words_of(others[0].texts[0])
    is_caption = (
        (others[0].is_constant or (len(slot.boxes) == 1 and holder.parent.is_told_by_content))
        and len(words) <= 2
        and all(map(str.isalpha, words))
    )
    return "_".join(words) if is_caption and all(re.search(r"\d", text) for text in slot.texts) else ""


def word_before(slot: FieldSlot) -> str:
    """The one word that stands before it in every row, as "Doors" does before an hour."""
    before = {(box.node.previous_sibling, box.sibling(-1)) for box in slot.boxes[:20]}
    texts = {str(getattr(node, "data", "")).strip() or (box.text if box else "") for node, box in before}
    found = re.fullmatch(r"\W*([^\W\d]{4,12}):?", texts.pop()) if len(texts) == 1 < len(before) else None
    return found[1].lower() if found and not is_fact(found[1], slot.boxes[0].lang) else ""


def name_by_neighbour(slot: FieldSlot) -> str:
    """From the words beside it: "<b>3</b> beds", "by <a>Ann</a>"."""
    if not slot.parent or not slot.parent.own_texts:
        return ""
    words = set(slot.parent.own_texts)
    if len(words) == 1 and re.search(r"(?i)\bby$", words.pop()):
        return "author"
    if slot.tag == "a" and is_telling(slot.parent.boxes[0].word):
        return last_word(slot.parent.boxes[0].word)
    return name_by_content(slot.parent)


def spaced_text(box: Box) -> str:
    """With a space between any two elements, as a style sheet may put."""
    return " ".join(box.node.stripped_strings)


def _is_in_a_day(slot: FieldSlot) -> bool:
    around = (box for box in islice(slot.boxes[0].ancestors(), 3) if box.size <= LONGEST_VALUE)
    return any(tells_a_day(spaced_text(box), box.lang) for box in around)


def part_of_a_day(slot: FieldSlot) -> str:
    """Which part it is, if it is one."""
    texts, lang = list(filter(None, slot.texts[:50])), slot.boxes[0].lang
    if not texts or max(map(len, texts)) > _LONGEST_MONTH:
        return ""
    if all(is_month(text, lang) for text in texts):
        return "month"
    if all(is_weekday(text, lang) for text in texts):
        return "weekday"
    if all(re.fullmatch(r"(?:[0-2]?\d|3[01])\W?", text) for text in texts):
        words = {word for each in slot.lineage()[1:][-2:] for word in words_of(each.boxes[0].word)}
        named = [part for part in ("day", "month") if not words.isdisjoint((part, f"{part}num"))]
        before = slot.boxes[0].sibling(-1)
        part = "month" if before and re.fullmatch(r"\d\d\W?", before.text) else "day"
        return named[0] if named else part * _is_in_a_day(slot)
    return "year" * (all(re.fullmatch(r"20\d\d", text) for text in texts) and _is_in_a_day(slot))


def plain_name(slot: FieldSlot) -> str:
    """For text of which nothing is known but its look."""
    if all(re.fullmatch(r"[\W\d]*", text) for text in slot.texts):
        return "number"
    if slot.tag == "button":
        return "button"
    if slot.tag == "dd" or fmean(map(len, slot.texts)) > _DESCRIPTION:
        return "description"
    return "text"
