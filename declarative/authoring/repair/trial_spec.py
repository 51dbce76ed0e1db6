"""The form in which a mended spec is run to prove it."""

from collections.abc import Collection, Iterator

from msgspec import structs

from declarative.tree.selections import Leaf, Lines, Link, RowChoice, Selection, children_of, every
from declarative.tree.spec import Block, Spec


def _line_for_trial(line: Selection, before: Selection) -> Selection:
    """A mended line under its old key, since an unnamed line's key is its query. A trial saves no file."""
    if not isinstance(line, Link) and not isinstance(before, Link):
        line = structs.replace(line, key=before.key)
    if not isinstance(line, Leaf):
        return structs.replace(line, children=tuple(map(_line_for_trial, line.children, children_of(before))))
    if line.download:  # it must still match, under a name that no old record has
        return structs.replace(line, download=None, key=f"_{line.key}")
    return line


def for_trial(mended: Spec, spec: Spec) -> Spec:
    blocks = []
    for block, before in zip(mended.blocks, spec.blocks, strict=True):
        lines = tuple(map(_line_for_trial, block.selections, before.selections))
        blocks.append(structs.replace(block, selections=lines))
    return structs.replace(mended, blocks=tuple(blocks))


def _used(line: Selection) -> tuple[str, ...]:
    """The fields that a line is made of."""
    if isinstance(line, Leaf):
        return line.formula.fields if line.formula else ()
    return line.fields if isinstance(line, Link) else ()


def _keys(lines: Lines, numbers: Collection[int]) -> set[str]:
    return {line.key for line in every(lines) if line.where.line in numbers and not isinstance(line, Link)}


def with_dependents(spec: Spec, broken: Collection[int]) -> set[int]:
    """The numbers of these lines, and of those that are under them, are made of their fields, or hold only them."""
    numbers = set(broken)
    for block in spec.blocks:
        count = -1
        while count != len(numbers):
            count, keys = len(numbers), _keys(block.selections, numbers)
            for line in every(block.selections):
                below = {each.where.line for each in children_of(line)}
                is_cut_off = block.where.line in numbers or not keys.isdisjoint(_used(line))
                if is_cut_off or line.where.line in numbers or (below and below <= numbers):
                    numbers |= {line.where.line, *below}
        if block.selections and all(line.where.line in numbers for line in block.selections):
            numbers |= {each.where.line for each in (block, block.paging, block.total) if each}
    return numbers


def _lines_without(lines: Lines, numbers: Collection[int], keys: set[str]) -> Iterator[Selection]:
    for line in (line for line in lines if line.where.line not in numbers):
        if isinstance(line, Leaf):
            yield line
            continue
        kept = structs.replace(line, children=tuple(_lines_without(line.children, numbers, keys)))
        yield kept if isinstance(kept, Link) else structs.replace(kept, choice=_choice_without(kept.choice, keys))


def _choice_without(choice: RowChoice | None, keys: set[str]) -> RowChoice | None:
    if choice is None:
        return None
    conditions = tuple(each for each in choice.conditions if keys.isdisjoint(each.fields))
    return structs.replace(
        choice, conditions=conditions, unique=choice.unique if keys.isdisjoint(choice.unique) else ()
    )


def _block_without(block: Block, numbers: Collection[int]) -> Block:
    keys = _keys(block.selections, numbers)
    paging = block.paging if block.paging and block.paging.where.line not in numbers else None
    has_total = block.total and block.total.where.line not in numbers and paging is block.paging
    return structs.replace(
        block,
        selections=tuple(_lines_without(block.selections, numbers, keys)),
        choice=_choice_without(block.choice, keys),
        paging=paging,
        total=block.total if has_total else None,
    )


def without(spec: Spec, numbers: Collection[int]) -> Spec:
    """The spec less the lines with these numbers, and less the conditions that need them."""
    blocks = (_block_without(block, numbers) for block in spec.blocks if block.where.line not in numbers)
    return structs.replace(spec, blocks=tuple(blocks))
