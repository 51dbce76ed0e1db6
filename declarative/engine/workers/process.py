"""One worker, as the run sees it: a process that answers requests in their order."""

import asyncio
import socket
import subprocess
import sys
from collections import deque
from contextlib import suppress

from declarative.base.limits import MIB
from declarative.engine.workers.wire import LENGTHS

_PROGRAM = """\
import sys
# It finds modules where the run does, an egg included, and not in the working directory.
sys.path[:] = sys.argv[1:]
import os
# It is to use idle cores. Beside other runs it gets few pages done, and so is sent few.
os.nice(10)
from declarative.engine.workers.serve import serve
serve()
"""
# Enough pages to last while the run is busy with others, and no more, since it may have to wait for the last.
_MOST_BACKLOG = 16
_MOST_BACKLOG_BYTES = 4 * MIB
# A worker that is at the same page after this is ended. It may have been stopped, or be getting no time.
_PATIENCE_SECONDS = 5.0


class Worker:
    def __init__(self) -> None:
        # For each request that is open, its reply and its size.
        self._open: deque[tuple[asyncio.Future[bytes], int]] = deque()
        self._open_bytes = 0
        self._writer: asyncio.StreamWriter | None = None
        self._talking = asyncio.create_task(self._talk())

    @property
    def backlog(self) -> int:
        return len(self._open)

    @property
    def is_ready(self) -> bool:
        """False while it starts, and once it has died."""
        return self._writer is not None and not self._writer.is_closing()

    @property
    def has_room(self) -> bool:
        return self.is_ready and self.backlog < _MOST_BACKLOG and self._open_bytes < _MOST_BACKLOG_BYTES

    def ask(self, request: bytes) -> "asyncio.Future[bytes]":
        """The reply is empty if the worker has gone."""
        assert self._writer
        self._writer.write(request)
        answer: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self._open.append((answer, len(request)))
        self._open_bytes += len(request)
        return answer

    async def close(self) -> None:
        self._talking.cancel()
        await asyncio.wait([self._talking])

    async def _talk(self) -> None:
        with suppress(OSError, EOFError):
            ours, theirs = socket.socketpair()
            with ours, theirs, _start(theirs.fileno()) as process:
                theirs.close()
                try:
                    await self._take_replies(ours)
                finally:
                    process.kill()

    async def _take_replies(self, channel: socket.socket) -> None:
        """Raises OSError or EOFError when the worker has gone."""
        # The worker must not run dry while the run is too busy to write more.
        with suppress(OSError):
            channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _MOST_BACKLOG_BYTES)
        reader, writer = await asyncio.open_connection(sock=channel)
        watching = asyncio.create_task(self._end_if_stuck(writer))
        try:
            await _message(reader)  # it says that it is ready
            self._writer = writer
            while True:
                self._answer(await _message(reader))
        finally:
            writer.transport.abort()
            while self._open:
                self._answer(b"")
            watching.cancel()
            await asyncio.wait([watching])

    async def _end_if_stuck(self, writer: asyncio.StreamWriter) -> None:
        while True:
            first = self._open[0] if self._open else None
            await asyncio.sleep(_PATIENCE_SECONDS)
            if self._open and self._open[0] is first:
                writer.transport.abort()

    def _answer(self, reply: bytes) -> None:
        answer, size = self._open.popleft()
        self._open_bytes -= size
        if not answer.cancelled():
            answer.set_result(reply)


def _start(channel: int) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-c", _PROGRAM, *map(str, sys.path)]
    return subprocess.Popen(command, stdin=channel, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


async def _message(reader: asyncio.StreamReader) -> bytes:
    length, _ = LENGTHS.unpack(await reader.readexactly(LENGTHS.size))
    return await reader.readexactly(length)
