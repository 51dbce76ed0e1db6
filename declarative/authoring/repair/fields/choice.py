"""A new query for a field: the one that gives the old values again, if only one place does."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from declarative.authoring.init.words import word_set, words_of
from declarative.authoring.repair.fields.candidates import queries_for_field
from declarative.authoring.repair.fields.edited import with_edited_values
from declarative.authoring.repair.fields.query_trial import BY_NAME, BY_POSITION, QueryTrial
from declarative.authoring.repair.old_fields import OldField
from declarative.authoring.repair.old_records import is_edit, is_near, key_of
from declarative.authoring.repair.outcomes import Unsure
from declarative.authoring.repair.scopes import FAILURE, Scope, with_query
from declarative.base.errors import quoted
from declarative.tree.selections import Need

# With fewer rows than this, a value may well stand in the wrong place by chance.
_FEW_ROWS = 3
_MOST_CHECKED = 8
_MOST_NARROWED = 4
_EMPTY_WORDS = word_set("attr child div href last nth of span src type")


def _trials(field: OldField, queries: list[str], rows: list[Scope]) -> list[QueryTrial]:
    """A trial of the line as it is, and one for each query."""
    leaves = {"": field.leaf} | {query: leaf for query in queries if (leaf := with_query(field.leaf, query))}
    lines = tuple(leaves.values())
    by_row = [row.read(lines) for row in rows]
    return [
        QueryTrial(query, leaf, field, rows, [readings[index] for readings in by_row])
        for index, (query, leaf) in enumerate(leaves.items())
    ]


def _resemblance(trial: QueryTrial, field: OldField) -> int:
    """How many words of the line's name and old query the trial's query or its element has."""
    before = {*words_of(field.name), *words_of(field.leaf.queries[0].text)}
    boxes = [box for index in trial.agreeing[:1] for box in trial.readings[index].boxes[:1]]
    names = [trial.query, *(f"{each.tag} {each.word}" for box in boxes for each in (box, box.parent or box))]
    shared = before.intersection(word for name in names for word in words_of(name)) - _EMPTY_WORDS
    return sum(len(word) > 1 for word in shared)


def _rank(trial: QueryTrial) -> tuple[object, ...]:
    return (
        trial.score,
        trial.plainness[0],
        -trial.distance,
        trial.plainness,
        trial.keeps_conditions,
        trial.is_old_query_renamed,
    )


def _best(trials: list[QueryTrial]) -> QueryTrial:
    return max(trials, key=_rank)


def _closest(trials: list[QueryTrial]) -> list[QueryTrial]:
    """Those that are the old query with the fewest new names."""
    fewest = min((trial.renamed_count for trial in trials if trial.renamed_count is not None), default=None)
    return [trial for trial in trials if fewest is not None and trial.renamed_count == fewest]


def _best_of_each_place(trials: list[QueryTrial]) -> list[QueryTrial]:
    """Best first."""
    found = []
    while trials:
        best = _best(trials)
        found.append(best)
        trials = [trial for trial in trials if trial is not best and not best.shares_place(trial)]
    return found


def _is_figure(key: str) -> bool:
    """A number with at most a unit or a label."""
    return any(map(str.isdigit, key)) and len(re.findall(r"[^\W\d]+", key)) <= 2


def _are_rivals(best: QueryTrial, other: QueryTrial) -> bool:
    """Whether it matters which of two places is taken, and the old records do not say."""
    if best.plainness[:2] > other.plainness[:2]:
        return False
    disputed = [index for index, key in enumerate(other.keys) if key and key != best.keys[index]]
    if not disputed:
        return best.rows[0].is_page and best.old_count < _FEW_ROWS
    if other.invented + other.vanished > best.invented + best.vanished or other.gives_another_field(disputed):
        return False
    # Where the best has the old value, the other may have today's. An address or an unlike text is something else.
    return any(
        index in best.differing or is_edit(best.keys[index], other.keys[index]) or _is_figure(other.keys[index])
        for index in disputed
    )


def _choose(trials: list[QueryTrial], field: OldField) -> QueryTrial:
    """The best of the trials that agree. Raises Unsure if another place has as good a claim.

    The one that agrees more need not be right: after a sale, the old prices are all in the column of former prices.
    """
    as_before = [trial for trial in trials if trial.plainness[0]]
    if as_before and len(_best(as_before).differing) <= len(_best(trials).differing) + 0.2 * len(trials[0].rows):
        trials = as_before
    # A second selector may find a few more of the old values by chance.
    if any(
        "," not in trial.query and not (trial.vanished or trial.missed) for trial in [_best(trials), *_closest(trials)]
    ):
        trials = [trial for trial in trials if "," not in trial.query]
    fewest = min(trial.changed_lists for trial in trials)
    best, *others = _best_of_each_place([trial for trial in trials if trial.changed_lists == fewest])
    rivals = [best, *(other for other in others if _are_rivals(best, other))]
    first, *rest = sorted(rivals, key=lambda trial: -_resemblance(trial, field))
    if rest and _resemblance(first, field) == _resemblance(rest[0], field):
        raise Unsure(f"its old values stand in two places, {quoted(first.query)} and {quoted(rest[0].query)}")
    return first


def _check(trial: QueryTrial) -> None:
    """Raises Unsure."""
    if missed := trial.missed:
        raise Unsure(
            f"the best query, {quoted(trial.query or trial.leaf.queries[0].text)}, misses its value in {missed:,} rows"
        )
    if trial.query and trial.struck_count:
        raise Unsure(f"the best query, {quoted(trial.query)}, takes amounts that are struck out")
    if trial.wrongly_empty:
        query = quoted(trial.query or trial.leaf.queries[0].text)
        raise Unsure(
            f"the best query, {query}, gives empty or untidy text where the line did not", is_mild=not trial.query
        )
    if trial.reordered or trial.changed_lists > max(1, 0.25 * trial.old_count):
        query, count = quoted(trial.query or trial.leaf.queries[0].text), trial.changed_lists
        reason = f"the best query, {query}, gives lists of another length or order in {count:,} rows"
        raise Unsure(reason, is_mild=not trial.query and trial.reordered <= trial.old_count / 2)
    if trial.invented and trial.is_by_position:
        query = quoted(trial.query or trial.leaf.queries[0].text)
        reason = f"the best query, {query}, goes by position and gives values to rows that had none"
        raise Unsure(reason, is_mild=not trial.query)
    if trial.query and trial.invented and trial.had_conditions and not trial.keeps_conditions:
        raise Unsure(f"the best query, {quoted(trial.query)}, lacks the old condition and gives values to more rows")
    empty_count = len(trial.rows) - trial.old_count
    if trial.query and trial.invented > max(1, 0.25 * empty_count):
        raise Unsure(f"the best query, {quoted(trial.query)}, gives values to {trial.invented:,} rows that had none")
    # A badge may well be gone from a row. Where the old value is still there, that counts as a miss.
    may_go = trial.leaf.need is Need.OPTIONAL and not trial.is_by_position and len(trial.agreeing) > 1
    if trial.query and trial.vanished > (max(1, 0.25 * trial.old_count) if may_go else 0.05 * trial.old_count):
        raise Unsure(
            f"the best query, {quoted(trial.query)}, gives nothing in {trial.vanished:,} rows that had a value"
        )


def _check_new_rows(trial: QueryTrial, new_rows: Sequence[Scope]) -> None:
    """A query may suit the old records only because none of them was, say, on sale. Raises Unsure."""
    if trial.query and (count := sum(map(trial.strays_in, new_rows))):
        raise Unsure(f"the best query, {quoted(trial.query)}, reads another sort of element in {count:,} new rows")


def _checked(chosen: QueryTrial, trials: list[QueryTrial], new_rows: Sequence[Scope]) -> QueryTrial:
    """The chosen trial or, if something speaks against it, the next best for the same place. Raises Unsure."""
    try:
        _check(chosen)
        _check_new_rows(chosen, new_rows)
    except Unsure:
        others = (trial for trial in trials if trial is not chosen and chosen.shares_place(trial))
        suited = (trial for trial in sorted(others, key=_rank, reverse=True) if not any(map(trial.strays_in, new_rows)))
        for trial in islice(suited, _MOST_CHECKED):
            with suppress(Unsure):
                _check(trial)
                return trial
        raise
    return chosen


def _rows_without_value(trial: QueryTrial, field: OldField, new_rows: Sequence[Scope]) -> list[Scope]:
    """The new rows in which it gives nothing, though every old record had a value."""
    return [row for row in new_rows if field.is_always_there and not key_of(row.read((trial.leaf,))[0].value)]


def _filling_all(chosen: QueryTrial, trials: list[QueryTrial], field: OldField, rows: Sequence[Scope]) -> QueryTrial:
    """A query that is as good in the old rows may also find the value in a new row where this one does not.

    Raises Unsure.
    """
    empty = _rows_without_value(chosen, field, rows)
    equal = (trial for trial in trials if empty and trial.keys == chosen.keys and chosen.shares_place(trial))
    for other in sorted(equal, key=_rank, reverse=True):
        if not _rows_without_value(other, field, empty) and not any(map(other.strays_in, rows)):
            if field.looks_outward:
                return other
            raise _undecided(chosen, other)
    if empty and field.looks_outward:
        raise Unsure(f"it gives nothing in {len(empty):,} new rows", is_mild=not chosen.query)
    return chosen


def _check_kept(kept: QueryTrial, new_rows: Sequence[Scope]) -> None:
    """For a line that is right in the old rows. Raises Unsure."""
    if any(map(kept.may_need_lost_class, new_rows)):
        raise Unsure("one of its classes is gone, and a new row may have it under another name", is_mild=True)
    if kept.has_lost_class and kept.agreeing and not all(row.read((kept.leaf,))[0].value for row in new_rows):
        raise Unsure("one of its classes is gone, and it gives nothing in a new row", is_mild=True)
    if any(map(kept.passes_over_usual_place, new_rows)):
        raise Unsure("it reads another sort of element in a new row", is_mild=True)


def _check_other_places(chosen: QueryTrial, equal: list[QueryTrial], new_rows: Sequence[Scope]) -> None:
    """Two elements may have had the same value in all the old rows. Raises Unsure if they differ in a new one."""
    others = (trial for trial in equal if not chosen.shares_place(trial) and trial.plainness[0] >= chosen.plainness[0])
    for other in islice(others, 3 * _MOST_CHECKED):
        for row in new_rows:
            one, two = (key_of(reading.value) for reading in row.read((chosen.leaf, other.leaf)))
            if one and two and one != two and not other.strays_in(row):
                raise _undecided(chosen, other)


def _undecided(one: QueryTrial, other: QueryTrial) -> Unsure:
    both = f"{quoted(one.query or one.leaf.queries[0].text)} and {quoted(other.query)}"
    return Unsure(f"{both} both give its old values, and differ in new rows", is_mild=not one.query)


def _for_new_rows(chosen: QueryTrial, trials: list[QueryTrial], field: OldField, rows: Sequence[Scope]) -> QueryTrial:
    """Queries that give the same in the old rows may differ in new ones. Then the old query's closest forms decide.

    Raises Unsure.
    """
    if not chosen.query:
        _check_kept(chosen, rows)
        return chosen
    equal = [trial for trial in trials if trial.keys == chosen.keys and trial.score == chosen.score]
    closest = [trial for trial in _closest(equal) if not any(map(trial.strays_in, rows))]
    if not closest:
        _check_other_places(chosen, equal, rows)
    if not closest or not rows:
        return chosen
    given = {trial: tuple(field.key(row.read((trial.leaf,))[0].value) for row in rows) for trial in (chosen, *closest)}
    if field.is_always_there:
        most = max(sum(map(bool, keys)) for keys in given.values())
        closest = [trial for trial in closest if sum(map(bool, given[trial])) == most] or [chosen]
    first = _best(closest)
    if other := next((trial for trial in closest if given[trial] != given[first]), None):
        raise _undecided(first, other)
    if given[first] == given[chosen]:
        return chosen
    _check(first)
    return first


def _judge_unproven(kept: QueryTrial, field: OldField) -> None:
    """For a line whose old values are nowhere: they may all have changed, as a stock count does. Raises Unsure."""
    filled = [index for index, key in enumerate(kept.keys) if key not in ("", FAILURE)]
    if kept.vanished > kept.old_count / 2:
        is_rare = field.leaf.need is Need.OPTIONAL and kept.old_count < _FEW_ROWS
        raise Unsure("it gives nothing, and its old values are not on the page", is_mild=is_rare)
    if kept.gives_another_field(filled):
        raise Unsure("it gives the values of another field, and its own are not on the page")
    query = field.leaf.queries[0].text
    is_named = (kept.rows[0].box is None or BY_NAME.search(query)) and not BY_POSITION.search(query)
    if filled and not is_named:
        raise Unsure("it goes by position, and gives none of its old values", is_mild=True)


def _by_edited_values(field: OldField, rows: list[Scope]) -> QueryTrial | None:
    """A query by name that gives a value near the old one in just those rows that had one."""
    if edited := with_edited_values(field, rows):
        trials = _trials(edited[0], queries_for_field(*edited), edited[1])[1:]
        named = [trial for trial in trials if BY_NAME.search(trial.query.partition("::")[0])]
        if exact := [trial for trial in named if not (trial.differing or trial.wrongly_empty or trial.is_by_position)]:
            return _choose(exact, edited[0])
    return None


def _narrowed(trials: list[QueryTrial], field: OldField, rows: list[Scope]) -> list[QueryTrial]:
    """If none is without fault, the best ones with a further condition."""
    agreeing = sorted((trial for trial in trials if trial.agrees), key=_rank, reverse=True)
    if not agreeing or not (agreeing[0].missed or agreeing[0].wrongly_empty or agreeing[0].invented):
        return []
    faulty = dict.fromkeys([*_closest(agreeing)[:_MOST_NARROWED], *agreeing[:_MOST_NARROWED]])
    return _trials(field, [query for trial in faulty for query in trial.narrower_queries()], rows)[1:]


def _check_attribute(chosen: QueryTrial, tried: list[QueryTrial], field: OldField) -> None:
    """An attribute may keep a value that the text no longer shows. Raises Unsure."""
    if chosen.leaf.attribute and not field.leaf.attribute:
        text = _trials(field, [chosen.query.partition("::")[0]], chosen.rows)[-1]
        if any(text.keys[i] != chosen.keys[i] and is_near(chosen.keys[i], text.keys[i]) for i in chosen.agreeing):
            raise Unsure(f"{quoted(chosen.query)} has its old values, and the text beside them has changed")
    for other in (trial for trial in tried if trial.plainness[0] > chosen.plainness[0] and trial.agreeing):
        pairs = [(chosen.keys[index], other.keys[index]) for index in chosen.agreeing]
        fills_same_rows = not (other.vanished or other.invented) and other.keys != chosen.keys
        has_changed = any(old != new and is_near(old, new) for old, new in pairs)
        if (fills_same_rows or has_changed) and 2 * len(other.agreeing) >= other.old_count:
            raise Unsure(f"its old values stand in two places, {quoted(chosen.query)} and {quoted(other.query)}")


def mend_field(field: OldField, rows: list[Scope], new_rows: Sequence[Scope] = ()) -> QueryTrial:
    """The trial of a field's new query, which is empty if its line is right as it is. Raises Unsure."""
    (kept,) = _trials(field, [], rows)
    if not (kept.differing or kept.wrongly_empty or _rows_without_value(kept, field, new_rows)):
        return _for_new_rows(kept, [], field, new_rows)
    queries = queries_for_field(field, rows) if field.is_searchable else []
    tried = _trials(field, queries, rows)[1:]
    tried += _narrowed([kept, *tried], field, rows)
    trials = [trial for trial in tried if trial.agrees]
    if kept.agrees:
        # It still reads the right place. Another query for that place may be right in more rows.
        better = [trial for trial in trials if kept.shares_place(trial) and trial.score > kept.score]
        is_hurt = kept.missed or kept.struck_count or kept.invented > max(1, 0.25 * (len(rows) - kept.old_count))
        is_hurt = is_hurt or kept.wrongly_empty or kept.changed_lists > len(rows) / 4
        chosen = _best(better) if better and is_hurt else kept
        if chosen.missed and any(trial.score > chosen.score for trial in trials):
            chosen = _choose(trials, field)
    elif trials:
        chosen = _choose(trials, field)
    else:
        if kept.vanished and (found := _by_edited_values(field, rows)):
            return found
        if kept.differing:
            _judge_unproven(kept, field)
        return kept
    chosen = _for_new_rows(_checked(chosen, trials, new_rows), trials, field, new_rows)
    chosen = _filling_all(chosen, trials, field, new_rows)
    _check_attribute(chosen, tried, field)
    return chosen
