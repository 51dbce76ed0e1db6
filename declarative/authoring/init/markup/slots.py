"""Lining up the insides of records: a slot is one part of the record, with its element in each row that has it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice, takewhile
from statistics import fmean
from typing import NamedTuple

from declarative.authoring.init.markup import tables
from declarative.authoring.init.markup.boxes import CELLS, HEADINGS, Box, shared_tag
from declarative.authoring.init.markup.hooks import LOOKS, Hook
from declarative.authoring.init.markup.repeats import sorts_of
from declarative.extraction.documents.html import HTML

_MOST_CHILDREN = 60
_MOST_KINDS = 80
_LONGEST_LABEL = 30
_LABEL = re.compile(r"[^\W\d_][\w ]{0,30}")
_LIST_WORD = re.compile("(?i)tag(?!e|line)|chip|categor|skill|genre|topic|author")


class FieldSlot:
    """`found` has the elements of each row, by the row's own box. Only a slot of `many` has more than one in a row.

    `label` is the text that stands before its elements, and `column` the title above them. If it `is_shifted`, merged
    cells move it from row to row, so that no position finds it.
    """

    def __init__(
        self, found: dict[Box, list[Box]], parent: "FieldSlot | None" = None, label: str = "", *, many: bool = False
    ) -> None:
        self.found = found
        self.parent = parent
        self._lineage: list[FieldSlot] = [*parent.lineage(), self] if parent else [self]
        self.label = label
        self.many: bool = many or bool(parent and parent.many)
        self.column = ""
        self.is_shifted = False
        self.is_told_by_content = False
        self.boxes = [box for boxes in found.values() for box in boxes]
        self.tag = shared_tag(self.boxes)

    @cached_property
    def texts(self) -> list[str]:
        return [box.text for box in self.boxes]

    @cached_property
    def own_texts(self) -> list[str]:
        """The texts directly in its elements, less those that are only punctuation between children."""
        texts = (HTML.tidy_own_text(box.node) for box in self.boxes if box.own)
        return [text for text in texts if re.search(r"\w", text)]

    @cached_property
    def is_constant(self) -> bool:
        return len(self.boxes) > 1 and len(set(self.texts)) == 1

    @cached_property
    def leads_a_text(self) -> bool:
        """Whether it is the linked or bold start of a longer text, as a name is before its description."""
        lineage = self.lineage()
        holder = next((each for each in reversed(lineage) if each.size > 1.2 * self.size + len(self.boxes)), None)
        if holder is None or not holder.own_texts:
            return False
        if all(each.tag not in ("a", "b", "strong") for each in lineage[lineage.index(holder) + 1 :]):
            return False
        rows = list(islice(self.found, 10))
        starts = (
            self.found[row][0].size and holder.found[row][0].text.startswith(self.found[row][0].text) for row in rows
        )
        return sum(map(bool, starts)) >= 0.8 * len(rows)

    @cached_property
    def size(self) -> int:
        return sum(box.size for box in self.boxes)

    def lineage(self) -> list["FieldSlot"]:
        """From the record's own slot down to this one."""
        return self._lineage

    def overlaps(self, other: "FieldSlot") -> bool:
        outer, inner = sorted((self._lineage, other._lineage), key=len)
        return inner[len(outer) - 1] is outer[-1]

    @cached_property
    def children(self) -> list["FieldSlot"]:
        slots = [slot for kind in _kinds(self) for slot in _split(kind, self)]
        return sorted(slots, key=lambda slot: fmean(box.place for box in slot.boxes))


def row_slot(sample: Sequence[Box], rows: Sequence[Box]) -> FieldSlot:
    """The slot of a sample of rows. In a table its children are the columns."""
    top = FieldSlot({row: [row] for row in sample})
    titles = tables.titles_above(rows[0])
    steady = tables.steady_columns(rows) if top.tag == "tr" else None
    if steady is not None:
        top.children = []
        for column in range(max(len(row.grid) for row in sample)):
            slot = FieldSlot({row: [row.grid[column]] for row in sample if column < len(row.grid)}, top)
            slot.is_shifted = column >= steady
            slot.column = "".join(titles[column : column + 1])
            top.children.append(slot)
    elif titles:
        for slot in top.children:
            row, (box, *_) = next(iter(slot.found.items()))
            if box in row.grid:
                column = row.grid.index(box)
                slot.column = "".join(titles[column : column + 1])
    return top


class _Look(NamedTuple):
    """`key` is a cell's place, or the label before a value."""

    tag: str
    hooks: frozenset[Hook]
    key: int | str


def _as_label(box: Box) -> str:
    text = box.text.rstrip(": ")
    if _LABEL.fullmatch(text):
        return text
    return ""


def label_of(box: Box) -> str:
    """The label before a value, or at the start of a row that is a label and a value."""
    if box.tag == "tr" and len(box.children) == 2:
        head = box.children[0]
        if head.tag == "th" and head.size <= _LONGEST_LABEL:
            return _as_label(head)
        return ""
    before = box.sibling(-1)
    if before is None or not 0 < before.size <= _LONGEST_LABEL or before.tag == box.tag == "dt":
        return ""
    # A line such as "The Guild presents:" does not name the heading below it.
    is_heading = any(each.tag in HEADINGS and each.size == box.size for each in islice(box.walk(), 4))
    if (before.tag, box.tag) == ("dt", "dd") or (before.text.endswith(":") and not is_heading):
        return _as_label(before)
    return ""


def _look(box: Box) -> _Look:
    if box.tag in CELLS:
        return _Look("td", frozenset(), box.place)
    named = frozenset(hook for hook in box.hooks if hook.cost < LOOKS)
    return _Look(box.tag, named or frozenset(box.hooks), label_of(box))


class _ElementKind:
    """Elements that look alike, each with its row."""

    def __init__(self, look: _Look, pairs: list[tuple[Box, Box]]) -> None:
        self.look = look
        self.pairs = pairs

    @property
    def _places(self) -> set[int]:
        return {box.place for _, box in self.pairs}

    @property
    def _parents(self) -> set[Box | None]:
        return {box.parent for _, box in self.pairs}

    def takes(self, other: "_ElementKind") -> bool:
        """Whether the other is this part in another state, as a price in red is."""
        if (self.look.tag, self.look.key) != (other.look.tag, other.look.key):
            return False
        if self.pairs[0][1].is_superseded != other.pairs[0][1].is_superseded:
            return False
        ours, theirs = self.look.hooks, other.look.hooks
        if not self._parents.isdisjoint(other._parents):  # side by side, they can only be items of one list
            return self.look.tag in ("li", "a") and any(hook.word for hook in ours & theirs)
        if self._places == other._places:
            return True
        if any(hook.word for hook in ours) and any(hook.word for hook in theirs):
            return bool(ours & theirs)
        return len(ours & theirs) * 2 >= len(ours | theirs)


def _kinds(slot: FieldSlot) -> list[_ElementKind]:
    by_look: defaultdict[_Look, list[tuple[Box, Box]]] = defaultdict(list)
    for row, boxes in slot.found.items():
        for child in islice(chain.from_iterable(box.children for box in boxes), _MOST_CHILDREN):
            by_look[_look(child)].append((row, child))
    kinds: list[_ElementKind] = []
    for look, pairs in sorted(by_look.items(), key=lambda item: -len(item[1]))[:_MOST_KINDS]:
        new = _ElementKind(look, pairs)
        same = next((kind for kind in kinds if kind.takes(new)), None)
        if same:
            same.pairs += pairs
        else:
            kinds.append(new)
    return kinds


def _is_named_as_list(box: Box, look: _Look) -> bool:
    words = [hook.word for hook in look.hooks]
    return _LIST_WORD.search(" ".join([*words, (box.parent or box).word])) is not None


def _is_list(found: dict[Box, list[Box]], look: _Look) -> bool:
    """Repeats are a list if their number varies, or their markup says so; if not, each is a part of its own."""
    counts = Counter(map(len, found.values()))
    if max(counts) == 1:
        return False
    if _is_named_as_list(next(iter(found.values()))[0], look):
        return True
    if look.tag == "li":
        return len(counts) > 1 or max(counts) > 4
    if counts[1] > 0.7 * len(found):
        return max(counts) > 3 and any(hook.word for hook in look.hooks)
    if len(counts) != 2:
        return len(counts) > 2
    # Two counts are more often one part that some rows lack.
    is_alone = all(len(boxes) == len(boxes[0].siblings) for boxes in found.values())
    return is_alone and bool(look.hooks) and look.tag in ("a", "span")


def _split(kind: _ElementKind, parent: FieldSlot) -> Iterator[FieldSlot]:
    """One slot for a list, or else one for each repeat."""
    found: dict[Box, list[Box]] = {}
    for row, box in sorted(kind.pairs, key=lambda pair: pair[1].number):
        found.setdefault(row, []).append(box)
    label = ""
    if isinstance(kind.look.key, str):
        label = kind.look.key
    elif kind.look.key == 1:  # the second cell of a row that has a label
        label = parent.label
    is_labelled_list = kind.look.tag == "li" and any(each.label for each in parent.lineage()[-2:])
    is_list = parent.many or is_labelled_list or _is_list(found, kind.look)
    counts = set(map(len, found.values()))
    is_free = not (parent.many or is_labelled_list or _is_named_as_list(kind.pairs[0][1], kind.look))
    # If their number varies or is large, their places do not tell them apart, but what they hold may.
    if is_free and max(counts) > 1 and (is_list or len(counts) > 1) and (sorts := sorts_of(found)):
        for each in sorts:
            is_inner_list = max(map(len, each.values())) > 2 and _is_list(each, kind.look)
            for slot in (
                [FieldSlot(each, parent, label, many=True)] if is_inner_list else _by_index(each, parent, label)
            ):
                slot.is_told_by_content = True
                yield slot
    elif is_list:
        yield FieldSlot(found, parent, label, many=True)
    else:
        yield from _by_index(found, parent, label)


def _by_index(found: dict[Box, list[Box]], parent: FieldSlot, label: str) -> Iterator[FieldSlot]:
    for index in range(max(map(len, found.values()))):
        yield FieldSlot({row: [boxes[index]] for row, boxes in found.items() if index < len(boxes)}, parent, label)


def _label_before(box: Box) -> str:
    """The label of a value. In a row of a label and a value, that is the second cell."""
    if box.tag not in CELLS:
        return label_of(box)
    if box.place == 1 and box.parent:
        return label_of(box.parent)
    return ""


def slot_of(found: dict[Box, list[Box]], top: FieldSlot, *, many: bool = False) -> FieldSlot:
    """The slot of some elements, which lie equally deep below those of `top`, with its whole lineage."""
    if all(boxes == top.found[row] for row, boxes in found.items()):
        return top
    holders = {row: list(dict.fromkeys(box.parent or box for box in boxes)) for row, boxes in found.items()}
    parent = slot_of(holders, top, many=any(len(boxes) > 1 for boxes in holders.values()))
    labels = {_label_before(boxes[0]) for boxes in found.values()}
    slot = FieldSlot(found, parent, labels.pop() if len(labels) == 1 else "", many=many)
    row, (box, *_) = next(iter(found.items()))
    if row.tag == "tr" and box in row.grid:
        column = row.grid.index(box)
        slot.column = "".join(tables.titles_above(row)[column : column + 1])
    return slot


def slot_among(found: Mapping[Box, Sequence[Box]], top: FieldSlot, *, many: bool = False) -> FieldSlot:
    """The slot of those elements that lie as deep below `top` as most of them do."""
    by_depth: defaultdict[int, dict[Box, list[Box]]] = defaultdict(dict)
    for row, boxes in found.items():
        for box in boxes:
            depth = sum(1 for _ in takewhile(top.found[row][0].holds, box.ancestors()))
            by_depth[depth].setdefault(row, []).append(box)
    depth, most = max(by_depth.items(), key=lambda item: len(item[1]))
    return slot_of(most, top, many=many) if depth else FieldSlot(most, top, many=many)
