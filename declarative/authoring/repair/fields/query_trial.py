"""What one query gives for a field, compared row by row with the old values."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import islice

from msgspec import structs

from declarative.authoring.init.markup.boxes import Box, Zone
from declarative.authoring.init.markup.outline import outline
from declarative.authoring.init.markup.slot_query import OWN_TEXT
from declarative.authoring.init.sampling import spread
from declarative.authoring.repair.fields.candidates import RowHit, is_former_amount, places_in
from declarative.authoring.repair.old_fields import OldField, path_down
from declarative.authoring.repair.old_records import common_count, is_edit, is_near, is_reordered, key_of
from declarative.authoring.repair.renamed import classes_in, classes_of, excluded_classes, renamed_count, skeleton
from declarative.authoring.repair.scopes import FAILURE, LineValue, Scope
from declarative.extraction.documents.markup import squeeze
from declarative.tree.queries import Css
from declarative.tree.selections import Leaf, Need

LEAST_AGREEMENT = 0.5
_ROWS_SAMPLED = 20
_TINY_VALUE = 2  # in characters
BY_NAME = re.compile(r"[.#\[@=]")
BY_POSITION = re.compile(r":(?:nth|last|first)-|\[\d+\]|\[last\(\)|^body >|^\d|\.\d")


def _overlap(one: tuple[Box, ...], other: tuple[Box, ...]) -> bool:
    return any(a.holds(b) or b.holds(a) for a in one[:1] for b in other[:1])


def _kind(boxes: tuple[Box, ...]) -> Hashable:
    """What the first of some elements is, and what it lies in."""
    return tuple((box.tag, box.word, (box.parent or box).tag) for box in boxes[:1])


def _setting(boxes: tuple[Box, ...]) -> Hashable:
    """The tags and first classes of the first of some elements, and of the two around it."""
    return tuple((each.tag, *classes_of(each)[:1]) for box in boxes[:1] for each in (box, *islice(box.ancestors(), 2)))


def _names_around(box: Box) -> set[tuple[int, str]]:
    """The tags and classes of an element and of the two around it, each with its level."""
    levels = enumerate((box, *islice(box.ancestors(), 2)))
    return {(level, name) for level, each in levels for name in (each.tag, *classes_of(each))}


def _marks(box: Box) -> set[str]:
    """Selectors for an element by its classes, and by those of the elements around it."""
    around = (f".{name} *" for each in islice(box.ancestors(), 3) for name in classes_of(each))
    return {*(f".{name}" for name in classes_of(box)), *around}


def _classes_in(row: Scope) -> set[str]:
    return {name for top in row.tops for box in islice(top.walk(), 1, None) for name in classes_of(box)[:1]}


def _classes_down_to(reading: LineValue, row: Scope) -> set[str]:
    path = (each for box in reading.boxes for each in path_down(row.tops[0], box))
    return {name for box in path for name in classes_of(box)}


def _differs_in_form(old: object, new: object, field: OldField) -> bool:
    if isinstance(new, list) and isinstance(old, list):
        return new.count("") > old.count("")
    if new is None:
        return old == "" and field.old.tells_null_from_empty
    return isinstance(new, str) and new != old and squeeze(new) == ("" if old is None else old)


class QueryTrial:
    """What one query gives for a field in rows whose old records are known."""

    def __init__(self, query: str, leaf: Leaf, field: OldField, rows: list[Scope], readings: list[LineValue]) -> None:
        self.query = query
        self.leaf = leaf
        self.rows = rows
        self.readings = readings
        self.keys = [field.key(reading.value) for reading in readings]
        self._field = field
        self._old = [field.old_key(row.old) for row in rows]
        self._old_items = [field.items(row.old or {}) for row in rows]
        self._items = [field.items({field.name: reading.value}) for reading in readings]
        self._common = list(map(common_count, self._old_items, self._items))
        self.old_count = sum(map(bool, self._old))
        pairs = list(zip(self._old, self.keys, strict=True))
        self.agreeing = [index for index, (old, new) in enumerate(pairs) if old and self._likeness(index) >= 0.5]
        self.differing = [index for index, (old, new) in enumerate(pairs) if old != new]
        self.invented = sum(bool(new) and not old for old, new in pairs)
        self.vanished = sum(bool(old) and new in ("", FAILURE) for old, new in pairs)

    def _likeness(self, index: int) -> float:
        """1 if a row gives its old value again. For a list, it is the share of the items that are the same."""
        if self._old[index] == self.keys[index]:
            return 1
        return self._common[index] / max(len(self._old_items[index]), len(self._items[index]), 1)

    @property
    def changed_lists(self) -> int:
        """In how many rows a list is longer, or shorter, or has its old items in another order: whichever is most."""
        sorts: Counter[str] = Counter()
        for index in self.differing:
            old, new = self._old_items[index], self._items[index]
            if old and new and len(old) != len(new):
                sorts["longer" if len(new) > len(old) else "shorter"] += 1
        return max(self.reordered, *sorts.values(), 0)

    @cached_property
    def reordered(self) -> int:
        """In how many rows a list has its old items in another order."""
        return sum(is_reordered(self._old_items[index], self._items[index]) for index in self.differing)

    @cached_property
    def wrongly_empty(self) -> int:
        """In how many rows it has empty text for null or null for that, or the old text with stray white space."""
        olds = ((row.old or {}).get(self._field.name, ()) for row in self.rows)
        pairs = zip(olds, self.readings, strict=True)
        return sum(_differs_in_form(old, reading.value, self._field) for old, reading in pairs)

    @property
    def agrees(self) -> bool:
        """Whether it gives most old values again. Half may have small edits, or more if it fills the same rows."""
        same, least = len(self.agreeing), LEAST_AGREEMENT * self.old_count
        if not same or (same < least / 2 and (self.invented or self.vanished)):
            return False
        return same + sum(is_edit(self._old[index], self.keys[index]) for index in self.differing) >= least

    @cached_property
    def struck_count(self) -> int:
        """In how many rows it takes an amount that no longer holds, though the line was not for such."""
        if self._field.is_about_the_past:
            return 0
        firsts = (box for reading in self.readings for box in reading.boxes[:1])
        return sum(is_former_amount([box.parent or box, box]) for box in firsts)

    @property
    def score(self) -> tuple[float, int]:
        """Higher is better."""
        lost = sum(1 - min(self._likeness(index), 0.99) for index in self.differing)
        return -lost - self.wrongly_empty - 2 * self.struck_count, -self.vanished

    @cached_property
    def distance(self) -> int:
        """By how many characters its changed values differ from the old ones. A wrapper may add a text in some rows."""
        pairs = ((Counter(self._old[index]), Counter(self.keys[index])) for index in self.differing)
        return sum((old - new).total() + (new - old).total() for old, new in pairs)

    @property
    def plainness(self) -> tuple[bool, ...]:
        """Among queries that give the same values, higher is the one to print."""
        is_read_as_before = (
            self.leaf.attribute == self._field.leaf.attribute and self.leaf.read is self._field.leaf.read
        )
        in_content = all(box.zone is Zone.CONTENT for reading in self.readings for box in reading.boxes)
        return is_read_as_before, in_content, not BY_POSITION.search(self.query), "," not in self.query

    @property
    def had_conditions(self) -> bool:
        """Whether the old query asked for more than names."""
        return re.search(r"[(\[+~]", skeleton(self._field.query).partition("::attr")[0]) is not None

    @cached_property
    def keeps_conditions(self) -> bool:
        """Whether it is such a query under new names."""
        return self.had_conditions and skeleton(self.query) == skeleton(self._field.query)

    @cached_property
    def renamed_count(self) -> int | None:
        """How many names of the old query it has changed. None if it is not that query under new names."""
        return renamed_count(self._field.query, self.query or self._field.query)

    @cached_property
    def is_old_query_renamed(self) -> bool:
        """Whether it is the old query with new names that mean something, and so are worth keeping."""
        read = ((self.rows[index], box) for index in self.agreeing[:1] for box in self.readings[index].boxes[:1])
        words = {hook.word for row, box in read for each in path_down(row.tops[0], box) for hook in each.hooks}
        names = classes_in(self.query)
        return self.renamed_count is not None and bool(names) and words.issuperset(names) and "*" not in self.query

    def narrower_queries(self) -> Iterator[str]:
        """Its query with a condition against the elements that it should not read."""
        css, separator, read = (self.query or self._field.query).partition("::")
        if not isinstance(self.leaf.queries[0], Css) or "," in css:
            return
        if self.wrongly_empty and not self.leaf.attribute:
            yield rf"{css}:matches(\S){separator}{read}"
        right = [box for index in self.agreeing for box in self.readings[index].boxes]
        wrong = [box for index in self.differing if self._is_miss(index) for box in self.readings[index].boxes[:1]]
        if right and wrong and BY_NAME.search(css) and not self.is_by_position:
            marks = _marks(wrong[0]).intersection(*map(_marks, wrong)).difference(*map(_marks, right))
            yield from (f"{css}:not({mark}){separator}{read}" for mark in sorted(marks, key=lambda x: (len(x), x))[:3])

    @property
    def is_by_position(self) -> bool:
        return BY_POSITION.search(self.query or self._field.query) is not None

    def shares_place(self, other: "QueryTrial") -> bool:
        """Whether both mostly read the same elements, or ones inside each other."""
        both = sorted(set(self.agreeing) & set(other.agreeing))
        same = sum(_overlap(self.readings[index].boxes, other.readings[index].boxes) for index in both)
        return same > len(both) / 2

    def _places(self, index: int, *, are_read: bool) -> list[RowHit]:
        """The places of a row's old value: those that this query reads, or else the others."""
        row, boxes = self.rows[index], self.readings[index].boxes
        wanted = set(self._old_items[index])
        if index in self._edited_lists and not are_read:
            wanted -= set(self._items[index])
        places = places_in(row, self._field, wanted)
        return [place for place in places if any(_overlap((place.hit.box,), (box,)) for box in boxes) == are_read]

    @cached_property
    def _edited_lists(self) -> set[int]:
        return {index for index in self.differing if self._common[index]}

    @cached_property
    def _sample(self) -> list[int]:
        return spread(self.agreeing, _ROWS_SAMPLED)

    @cached_property
    def _usual_tags(self) -> set[str]:
        """Those of the innermost elements that hold the values which it reads."""
        read = (self._places(index, are_read=True) for index in self._sample)
        return {place.hit.box.tag for places in read for place in places[-1:]}

    @cached_property
    def _copies(self) -> set[Hashable]:
        """The kinds of place that repeat the value in row after row."""
        others = (self._places(index, are_read=False) for index in self._sample)
        counts = Counter(kind for places in others for kind in {place.signature("kind") for place in places})
        return {kind for kind, count in counts.items() if count >= len(self._sample) / 2}

    @cached_property
    def _usual_kinds(self) -> set[Hashable]:
        return {_kind(self.readings[index].boxes) for index in self.agreeing}

    @cached_property
    def _usual_settings(self) -> set[Hashable]:
        return {_setting(self.readings[index].boxes) for index in self.agreeing}

    def reads_usual_place(self, reading: LineValue) -> bool:
        """Whether a value is from the kind of element that the old ones are in, if they share any."""
        return _kind(reading.boxes) in self._usual_kinds or not 0 < len(self._usual_kinds) <= len(self.agreeing) / 2

    @property
    def _is_loose(self) -> bool:
        """Whether it goes by no name of the element that it reads."""
        if self._field.looks_outward:
            return "@class" not in self.query
        own_step = re.sub(r":not\([^)]*\)", "", self.query.partition("::")[0]).rpartition(" ")[2]
        is_named = BY_NAME.search(own_step) or self.query.startswith(("column=", "label="))
        return self.is_by_position or "*=" in self.query or not is_named

    def _is_any_lost(self, classes: list[str]) -> bool:
        row = self.rows[0]
        return row.box is not None and not all(row.document.root.select(f".{name}") for name in classes)

    @cached_property
    def _excludes_a_lost_class(self) -> bool:
        return self._is_any_lost(excluded_classes(self.query or self._field.query))

    @cached_property
    def has_lost_class(self) -> bool:
        """Whether it is the old query, and has a class that the page no longer has, as one of two choices may."""
        return (
            not self.query
            and isinstance(self.leaf.queries[0], Css)
            and self._is_any_lost(classes_in(self._field.query))
        )

    def _misses_edited_value(self, index: int) -> bool:
        """Whether it gives nothing in a row that has its old value with a small change."""
        if self.keys[index] or not self._old[index] or not self._field.can_identify or self.rows[index].box is None:
            return False
        keys = (key for key in self._field.all_keys(self.rows[index]) if is_edit(self._old[index], key))
        return not all(self._is_of_another_field(index, key) for key in keys)

    def strays_in(self, row: Scope) -> bool:
        """Whether in a new row it takes empty text for null, a former amount or, going by no name, an odd element."""
        value, boxes = row.read((self.leaf,))[0]
        if not boxes or self._field.is_list:
            return False
        if value == "" and self.leaf.need is Need.OPTIONAL:
            return all(record.get(self._field.name) != "" for record in self._field.old.records)
        if not self._field.is_about_the_past and is_former_amount([boxes[0].parent or boxes[0], boxes[0]]):
            return True
        is_as_before = self.renamed_count is not None and not self.is_by_position
        is_odd = self._is_loose and not is_as_before and not self._is_in_usual_setting(boxes[0])
        return is_odd or self.passes_over_usual_place(row)

    @cached_property
    def _shared_setting(self) -> set[tuple[int, str]]:
        read = [_names_around(box) for index in self.agreeing for box in self.readings[index].boxes[:1]]
        return set.intersection(*read) if read else set()

    def _is_in_usual_setting(self, box: Box) -> bool:
        """Where the settings of the old values vary, it need only have what they all share."""
        if len(self._usual_settings) <= len(self.agreeing) / 2:
            return _setting((box,)) in self._usual_settings
        return self._shared_setting <= _names_around(box)

    @cached_property
    def _usual_looks(self) -> set[frozenset[tuple[int, str]]]:
        return {frozenset(_names_around(box)) for index in self.agreeing for box in self.readings[index].boxes[:1]}

    def passes_over_usual_place(self, row: Scope) -> bool:
        """Whether in a new row it reads an odd element, though one like those of the old values is there."""
        boxes = row.read((self.leaf,))[0].boxes
        if not boxes or self._field.is_list or not self.agreeing or _names_around(boxes[0]) in self._usual_looks:
            return False
        others = [box for top in row.tops for box in top.walk() if not _overlap((box,), boxes)]
        if any(box.tag == boxes[0].tag and _names_around(box) in self._usual_looks for box in others):
            return True
        return not self._is_in_usual_setting(boxes[0]) and any(map(self._is_in_usual_setting, others))

    def may_need_lost_class(self, row: Scope) -> bool:
        """Whether a new row has an unusual class, which a `:not()` or a second selector may have been about."""
        if self.has_lost_class and self.agreeing and "," in self._field.query:
            return not _classes_in(row) <= set().union(*map(_classes_in, self.rows))
        if not self._excludes_a_lost_class:
            return False
        read = zip(self.rows, self.readings, strict=True)
        usual = {name for each, reading in read for name in _classes_down_to(reading, each)}
        return not _classes_down_to(row.read((self.leaf,))[0], row) <= usual

    @cached_property
    def _item_kinds(self) -> set[Hashable]:
        """The kinds of element that lists have their old items in."""
        read = (place for index in self.agreeing for place in self._places(index, are_read=True))
        return {_kind((box,)) for place in read for box in place.path or (place.top,)}

    def _has_strange_item(self, index: int) -> bool:
        """Whether a list has grown by something that is not of its items' kind."""
        boxes = self.readings[index].boxes
        has_grown = len(self._items[index]) > len(self._old_items[index]) > 0
        return has_grown and any(_kind((box,)) not in self._item_kinds or self._has_odd_holder(box) for box in boxes)

    def _has_odd_holder(self, item: Box) -> bool:
        unchanged = (self.readings[index].boxes for index in self.agreeing if index not in self.differing)
        holders = {_setting((box.parent or box,)) for boxes in unchanged for box in boxes}
        return bool(holders) and _setting((item.parent or item,)) not in holders

    def _is_of_another_field(self, index: int, key: str) -> bool:
        """Whether a row's old record has this value under another name."""
        others = (value for name, value in (self.rows[index].old or {}).items() if name != self._field.name)
        return bool(key) and key in map(key_of, others)

    def _takes_another_fields(self, index: int) -> bool:
        # At a sale, a former price that was null is rightly what the price was.
        if not self._old[index] and (not self.query or self._field.is_about_the_past):
            return False
        return self._is_of_another_field(index, self.keys[index])

    def _reads_too_much(self, index: int) -> bool:
        """Whether the old value is the whole of an element inside the one that it reads, or that one's own text."""
        hits = [place.hit for place in self._places(index, are_read=True)]
        inner = [hit.box for hit in hits if hit.read == self._field.read]
        own = [hit.box for hit in hits if hit.read == OWN_TEXT != self._field.read]
        read = self.readings[index].boxes
        return any(box in own or any(box.holds(each) and box is not each for each in inner) for box in read)

    def _misses_heading(self, index: int) -> bool:
        """A row may stand under another of the old headings now, if that is the nearest one above it."""
        row = self.rows[index]
        hits = list(self._field.hits(outline(row.document), row.document))
        above = [key for hit, key in hits if hit.box.number < row.tops[0].number]
        if self.keys[index] in above[-1:] and len(self.differing) <= max(1, len(self.rows) / 5):
            return False
        return any(key == self._old[index] for _, key in hits)

    def _reads_strange_place(self, index: int) -> bool:
        boxes = self.readings[index].boxes
        if not self._field.is_list and is_edit(self._old[index], self.keys[index]):
            return False
        is_odd = _kind(boxes) not in self._usual_kinds
        is_unrelated = not self._old[index] or (self._is_loose and not is_near(self._old[index], self.keys[index]))
        is_odd = is_odd or (is_unrelated and _setting(boxes) not in self._usual_settings)
        return is_odd and bool(self.keys[index])

    def _matches_later(self, index: int, places: list[RowHit]) -> bool:
        """Whether one of these places is a further match of its query, which may have been the first before."""
        later = () if self.leaf.many else self.rows[index].read((structs.replace(self.leaf, many=True),))[0].boxes[1:]
        return any(_overlap((place.hit.box,), (box,)) for place in places for box in later)

    def _is_miss(self, index: int) -> bool:
        """For a row whose value differs: whether that is the query's fault, and not the site's news."""
        old, new = self._old[index], self.keys[index]
        is_named_alike = not self.is_by_position and _setting(self.readings[index].boxes) in self._usual_settings
        # A small number may have become the same as another field's by chance.
        is_by_chance = bool(old) and is_named_alike and (len(new) <= _TINY_VALUE or is_near(old, new))
        if new == FAILURE or (self._takes_another_fields(index) and not is_by_chance):
            return True
        if (new and not old and self._excludes_a_lost_class) or (old and self.has_lost_class and not is_edit(old, new)):
            return True
        if self._has_strange_item(index) or (self.query and self._reads_strange_place(index)):
            return True
        if self._field.looks_outward and old:
            return self._misses_heading(index)
        if self.query and not self._field.is_list and (self._reads_too_much(index) or self._misses_edited_value(index)):
            return True
        if self._is_of_another_field(index, old):
            return False
        if new and len(old) <= _TINY_VALUE and is_named_alike:  # a "1" is in most rows somewhere
            return False
        places = [place for place in self._places(index, are_read=False) if place.hit.read == self._field.read]
        if places and new and (self._reads_strange_place(index) or self._matches_later(index, places)):
            return True
        if new:  # a short value may well stand in some other text by chance
            places = [place for place in places if place.hit.box.tag in self._usual_tags]
        return any(place.signature("kind") not in self._copies for place in places)

    @cached_property
    def missed(self) -> int:
        """In how many rows it gives something else though the old value is still there, or reads a strange place."""
        return sum(map(self._is_miss, self.differing))

    def gives_another_field(self, indexes: list[int]) -> bool:
        """Whether in most of these rows it gives what the old records have under another name."""
        return sum(self._is_of_another_field(index, self.keys[index]) for index in indexes) > len(indexes) / 2
