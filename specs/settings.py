"""Scrapy's settings for this project. The package has another name in the egg, so the name is not written out."""

from declarative.settings import FEED_EXPORTERS as FEED_EXPORTERS

# Not left to the add-on: `scrapy list`, by which Scrapyd learns the spiders, runs no add-ons.
SPIDER_MODULES = ["declarative.spiders", __package__]
DECLARATIVE_SPECS = __package__
LOG_LEVEL = "WARNING"
