"""Seeds from the conformance cases."""

from functools import cache
from pathlib import Path

import yaml


@cache
def _cases():
    paths = sorted(Path(__file__).parent.with_name("conformance").glob("*.yaml"))
    return [case for path in paths for case in yaml.load(path.read_text("utf-8"), yaml.CSafeLoader)]


def files():
    """The name and the text of every file that a case starts with."""
    return [(name, text) for case in _cases() for name, text in case.get("files", {}).items()]


def bodies_with(*marks):
    """The short pages of the cases' sites that have any of the marks."""
    routes = [route for case in _cases() for route in case.get("site", {}).values()]
    bodies = [route.get("body") if isinstance(route, dict) else route for route in routes]
    short = {body for body in bodies if isinstance(body, str) and len(body) < 2000}
    return sorted(body for body in short if any(mark in body for mark in marks))
