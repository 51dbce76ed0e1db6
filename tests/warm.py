"""Runs commands in forks of a process that has already imported Scrapy and the package.

Imports are nine tenths of a short run. A fork skips them and is still a process of its own: it runs the installed
script, with its own arguments, folder, environment and standard streams, and it ends with a real exit status.
"""

import gc
import json
import os
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module

# What a run imports only once it needs it.
LIBRARIES = (
    "ada_url",
    "babel.dates",
    "babel.numbers",
    "openpyxl",
    "protego",
    "scrapy.cmdline",
    "scrapy.commands.crawl",
    "scrapy.core.engine",
    "scrapy.dupefilters",
    "scrapy.pqueues",
    "scrapy.squeues",
    "scrapy.statscollectors",
    "twisted.internet.asyncioreactor",
)


class WarmServer:
    """The tests' side of one warm process, which runs one command at a time."""

    def __init__(self):
        self._socket, theirs = socket.socketpair()
        self._lines = self._socket.makefile("rw", encoding="ascii")
        with theirs:
            command = [sys.executable, __file__, str(theirs.fileno())]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL)

    def run(self, command, *, cwd, env, stdin, timeout, signal_when=None):
        """Returns the exit status, standard output and standard error. Raises TimeoutExpired as subprocess does.

        `signal_when` is asked again and again while the command runs, until it gives a signal to send.
        """
        (their_in, our_in), (our_out, their_out), (our_err, their_err) = os.pipe(), os.pipe(), os.pipe()
        socket.send_fds(self._socket, [b"!"], [their_in, their_out, their_err])
        for descriptor in (their_in, their_out, their_err):
            os.close(descriptor)
        print(json.dumps({"command": command, "cwd": str(cwd), "env": env}), file=self._lines, flush=True)
        pid = int(self._lines.readline())

        threads = ThreadPoolExecutor(4)
        threads.submit(write_all, our_in, stdin)
        status = threads.submit(self._lines.readline)
        out, err = threads.submit(read_all, our_out), threads.submit(read_all, our_err)
        try:
            if signal_when:
                send_when_asked(pid, status, signal_when, time.monotonic() + timeout)
            return int(status.result(timeout)), out.result(timeout), err.result(timeout)
        except TimeoutError:
            raise subprocess.TimeoutExpired(command, timeout) from None
        finally:
            if not status.done():
                os.kill(pid, signal.SIGKILL)
                status.result()
            threads.shutdown(wait=False)

    def close(self):
        self._lines.close()
        self._socket.close()
        self._process.wait()


def send_when_asked(pid, status, signal_when, deadline):
    while not status.done() and time.monotonic() < deadline:
        if number := signal_when():
            with suppress(ProcessLookupError):
                if not status.done():
                    os.kill(pid, number)
            return
        time.sleep(0.001)


def write_all(descriptor, data):
    with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        pipe.write(data)


def read_all(descriptor):
    with open(descriptor, "rb") as pipe:
        return pipe.read()


def import_everything():
    from scrapy.settings import default_settings

    import declarative

    names = [module.name for module in pkgutil.walk_packages(declarative.__path__, "declarative.", lambda name: None)]
    for setting in ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "EXTENSIONS"):
        names += [path.rpartition(".")[0] for path in getattr(default_settings, f"{setting}_BASE")]
    for name in [*LIBRARIES, *names]:
        # A module that cannot be imported fails again in the command that needs it, where its test shows why.
        with suppress(Exception):
            if not name.endswith("__main__"):
                import_module(name)
    # Apprise imports all of its services when it reads its first URL.
    import_module("apprise").Apprise.instantiate("json://localhost")


def serve(connection):
    """Fork for each request. Returns the request in the fork, and None in the server once the tests have ended."""
    while True:
        _, streams, _, _ = socket.recv_fds(connection, 1, 3)
        if not streams:
            return None
        with connection.makefile("r", encoding="ascii") as lines:
            request = json.loads(lines.readline())
        pid = os.fork()
        for number, descriptor in enumerate(streams):
            if pid == 0:
                os.dup2(descriptor, number)
            os.close(descriptor)
        if pid == 0:
            return request
        connection.sendall(b"%d\n" % pid)
        connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def become(command, cwd, env):
    """Run the script as if Python had just been started for it."""
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.stdin = sys.__stdin__ = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stdout = sys.__stdout__ = open(1, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stderr = sys.__stderr__ = open(2, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
    sys.argv = command
    sys.path[0] = os.path.dirname(command[0])
    gc.enable()
    runpy.run_path(command[0], run_name="__main__")


if __name__ == "__main__":
    gc.disable()
    import_everything()
    gc.freeze()
    with socket.socket(fileno=int(sys.argv[1])) as connection:
        request = serve(connection)
    if request is None:
        os._exit(0)
    become(**request)
