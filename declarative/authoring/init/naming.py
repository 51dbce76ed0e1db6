"""Names for records and their fields, from what the page calls them or else from what they hold."""

import re
from collections.abc import Sequence
from statistics import fmean

from declarative.authoring.init.draft import word_set, words_of
from declarative.authoring.init.filters import is_date, is_price
from declarative.authoring.init.hooks import FIELD_WORDS, id_hook
from declarative.authoring.init.outline import HEADINGS, Box
from declarative.authoring.init.row_selector import shared_hooks
from declarative.authoring.init.slots import Slot

_FILLERS = word_set(
    "block body box card cell col color container content el element entry field grid group holder info inner "
    "internal item line link list listing main media module offscreen pod post product reference root row styles tile "
    "url value view wrap wrapper woocommerce"
)
_VAGUE = _FILLERS - {"product", "post", "listing"} | word_set(
    "athing data default form icon pic results section table thumbnail toctree"
)
_TAGS = {"time": "date", "address": "address", "blockquote": "text", "figcaption": "caption"}
_CODE = re.compile(r".|[a-z]{1,4}\d")
_DESCRIPTION = 40


def plural(word: str) -> str:
    if word.endswith("s") or not word.isascii():
        return word
    return re.sub("(?<=[^aeiou])y$", "ie", word) + ("es" if word.endswith(("x", "ch", "sh")) else "s")


def records_name(rows: Sequence[Box]) -> str:
    names = [hook.word for hook in shared_hooks(rows)[:1]]
    holder = rows[0].parent.parent if rows[0].tag == "tr" and rows[0].parent else rows[0].parent
    if holder and all(map(holder.holds, rows)):
        names += [word for word in (holder.word, (id_hook(holder.node) or [""])[-1]) if str(word).endswith("s")]
    for name in names:
        if words := [word for word in words_of(str(name)) if word not in _VAGUE and len(word) > 2]:
            return plural(words[-1])
    return "rows" if rows[0].tag == "tr" else "items"


def _own_name(slot: Slot, record_words: set[str]) -> str:
    for hook in shared_hooks(slot.boxes):
        words = words_of(hook.word.partition("--")[0].rpartition("__")[2])
        telling = [
            word for word in words if not _CODE.fullmatch(word) and word not in _FILLERS and word not in record_words
        ]
        if telling := telling or [word for word in words if word in FIELD_WORDS]:
            if telling == ["price", "amount"]:
                return "price"
            return "_".join(telling)
    return ""


def given_name(slot: Slot, record_words: set[str]) -> str:
    """The page's name for the slot, or for a part around it that holds nothing else."""
    if any(each.tag in ("del", "s") or "line-through" in each.boxes[0].attribute("class") for each in slot.lineage()):
        return "old_price" if any(map(is_price, slot.texts)) else ""
    inner, names = slot, []
    for each in reversed(slot.lineage()[1:]):
        if sum(box.size for box in each.boxes) > 1.1 * sum(box.size for box in inner.boxes) + len(each.boxes):
            break
        if each.label:
            return "_".join(words_of(each.label))
        names += [_own_name(each, record_words), "title" if each.tag in HEADINGS else _TAGS.get(each.tag, "")]
    names = [name for name in names if name]
    return next((name for name in names if name.rpartition("_")[2] in FIELD_WORDS), names[0] if names else "")


def _is_amount(text: str) -> bool:
    return all(map(is_price, re.split(" ?– ?| - ", text)))


def name_by_content(texts: Sequence[str]) -> str:
    texts = [text for text in texts if text]
    for name, test in (("price", _is_amount), ("date", is_date)):
        if texts and fmean(map(test, texts)) > 0.7:
            return name
    # A count names itself: "12 comments".
    units = [
        found[1].lower()
        for text in texts
        if (found := re.fullmatch(r"\(?[\d.,]+k? ([^\W\d]{2,15})(?: [^\W\d]+)?\)?", text))
    ]
    if len(units) > 0.7 * len(texts) and len({plural(unit) for unit in units}) == 1:
        return max(units, key=len)
    return caption(texts)


def name_by_neighbour(slot: Slot) -> str:
    """From the words beside it: "<b>3</b> beds", "by <a>Ann</a>"."""
    if not slot.parent or not (words := set(slot.parent.own_texts)):
        return ""
    if len(words) == 1 and re.search(r"(?i)\bby$", words.pop()):
        return "author"
    return name_by_content(slot.parent.texts)


def caption(texts: Sequence[str], whole: bool = False) -> str:
    """The words before a colon that all the texts start with, or with `whole` consist of."""
    starts = {found and found[1] for found in (re.match(rf"([^\W\d][\w .]{{0,30}}):{'$' * whole}", t) for t in texts)}
    return "_".join(words_of(starts.pop() or "")) if len(starts) == 1 < len(texts) else ""


def plain_name(texts: Sequence[str]) -> str:
    """For text of which nothing is known but its look."""
    if all(re.fullmatch(r"[\W\d]*", text) for text in texts):
        return "number"
    return "description" if fmean(map(len, texts)) > _DESCRIPTION else "text"
