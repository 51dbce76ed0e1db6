"""A run in a process of its own."""

import os

from msgspec import Struct
from processes import until

from declarative.runs.child_process import ChildProcess

CHILD = """
import pathlib, time
from declarative.runs.child_process import read_arguments

def wait():
    while True:
        time.sleep(0.01)

class Slow:
    def __del__(self):
        pathlib.Path("ready").touch()
        wait()

read_arguments(dict)
try:
    Slow()
    wait()
except KeyboardInterrupt:
    raise SystemExit(7)
"""


def test_a_stop_that_lands_in_a_finalizer_is_not_lost(tmp_path, monkeypatch):
    (tmp_path / "slow_child.py").write_text(CHILD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with (tmp_path / "errors").open("wb") as errors:
        child = ChildProcess("slow_child", Struct(), cwd=tmp_path, stderr=errors)
    until((tmp_path / "ready").exists)
    child.close()
    assert (child.status(), (tmp_path / "errors").read_text()) == (7, "")
