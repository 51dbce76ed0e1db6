"""The last record of a shard, which says how the shard went."""

from typing import Any

from declarative.engine.report import Report


def manifest(report: Report, *, is_whole: bool, summary: bytes) -> dict[str, Any]:
    """Return what the gatherer of shards needs, to know that this one is whole and to judge its lines."""
    lines = [
        {
            "start": tally.where.start,
            "length": tally.where.length,
            "text": tally.text,
            "need": tally.need.name,
            "hits": tally.hits,
            "misses": tally.misses,
        }
        for tally in report.tallies.values()
    ]
    return {
        "_manifest": {
            "whole": is_whole,
            "records": report.records,
            "pages": report.pages,
            "lines": lines,
            "failure_count": report.failure_count,
            "failures": report.messages,
            "warnings": report.warnings,
        }
    }
