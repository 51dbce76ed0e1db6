"""From a page's text to values: documents, queries, filters and commands. No Scrapy and no network."""
