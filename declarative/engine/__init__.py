"""The ordered walk over a spec: its window, paging, sessions and verdicts. It knows no Scrapy."""
