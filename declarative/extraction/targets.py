"""From a value on a page to the address that it links to."""

import logging
from typing import Any

from declarative.base import links
from declarative.base.errors import Failure, quoted
from declarative.base.jsontext import as_text
from declarative.base.links import Place
from declarative.extraction.values import Target

logger = logging.getLogger(__name__)


def _is_no_link(value: Any) -> bool:
    return value is False or (isinstance(value, str) and value.strip()[:1] in ("", "#"))


def to_target(value: Any, place: Place, *, follows_any_link: bool = False) -> Target | None:
    """None where the value leads to no page that we may fetch. Raises Failure."""
    if value is None:
        return None
    if not follows_any_link:
        if _is_no_link(value):
            return None
        if type(value) is int:
            value = str(value)
    if not isinstance(value, str):
        raise Failure(f"the link {quoted(as_text(value))} is not text")
    try:
        written = place.resolve(value.strip())
        if links.is_web(written) or (links.is_file(written) and links.is_file(place.url)):
            url = links.without_user(links.encoded(written, place.encoding))
            links.origin(url)
            return Target(written, url)
    except ValueError as error:
        raise Failure(f"bad link {quoted(value)}: {error}") from None
    logger.info("Skipped the link %s on %s", quoted(value), place.url)
    return None
