"""A spec's commands: what they get and give, their limits, and that none outlives its run."""

import asyncio
import time

import pytest
from processes import assert_all_end

from declarative.base.errors import Failure
from declarative.base.limits import Limits
from declarative.extraction.shell import Shell


def run(command, text="", **limits):
    async def once():
        shell = Shell(Limits(**limits))
        try:
            return await shell.run(command, text)
        finally:
            shell.close()

    return asyncio.run(once())


@pytest.mark.parametrize("size", [0, 4096, 4097, 3_000_000])
def test_text_of_any_size_passes_through_all_three_pipes(size):
    assert run("cat", "x" * size) == "x" * size
    assert run("tee >(cat >&2)", "x" * size) == "x" * size
    assert run("echo unread", "x" * size) == "unread"


def test_only_a_silent_status_1_is_no_failure():
    assert run("grep b", "a") == ""
    with pytest.raises(Failure, match=r"status 1: why$"):
        run("echo why >&2; exit 1")
    with pytest.raises(Failure, match=r"status 3$"):
        run("exit 3")


@pytest.mark.parametrize("command", ["yes", "yes >&2", "yes | cat"])
def test_endless_output_is_stopped(command):
    with pytest.raises(Failure, match="DECLARATIVE_MAX_COMMAND_OUTPUT"):
        run(command, max_command_output=100_000)


@pytest.mark.parametrize("ending", ["", "wait", "exec >&- 2>&-; wait"])
def test_a_late_command_is_killed_with_all_that_it_started(ending, tmp_path):
    with pytest.raises(Failure, match="DECLARATIVE_COMMAND_TIMEOUT"):
        run(f"sleep 100 & echo $! > {tmp_path}/pid; {ending}", command_timeout=0.3)
    assert_all_end([int((tmp_path / "pid").read_text())])


def test_closing_kills_what_runs_and_starts_nothing_more(tmp_path):
    pids = tmp_path / "pids"

    async def interrupted():
        shell = Shell(Limits())
        commands = [asyncio.create_task(shell.run(f"echo $$ >> {pids}; exec sleep 100", "")) for _ in range(200)]
        deadline = time.monotonic() + 30
        while not (pids.exists() and pids.read_text()) and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        shell.close()
        return await asyncio.gather(*commands, return_exceptions=True)

    assert all(isinstance(outcome, Failure) for outcome in asyncio.run(interrupted()))
    assert_all_end([int(pid) for pid in pids.read_text().split()])


def test_without_bash_the_message_says_where_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Failure, match=r"needs bash.*Git for Windows"):
        run("one | two")
