"""What can be found wrong with a spec without a request."""

import re
from collections.abc import Iterator

from declarative.base.errors import Fault
from declarative.base.limits import Limits
from declarative.extraction.queries import problem
from declarative.runs.job import load_spec, make_renderer
from declarative.runs.options import Options
from declarative.tree.queries import Css
from declarative.tree.selections import queries_of
from declarative.tree.spec import Spec

# A class, a pseudo-class, an attribute test or a combinator, outside the brackets of a JSON path.
_LIKE_CSS = re.compile(r"^[^#@{\[\\]*(^\.|\s\.|:[a-z]+[-(]|::|\w\[\w|\s[>+~])")


def _doubts(spec: Spec) -> Iterator[Fault]:
    """Nearly any text is a JSON path, so a mistyped selector is found only when an HTML page arrives."""
    for block in spec.blocks:
        for line in block.all_lines():
            query = next(iter(queries_of(line)), None)
            if isinstance(query, Css) and _LIKE_CSS.search(query.text) and (reason := problem((query,))):
                yield Fault(line.where, f"this can run only on JSON, since it is a {reason}")


def check(options: Options, limits: Limits) -> tuple[Spec, list[Fault]]:
    """The spec and its warnings. Variables, files and the environment need not exist. Raises UsageError."""
    spec = load_spec(options, limits, checking=True)
    make_renderer(options, spec, limits)
    return spec, sorted([*spec.warnings, *_doubts(spec)], key=lambda fault: fault.where.start)
