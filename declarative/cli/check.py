"""`declarative check SPEC…`: faults, and what each spec reaches for. It makes no request and imports no Scrapy."""

import argparse

from declarative.cli import arguments

_DESCRIPTION = """\
Find the faults of specs in any language, with no request. List the commands,
local files and environment variables that each uses."""
_EXAMPLES = """\
  declarative check specs/*.pipet
  declarative check --sandbox from-a-stranger.yaml"""


def make_parser() -> argparse.ArgumentParser:
    parser = arguments.new_parser("declarative check", "%(prog)s [options] SPEC…", _DESCRIPTION, _EXAMPLES)
    parser.add_argument("specs", nargs="+", metavar="SPEC")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    arguments.add_settings(parser)
    arguments.add_spec_options(parser)
    return parser


def main(argv: list[str]) -> int:
    namespace = make_parser().parse_intermixed_args(argv)

    from declarative.authoring.check import check
    from declarative.base.errors import UsageError, printable
    from declarative.base.limits import Limits
    from declarative.cli.messages import exit_status, say

    limits = Limits.from_settings(dict(namespace.set))
    status = 0
    for path in namespace.specs:
        try:
            spec, warnings = check(arguments.options_of(namespace, spec=path), limits)
        except UsageError as error:
            status = exit_status(error)
            continue
        for warning in warnings:
            say(f"warning: {warning}")
        if warnings and namespace.strict:
            status = 2
        uses = (
            f"{use.where}: uses the {use.reach.value} {use.what}"
            for use in sorted(spec.uses, key=lambda use: use.where.start)
        )
        lines = [f"{spec.source.name}: {'no errors' if warnings else 'ok'}", *dict.fromkeys(uses)]
        print(printable("\n".join(lines)), flush=True)
    return status
