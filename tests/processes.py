"""What Linux says of the processes that a test has started."""

import os
import resource
import time
from contextlib import suppress
from pathlib import Path

import pytest

needs_proc = pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="it reads /proc")
GIB = 1 << 30


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not come about"
        time.sleep(0.02)
    return value


def _status(pid):
    """State and parent, or None if the process has gone."""
    with suppress(OSError):
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return state, int(parent)


def is_running(pid):
    return (status := _status(pid)) is not None and status[0] != "Z"


def descendants(pid):
    """Parents before their children."""
    parents = {int(name): status[1] for name in os.listdir("/proc") if name.isdigit() and (status := _status(name))}
    found = [pid]
    for each in found:
        found += [child for child, parent in parents.items() if parent == each]
    return found[1:]


def assert_all_end(pids):
    assert pids
    until(lambda: not any(map(is_running, pids)), 20)


def listening_ports(pids):
    sockets = set()
    for pid in pids:
        for descriptor in Path(f"/proc/{pid}/fd").glob("*"):
            with suppress(OSError):
                sockets.add(os.readlink(descriptor))
    tables = (path for name in ("tcp", "tcp6") if (path := Path("/proc/net", name)).exists())
    rows = (line.split() for table in tables for line in table.read_text().splitlines()[1:])
    return [int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


def capped(memory=GIB, file_size=resource.RLIM_INFINITY):
    """Options for `cli`: the command gets so much memory, and a minute of the processor."""

    def apply():
        for kind, most in (("DATA", memory), ("CPU", 60), ("FSIZE", file_size)):
            resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (most, most))

    return {"preexec_fn": apply}
