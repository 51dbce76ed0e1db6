"""One crawl on many servers: what they are sent, and how their records reach the feeds."""

import asyncio
import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from declarative.base.diagnostics import Code
from declarative.base.errors import Failure, UsageError
from declarative.base.jsontext import compact, encode, parse_or
from declarative.base.limits import Limits
from declarative.base.switches import is_on
from declarative.cluster import gather
from declarative.cluster.arguments import packed, setting_pairs
from declarative.cluster.dispatch import Dispatcher, JobTemplate
from declarative.cluster.scrapyd import Server
from declarative.engine.log import Listener, RunLog, to_logger
from declarative.engine.outcome import Outcome
from declarative.engine.verdicts.suspects import judge_gathered
from declarative.output.feeds.targets import targets_of
from declarative.output.records.stamps import stamped
from declarative.runs.finisher import Ending
from declarative.runs.job import Job, load_spec, read_source, read_variables
from declarative.runs.options import Options
from declarative.runs.round import Round
from declarative.runs.shards import Shard, can_split
from declarative.tree.spec import Spec

_SENT_OPTIONS = (
    "spec_text",
    "spec_name",
    "lang",
    "url",
    "plan",
    "max_pages",
    "browser",
    "sandbox",
    "records",
    "strict",
    "accept",
    "allow_failed",
)
# Feeds are written here, so these settings, credentials among them, are no business of the servers.
_LOCAL_SETTINGS = ("FEED", "AWS_", "DECLARATIVE_CSV_")
# Set in a deployed project, these would take fields or records out of a shard.
_FORCED_SETTINGS = {"FEED_EXPORT_FIELDS": "", "DELTAFETCH_ENABLED": "0"}


def _with_files_read(options: Options, limits: Limits) -> Options:
    """The options with the spec and the variables as text. Standard input and pipes can be read only once."""
    source = read_source(options, limits)
    var = Options.from_arguments({"var": read_variables(options, limits)}).var
    return structs.replace(options, spec=None, spec_text=source.text, spec_name=source.name, var=var)


def _load_for_servers(options: Options, limits: Limits) -> Spec:
    """The files and the environment that a spec reaches for are the servers', and need not exist here."""
    spec = load_spec(options, limits, checking=True)
    if spec.uses:
        return spec
    # This also finds variables that nothing defines.
    return load_spec(options, limits)


def _spider_arguments(options: Options, limits: Limits) -> dict[str, str]:
    arguments = {"manifest": "1"}
    for name in _SENT_OPTIONS:
        value = getattr(options, name)
        if value is not None and value is not False:
            arguments[name] = str(value)
    if options.var:
        arguments["var"] = json.dumps(read_variables(options, limits))
    return arguments


def _packed_for_watch(arguments: dict[str, str], last_summary: bytes) -> dict[str, str]:
    """Add what each shard's pages looked like last time. Without that, a shard judges them as in a first round."""
    summaries = parse_or(last_summary.decode(), {}).get("shards", [])
    with suppress(UsageError):  # they do not fit
        return packed(arguments | {"summaries": compact(summaries)})
    return packed(arguments | {"summaries": "[]"})


def _job_settings(settings: Mapping[str, Any]) -> list[str]:
    sent = {name: value for name, value in settings.items() if not name.startswith(_LOCAL_SETTINGS)}
    return setting_pairs(sent | _FORCED_SETTINGS)


class Submission:
    """Making one checks the spec and the options, and raises UsageError. Without `shards`, each server gets one."""

    def __init__(
        self,
        options: Options,
        settings: Mapping[str, Any],
        servers: Sequence[Server],
        *,
        shards: int | None,
        stall_timeout: float,
        listener: Listener | None = to_logger,
        only_checks: bool = False,
    ) -> None:
        if is_on(settings, "DELTAFETCH_ENABLED"):
            raise UsageError("DELTAFETCH_ENABLED cannot go with submit: a shard that runs again would lose records")
        servers = list({server.url: server for server in servers}.values())
        limits = Limits.from_settings(settings)
        sent_options = _with_files_read(options, limits)
        spec = _load_for_servers(sent_options, limits)
        prints = options.asks_for_output or not targets_of(settings)
        # Shards give no result, so records are what is printed, and what a watch without --changes compares.
        if not options.table and not options.changes:
            options = structs.replace(options, jsonl=True)
        self._job = Job(options, settings, spec=spec, listener=listener, only_checks=only_checks)
        self._job.prints = prints

        shard_count = shards or 1
        if not shards and can_split(spec, self._job.layout):
            shard_count = len(servers)
        Shard(f"1/{shard_count}", spec, self._job.layout)  # refuses a spec that cannot be split so
        self._servers, self._shard_count = servers, shard_count
        self._arguments = _spider_arguments(sent_options, limits)
        self._template = JobTemplate(
            arguments=packed(self._arguments),
            settings=_job_settings(settings),
            logs_in=any(block.is_login for block in spec.blocks),
            stall_timeout=stall_timeout,
        )
        self._dispatcher = Dispatcher(servers, shard_count, self._template)
        self._is_gathering = False

    def describe(self) -> str:
        """The progress line, which is empty once output may be appearing."""
        if self._is_gathering:
            return ""
        return self._dispatcher.describe()

    def run(self, before_output: Callable[[], None]) -> Round:
        """Run the shards, and return the finished round that has their records. Raises DeclarativeError."""
        folder = tempfile.TemporaryDirectory(prefix="declarative-", ignore_cleanup_errors=True)
        with folder, closing(self._job), closing(Round(self._job)) as round:
            if round.comparisons:
                arguments = _packed_for_watch(self._arguments, round.comparisons.last_summary)
                self._template = replace(self._template, arguments=arguments)
                self._dispatcher = Dispatcher(self._servers, self._shard_count, self._template)
            self._dispatcher.run(Path(folder.name), round.log)
            self._is_gathering = True
            before_output()
            ending = self._judge_shards(round, round.log, round.outcome)
            if not self._dispatcher.files:
                asyncio.run(round.finisher.record_and_tell(ending))
                return round
            records = gather.merged(self._dispatcher.files)
            round.add_all(stamped(records, round.started) if self._job.options.stamp else records)
            if round.finisher.has_lost_records:
                ending = Ending.BROKEN
            if ending is Ending.WHOLE and round.comparisons:
                self._compare(round, Path(folder.name))
            asyncio.run(round.finish(ending))
        return round

    def _compare(self, round: Round, folder: Path) -> None:
        """Do for a watch what a round does that reads the site itself."""
        asyncio.run(round.finisher.judge())
        round.comparisons.keep_summary(encode({"shards": [file.manifest.summary for file in self._dispatcher.files]}))
        if not round.comparisons.start_second_reading():
            return
        log, outcome = RunLog(self._job.secrets), Outcome()
        self._dispatcher = Dispatcher(self._servers, self._shard_count, self._template)
        self._dispatcher.run(Path(tempfile.mkdtemp(dir=folder)), round.log)
        try:
            self._judge_shards(round, log, outcome)
            round.comparisons.add_to_second_reading(gather.merged(self._dispatcher.files))
        except Failure as error:
            log.add_failure(error)
        round.comparisons.end_second_reading(log, outcome)

    def _judge_shards(self, round: Round, log: RunLog, outcome: Outcome) -> Ending:
        """Report what the shards found and which are missing. Raises UsageError if no server took the crawl."""
        dispatcher = self._dispatcher
        manifests = [file.manifest for file in dispatcher.files]
        gather.relay_messages(manifests, log)
        log.pages = sum(manifest.pages for manifest in manifests)
        if dispatcher.login_refusal:
            outcome.login_refused = True
            log.fail(Code.LOGIN_FAILED, str(dispatcher.login_refusal))
            return Ending.BROKEN
        if len(manifests) < len(dispatcher.shards):
            # A watch must count this round as failed, and tell of it.
            self._report_lost_servers(log, may_raise=not round.comparisons)
            self._report_missing_shards(log)
            return Ending.BROKEN
        gather.add_watch_facts(dispatcher.files, log, outcome, round.comparisons.note_link)
        if self._job.allowance:
            gather.apply_allowance(manifests, self._job.allowance, log, outcome)
        gather.add_evidence(manifests, self._job.spec.source, log, outcome)
        judge_gathered([json.dumps(manifest.summary).encode() for manifest in manifests], log, outcome)
        return Ending.WHOLE

    def _report_lost_servers(self, log: RunLog, *, may_raise: bool) -> None:
        workers = self._dispatcher.workers
        if not all(worker.loss for worker in workers):
            return
        losses = "".join(f"\n{worker.server.url}: {worker.loss}" for worker in workers)
        if may_raise and self._dispatcher.is_refused_everywhere:
            raise UsageError(f"no server takes this crawl:{losses}")
        log.fail(Code.SHARD_FAILED, f"no server is left:{losses}")

    def _report_missing_shards(self, log: RunLog) -> None:
        untried = []
        for shard in self._dispatcher.shards:
            if shard.file:
                continue
            if shard.problem:
                log.fail(Code.SHARD_FAILED, f"shard {shard.name} is missing: {shard.problem}")
            else:
                untried.append(shard.name)
        if untried:
            log.fail(Code.SHARD_FAILED, f"missing shards: {', '.join(untried)}")
