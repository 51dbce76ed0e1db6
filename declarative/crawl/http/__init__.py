"""Plain requests: the download handler and the downloader middlewares."""
