"""A spec with its options, checked and ready to run any number of rounds. Nothing here imports Scrapy."""

import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from declarative import languages
from declarative.base.errors import Source, UsageError, quoted, unknown
from declarative.base.jsontext import encode
from declarative.base.limits import Limits
from declarative.base.secrets import Secrets
from declarative.engine.report import logger
from declarative.output.feeds.targets import Target, targets_of
from declarative.output.printing import Form, Printer
from declarative.output.records import RecordLayout
from declarative.runs.options import Options, truth
from declarative.runs.shards import Shard
from declarative.tree.spec import Spec
from declarative.tree.steps import Plan

if TYPE_CHECKING:
    from declarative.output.watch import Watch
    from declarative.output.watch.state import State


def read_variables(options: Options, limits: Limits) -> dict[str, str | tuple[str, ...]]:
    """A name that is repeated, read from a file or written `NAME[]` is a list. `@@` stands for a plain `@`."""
    variables: dict[str, list[str]] = {}
    lists: set[str] = set()
    for written in options.var:
        name, equals, value = written.partition("=")
        if name.endswith("[]"):
            lists.add(name := name[:-2])
        if not equals or not re.fullmatch(r"[\w-]+", name):
            raise UsageError(f"--var is written NAME=VALUE, with letters, digits, _ and - in NAME, not {quoted(name)}")
        values = [value.removeprefix("@")]
        if value.startswith("@") and not value.startswith("@@"):
            if options.sandbox:
                raise UsageError(f"the sandbox allows no local file: --var {written}")
            text = languages.read_text(value[1:], f"values of {name}", 64 * limits.max_spec_size)
            if not (values := [line.strip() for line in re.split("[\r\n]", text) if line.strip()]):
                raise UsageError(f"{value[1:]}: the file has no values for --var {name}")
            lists.add(name)
        variables.setdefault(name, []).extend(values)
    return {name: tuple(v) if len(v) > 1 or name in lists else v[0] for name, v in variables.items()}


def read_source(options: Options, limits: Limits) -> Source:
    if options.spec_text is not None:
        return languages.to_source(options.spec_text, options.spec_name)
    return languages.read_source(options.spec or "", limits)


def load_spec(options: Options, limits: Limits, checking: bool = False) -> Spec:
    """Raises UsageError."""
    inputs = languages.Inputs(
        lang=options.lang,
        url=options.url,
        plan=options.plan,
        variables=read_variables(options, limits),
        browser=options.browser,
        sandbox=options.sandbox,
        checking=checking,
        limits=limits,
    )
    return languages.load(read_source(options, limits), inputs)


class Job:
    """Making one raises DeclarativeError. It holds the state, and its lock, until it is closed.

    With `returns`, a round keeps its output as Python values and prints nothing.
    """

    def __init__(
        self, options: Options, settings: Mapping[str, Any], returns: bool = False, spec: Spec | None = None
    ) -> None:
        if truth("DELTAFETCH_ENABLED", settings.get("DELTAFETCH_ENABLED") or 0):
            options = structs.replace(options, new_only=True)
        options.check()
        if settings.get("JOBDIR"):
            raise UsageError("JOBDIR loses pages when a crawl is killed; resume with --cache DIR instead")
        self.options = options
        self.returns = returns
        self.limits = Limits.from_settings(settings)
        self.spec = spec or load_spec(options, self.limits)
        self.secrets = Secrets(self.spec.values)
        self.layout = RecordLayout(self.spec, options.records)
        self.shard = Shard(options.shard, self.spec, self.layout) if options.shard else None
        self.targets: list[Target] = targets_of(settings)
        self.printer = Printer(options, self.spec, self.limits, plain=returns)
        asked = options.json or options.jsonl or options.template or options.separator or options.changes
        self.prints = not returns and bool(asked or not self.targets)
        self._check()
        self.state: State | None = None
        self.watch: Watch | None = None
        if options.watches or options.new_only:
            self._open_state(settings)
        for warning in self.spec.warnings:
            logger.warning("%s", warning)

    @property
    def keeps_result(self) -> bool:
        wanted = self.prints or self.options.watches or (self.returns and not self.targets) or self.options.json
        return bool(wanted) and self.printer.form is not Form.LINES and not self.options.changes

    def _check(self) -> None:
        options = self.options
        makes_records = self.targets or options.jsonl or options.changes
        for name in {"_url", "_group", "_position"} & self.layout.schema.keys() if makes_records else ():
            raise UsageError(f"{self.spec.source.name}: records have a field {name} of their own; rename the spec's")
        for key in options.key:
            if key not in self.layout.columns:
                raise UsageError(f"--key: {unknown('field', key, self.layout.columns)}")
        if options.new_only and not self.layout.follows_links:
            raise UsageError("--new-only knows a record by the links it follows, and this spec's records follow none")
        for block in self.spec.blocks if options.offline else ():
            if isinstance(block.source, Plan) or block.source.scripts is not None:
                raise UsageError(f"{block.where}: this needs a live page, so it cannot run with --offline")

    def _open_state(self, settings: Mapping[str, Any]) -> None:
        from declarative.output.watch import Watch
        from declarative.output.watch.state import State, default_folder

        options = self.options
        is_file = options.spec not in (None, "-") and Path(options.spec or "").is_file()
        spec = str(Path(options.spec or "").resolve()) if is_file else self.spec.source.text
        if options.spec_text is not None and options.spec_name != Options().spec_name:
            spec = options.spec_name  # a project's spec, which keeps its state when it is edited
        parts = (spec, options.var, options.url, options.records, options.when, options.plan, options.shard)
        name = sha256(encode([ascii(part) for part in parts])).hexdigest()[:32]
        watch = (
            Watch(options, self.layout, self.limits, self.secrets, self.spec.source.name) if options.watches else None
        )
        folder = Path(settings.get("DELTAFETCH_DIR") or default_folder()) if options.new_only else default_folder()
        self.state = State(Path(options.state) if options.state else folder / f"{name}.sqlite", name)
        self.watch = watch

    def close(self) -> None:
        if self.state:
            self.state.close()
