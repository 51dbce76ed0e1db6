"""Both sides of a run in a child process. It gets its arguments as a line of JSON, and stops when that pipe closes.

So it never outlives its parent, however that ends, and one way of stopping it serves every system.
"""

import _thread
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import Struct, json

from declarative.extraction.shell import kill_tree

T = TypeVar("T")

# How long a child has to put its targets in order once it is told to stop, and when its parent stops waiting for that.
_STOP_SECONDS = 5
KILL_SECONDS = _STOP_SECONDS + 2
_REPEAT_SECONDS = 0.05


class ChildProcess:
    """Runs a module that calls `read_arguments`, and must be closed. `options` are those of Popen. Raises OSError."""

    def __init__(self, module: str, arguments: Struct, **options: Any) -> None:
        self._process: subprocess.Popen[bytes] = subprocess.Popen(
            # With -P, no file of the working folder is taken for a module.
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C reaches it once, through `stop`
            **options,
        )
        assert self._process.stdin
        self._input = self._process.stdin
        with suppress(OSError):  # it has died already, which `status` will show
            self._input.write(json.encode(arguments) + b"\n")
            self._input.flush()

    def status(self) -> int | None:
        """Return its exit status, or None while it runs."""
        return self._process.poll()

    def stop(self) -> None:
        with suppress(OSError):
            self._input.close()

    def kill(self) -> None:
        kill_tree(self._process)

    def close(self) -> None:
        self.stop()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(KILL_SECONDS)
        self.kill()
        self._process.wait()


def _stop_at_end_of(pipe: int) -> None:
    import psutil

    os.read(pipe, 1)
    _thread.interrupt_main()
    time.sleep(_STOP_SECONDS)
    for process in [*psutil.Process().children(recursive=True), psutil.Process()]:
        with suppress(psutil.Error):
            process.kill()


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """An interrupt that lands in a finalizer or a weak reference's callback would only be printed."""
    if issubclass(lost.exc_type, KeyboardInterrupt):
        threading.Timer(_REPEAT_SECONDS, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)


def read_arguments(kind: type[T]) -> T:
    """Return the arguments from standard input. From now on, the end of that input interrupts the main thread."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    sys.unraisablehook = _repeat_lost_interrupt
    line = sys.stdin.buffer.readline()
    # Commands that the job starts get an empty input, and not this pipe.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_stop_at_end_of, args=[pipe], daemon=True).start()
    return json.decode(line, type=kind)
