"""What the editor's page can ask for. Each method takes one request, and raises DeclarativeError."""

import os
import re
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, structs

from declarative.api.repairing import repair_spec
from declarative.api.session import Session
from declarative.authoring.init import Proposal, Resource, propose, read_resource
from declarative.authoring.preview import Consent, Effect, preview
from declarative.authoring.repair import Repair
from declarative.base import links
from declarative.base.addresses import ALLOWED_HOSTS
from declarative.base.diagnostics import Code, Problem, Severity, diagnostic
from declarative.base.errors import DeclarativeError, Failure, UsageError, quoted
from declarative.base.limits import Limits
from declarative.base.responses import Response
from declarative.base.script_styles import KEEP_STYLES
from declarative.editor import colouring, columns
from declarative.editor.assets import Asset
from declarative.editor.full_run import FORMATS, FullRun, RunProgress
from declarative.editor.html_tree import Tree
from declarative.editor.picks import Pick, Picked, Picker
from declarative.editor.shown_pages import ShownPages
from declarative.editor.spec_file import SpecFile
from declarative.editor.spec_text import PLACEHOLDER, SpecText
from declarative.editor.view import SpecView, view_of
from declarative.engine.fetching.cookies import site_of
from declarative.engine.fetching.requests import Request
from declarative.languages import EXTENSIONS, language_of_text
from declarative.output.feeds.targets import format_of
from declarative.project.editing import add_job
from declarative.project.jobs import is_project
from declarative.runs.job import load_spec
from declarative.runs.options import Options
from declarative.tree.spec import Reach, Spec

_PLAIN_EFFECTS = {"nothing": frozenset(), "links": frozenset({Effect.FOLLOW}), "pages": frozenset(Effect)}
_NOTHING_DRAFTED = "No list stood out on this page. Click on one of the things that you want"


class TextRequest(Struct, frozen=True):
    text: str = ""


class DraftRequest(TextRequest, frozen=True, kw_only=True):
    address: str
    browser: bool = False


class ViewRequest(TextRequest, frozen=True, kw_only=True):
    """`fetch` says which plain pages may be asked for, and `granted` what the user has pressed a button for."""

    fetch: Literal["nothing", "links", "pages"] = "nothing"
    granted: frozenset[Effect] = frozenset()
    reload: bool = False


class PageRequest(Struct, frozen=True):
    id: str


class VariablesRequest(TextRequest, frozen=True, kw_only=True):
    values: dict[str, str]


class SaveRequest(TextRequest, frozen=True, kw_only=True):
    name: str
    overwrite: bool = False


class WatchRequest(Struct, frozen=True, kw_only=True):
    project: str
    job: str
    key: str
    every: str
    notify: str = ""


class RepairRequest(TextRequest, frozen=True, kw_only=True):
    """`records` is one of the `record_files`, or "" for what the spec's watch has stored."""

    records: str = ""


def _is_spec_name(target: str) -> bool:
    if links.has_scheme(target) or target.lower().startswith("curl "):
        return False
    suffix = Path(target).suffix.lower()
    if not os.path.exists(target):
        return suffix == ".pipet" or (suffix in EXTENSIONS and "/" not in target)
    return suffix not in (".html", ".htm", ".xhtml", ".xml", ".csv")


def _check_recipient(url: str) -> None:
    """One with a variable is checked by the watch, whose environment may be another."""
    from declarative.output.watch.notify import recipients_of

    try:
        recipients_of([url] if url and "{{" not in url else [])
    except UsageError:
        hint = "write an Apprise URL, as in mailto://NAME:PASSWORD@example.com or ntfy://TOPIC, or leave it empty"
        raise UsageError(Problem("the news cannot be sent to this address", hint)) from None


class Workbench:
    """One editor: its session, its file and its run. Any thread may call it, and it must be closed."""

    def __init__(self, target: str, options: Options, settings: Mapping[str, Any]) -> None:
        """`target` is an address, a spec's file or "". Raises UsageError."""
        self._options = options
        self._settings = settings
        self._limits = Limits.from_settings(settings)
        self._file = SpecFile(target if _is_spec_name(target) else "", self._limits)
        self._address = "" if self._file.name else target
        # What a tab that is opened anew begins with.
        self._text = self._file.text
        self._session = Session(settings={**settings, KEEP_STYLES: True})
        self._public_session = Session(settings={**settings, ALLOWED_HOSTS: []})
        self._pages = ShownPages(self._send)
        self._searching = threading.Lock()
        self._run: FullRun | None = None
        self._entered: set[str] = set()

    def warm_up(self) -> None:
        """Start the crawler, which takes longer than most pages do."""
        with self._session.site() as site:
            preview(Spec(self._load("curl http://localhost/").source, ()), site, Consent())

    def cancel(self, _: TextRequest) -> None:
        self._session.cancel()

    def close(self) -> None:
        if self._run:
            self._run.close()
        self._session.close()
        self._public_session.close()

    def _send(self, request: Request, *, only_public: bool) -> Response:
        with (self._public_session if only_public else self._session).site(retries_failures=False) as site:
            return site.fetch(request)

    def _options_for(self, text: str) -> Options:
        name = self._file.name or "spec.pipet"
        lang = self._options.lang or (None if Path(name).suffix.lower() in EXTENSIONS else language_of_text(text))
        return structs.replace(self._options, spec=None, spec_text=text, spec_name=name, lang=lang)

    def _load(self, text: str) -> Spec:
        return load_spec(self._options_for(text), self._limits, skips_faults=True)

    def _is_pipet(self, text: str) -> bool:
        options = self._options_for(text)
        return (options.lang or EXTENSIONS.get(Path(options.spec_name).suffix.lower())) == "pipet"

    def start(self, _: TextRequest) -> dict[str, Any]:
        # The address is given out once, since it may be a command that posts.
        address, self._address = self._address, ""
        file, is_pipet = self._file, self._is_pipet(self._text)
        return {"text": self._text, "saved": file.text, "file": file.name, "address": address, "is_pipet": is_pipet}

    def _with_logins(self, resource: Resource, text: str) -> Resource:
        """A spec's logins stay for another page of their site, once they have their details."""
        if not all(name in os.environ for name in self._variables(text)):
            return resource
        try:
            blocks = [block for block in self._load(text).blocks if block.is_login]
            sources = [block.source for block in (*blocks, resource.spec().blocks[-1]) if block.source]
            *sites, wanted = (site_of(links.origin(str(source.url[0]))[1]) for source in sources)
        except (UsageError, ValueError):
            return resource
        logins = tuple(SpecText(text).block(block.where.line) for block in blocks)
        return structs.replace(resource, logins=logins) if wanted and wanted in sites else resource

    def draft(self, request: DraftRequest) -> Proposal:
        """`init`'s spec, or else one that only opens the page."""
        if not self._is_pipet(request.text):
            raise UsageError(Problem("a draft is a pipet spec, and this file is not", "change its address in the spec"))
        resource = self._with_logins(read_resource([request.address], browser=request.browser), request.text)
        with self._session.site() as site:
            try:
                return propose(resource, site)
            except Failure as error:
                if error.code is not Code.NO_ROWS:
                    raise
        note = diagnostic(_NOTHING_DRAFTED, Code.NO_ROWS, severity=Severity.INFO)
        return Proposal("\n".join([*resource.lines(), PLACEHOLDER, ""]), [note])

    def _variables(self, text: str) -> list[str]:
        """Those of the environment that the spec uses, and that are not set or were entered here."""
        try:
            uses = load_spec(self._options_for(text), self._limits, checking=True, skips_faults=True).uses
        except UsageError:
            return []
        names = dict.fromkeys(use.what for use in uses if use.reach is Reach.ENVIRONMENT)
        return [name for name in names if name in self._entered or name not in os.environ]

    def view(self, request: ViewRequest) -> SpecView:
        text = self._text = request.text
        spec, variables = None, self._variables(text) if "{{env." in text else []
        if request.reload:
            self._session.forget()
        try:
            spec = self._load(text)
        except UsageError as error:
            view = SpecView(problems=error.diagnostics, is_readable=False)
        else:
            # Without its login, a block would be asked for as if it needed none.
            is_whole = all(name in os.environ for name in variables)
            consent = Consent(request.granted, _PLAIN_EFFECTS[request.fetch]) if is_whole else Consent()
            with self._session.site(retries_failures=bool(request.granted)) as site:
                view = view_of(preview(spec, site, consent), self._pages)
            # Some mistakes cost a block all its lines, and the last table is of more use than none.
            view.is_readable = bool(view.columns or not spec.faults)
        view.variables = {name: name in os.environ for name in variables}
        faults = [each for each in view.problems if each.code.startswith("spec-")]
        view.code = colouring.pieces(text, spec, faults, is_pipet=self._is_pipet(text))
        return view

    def variables(self, request: VariablesRequest) -> None:
        """They last as long as the editor does, and are written nowhere."""
        for name in self._variables(request.text):
            if value := request.values.get(name):
                if not value.isprintable():
                    raise UsageError(f"the value of {name} has a character that cannot be typed")
                os.environ[name] = value
                self._entered.add(name)

    def page(self, request: PageRequest) -> Tree:
        return self._pages.get(request.id).tree()

    def asset(self, name: str) -> Asset | None:
        page_id, _, asset_id = name.partition(".")
        try:
            return self._pages.get(page_id).assets.fetch(asset_id)
        except DeclarativeError:
            return None

    def pick(self, request: Pick) -> Picked:
        with self._searching:
            return Picker(request, self._pages.get(request.page), self._load).apply()

    def column(self, request: columns.ColumnEdit) -> TextRequest:
        return TextRequest(columns.edited(request, self._load(request.text)))

    def save(self, request: SaveRequest) -> dict[str, str]:
        self._file.save(request.text, request.name, overwrite=request.overwrite)
        return {"file": self._file.name, "path": str(Path(self._file.name).resolve())}

    def watch(self, request: WatchRequest) -> dict[str, str]:
        if not self._file.text:
            raise UsageError("save the spec first")
        if not is_project(request.project) or not request.project.isprintable():
            raise UsageError(f"a project file's name ends in .toml, and {quoted(request.project)} does not")
        _check_recipient(request.notify.strip())
        project, options = Path(request.project).expanduser(), self._options
        keys = {"spec": Path(os.path.relpath(self._file.name, project.parent)).as_posix(), "key": request.key}
        more = {"every": request.every, "notify": request.notify.strip()}
        more |= {name: getattr(options, name) for name in ("lang", "url", "plan", "var", "browser", "sandbox")}
        add_job(project, request.job, keys | {name: value for name, value in more.items() if value})
        return {"project": str(project)}

    def record_files(self, _: TextRequest) -> list[str]:
        """Where earlier records of the spec may be, the newest first: beside it, or in a project's state."""
        spec = Path(self._file.name)
        files = [path for path in spec.parent.iterdir() if format_of(path) and path != spec]
        files = [path for path in (*files, *spec.parent.glob("*.data/state/*.sqlite")) if path.is_file()]
        return [str(path) for path in sorted(files, key=lambda path: path.stat().st_mtime, reverse=True)]

    def repair(self, request: RepairRequest) -> Repair:
        options = structs.replace(self._options_for(request.text), spec=self._file.name or None)
        old = request.records or None
        if re.search(r"\.data[/\\]state[/\\]", request.records):
            options, old = structs.replace(options, state=request.records), None
        self._session.forget()
        with self._session.site() as site:
            return repair_spec(options, old, self._settings, site, write=False)

    def run(self, request: TextRequest) -> RunProgress:
        options = self._options_for(request.text)
        load_spec(options, self._limits)
        if self._run:
            self._run.close()
        try:
            self._run = FullRun(options, self._settings)
        except OSError as error:
            raise Failure(f"cannot start the run: {error.strerror}") from None
        return self._run.progress()

    def progress(self, _: TextRequest) -> RunProgress | None:
        return self._run.progress() if self._run else None

    def stop(self, _: TextRequest) -> None:
        if self._run:
            self._run.stop()

    def records(self, extension: str) -> tuple[Path, str] | None:
        """The file of the last run, and what to call it."""
        if not self._run or extension not in FORMATS or not self._run.path(extension).exists():
            return None
        return self._run.path(extension), f"{Path(self._file.name).stem or 'records'}.{extension}"
