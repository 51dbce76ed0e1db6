"""Scrape with a short spec. `run` crawls, and `extract` works on a page in hand."""

from importlib import import_module

# Importing `typing` would double the time of this module, which every command pays.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from declarative.addon import Addon
    from declarative.api import RunFailed, extract, run
    from declarative.base.errors import DeclarativeError, SpecError, UsageError
    from declarative.crawl.spider import spider_for, spiders_in

__version__ = "0.2.0"
__all__ = [
    "Addon",
    "DeclarativeError",
    "RunFailed",
    "SpecError",
    "UsageError",
    "extract",
    "run",
    "spider_for",
    "spiders_in",
]

_HOMES = {
    "Addon": "addon",
    **dict.fromkeys(("RunFailed", "extract", "run"), "api"),
    **dict.fromkeys(("spider_for", "spiders_in"), "crawl.spider"),
    **dict.fromkeys(("DeclarativeError", "SpecError", "UsageError"), "base.errors"),
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
