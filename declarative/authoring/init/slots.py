"""Lining up the insides of records: a slot is one part of the record, with its element in each row that has it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from declarative.authoring.init.hooks import LOOKS, Hook
from declarative.authoring.init.outline import CELLS, Box
from declarative.extraction.documents.html import HTML

_MOST_CHILDREN = 60
_MOST_KINDS = 40
_SUPERSEDED = re.compile(r"\b(old|was|original|regular|compare|before|strike|through)\b")
_LABEL = re.compile(r"[^\W\d_][\w ]{0,30}")


class Slot:
    """`found` has the elements of each row, by the row's own box. Only a slot of `many` has more than one in a row."""

    def __init__(self, found: dict[Box, list[Box]], parent: "Slot | None", label: str = "", many: bool = False) -> None:
        self.found, self.parent, self.label = found, parent, label
        self.many: bool = many or bool(parent and parent.many)
        self.boxes = [box for boxes in found.values() for box in boxes]
        self.tag = self.boxes[0].tag if len({box.tag for box in self.boxes}) == 1 else "*"

    @cached_property
    def texts(self) -> list[str]:
        return [box.text for box in self.boxes]

    @cached_property
    def own_texts(self) -> list[str]:
        """Less those that are only punctuation between children."""
        texts = (HTML.tidy_own_text(box.node) for box in self.boxes if box.own)
        return [text for text in texts if re.search(r"\w", text)]

    @cached_property
    def is_constant(self) -> bool:
        return len(self.boxes) > 1 and len(set(self.texts)) == 1

    def lineage(self) -> list["Slot"]:
        """From the record's own slot down to this one."""
        return [*self.parent.lineage(), self] if self.parent else [self]

    @cached_property
    def children(self) -> list["Slot"]:
        slots = [slot for kind in _kinds(self) for slot in _split(kind, self)]
        return sorted(slots, key=lambda slot: sum(box.place for box in slot.boxes) / len(slot.boxes))


class _Look(NamedTuple):
    """`key` is a cell's column, or the label before a value."""

    tag: str
    hooks: frozenset[Hook]
    key: int | str


def _label(box: Box) -> str:
    if box.tag == "tr" and len(box.children) == 2 and box.children[0].size <= 30:
        text = box.children[0].text.rstrip(": ")
        return text if box.children[0].tag == "th" and _LABEL.fullmatch(text) else ""
    before = box.sibling(-1)
    if before is None or not 0 < before.size <= 30 or before.tag == box.tag == "dt":
        return ""
    text = before.text
    if text.endswith(":") or (before.tag, box.tag) == ("dt", "dd"):
        return text.rstrip(": ") if _LABEL.fullmatch(text.rstrip(": ")) else ""
    return ""


def _look(box: Box) -> _Look:
    if box.tag in CELLS:
        return _Look("td", frozenset(), box.place)
    named = frozenset(hook for hook in box.hooks if hook.cost < LOOKS)
    return _Look(box.tag, named or frozenset(box.hooks), _label(box))


class _Kind:
    def __init__(self, look: _Look, boxes: list[tuple[Box, Box]]) -> None:
        self.look, self.boxes = look, boxes

    def takes(self, other: "_Kind") -> bool:
        """Whether the other is this part in another state, as a price in red is."""
        if (self.look.tag, self.look.key) != (other.look.tag, other.look.key):
            return False
        ours, theirs = self.look.hooks, other.look.hooks
        if any(_SUPERSEDED.search(hook.css.replace("_", "-")) for hook in ours ^ theirs):
            return False
        if not {box.parent for _, box in self.boxes}.isdisjoint(box.parent for _, box in other.boxes):
            return self.look.tag in ("li", "a") and any(hook.word for hook in ours & theirs)
        if any(hook.word for hook in ours) and any(hook.word for hook in theirs):
            return bool(ours & theirs) or self._places() == other._places()
        return len(ours & theirs) * 2 >= len(ours | theirs) or self._places() == other._places()

    def _places(self) -> set[int]:
        return {box.place for _, box in self.boxes}


def _kinds(slot: Slot) -> list[_Kind]:
    by_look: defaultdict[_Look, list[tuple[Box, Box]]] = defaultdict(list)
    for row, boxes in slot.found.items():
        for child in islice(chain.from_iterable(box.children for box in boxes), _MOST_CHILDREN):
            by_look[_look(child)].append((row, child))
    kinds: list[_Kind] = []
    for look, pairs in sorted(by_look.items(), key=lambda item: -len(item[1]))[: 2 * _MOST_KINDS]:
        new = _Kind(look, pairs)
        if same := next((kind for kind in kinds if kind.takes(new)), None):
            same.boxes += pairs
        else:
            kinds.append(new)
    return kinds


def _is_list(found: dict[Box, list[Box]], look: _Look) -> bool:
    """Repeats are a list if their number varies, or their markup says so; if not, each is a part of its own."""
    counts = Counter(map(len, found.values()))
    if max(counts) == 1:
        return False
    words = " ".join(hook.word for hook in look.hooks)
    holder = next(iter(found.values()))[0].parent
    if re.search(r"tag|chip|categor|skill|genre|topic|author", f"{words} {holder.word if holder else ''}"):
        return True
    if counts[1] > 0.7 * len(found) and look.tag != "li":
        return False
    if look.tag == "li":
        return len(counts) > 1 or max(counts) > 4
    # Two counts are more often one part that some rows lack.
    is_alone = all(len(boxes) == len(boxes[0].parent.children) for boxes in found.values() if boxes[0].parent)
    return len(counts) > 2 or (len(counts) == 2 and is_alone and bool(look.hooks) and look.tag in ("a", "span"))


def _split(kind: _Kind, parent: Slot) -> Iterator[Slot]:
    found: dict[Box, list[Box]] = {}
    for row, box in sorted(kind.boxes, key=lambda pair: pair[1].number):
        found.setdefault(row, []).append(box)
    label = kind.look.key if isinstance(kind.look.key, str) else parent.label if kind.look.key == 1 else ""
    is_labelled_list = kind.look.tag == "li" and any(each.label for each in parent.lineage()[-2:])
    if parent.many or is_labelled_list or _is_list(found, kind.look):
        yield Slot(found, parent, label, many=True)
        return
    for index in range(max(map(len, found.values()))):
        yield Slot({row: [boxes[index]] for row, boxes in found.items() if index < len(boxes)}, parent, label)
