"""Scrapy's settings for this project. The package has another name in the egg, so the name is not written out."""

ADDONS = {"declarative.Addon": 100}
SPIDER_MODULES = [__package__]
DECLARATIVE_SPECS = __package__
LOG_LEVEL = "WARNING"
