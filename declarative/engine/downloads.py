"""Saving the files that `@download` names."""

from collections.abc import Mapping

from declarative.base.limits import Limits
from declarative.engine.client import Client
from declarative.engine.requests import Fetcher
from declarative.tree.requests import Text


class Downloads:
    """The files of one run."""

    def __init__(self, fetcher: Fetcher, limits: Limits) -> None:
        self._fetcher = fetcher
        self._limits = limits

    async def save(self, url: str, client: Client, folder: str, name: Text | None, fields: Mapping[str, str]) -> str:
        """Save a URL in a folder, and give the file's path as the user is shown it. Raises Failure."""
        raise NotImplementedError

    async def close(self) -> None:
        """Stop the downloads that are still running."""
