"""The record that is now in the item pipelines: where it came from, and whose turn comes before its own."""

import asyncio
from contextvars import ContextVar

from msgspec import Struct

from declarative.engine.client import Client
from declarative.output.records.collect import Provenance


class Turn(Struct):
    """`previous` is the task that takes the record before this one through the pipelines."""

    provenance: Provenance
    previous: "asyncio.Task[None] | None"

    async def wait(self) -> None:
        """Return once all earlier records have been stored or dropped."""
        if self.previous and not self.previous.done():
            await asyncio.wait([self.previous])
        self.previous = None


# Each record goes through the pipelines in a task of its own, so this holds even after one replaces the item.
current_turn: ContextVar[Turn | None] = ContextVar("current_turn", default=None)


def record_client() -> Client | None:
    """For a request that a pipeline makes, return the client that fetched its record's page. Otherwise None."""
    turn = current_turn.get()
    if turn is None:
        return None
    return turn.provenance.client
