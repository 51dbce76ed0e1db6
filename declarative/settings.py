"""Scrapy settings for `scrapy crawl declarative` outside any project: SCRAPY_SETTINGS_MODULE=declarative.settings."""

from declarative.output.feeds.targets import FEED_EXPORTERS as FEED_EXPORTERS

ADDONS = {"declarative.Addon": 100}
LOG_LEVEL = "WARNING"
