"""Warnings from Scrapy's components, which know their crawler and not the run."""

from scrapy.crawler import Crawler

from declarative.base.diagnostics import Code
from declarative.engine.log import logger


def warn(crawler: Crawler, message: str) -> None:
    """Add a warning to the run's diagnostics. It is logged if nobody listens to those, since it explains a wait."""
    round = getattr(crawler.spider, "round", None)
    if round:
        round.log.warn(Code.NOTE, message)
    if not round or not round.job.listener:
        logger.warning("%s", message)
