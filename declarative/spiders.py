"""The module that the add-on puts into SPIDER_MODULES."""

from declarative.crawl.spider import spider_for

Declarative = spider_for("declarative", __name__)
