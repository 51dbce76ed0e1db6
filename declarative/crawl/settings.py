"""The settings that a job runs with. They are the spider's alone, and below the user's in priority."""

from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from declarative.crawl.http.settings import apply_http_job_settings, apply_http_settings
from declarative.runs.job import Job

_PRIORITY = "addon"
_OURS = "declarative.crawl"
_DEFAULTS = {
    "REMOTE_CONTROL_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "URLLENGTH_LIMIT": 0,
    # The window bounds memory, and Scrapy's own bound would stall awaited requests.
    "RESPONSE_MAX_ACTIVE_SIZE": 0,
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


def apply_safe_settings(settings: BaseSettings) -> None:
    """What holds even for a spider whose job could not be made, and which only reports that."""
    _prune(settings)
    settings.setdict(_DEFAULTS, _PRIORITY)
    settings["EXTENSIONS_BASE"].set(f"{_OURS}.components.Stats", 0, _PRIORITY)
    apply_http_settings(settings)


def apply_job_settings(settings: BaseSettings, job: Job) -> None:
    """Raises UsageError."""
    apply_http_job_settings(settings, job)
    settings.set("ITEM_PROCESSOR", f"{_OURS}.components.Pipelines", _PRIORITY)
    settings["ITEM_PIPELINES_BASE"].set(f"{_OURS}.components.Output", 1_000_000, _PRIORITY)
