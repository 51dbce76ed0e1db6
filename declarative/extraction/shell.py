"""Running a spec's commands: several at once, with text from pages only ever on standard input."""

import asyncio
import os
import re
import selectors
import shlex
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache

from declarative.base.errors import Failure, quoted
from declarative.base.limits import Limits

_NO_SYNTAX = re.compile(r"""(?:[\w \t,./:=@%+-]|'[^']*'|"[^"$`\\!]*")+""", re.ASCII)
# Programs that bash replaces with its own, which behave differently.
_BUILT_IN = frozenset({"echo", "printf", "test", "kill", "pwd", "time", "true", "false", "cd", "read", "command"})
_CHUNK = 1 << 16


@lru_cache(maxsize=256)
def _arguments(command: str) -> tuple[str | None, list[bytes]]:
    """The program and its arguments. Starting bash doubles a short command's cost, so it is spared if it can be."""
    words = shlex.split(command) if _NO_SYNTAX.fullmatch(command) else []
    if not words or words[0] in _BUILT_IN or "/" in words[0] or not shutil.which(words[0]):
        words = ["bash", "-c", command]
    return shutil.which(words[0]), [word.encode() for word in words]


def kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)


class Shell:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        # More threads than cores, since a command spends much of its time starting or waiting.
        self._threads = ThreadPoolExecutor(max(8, 2 * (os.cpu_count() or 1)))
        self._running: set[subprocess.Popen[bytes]] = set()
        self._closed = False

    async def run(self, command: str, text: str) -> str:
        """The command's output, less final newlines. Raises Failure."""
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, self._run, command, text)
        except (OSError, ValueError, Failure) as error:
            raise Failure(f"the command {quoted(command)} failed: {error}") from None

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in list(self._running):
            kill_group(process)

    def _run(self, command: str, text: str) -> str:
        program, arguments = _arguments(command)
        pipe = subprocess.PIPE
        with subprocess.Popen(arguments, 0, program, pipe, pipe, pipe, start_new_session=True) as process:
            self._running.add(process)
            try:
                output, errors = self._exchange(process, text.encode())
            except BaseException:
                kill_group(process)
                raise
            finally:
                self._running.discard(process)
        # Status 1 in silence is how grep says that it found nothing.
        if process.returncode and (process.returncode != 1 or errors):
            raise Failure(f"status {process.returncode}: {errors[:500].decode(errors='replace').strip()}".rstrip(": "))
        return output.decode(errors="replace").rstrip("\n")

    def _exchange(self, process: subprocess.Popen[bytes], data: bytes) -> tuple[bytes, bytes]:
        """Like `communicate`, which cannot stop a command that prints without end."""
        assert process.stdin and process.stdout and process.stderr
        deadline = time.monotonic() + self._limits.command_timeout
        late = Failure(f"it took more than {self._limits.command_timeout:g} s (DECLARATIVE_COMMAND_TIMEOUT)")
        received = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
        unsent = memoryview(data)
        os.set_blocking(process.stdin.fileno(), False)
        with selectors.PollSelector() as selector:
            selector.register(process.stdin, selectors.EVENT_WRITE)
            for descriptor in received:
                selector.register(descriptor, selectors.EVENT_READ)
            while selector.get_map():
                if self._closed or (left := deadline - time.monotonic()) <= 0:
                    raise late
                for key, _ in selector.select(left):
                    if key.fd not in received:
                        try:
                            unsent = unsent[os.write(key.fd, unsent[:_CHUNK]) :]
                        except BrokenPipeError:
                            unsent = unsent[:0]
                        if not unsent:
                            selector.unregister(key.fd)
                            process.stdin.close()
                    elif chunk := os.read(key.fd, _CHUNK):
                        received[key.fd] += chunk
                        if len(received[key.fd]) > self._limits.max_command_output:
                            raise Failure("it printed more than DECLARATIVE_MAX_COMMAND_OUTPUT allows")
                    else:
                        selector.unregister(key.fd)
        try:
            process.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            raise late from None
        output, errors = received.values()
        return bytes(output), bytes(errors)
