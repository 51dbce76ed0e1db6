"""ASP.NET's links, which send their page's form by calling a script."""

import re
from urllib.parse import unquote

from msgspec import Struct
from turbohtml import Element

from declarative.base.scanning import bracket_end, split_outside

_CALL = re.compile(r"(__doPostBack|WebForm_PostBackOptions)\s*\(")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ACTION_ARGUMENT = 4


class Postback(Struct, frozen=True):
    """The values of __EVENTTARGET and __EVENTARGUMENT, and the address that replaces the form's action, if any."""

    target: str
    argument: str
    action: str = ""


def postback_of(element: Element) -> Postback | None:
    """What the element's script posts back. None if it makes no such call, or computes the arguments."""
    scripts = (unquote(element.attr("href") or ""), element.attr("onclick") or "", element.attr("onchange") or "")
    for script in scripts:
        call = _CALL.search(script)
        if call:
            return _read_arguments(script[call.end() - 1 :], has_options=call[1] != "__doPostBack")
    return None


def _read_arguments(text: str, *, has_options: bool) -> Postback | None:
    if text.startswith(("(\\'", '(\\"')):  # the call is itself in a string, for setTimeout
        text = _unescape(text)
    end = bracket_end(text, 0)
    if end is None:
        return None
    arguments = [_string(argument.strip()) for argument in split_outside(text[1 : end - 1], ",")]
    target, argument = (*arguments, "")[:2]
    if target is None or argument is None:
        return None
    if has_options and len(arguments) > _ACTION_ARGUMENT:
        return Postback(target, argument, arguments[_ACTION_ARGUMENT] or "")
    return Postback(target, argument)


def _string(literal: str) -> str | None:
    if len(literal) > 1 and literal[0] == literal[-1] and literal[0] in "'\"":
        return _unescape(literal[1:-1])
    return None


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda found: found[3] or chr(int(found[1] or found[2], 16)), text)
