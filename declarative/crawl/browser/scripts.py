"""JavaScript in a page: our own files, and the lines of a `playwright` block."""

import math
import re
from functools import cache
from importlib import resources
from typing import Any

from msgspec import to_builtins

from declarative.base.errors import Failure
from declarative.base.jsontext import MOST_DEPTH
from declarative.crawl.browser.errors import NavigationFailure, as_failures
from declarative.crawl.browser.tab import Tab


@cache
def source_of(name: str) -> str:
    """The text of one of the package's script files."""
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _plain(value: Any, depth: int = 0) -> Any:
    """A script's value as JSON data. Raises Failure."""
    if depth > MOST_DEPTH:
        raise Failure(f"its value holds itself, or has more than {MOST_DEPTH} levels")
    if isinstance(value, str):
        return re.sub("[\ud800-\udfff]", "\ufffd", value)
    if isinstance(value, dict):
        return {_plain(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if hasattr(value, "geturl"):
        return value.geturl()
    return to_builtins(value, enc_hook=str)


async def value_of(tab: Tab, script: str) -> Any:
    """Run a user's script, and wait for any page that it goes to. Gives its value, or else the Failure."""
    before = tab.before_action()
    try:
        with as_failures():
            value = _plain(await tab.bounded(tab.page.evaluate(script)))
            await tab.finish_navigation(before)
        tab.check()
    except NavigationFailure as error:
        return Failure(f"{error.url}: {error}")
    except Failure as error:
        return error
    return value
