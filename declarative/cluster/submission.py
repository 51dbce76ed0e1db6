"""One crawl on many servers: what they are sent, and how their records reach the feeds."""

import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec import structs

from declarative.base.errors import ClosedPipe, Failure, UsageError
from declarative.base.limits import Limits
from declarative.base.secrets import Secrets
from declarative.cluster import gather
from declarative.cluster.arguments import packed
from declarative.cluster.dispatch import Dispatch
from declarative.cluster.scrapyd import SPIDER, Server
from declarative.engine.report import Report, logger
from declarative.output.feeds import Feed, finish_all, open_feed
from declarative.output.feeds.targets import STDOUT, Target, targets_of
from declarative.output.records import RecordLayout
from declarative.runs.job import load_spec, read_source, read_variables
from declarative.runs.options import Options, truth
from declarative.runs.shards import Shard, can_split
from declarative.tree.selections import Layout
from declarative.tree.spec import Spec

_SENT_OPTIONS = ("spec_text", "spec_name", "lang", "url", "plan", "max_pages", "browser", "sandbox", "records")
# Feeds are written here, so these settings, credentials among them, are no business of the servers.
_LOCAL_SETTINGS = ("FEED", "AWS_", "DECLARATIVE_CSV_")
# Set in a deployed project, these would take fields or records out of a shard.
_FORCED_SETTINGS = {"FEED_EXPORT_FIELDS": "", "DELTAFETCH_ENABLED": "0"}


def _load(options: Options, limits: Limits) -> Spec:
    """The files and the environment that a spec reaches for are the servers', and need not exist here."""
    spec = load_spec(options, limits, checking=True)
    return spec if spec.uses else load_spec(options, limits)


def _arguments(options: Options, variables: Mapping[str, str | tuple[str, ...]]) -> dict[str, str]:
    chosen = {name: getattr(options, name) for name in _SENT_OPTIONS}
    arguments = {name: str(value) for name, value in chosen.items() if value is not None and value is not False}
    arguments |= {"var": json.dumps(variables)} if variables else {}
    return packed(arguments | {"manifest": "1"})


class Submission:
    """Making one checks the spec and the options, and raises UsageError. Without `shards`, each server gets one."""

    def __init__(
        self, options: Options, settings: Mapping[str, Any], servers: Sequence[Server], shards: int | None
    ) -> None:
        if truth("DELTAFETCH_ENABLED", settings.get("DELTAFETCH_ENABLED") or 0):
            raise UsageError("DELTAFETCH_ENABLED cannot go with submit: a shard that runs again would lose records")
        limits = Limits.from_settings(settings)
        # Standard input and pipes can be read only once.
        source, variables = read_source(options, limits), read_variables(options, limits)
        var = Options.from_arguments({"var": variables}).var
        options = structs.replace(options, spec=None, spec_text=source.text, spec_name=source.name, var=var)
        self._spec = _load(options, limits)
        self._layout = RecordLayout(self._spec, options.records)
        count = shards or (len(servers) if can_split(self._spec, self._layout) else 1)
        Shard(f"1/{count}", self._spec, self._layout)
        self._settings = settings
        self._targets = targets_of(settings)
        if options.jsonl or not self._targets:
            self._targets.append(Target(STDOUT, "jsonl", "append"))
        self._report = Report(Secrets({}), options.strict)
        sent = {name: str(value) for name, value in settings.items() if not name.startswith(_LOCAL_SETTINGS)}
        self._dispatch = Dispatch(servers, count, _arguments(options, variables), sent | _FORCED_SETTINGS)
        self._gathering = False
        for warning in self._spec.warnings:
            logger.warning("%s", warning)

    def describe(self) -> str:
        return "" if self._gathering else self._dispatch.describe()

    def run(self, before_output: Callable[[], None]) -> bool:
        """Whether all went well. Raises DeclarativeError."""
        feeds: list[Feed] = []
        with ExitStack() as undo:
            for target in self._targets:
                feeds.append(open_feed(target.named(SPIDER), self._layout.columns, self._settings))
                undo.callback(feeds[-1].discard)
            with tempfile.TemporaryDirectory(prefix="declarative-", ignore_cleanup_errors=True) as folder:
                self._dispatch.run(Path(folder))
                self._gathering = True
                before_output()
                files = [part.file for part in self._dispatch.parts if part.file]
                self._judge([file.manifest for file in files])
                if not files:
                    return False
                distinct = any(block.layout is Layout.RECORDS for block in self._spec.blocks)
                for record in gather.merged(files, distinct):
                    for feed in feeds:
                        feed.add(record)
            undo.pop_all()
        finish_all(feeds, not self._report.failure_count, self._fail)
        return not self._report.failure_count

    def _judge(self, manifests: list[gather.Manifest]) -> None:
        dispatch, report = self._dispatch, self._report
        gather.relay(manifests, report)
        if not (missing := [part for part in dispatch.parts if not part.file]):
            gather.judge(manifests, self._spec.source, report)
            return
        if all(worker.loss for worker in dispatch.workers):
            losses = "".join(f"\n{worker.server.url}: {worker.loss}" for worker in dispatch.workers)
            if dispatch.refused:
                raise UsageError(f"no server takes this crawl:{losses}")
            report.fail(f"no server is left:{losses}")
        for part in missing:
            if part.problem:
                report.fail(f"shard {part.name} is missing: {part.problem}")
        if untried := [part.name for part in missing if not part.problem]:
            report.fail(f"missing shards: {', '.join(untried)}")

    def _fail(self, error: Failure) -> None:
        if isinstance(error, ClosedPipe):
            raise error
        self._report.fail(str(error))
