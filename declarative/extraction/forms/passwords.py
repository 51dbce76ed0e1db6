"""Telling a form to log in from other forms that have a control for a password."""

from collections.abc import Collection

from turbohtml import Element

from declarative.base.errors import Failure
from declarative.extraction.documents import Document
from declarative.extraction.documents.visible import is_hidden
from declarative.extraction.forms.controls import control_type
from declarative.extraction.forms.fields import find_controls
from declarative.extraction.forms.owners import page_controls

_TYPED = ("text", "email", "tel", "password")


def asks_for_password(document: Document, filled: Collection[str] = ()) -> bool:
    """Whether the page shows a form with one control for a password, or the one among the `filled` fields.

    A form with several is where a new password is chosen.
    """
    known = _controls_of(document, filled)
    for controls in _typed_controls(document):
        passwords = _passwords(controls)
        if len(passwords) == 1 or known.intersection(passwords):
            return True
    return False


def has_login_form(document: Document, filled: Collection[str]) -> bool:
    """Whether the page shows a form that asks for a password, and for nothing but the `filled` fields."""
    known = _controls_of(document, filled)
    # A lone password confirms some action, unless the login too has no other field.
    least = min(len(filled), 2)
    for controls in _typed_controls(document):
        if _passwords(controls) and len(controls) >= least and known.issuperset(controls):
            return True
    return False


def _passwords(controls: list[Element]) -> list[Element]:
    return [control for control in controls if control_type(control) == "password"]


def _controls_of(document: Document, fields: Collection[str]) -> set[Element]:
    controls: set[Element] = set()
    for field in fields:
        try:
            controls.update(find_controls(document, field))
        except Failure:
            continue
    return controls


def _typed_controls(document: Document) -> list[list[Element]]:
    """For each form, the controls in sight that take a line of text."""
    page = page_controls(document)
    by_form: dict[Element | None, list[Element]] = {}
    for control in page.controls:
        if control_type(control) in _TYPED and not _is_out_of_sight(control):
            by_form.setdefault(page.form_of(control), []).append(control)
    return list(by_form.values())


def _is_out_of_sight(control: Element) -> bool:
    return any(isinstance(node, Element) and is_hidden(node) for node in (control, *control.ancestors))
