"""Where the record that is now in the item pipelines came from."""

from contextvars import ContextVar

from declarative.engine.client import Client
from declarative.output.records.collect import Provenance

# Each record goes through the pipelines in a task of its own, so this holds even after one replaces the item.
current_provenance: ContextVar[Provenance | None] = ContextVar("current_provenance", default=None)


def record_client() -> Client | None:
    """For a request that a pipeline makes: the client that fetched its record's page. Otherwise None."""
    return getattr(current_provenance.get(), "client", None)
