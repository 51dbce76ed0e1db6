"""One part of a crawl. Runs of a block, or else the rows that follow links, are dealt out by a stable hash."""

import re
from hashlib import blake2b

from declarative.base.errors import UsageError, quoted
from declarative.output.records import BlockRecords, RecordLayout, is_group
from declarative.output.records.shapes import Children
from declarative.tree.requests import RequestTemplate
from declarative.tree.selections import Selection, every
from declarative.tree.spec import Block, Spec


def _has_link(children: Children, records: BlockRecords) -> bool:
    """Whether a row follows a link itself, apart from the rows of records below it."""
    return any(
        child.follow or _has_link(child.children or (), records)
        for child in children
        if not (child in records.spine and is_group(child))
    )


def _dealt_groups(block: Block, records: BlockRecords) -> frozenset[Selection]:
    if block.run_count > 1:
        return frozenset()
    firsts = (
        next((line for line in path if is_group(line) and _has_link(line.children or (), records)), None)
        for path in records.paths
    )
    return frozenset(filter(None, firsts))


def _dealt(spec: Spec, layout: RecordLayout) -> frozenset[Selection]:
    return frozenset().union(*(_dealt_groups(block, layout.blocks[block]) for block in spec.blocks))


def _logs_in(block: Block) -> bool:
    return isinstance(block.source, RequestTemplate) and block.source.manner.save_cookies is not None


def can_split(spec: Spec, layout: RecordLayout) -> bool:
    return bool(_dealt(spec, layout)) or sum(block.run_count for block in spec.blocks if not _logs_in(block)) > 1


class Shard:
    """`dealt` are the groups whose rows are dealt out. Every shard reads the pages that hold them."""

    def __init__(self, written: str, spec: Spec, layout: RecordLayout) -> None:
        found = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", written)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise UsageError(f"--shard is written K/N, with K from 1 to N, not {quoted(written)}")
        self.number, self.count = int(found[1]), int(found[2])
        self.dealt = _dealt(spec, layout)
        if "_position" in layout.columns:
            raise UsageError(f"{spec.source.name} has a field _position, and shards need that name for their order")
        if self.count > 1 and not can_split(spec, layout):
            raise UsageError(
                f"{spec.source.name} cannot be split into shards: it has one start URL, and its records follow no links"
            )

    def owns(self, key: str) -> bool:
        digest = blake2b(key.encode(errors="replace"), digest_size=8).digest()
        return int.from_bytes(digest) % self.count == self.number - 1

    def always_runs(self, block: Block) -> bool:
        """A block that holds dealt rows is needed by every shard, and so is one that logs in for the later ones."""
        return _logs_in(block) or any(line in self.dealt for line in every(block.selections))
