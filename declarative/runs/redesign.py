"""Telling a redesign from an empty listing, for lines that need not match and so only warn when they do not."""

from collections.abc import Iterator

from declarative.engine.report import Report
from declarative.output.records import RecordLayout
from declarative.tree.selections import every


def groups_lost(layout: RecordLayout, report: Report) -> Iterator[tuple[str | int, bool]]:
    """Each `_group` of the records, and whether its elements, or all the fields in them, matched nothing."""
    missed = {tally.where for tally in report.unmatched()}
    matched = {where for where, tally in report.tallies.items() if tally.hits}
    for block, records in layout.blocks.items():
        for path in records.paths or [()]:
            lines = every(path[-1].children if path else block.selections)
            # A plan has no lines, and its scrapes are all that is tallied.
            fields = {line.where for line in lines if line.children is None} or matched | missed
            is_blank = bool(fields & missed) and not fields & matched
            yield path[-1].key if path else records.number, is_blank or any(line.where in missed for line in path)
