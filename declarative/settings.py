"""Scrapy settings for `scrapy crawl declarative` outside any project: SCRAPY_SETTINGS_MODULE=declarative.settings."""

ADDONS = {"declarative.Addon": 100}
LOG_LEVEL = "WARNING"
