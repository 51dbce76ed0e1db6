"""The changes as an Atom feed. Ids and dates come from the history, so a reader sees each entry once."""

import heapq
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple
from uuid import UUID, uuid5
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from declarative.base.errors import counted
from declarative.output.history.file import HistoryFile, stored_time
from declarative.output.history.queries import JobStatus
from declarative.output.readable import as_words, shortened
from declarative.output.report.timeline import Timeline, timelines_of

MOST_ENTRIES = 1_000
_NAMESPACE = UUID("6f0b6c1e-8f0c-4a55-9d0e-3d7f5c2b9a41")
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


class _AtomEntry(NamedTuple):
    time: str
    id: str
    job: str
    title: str
    html: str
    link: str = ""


def _id(*parts: object) -> str:
    return uuid5(_NAMESPACE, ascii(parts)).urn


def _entries(timeline: Timeline) -> Iterator[_AtomEntry]:
    job = as_words(timeline.job.name)
    for run, record, change in timeline.latest_changes():
        what = shortened(change.details_as_text(), 120) if change.moved else change.kind
        title = f"{change.name or 'A record'}: {what}"
        html = change.details_as_html() or change.kind
        yield _AtomEntry(run.stored_time, _id(job, run.stored_time, record), job, title, html, change.link)
    if first := timeline.first:
        words = f"watching {counted(first.changes or 0, 'record')}"
        yield _AtomEntry(first.stored_time, _id(job, first.stored_time), job, f"{job}: {words}", f"Started {words}.")


def _add(parent: Element, **children: str) -> None:
    for tag, text in children.items():
        SubElement(parent, tag).text = text


def atom_feed(history: HistoryFile, title: str, statuses: Sequence[JobStatus], now: datetime) -> str:
    """For use under the history's `guard`."""
    each_job = map(_entries, timelines_of(history, statuses).values())
    entries = list(islice(heapq.merge(*each_job, key=lambda entry: entry.time, reverse=True), MOST_ENTRIES))

    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    first_run = history.value("SELECT time FROM _runs ORDER BY id LIMIT 1")
    _add(feed, id=_id(first_run), title=as_words(title), updated=entries[0].time if entries else stored_time(now))
    if len(entries) == MOST_ENTRIES:
        _add(feed, subtitle=f"The latest {MOST_ENTRIES:,} changes")
    _add(SubElement(feed, "author"), name=as_words(title))
    for entry in entries:
        element = SubElement(feed, "entry")
        _add(element, id=entry.id, title=entry.title, published=entry.time, updated=entry.time)
        SubElement(element, "category", term=entry.job)
        if entry.link:
            SubElement(element, "link", href=entry.link)
        SubElement(element, "content", type="html").text = entry.html
    indent(feed)
    return _NOT_XML.sub("\ufffd", f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(feed, "unicode")}\n')
