"""`declarative init URL`: print a spec for a page's main records."""

import argparse
import sys

from declarative.base.errors import UsageError, printable, quoted
from declarative.cli.arguments import add_settings, settings_of

_EXAMPLES = """\
examples:
  declarative init https://shop.example/mugs > mugs.pipet
  declarative init https://shop.example/mugs -e name='Red mug' -e price=12.50
  declarative init "curl https://shop.example/api/mugs -H 'X-Key: {{env.KEY}}'"
  declarative init - < copied-curl-command.txt
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="declarative init",
        usage="%(prog)s [options] URL",
        description="Print a spec for the main repeated records of an HTML page, a JSON API or a\n"
        "feed. A few of its next pages are fetched too, to test the spec on them.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "url", metavar="URL", help="an address, a file, or a whole curl command; - reads standard input"
    )
    parser.add_argument(
        "-e",
        "--example",
        action="append",
        default=[],
        metavar="NAME=TEXT",
        help="find the records that hold TEXT, and call its field NAME (repeatable)",
    )
    parser.add_argument("--browser", action="store_true", help="load the page in Chromium, for one that scripts draw")
    add_settings(parser)
    return parser


def _examples(given: list[str]) -> dict[str, str]:
    from declarative.authoring.init.draft import is_name

    examples: dict[str, str] = {}
    for example in given:
        name, _, text = example.partition("=")
        if not text.strip():
            raise UsageError(f"--example takes NAME=TEXT, not {quoted(example)}")
        if not is_name(name):
            raise UsageError(f'{quoted(name)} cannot name a field: use letters, digits, "_" and "-", but no "_" first')
        if name in examples:
            raise UsageError(f"two examples are called {quoted(name)}")
        examples[name] = text
    return examples


def main(argv: list[str]) -> int:
    # After a bare `curl`, the options are that command's own.
    start = next((index for index, word in enumerate(argv) if word in ("curl", "curl.exe")), len(argv))
    options = _parser().parse_args(argv[: start + 1])

    from declarative.authoring.init import propose, read_resource
    from declarative.base.limits import Limits
    from declarative.languages import read_text

    examples, settings = _examples(options.example), settings_of(options)
    first = read_text("-", "URL", Limits().max_spec_size) if options.url == "-" else options.url
    resource = read_resource([first, *argv[start + 1 :]], options.browser)

    from declarative.crawl.runner import fetch_first

    proposal = propose(resource, lambda spec: fetch_first(spec, settings), examples)
    sys.stdout.write(proposal.text)
    for note in proposal.notes:
        print(f"declarative: {printable(note)}", file=sys.stderr)
    return 0
