"""The add-on. It only makes the spider known, so the other spiders of a project behave as before."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings


class Addon:
    @classmethod
    def update_pre_crawler_settings(cls, settings: "BaseSettings") -> None:
        if "declarative.spiders" not in (modules := settings.getlist("SPIDER_MODULES")):
            settings.set(
                "SPIDER_MODULES", [*modules, "declarative.spiders"], settings.getpriority("SPIDER_MODULES") or 0
            )
