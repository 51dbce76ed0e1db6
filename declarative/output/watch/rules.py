"""What the user has asked of a watch: what counts as a change, how it is shown, and who is told."""

from collections.abc import Callable, Container, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

from declarative.base.jsontext import compact, indented
from declarative.base.limits import Limits
from declarative.output.printing import Form
from declarative.output.records import RecordLayout
from declarative.output.watch.changes import Change, as_line
from declarative.output.watch.on_change import with_variable
from declarative.output.watch.state import Mode

if TYPE_CHECKING:
    from declarative.output.watch.notify import Recipient


class Watch:
    """Making one raises UsageError. With a `changes_form` the news is the changes, and otherwise the whole output."""

    def __init__(
        self,
        spec_name: str,
        layout: RecordLayout,
        limits: Limits,
        *,
        changes_form: Form | None = None,
        key: Sequence[str] = (),
        when: str | None = None,
        command: str | None = None,
        urls: Sequence[str] = (),
        allowed_environment: Container[str] | None = None,
    ) -> None:
        self.name = PurePath(spec_name).name
        self.mode = Mode.CHANGES if changes_form else Mode.OUTPUT
        self.form = changes_form
        self.key = key
        self.schema = {column: layout.schema.get(column, {}) for column in layout.columns}
        self.command = with_variable(command or "")
        self.command_timeout = limits.command_timeout
        self.when: Callable[[Change], bool] | None = None
        self.recipients: list[Recipient] = []
        if when:
            from declarative.extraction.conditions import compile_when

            self.when = compile_when(when, layout.columns)
        if urls:
            from declarative.output.watch.notify import recipients_of

            self.recipients = recipients_of(urls, allowed_environment)

    def render(self, changes: list[Change], *, colour: bool = False) -> str:
        """Return the report of some changes. Only lines of text take `colour`."""
        if self.form is Form.JSON:
            return indented(changes) + "\n"
        if self.form is Form.LINES:
            return "".join(compact(change) + "\n" for change in changes)
        return "".join(as_line(change, self.key, colour=colour) for change in changes)
