"""The settings that a job runs with. They are the spider's alone, and below the user's in priority."""

import logging

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings

from declarative.base.diagnostics import Code
from declarative.crawl import pipelines
from declarative.crawl.http.settings import apply_http_job_settings, apply_http_settings
from declarative.crawl.logs import Quiet, RequestLog
from declarative.engine.log import RunLog
from declarative.runs.job import Job

_PRIORITY = "addon"
_DEFAULTS = {
    # Each opens a local port that runs Python.
    "REMOTE_CONTROL_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "URLLENGTH_LIMIT": 0,
    # The window bounds memory, and Scrapy's own bound would stall awaited requests.
    "RESPONSE_MAX_ACTIVE_SIZE": 0,
    "LOG_FORMATTER": Quiet,
}
# Our feed pipeline takes its place, since it changes a target even after a failed run.
_FEED_EXPORTER = "scrapy.extensions.feedexport.FeedExporter"
# Scrapy imports these before it finds them switched off, which takes a third of a short run.
_SWITCHED = {
    "REMOTE_CONTROL_ENABLED": "scrapy.extensions.remote_control.RemoteControl",
    "TELNETCONSOLE_ENABLED": "scrapy.extensions.telnet.TelnetConsole",
}
# Our pipeline comes after any of a project's, whose orders are below 1,000 by custom.
_LAST_PIPELINE = 1_000_000

# These keep stats, or act on a spider's attributes and a project's requests.
_FOR_PROJECTS = {
    "EXTENSIONS_BASE": (
        "scrapy.extensions.corestats.CoreStats",
        "scrapy.extensions.logstats.LogStats",
        "scrapy.extensions.logcount.LogCount",
    ),
    "DOWNLOADER_MIDDLEWARES_BASE": (
        "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware",
        "scrapy.downloadermiddlewares.httpauth.HttpAuthMiddleware",
        "scrapy.downloadermiddlewares.stats.DownloaderStats",
    ),
    "SPIDER_MIDDLEWARES_BASE": tuple(default_settings.SPIDER_MIDDLEWARES_BASE),
}
# These import Twisted's HTTP server, even when they are switched off. An add-on may yet switch them on.
_OPTIONAL = {
    "AUTOTHROTTLE_ENABLED": ("EXTENSIONS_BASE", "scrapy.extensions.throttle.AutoThrottle"),
    "METAREFRESH_ENABLED": (
        "DOWNLOADER_MIDDLEWARES_BASE",
        "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware",
    ),
}
# With any of these, they may have something to do or someone to tell.
_SIGNS_OF_A_PROJECT = (
    "ADDONS",
    "DOWNLOADER_MIDDLEWARES",
    "EXTENSIONS",
    "HTTPAUTH_PASS",
    "HTTPAUTH_USER",
    "ITEM_PIPELINES",
    "SPIDER_MIDDLEWARES",
    "STATS_CLASS",
)

_IN_ORDER = "a spec's pages are read in its own order, and pass by the scheduler"
_STATUS = "a status other than 2xx fails its page"
_REFERER = "a spec sends a Referer only if its curl line says so (-e)"
# The settings that do nothing to a spec's own requests, and why.
_WITHOUT_EFFECT = {
    "DEPTH_LIMIT": "the spec says how deep to go, and --max-pages how far",
    "DEPTH_PRIORITY": _IN_ORDER,
    "DUPEFILTER_CLASS": "the spec says which pages to read; `unique` drops repeated records",
    "HTTPERROR_ALLOW_ALL": _STATUS,
    "HTTPERROR_ALLOWED_CODES": _STATUS,
    "REFERRER_POLICY": _REFERER,
    "SCHEDULER": _IN_ORDER,
    "SCHEDULER_DISK_QUEUE": _IN_ORDER,
    "SCHEDULER_MEMORY_QUEUE": _IN_ORDER,
    "SCHEDULER_PRIORITY_QUEUE": _IN_ORDER,
    "URLLENGTH_LIMIT": "no link is dropped in silence",
}


def warn_of_settings_without_effect(settings: BaseSettings, log: RunLog) -> None:
    for name, reason in _WITHOUT_EFFECT.items():
        is_chosen = (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES[_PRIORITY]
        if is_chosen and settings[name] and settings[name] != getattr(default_settings, name, None):
            log.warn(Code.USAGE, f"the setting {name} has no effect on a spec: {reason}")


def apply_safe_settings(settings: BaseSettings) -> None:
    """Set what holds even for a spider whose job could not be made, and which only reports that."""
    settings.setdict(_DEFAULTS, _PRIORITY)
    extensions = settings["EXTENSIONS_BASE"]
    extensions.set(_FEED_EXPORTER, None, _PRIORITY)
    for switch, extension in _SWITCHED.items():
        if not settings.getbool(switch):
            extensions.delete(extension, _PRIORITY)
    # scrapy-deltafetch's middleware cannot start on this Scrapy, and `SeenRecords` does its work.
    for middleware in list(settings["SPIDER_MIDDLEWARES"]):
        if "deltafetch" in str(middleware).lower():
            settings["SPIDER_MIDDLEWARES"].delete(middleware, "cmdline")
    apply_http_settings(settings)


def apply_job_settings(settings: BaseSettings, job: Job) -> None:
    """Raises UsageError."""
    apply_http_job_settings(settings, job)
    if job.options.verbose:
        settings["EXTENSIONS_BASE"].set(RequestLog, 0, _PRIORITY)


def leave_out_idle_components(settings: BaseSettings) -> None:
    """For a run of the command or of `declarative.run`, whose stats are otherwise seen only in Scrapy's log."""
    if logging.getLogger("scrapy").isEnabledFor(logging.INFO):
        return
    # Scrapy would look up the versions of six libraries, for a line that is not shown.
    settings.set("LOG_VERSIONS", [], _PRIORITY)
    if any(map(settings.getpriority, _SIGNS_OF_A_PROJECT)):
        return
    for setting, components in _FOR_PROJECTS.items():
        settings[setting].setdict(dict.fromkeys(components), _PRIORITY)
    for switch, (setting, component) in _OPTIONAL.items():
        if not settings.getbool(switch):
            settings[setting].set(component, None, _PRIORITY)


def add_pipelines(settings: BaseSettings) -> None:
    """Put the round's sinks after the project's item pipelines."""
    settings.set("ITEM_PROCESSOR", pipelines.Pipelines, _PRIORITY)
    settings["ITEM_PIPELINES_BASE"].set(pipelines.SinkPipeline, _LAST_PIPELINE, _PRIORITY)
