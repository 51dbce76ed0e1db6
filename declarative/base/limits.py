"""The stated limits. Each has a setting: its name in capitals after `DECLARATIVE_`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct, structs

from declarative.base.errors import UsageError

MIB = 1024 * 1024
_MOST_SECONDS = 2_000_000


class Limits(Struct, frozen=True):
    max_spec_size: int = 4 * MIB
    max_depth: int = 64
    max_start_urls: int = 1_000_000
    max_pages: int = 10_000
    max_site_pages: int = 100_000
    max_download_size: int = 4096 * MIB
    max_passes: int = 1_000
    max_command_output: int = 64 * MIB
    max_workers: int = 7
    command_timeout: float = 60.0
    regex_timeout: float = 2.0
    max_retry_after: float = 600.0

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Limits":
        chosen = {}
        for field, default in structs.asdict(cls()).items():
            name = f"DECLARATIVE_{field.upper()}"
            if (value := settings.get(name)) is not None:
                with suppress(TypeError, ValueError, OverflowError):
                    chosen[field] = type(default)(value)
                # The system's timers take no more than some weeks.
                if not 0 <= chosen.get(field, -1) <= (_MOST_SECONDS if isinstance(default, float) else 1 << 40):
                    raise UsageError(
                        f"the setting {name} must be a number that is neither negative nor huge, not {value!r}"
                    )
        return cls(**chosen)
