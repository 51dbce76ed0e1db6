"""The download handlers and downloader middlewares that a job runs with."""

import os
import tempfile
from typing import Any

from scrapy.settings import BaseSettings

from declarative.base.errors import UsageError
from declarative.base.limits import MIB
from declarative.runs.job import Job
from declarative.tree.requests import RequestTemplate
from declarative.tree.selections import every

BROWSER_HANDLER = "declarative-browser"
INSECURE_HANDLER = "declarative-insecure"

_PRIORITY = "addon"
_OURS = "declarative.crawl"
_SCRAPY = "scrapy.downloadermiddlewares"
_SEALED = f"{_OURS}.http.cache.SealedFiles"
_DEFAULTS = {
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "DOWNLOAD_MAXSIZE": 64 * MIB,
    "DOWNLOAD_WARNSIZE": 0,
    "DOWNLOAD_TIMEOUT": 60,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS": True,
    "METAREFRESH_ENABLED": False,
    # We report the failure ourselves.
    "RETRY_GIVE_UP_LOG_LEVEL": "DEBUG",
}


def _check_cache(folder: str) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(f"{folder}: cannot keep the cache there: {error.strerror}") from None


def _middlewares(settings: BaseSettings, job: Job) -> dict[str, int]:
    requests = [block.source for block in job.spec.blocks if isinstance(block.source, RequestTemplate)]
    changes = [s.follow.changes for block in job.spec.blocks for s in every(block.selections) if s.follow]

    def anywhere(field: str) -> list[Any]:
        values = [getattr(request.manner, field) for request in requests] + [each.get(field) for each in changes]
        return list(filter(None, values))

    # The cache sits above decompression, so that it never stores a body that was cut off.
    middlewares = {
        f"{_OURS}.http.middlewares.Redirects": 600,
        f"{_OURS}.http.middlewares.SpecHeaders": 700,
        f"{_OURS}.http.compression.WholeBodies": 720,
        f"{_OURS}.http.middlewares.Pace": 950,
    }
    if settings.getbool("HTTPCACHE_ENABLED"):
        middlewares[f"{_SCRAPY}.httpcache.HttpCacheMiddleware"] = 710
    if anywhere("robots") or settings.getbool("ROBOTSTXT_OBEY"):
        middlewares[f"{_OURS}.http.robots.Robots"] = 730
    own = bool(settings["DOWNLOADER_MIDDLEWARES"])  # which may set a proxy
    if anywhere("proxy") or own or any(name.lower() in ("http_proxy", "https_proxy") for name in os.environ):
        middlewares[f"{_SCRAPY}.httpproxy.HttpProxyMiddleware"] = 750
    settings.set("REDIRECT_MAX_TIMES", max([settings.getint("REDIRECT_MAX_TIMES"), *anywhere("redirects")]), _PRIORITY)
    return middlewares


def apply_http_settings(settings: BaseSettings) -> None:
    settings.setdict(_DEFAULTS, _PRIORITY)
    handlers = dict.fromkeys(settings["DOWNLOAD_HANDLERS_BASE"])
    handlers |= {
        "http": f"{_OURS}.http.handlers.Http",
        "https": f"{_OURS}.http.handlers.Http",
        "file": f"{_OURS}.http.handlers.LocalFiles",
    }
    settings["DOWNLOAD_HANDLERS_BASE"].setdict(handlers, _PRIORITY)
    named = {BROWSER_HANDLER: f"{_OURS}.http.handlers.Browser", INSECURE_HANDLER: f"{_OURS}.http.handlers.InsecureHttp"}
    settings["DOWNLOAD_HANDLERS_BY_NAME"].setdict(named, _PRIORITY)


def apply_http_job_settings(settings: BaseSettings, job: Job) -> None:
    """Raises UsageError."""
    if cache := job.options.cache:
        if not job.options.offline:
            _check_cache(cache)
        own = {"DIR": os.path.abspath(cache), "POLICY": f"{_OURS}.http.cache.GoodResponses", "STORAGE": _SEALED}
        chosen = own | {"ENABLED": True, "IGNORE_MISSING": job.options.offline}
        settings.setdict({f"HTTPCACHE_{name}": value for name, value in chosen.items()}, "cmdline")
    elif job.state and settings.getbool("HTTPCACHE_ENABLED"):
        raise UsageError("HTTPCACHE_ENABLED cannot go with watching or --new-only, which would see old pages")
    elif job.secrets and settings.getbool("HTTPCACHE_ENABLED"):  # Scrapy's storages keep requests in the clear
        settings.set("HTTPCACHE_STORAGE", _SEALED, "cmdline")
    settings["DOWNLOADER_MIDDLEWARES_BASE"].setdict(_middlewares(settings, job), _PRIORITY)
