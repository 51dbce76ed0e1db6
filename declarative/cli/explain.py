"""`declarative explain SPEC`: what each line matches on the first pages."""

import argparse

from declarative.cli import arguments

_DESCRIPTION = """\
Run the first page of each block and one link of each follow. Show each line
with its number of matches and a sample, or why it has none, and then the
first records."""
_EXAMPLES = """\
  declarative explain shop.pipet
  declarative explain shop.pipet --cache pages    fetch each page only once"""


def make_parser() -> argparse.ArgumentParser:
    parser = arguments.new_parser("declarative explain", "%(prog)s [options] SPEC", _DESCRIPTION, _EXAMPLES)
    parser.add_argument("spec", metavar="SPEC", type=arguments.SpecPath)
    arguments.add_verbose_option(parser)
    arguments.add_json_option(parser, "the lines, records and diagnostics")
    arguments.add_settings(parser)
    arguments.add_reading_options(arguments.add_spec_options(parser))
    arguments.add_cache_options(parser.add_argument_group("stored pages"))
    return parser


def main(argv: list[str]) -> int:
    namespace = make_parser().parse_args(argv)
    from declarative.api.session import explain
    from declarative.base.diagnostics import Code, render
    from declarative.cli.messages import collect_garbage_again, errors_as_json, print_json, say, show_logs

    show_logs(verbose=namespace.verbose)
    collect_garbage_again()
    with errors_as_json(wanted=namespace.json):
        explanation = explain(settings=arguments.settings_of(namespace), **arguments.given_options(namespace, "json"))
    if namespace.json:
        print_json(explanation)
        return int(not explanation.ok)
    from rich.console import Console

    from declarative.cli.explain_listing import show

    for found in explanation.diagnostics:
        if found.code is Code.SPEC_SUSPICIOUS:
            say(f"warning: {found}")
    show(explanation, Console())
    for found in explanation.diagnostics:
        if found.is_error:
            say(f"error: {render(found, brief=True)}")
    return int(not explanation.ok)
