"""The report as one HTML file. It asks nothing of the network, and its script only searches and sorts."""

from base64 import b64encode
from collections import deque
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256
from importlib import resources

from declarative.output.history.file import HistoryFile
from declarative.output.history.queries import JobStatus
from declarative.output.report import dates
from declarative.output.report.health import job_card, overall
from declarative.output.report.records import RecordEntry, RecordList, text
from declarative.output.report.timeline import timelines_of

MOST_BYTES = 5_000_000
# A record is worth listing with no fewer of its changes than this.
_LEAST_ROWS = 3
# For the end of each record, and for each job's heading and links.
_ENTRY_END, _JOB_FRAME = 80, 4_000


def _size(html: str) -> int:
    return len(html.encode(errors="replace"))


def _fill(lists: Sequence[RecordList], room: int) -> None:
    """Take records from each job in turn while they fit, and then give what is left to their lists of changes."""
    turns = deque((records, records.candidates()) for records in lists)
    growing: deque[RecordEntry] = deque()
    while turns:
        records, candidates = turns.popleft()
        if entry := next(candidates, None):
            entry.rows += filter(None, [entry.next_row() for _ in range(_LEAST_ROWS)])
            size = _size(entry.start + "".join(entry.rows)) + _ENTRY_END
            if size <= room:
                room -= size
                records.entries.append(entry)
                growing.append(entry)
                turns.append((records, candidates))
    while growing:
        entry = growing.popleft()
        if (row := entry.next_row()) and _size(row) <= room:
            room -= _size(row)
            entry.rows.append(row)
            growing.append(entry)


def _asset(name: str) -> str:
    return resources.files("declarative.output.report").joinpath(name).read_text("utf-8")


def html_page(history: HistoryFile, title: str, statuses: Sequence[JobStatus], now: datetime) -> str:
    """For use under the history's `guard`."""
    timelines = timelines_of(history, statuses)
    in_order = [timelines[status.job] for status in statuses if status.job in timelines]
    lists = [RecordList(timeline) for timeline in in_order if timeline.first]
    style, script = _asset("report.css"), _asset("report.js")
    limit = f"{MOST_BYTES / 1e6:g} MB"

    def whole() -> str:
        listed = {entry.id for records in lists for entry in records.entries}
        troubled_first = sorted(statuses, key=lambda status: status.ok is not False)
        cards = "".join(job_card(status, timelines.get(status.job), listed) for status in troubled_first)
        digest = b64encode(sha256(script.encode()).digest()).decode()
        policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
        zone = text(now.astimezone().tzname())
        return f"""<!doctype html>
<html lang=en>
<meta charset=utf-8>
<meta http-equiv=Content-Security-Policy content="{policy}">
<meta name=viewport content="width=device-width, initial-scale=1">
<meta name=referrer content=no-referrer>
<meta http-equiv=x-dns-prefetch-control content=off>
<link rel=icon href="data:,">
<title>{text(title)}</title>
<style>{style}</style>
<header class=top><div><h1>{text(title)}</h1>
<p class=quiet>Updated {dates.minute(now.timestamp())} {zone}</p></div>{overall(statuses)}</header>
<main>
<div class=cards>{cards}</div>
{"".join(records.html(limit) for records in lists)}</main>
<footer class=quiet>A percentage is that of the last change. In a chart, a shaded stretch is a time in which the record
could not be read. Times are local to where this report was written ({zone}).</footer>
<script>{script}</script>
</html>
"""

    _fill(lists, MOST_BYTES - _size(whole()) - _JOB_FRAME * len(lists))
    return whole()
