"""A worker's own side. Its standard input is a socket to the run, and it ends when that closes."""

import logging
import socket
from functools import cache

from declarative.base.limits import Limits
from declarative.engine.readings import read
from declarative.engine.workers.wire import LENGTH, LogLine, framed, read_request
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


def _reply(request: bytes, log: _Log) -> bytes:
    wire, page = read_request(request)
    document = documents.parse(page, wire.recipe.dialect, max_size=wire.recipe.max_size)
    reading = read(wire.recipe, document, _evaluator(wire.limits))
    if not reading.is_plainly_right:
        return b""
    # They are parts of the document, which stays here.
    reading.data.findings.matches.clear()
    return wire.write_reply(reading, log.lines)


def serve() -> None:
    log = _Log()
    logging.getLogger("declarative").addHandler(log)
    logging.getLogger("declarative").setLevel(logging.DEBUG)
    channel = socket.socket(fileno=0)
    requests = channel.makefile("rb")
    channel.sendall(framed(b"ready"))
    while head := requests.read(LENGTH.size):
        request = requests.read(*LENGTH.unpack(head))
        log.lines.clear()
        try:
            reply = _reply(request, log)
        except Exception:  # the run reads the page itself, and reports what is wrong with it
            reply = b""
        channel.sendall(framed(reply))
