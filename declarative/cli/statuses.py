"""Exit statuses."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from declarative.runs.round import Round

# A shell gives these to a program that a signal has ended.
INTERRUPTED = 130
CLOSED_PIPE = 141


def status_after(round: "Round") -> int:
    return CLOSED_PIPE if round.closed_pipe else int(not round.succeeded)
