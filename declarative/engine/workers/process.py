"""One worker, as the run sees it: a process that answers requests in their order."""

import asyncio
import socket
import subprocess
import sys
from collections import deque
from contextlib import suppress
from itertools import zip_longest

from declarative.base.limits import MIB
from declarative.base.responses import Response
from declarative.engine.workers.evaluation import PageValues
from declarative.engine.workers.wire import LENGTH, Wire

_PROGRAM = """\
import sys
# It finds modules where the run does, an egg included, and not in the working directory.
sys.path[:] = sys.argv[1:]
import os
# It is to use idle cores. Beside other runs it gets few pages done, and so is sent few.
os.nice(10)
if hasattr(os, "SCHED_IDLE"):
    # Linux then wakes other programs on this core, and not on the run's.
    try:
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    except OSError:
        pass
from declarative.engine.workers.serve import serve
serve()
"""
# Enough pages to last while the run is busy with others, and no more, since it may have to wait for the last.
_MOST_BACKLOG = 32
_MOST_BACKLOG_BYTES = 4 * MIB
_BATCH = 8
# A worker is stuck if it gets next to no processor time for so long. It may have been stopped, or the cores be busy.
_PATIENCE_SECONDS = 0.25


class _Batch:
    """The pages of one kind that go in one request."""

    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.responses: list[Response] = []
        self.answers: list[asyncio.Future[PageValues | None]] = []

    def resolve(self, readings: list[PageValues | None]) -> None:
        """A page without a reading is handed back."""
        for answer, reading in zip_longest(self.answers, readings):
            if not answer.done():
                answer.set_result(reading)


class Worker:
    def __init__(self) -> None:
        # The pages that it has not answered yet.
        self.backlog = 0
        self._backlog_bytes = 0
        self._unsent: dict[Wire, _Batch] = {}
        self._open: deque[_Batch] = deque()
        self._is_stuck = False
        self._writer: asyncio.StreamWriter | None = None
        self._talking = asyncio.create_task(self._talk())

    @property
    def is_ready(self) -> bool:
        """False while it starts, and once it has died."""
        return self._writer is not None and not self._writer.is_closing()

    @property
    def has_room(self) -> bool:
        is_full = self.backlog >= _MOST_BACKLOG or self._backlog_bytes >= _MOST_BACKLOG_BYTES
        return self.is_ready and not (is_full or self._is_stuck)

    def ask(self, wire: Wire, response: Response) -> "asyncio.Future[PageValues | None]":
        """The answer is None if the page is handed back, or the worker has gone."""
        loop = asyncio.get_running_loop()
        if wire not in self._unsent:
            self._unsent[wire] = _Batch(wire)
        batch = self._unsent[wire]
        batch.responses.append(response)
        batch.answers.append(loop.create_future())
        self.backlog += 1
        self._backlog_bytes += response.size
        self._send()
        return batch.answers[-1]

    def _send(self) -> None:
        """Pages gather into batches only while the worker has enough to do."""
        sent = sum(len(batch.responses) for batch in self._open)
        if sent >= _BATCH > self.backlog - sent:
            return
        batches, self._unsent = self._unsent.values(), {}
        for batch in batches:
            self._open.append(batch)
            for piece in batch.wire.write_request(batch.responses):
                if self._writer and self.is_ready:
                    self._writer.write(piece)

    async def close(self) -> None:
        self._talking.cancel()
        await asyncio.wait([self._talking])

    async def _talk(self) -> None:
        with suppress(OSError, EOFError):
            ours, theirs = socket.socketpair()
            with ours, theirs:
                process = _start(theirs.fileno())
                theirs.close()
                try:
                    await self._take_replies(ours, process.pid)
                finally:
                    process.kill()
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(_PATIENCE_SECONDS)

    async def _take_replies(self, channel: socket.socket, pid: int) -> None:
        """Raises OSError or EOFError when the worker has gone."""
        # The worker must not run dry while the run is too busy to write more.
        with suppress(OSError):
            channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _MOST_BACKLOG_BYTES)
        reader, writer = await asyncio.open_connection(sock=channel)
        watching = asyncio.create_task(self._hand_back_when_stuck(pid))
        try:
            await _message(reader)  # it says that it is ready
            self._writer = writer
            while True:
                reply = await _message(reader)
                readings = self._open[0].wire.read_reply(reply)
                self._answer(self._open.popleft(), readings)
                self._is_stuck = False
                self._send()
        finally:
            writer.transport.abort()
            for batch in (*self._open, *self._unsent.values()):
                self._answer(batch, [])
            self._open.clear()
            self._unsent.clear()
            watching.cancel()
            await asyncio.wait([watching])

    async def _hand_back_when_stuck(self, pid: int) -> None:
        """The run then reads the open pages itself, and sends no more until the worker answers again."""
        while True:
            first = self._open[0] if self._open else None
            await asyncio.sleep(_PATIENCE_SECONDS)
            if self._open and self._open[0] is first and await _stands_still(pid) and first in self._open:
                self._is_stuck = True
                for batch in (*self._open, *self._unsent.values()):
                    batch.resolve([])

    def _answer(self, batch: _Batch, readings: list[PageValues | None]) -> None:
        self.backlog -= len(batch.responses)
        self._backlog_bytes -= sum(response.size for response in batch.responses)
        batch.resolve(readings)


def _start(channel: int) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-c", _PROGRAM, *map(str, sys.path)]
    return subprocess.Popen(command, stdin=channel, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


async def _stands_still(pid: int) -> bool:
    import psutil

    try:
        process = psutil.Process(pid)
        before = sum(process.cpu_times()[:2])
        await asyncio.sleep(_PATIENCE_SECONDS)
        return sum(process.cpu_times()[:2]) - before < _PATIENCE_SECONDS / 10
    except psutil.Error:
        return True


async def _message(reader: asyncio.StreamReader) -> bytes:
    (length,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
    return await reader.readexactly(length)
