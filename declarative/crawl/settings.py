"""The settings that a job runs with. They are the spider's alone, and below the user's in priority."""

import os
import tempfile
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from declarative.base.errors import UsageError
from declarative.base.limits import MIB
from declarative.runs.job import Job
from declarative.tree.requests import Request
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
    "REMOTE_CONTROL_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "URLLENGTH_LIMIT": 0,
    # The window bounds memory, and Scrapy's own bound would stall awaited requests.
    "RESPONSE_MAX_ACTIVE_SIZE": 0,
    # We report the failure ourselves.
    "RETRY_GIVE_UP_LOG_LEVEL": "DEBUG",
    "LOG_FORMATTER": f"{_OURS}.components.Quiet",
    "PLAYWRIGHT_BROWSER_PROVIDER": f"{_OURS}.browser.chromium.Provider",
}
# Scrapy's components cost time at start-up and for each request, so each runs only if one of its settings is set.
_ON_DEMAND = {
    "EXTENSIONS_BASE": {
        "LogCount": "LOG_FILE",
        "LogStats": ("LOG_FILE", "LOGSTATS_"),
        "TelnetConsole": "TELNETCONSOLE_",
        "RemoteControl": "REMOTE_CONTROL_",
        "MemoryUsage": "MEMUSAGE_",
        "MemoryDebugger": "MEMDEBUG_",
        "CloseSpider": "CLOSESPIDER_",
        "AutoThrottle": "AUTOTHROTTLE_",
        "EventLoopLagMonitor": "EVENT_LOOP_LAG_",
    },
    "DOWNLOADER_MIDDLEWARES_BASE": {
        "HttpAuthMiddleware": "HTTPAUTH_",
        "MetaRefreshMiddleware": "METAREFRESH_",
        "JsonValidationMiddleware": "JSONVALIDATION_",
        "RetryMiddleware": "",
        "DownloaderStats": ("LOG_FILE", "DOWNLOADER_STATS", "STATS_"),
    },
    # Awaited requests pass by all of them.
    "SPIDER_MIDDLEWARES_BASE": {},
}


def _prune(settings: BaseSettings) -> None:
    chosen = [
        name
        for name in settings
        if isinstance(name, str) and (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES[_PRIORITY]
    ]
    for table, wanted in _ON_DEMAND.items():
        for path in list(settings[table]):
            prefix: Any = wanted.get(str(path).rpartition(".")[2])
            if prefix is None or not (prefix == "" or any(name.startswith(prefix) for name in chosen)):
                settings[table].delete(path, _PRIORITY)
    for path in list(settings["SPIDER_MIDDLEWARES"]):
        if "deltafetch" in str(path).lower():  # it cannot start on this Scrapy
            settings["SPIDER_MIDDLEWARES"].delete(path, "cmdline")


def _check_cache(folder: str) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(f"{folder}: cannot keep the cache there: {error.strerror}") from None


def _middlewares(settings: BaseSettings, job: Job) -> dict[str, int]:
    requests = [block.source for block in job.spec.blocks if isinstance(block.source, Request)]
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


def apply_safe_settings(settings: BaseSettings) -> None:
    """What holds even for a spider whose job could not be made, and which only reports that."""
    _prune(settings)
    settings.setdict(_DEFAULTS, _PRIORITY)
    settings["EXTENSIONS_BASE"].set(f"{_OURS}.components.Stats", 0, _PRIORITY)
    handlers = dict.fromkeys(settings["DOWNLOAD_HANDLERS_BASE"])
    handlers |= {
        "http": f"{_OURS}.http.handlers.Http",
        "https": f"{_OURS}.http.handlers.Http",
        "file": f"{_OURS}.http.handlers.LocalFiles",
    }
    settings["DOWNLOAD_HANDLERS_BASE"].setdict(handlers, _PRIORITY)
    named = {BROWSER_HANDLER: f"{_OURS}.http.handlers.Browser", INSECURE_HANDLER: f"{_OURS}.http.handlers.InsecureHttp"}
    settings["DOWNLOAD_HANDLERS_BY_NAME"].setdict(named, _PRIORITY)


def apply_job_settings(settings: BaseSettings, job: Job) -> None:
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
    settings.set("ITEM_PROCESSOR", f"{_OURS}.components.Pipelines", _PRIORITY)
    settings["ITEM_PIPELINES_BASE"].set(f"{_OURS}.components.Output", 1_000_000, _PRIORITY)
