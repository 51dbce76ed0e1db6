"""The spider, its ordered walk, and the Scrapy components that it runs on."""
