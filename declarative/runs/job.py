"""A spec with its options, checked and ready to run any number of rounds. Nothing here imports Scrapy."""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from msgspec import structs

from declarative import languages
from declarative.base.errors import UsageError, quoted, unknown
from declarative.base.folders import state_folder
from declarative.base.jsontext import encode
from declarative.base.limits import Limits
from declarative.base.secrets import Secrets
from declarative.base.source import Source
from declarative.base.switches import is_on
from declarative.engine.log import Listener, to_logger
from declarative.engine.scope import CrawlScope, read_allowance
from declarative.output.feeds.targets import FeedTarget, targets_of
from declarative.output.printing import OutputForm, Renderer
from declarative.output.records import RecordLayout
from declarative.output.records.stamps import OWN_FIELDS, TIME_FIELD
from declarative.runs.options import Options
from declarative.runs.shards import Shard
from declarative.tree.selections import Layout
from declarative.tree.spec import Spec

if TYPE_CHECKING:
    from declarative.output.history.file import HistoryFile
    from declarative.output.watch.rules import Watch
    from declarative.output.watch.state import State

# A file of values may be this many times as large as a spec.
_VALUES_FACTOR = 64
_LONGEST_NAME = 200


def _values_in_file(name: str, path: str, limits: Limits) -> list[str]:
    text = languages.read_text(path, f"values of {name}", _VALUES_FACTOR * limits.max_spec_size)
    values = [line.strip() for line in re.split("[\r\n]", text) if line.strip()]
    if not values:
        raise UsageError(f"{path}: the file has no values for --var {name}")
    return values


def read_variables(options: Options, limits: Limits) -> dict[str, str | tuple[str, ...]]:
    """Return the values of `--var` by name. Raises UsageError.

    A name that is repeated, read from a file or written `NAME[]` is a list. `@@` stands for a plain `@`.
    """
    given: dict[str, list[str]] = {}
    lists: set[str] = set()
    for written in options.var:
        name, equals, value = written.partition("=")
        if name.endswith("[]"):
            name = name.removesuffix("[]")
            lists.add(name)
        if not equals or not re.fullmatch(r"[\w-]+", name):
            raise UsageError(f"--var is written NAME=VALUE, with letters, digits, _ and - in NAME, not {quoted(name)}")
        values = given.setdefault(name, [])
        if not re.match("@(?!@)", value):
            values.append(value.removeprefix("@"))
        elif options.sandbox:
            raise UsageError(f"the sandbox allows no local file: --var {written}")
        else:
            values += _values_in_file(name, value[1:], limits)
            lists.add(name)

    variables: dict[str, str | tuple[str, ...]] = {}
    for name, values in given.items():
        if len(values) > 1 or name in lists:
            variables[name] = tuple(values)
        else:
            variables[name] = values[0]
    return variables


def read_source(options: Options, limits: Limits) -> Source:
    """Return the spec's text. Raises UsageError."""
    if options.spec_text is not None:
        return languages.to_source(options.spec_text, options.spec_name)
    return languages.read_source(options.spec or "", limits)


def load_spec(options: Options, limits: Limits, *, checking: bool = False, skips_faults: bool = False) -> Spec:
    """Read the spec. When `checking`, its variables, files and environment need not exist. Raises UsageError."""
    inputs = languages.Inputs(
        lang=options.lang,
        url=options.url,
        plan=options.plan,
        variables=read_variables(options, limits),
        browser=options.browser,
        sandbox=options.sandbox,
        checking=checking,
        skips_faults=skips_faults,
        limits=limits,
        allowed_environment=frozenset(options.allowed_environment),
    )
    return languages.load(read_source(options, limits), inputs)


def _template_beside(options: Options) -> str | None:
    if options.spec is None or options.spec == "-" or options.sandbox:
        return None
    beside = Path(options.spec).with_suffix(".tpl")
    if beside.is_file() and beside != Path(options.spec):
        return str(beside)
    return None


def make_renderer(options: Options, spec: Spec, limits: Limits, *, looks_beside: bool = True) -> Renderer:
    """Return what prints the result: with `looks_beside`, through a template beside the spec. Raises UsageError."""
    template = options.template
    if not template and looks_beside and not options.changes:
        template = _template_beside(options)
    if options.json:
        form = OutputForm.JSON
    elif options.table and options.changes:
        form = OutputForm.TEXT
    elif options.jsonl or options.table:
        form = OutputForm.LINES
    elif template:
        form = OutputForm.TEMPLATE
    elif spec.prints_text or options.separator or options.changes:
        form = OutputForm.TEXT
    else:
        form = OutputForm.JSON
    return Renderer(form, separators=options.separator, template_path=template, limits=limits)


def _spec_path(options: Options) -> str | None:
    """Return the spec's path if it is a plain file, and not a text or a pipe."""
    if options.spec and options.spec != "-" and Path(options.spec).is_file():
        return options.spec
    return None


def _state_name(options: Options, source: Source, when: str | None) -> str:
    """Return what a job is called in its state. It must stay the same from release to release."""
    if path := _spec_path(options):
        spec = str(Path(path).resolve())
    elif options.spec_text is not None and options.spec_name != Options().spec_name:
        spec = options.spec_name  # a project's spec, which keeps its state when it is edited
    else:
        spec = source.text
    parts = (spec, options.var, options.url, options.records, when, options.plan, options.shard)
    return sha256(encode([ascii(part) for part in parts])).hexdigest()[:32]


def _history_name(options: Options, source: Source) -> str:
    """Return what a job is called in its history: the spec's name, with the options that choose its records."""
    chosen = [f"--{name} {value}" for name in ("url", "plan", "records") if (value := getattr(options, name))]
    # The values of one variable keep their order, and that of the variables means nothing.
    variables = sorted(options.var, key=lambda written: written.partition("=")[0])
    name = " ".join([PurePath(source.name).name, *variables, *chosen])
    if len(name) > _LONGEST_NAME:
        return f"{name[:_LONGEST_NAME]}… {sha256(ascii(name).encode()).hexdigest()[:8]}"
    return name


def _start_time(written: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(written).astimezone(UTC) if written else None
    except ValueError:
        raise UsageError(f"started must be a time in ISO 8601, not {quoted(written or '')}") from None


def last_good_records(options: Options, settings: Mapping[str, Any]) -> list[dict[str, Any]] | None:
    """Return the records that a watch of this spec last stored, whatever its `--when`. Raises UsageError."""
    from declarative.output.watch.state import stored_records

    source = read_source(options, Limits.from_settings(settings))
    paths = [Path(options.state)] if options.state else state_folder().glob("*.sqlite")
    return stored_records(paths, _state_name(options, source, None))


class Job:
    """Making one raises DeclarativeError. It holds the state, and its lock, until it is closed.

    With `returns`, a round keeps its output as Python values and prints nothing. The `listener` gets each
    diagnostic as it arises. One that `only_checks` its options opens no file, and cannot run.
    """

    def __init__(
        self,
        options: Options,
        settings: Mapping[str, Any],
        *,
        returns: bool = False,
        spec: Spec | None = None,
        listener: Listener | None = to_logger,
        only_checks: bool = False,
    ) -> None:
        if is_on(settings, "DELTAFETCH_ENABLED"):
            options = structs.replace(options, new_only=True)
        options.check()
        if settings.get("JOBDIR"):
            raise UsageError("JOBDIR loses pages when a crawl is killed; resume with --cache DIR instead")
        self.options = options
        self.settings = settings
        self.returns = returns
        self.listener = listener
        self.allowance = read_allowance(options.allow_failed)
        self.limits = Limits.from_settings(settings)
        self.spec = spec or load_spec(options, self.limits)
        self.spec_path = _spec_path(options)
        self.secrets = Secrets(self.spec.values)
        self.layout = RecordLayout(self.spec, options.records)
        self.shard = Shard(options.shard, self.spec, self.layout) if options.shard else None
        self.targets = self._targets()
        self.renderer = make_renderer(options, self.spec, self.limits, looks_beside=not returns)
        self.prints = not returns and (options.asks_for_output or not self.targets)
        self._reads_ahead = is_on(settings, "DECLARATIVE_READ_AHEAD", default=True)
        self.revalidates = is_on(settings, "DECLARATIVE_CONDITIONAL_REQUESTS", default=True)
        self._check_fields()
        self._check_keys()
        self._check_pages()
        self.watch = self._watch()
        self.name = options.job or _history_name(options, self.spec.source)
        self.started = _start_time(options.started)
        self.state: State | None = None
        self.history: HistoryFile | None = None
        if not only_checks:
            self._open_files()
        if listener:
            for warning in self.spec.warnings:
                listener(warning)

    def _targets(self) -> list[FeedTarget]:
        targets = targets_of(self.settings)
        if self.options.new_only:
            for number, target in enumerate(targets):
                if target.mode == "overwrite":  # which would drop the records of earlier runs
                    targets[number] = structs.replace(target, mode="first")
        return targets

    def _check_fields(self) -> None:
        options, layout = self.options, self.layout
        gives_records = self.targets or options.jsonl or options.table or options.compares_records
        gives_lists = any(block.gives_entries and block.layout is Layout.LIST for block in self.spec.blocks)
        if options.stamp and not gives_records and gives_lists:
            raise UsageError("--stamp adds a field, and lines without names give lists; name them, or use --jsonl")
        if gives_records or options.stamp:
            for name in OWN_FIELDS:
                if name in layout.schema and (options.stamp or name != TIME_FIELD):
                    raise UsageError(
                        f"{self.spec.source.name}: records have a field {name} of their own; rename the spec's"
                    )

    def _check_keys(self) -> None:
        options, layout = self.options, self.layout
        if options.tables and not self.targets:
            raise UsageError("--tables needs -O or -o, with an .xlsx or .sqlite file")
        updates_rows = any(target.takes_key for target in self.targets)
        if options.key and not (options.compares_records or options.tables or updates_rows):
            raise UsageError("--key needs --changes, or -o with an SQLite file, or --tables, or --history")
        for option, name in (*(("--key", name) for name in options.key), *(("--show", name) for name in options.show)):
            if name not in layout.columns and not layout.is_open:
                raise UsageError(unknown("field", name, layout.columns).after(option))

    def _check_pages(self) -> None:
        if self.options.new_only and not self.layout.follows_links:
            raise UsageError("--new-only knows a record by the links it follows, and this spec's records follow none")
        if self.options.new_only and self.layout.summarised:
            raise UsageError("--new-only leaves rows unread, and this spec computes a field from all of a page's rows")
        if not self.options.offline:
            return
        for block in self.spec.blocks:
            if block.needs_live_page and not block.is_login:
                raise UsageError(f"{block.where}: this needs a live page, so it cannot run with --offline")

    def _watch(self) -> "Watch | None":
        options = self.options
        if not options.watches:
            return None
        from declarative.output.watch.rules import Watch

        return Watch(
            options.job or self.spec.source.name,
            self.layout,
            self.limits,
            changes_form=self.renderer.form if options.changes else None,
            renderer=self.renderer,
            is_table=options.table,
            key=options.key,
            when=options.when,
            show=options.show,
            has_history=bool(options.history),
            command=options.on_change,
            urls=options.notify,
            allowed_environment=options.allowed_environment if options.sandbox else None,
        )

    def _open_files(self) -> None:
        with ExitStack() as undo:
            undo.callback(self.close)
            if self.options.history:
                from declarative.output.history.file import HistoryFile

                self.history = HistoryFile(Path(self.options.history), writes=True)
            self.state = self._open_state()
            undo.pop_all()

    def _open_state(self) -> "State | None":
        if not self.options.watches and not self.options.new_only:
            return None
        from declarative.output.watch.state import State

        options = self.options
        name = options.job or _state_name(options, self.spec.source, options.when)
        if options.state:
            path = Path(options.state)
        elif options.new_only and self.settings.get("DELTAFETCH_DIR"):
            path = Path(self.settings["DELTAFETCH_DIR"], f"{name}.sqlite")
        else:
            path = state_folder() / f"{name}.sqlite"
        variant: list[Sequence[str]] = []
        if self.watch and not options.job:  # a project's job is one watch, whatever its options
            commands = [options.on_change] if options.on_change else []
            variant = [options.key, commands, [recipient.id for recipient in self.watch.recipients]]
        return State(path, name, _state_name(options, self.spec.source, None), variant)

    def scope(self) -> CrawlScope:
        """Return how much of the spec a round reads. The round adds what its sinks need."""
        return CrawlScope(
            limits=self.limits,
            max_pages=self.options.max_pages,
            reads_ahead=self._reads_ahead,
            offline=self.options.offline,
            asks_again=not self.options.offline,
            is_strict=self.options.strict and not self.options.accept,
            accepts=self.options.accept,
            allowance=self.allowance,
            is_gathered=self.options.manifest,
            shard=self.shard,
            wants_records=False,
        )

    def stop_accepting(self) -> None:
        """Have later rounds judge their doubts again, since `--accept` takes only one."""
        self.options = structs.replace(self.options, accept=False)

    def close(self) -> None:
        if self.state:
            self.state.close()
        if self.history:
            self.history.close()
