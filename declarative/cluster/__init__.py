"""Running the shards of one crawl on Scrapyd servers, and gathering their records."""
