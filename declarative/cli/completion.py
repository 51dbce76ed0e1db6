"""`declarative completion SHELL`: print a script that completes commands, options and files."""

import argparse
from importlib import import_module

import shtab

from declarative.cli import COMMANDS, arguments

_EXAMPLES = """\
  declarative completion bash > ~/.local/share/bash-completion/completions/declarative
  declarative completion zsh > ~/.zfunc/_declarative
  declarative completion fish > ~/.config/fish/completions/declarative.fish"""
# What is completed for an argument, by the word that stands for it in the help.
_PATHS = {"SPEC": shtab.FILE, "FILE": shtab.FILE, "TARGET": shtab.FILE, "DIR": shtab.DIRECTORY}


def make_parser() -> argparse.ArgumentParser:
    parser = arguments.new_parser(
        "declarative completion", "%(prog)s SHELL", "Print completions for a shell.", _EXAMPLES
    )
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)
    return parser


def _parser_of(command: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = import_module(f"declarative.cli.{command}").make_parser()
    # argparse has no public list of a parser's arguments.
    for action in parser._actions:
        if action.metavar in _PATHS:
            vars(action)["complete"] = _PATHS[str(action.metavar)]
    return parser


def main(argv: list[str]) -> int:
    shell = make_parser().parse_args(argv).shell
    whole = _parser_of("run")
    commands = whole.add_subparsers()
    for command in COMMANDS:
        parser = _parser_of(command)
        summary = (parser.description or command).replace("\n", " ").partition(". ")[0]
        commands.add_parser(command, parents=[parser], add_help=False, help=summary)
    print(shtab.complete(whole, shell))
    return 0
