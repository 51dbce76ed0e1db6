"""A worker's own side. Its standard input is a socket to the run, and it ends when that closes."""

import logging
import socket
from collections.abc import Iterable
from functools import cache

from declarative.base.heap import keep_freed_memory
from declarative.base.limits import Limits
from declarative.base.responses import Response
from declarative.engine.workers.evaluation import PageValues, read
from declarative.engine.workers.wire import LENGTH, LogLine, Wire, framed, read_request
from declarative.extraction import documents
from declarative.extraction.evaluate import Evaluator


class _Log(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[LogLine] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append((record.name, record.levelno, record.getMessage()))


@cache
def _evaluator(limits: Limits) -> Evaluator:
    return Evaluator(limits)


def _reading(wire: Wire, response: Response) -> PageValues | None:
    """None for a page that the run must read itself, to judge it or to report its failures."""
    reading = read(wire.page_queries, documents.parse(response, wire.page_queries.dialect), _evaluator(wire.limits))
    extractions = filter(None, (reading.data, reading.steering))
    if not reading.is_plainly_right or any(extraction.findings.failures for extraction in extractions):
        return None
    # They are parts of the document, which stays here.
    reading.data.findings.matches.clear()
    return reading


def _reply(wire: Wire, responses: Iterable[Response], log: _Log) -> bytes:
    readings: list[PageValues | None] = []
    lines: list[LogLine] = []
    for response in responses:
        log.lines.clear()
        try:
            readings.append(_reading(wire, response))
        except Exception as error:  # the run meets it too, if it is the page's fault, and reports it
            readings.append(None)
            lines.append(("declarative", logging.DEBUG, f"A worker could not read a page: {error!r}"))
        if readings[-1]:
            lines += log.lines
    return wire.write_reply(readings, lines)


def serve() -> None:
    keep_freed_memory()
    log = _Log()
    logging.getLogger("declarative").addHandler(log)
    logging.getLogger("declarative").setLevel(logging.DEBUG)
    channel = socket.socket(fileno=0)
    requests = channel.makefile("rb")
    channel.sendall(framed(b"ready"))
    while head := requests.read(LENGTH.size):
        wire, responses = read_request(requests.read(*LENGTH.unpack(head)), requests)
        channel.sendall(framed(_reply(wire, responses, log)))
