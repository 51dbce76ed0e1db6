"""The `--on-change` command, to which the output is data and never part of the command's text."""

import asyncio
import re
import subprocess
import tempfile

from declarative.base.errors import Failure, UsageError
from declarative.extraction.shell import kill_group

_VARIABLE = "DECLARATIVE_OUTPUT"
_REFERENCE = f"${{{_VARIABLE}}}"
_DOCUMENT = "<<"
# A reference that gives one word, for each kind of quotes that it may stand in.
_QUOTED = {'"': _REFERENCE, _DOCUMENT: _REFERENCE, "'": f"'\"{_REFERENCE}\"'", "$'": f"'\"{_REFERENCE}\"$'"}
_TOKEN = re.compile(r"\{\}|\$[('{]|<<<|.", re.DOTALL)
_COMMENT = re.compile(r"(?<![^\s;&|(])#.*")
_DOCUMENT_START = re.compile(r"""<<(?P<tabs>-?)[ \t]*(?P<quote>['"\\]?)(?P<word>[^\W\d][\w.-]*)['"]?""")


def _document(command: str, at: int, start: re.Match[str]) -> tuple[str, int]:
    """The here-document at an index, and the index after it."""
    indent = "\t*" if start["tabs"] else ""
    found = re.compile(rf"^{indent}{re.escape(start['word'])}$\n?", re.MULTILINE).search(command, at)
    text = command[at : found.end() if found else len(command)]
    if start["quote"] and "{}" in text:
        raise UsageError("--on-change: {} cannot stand in a here-document whose word is quoted; take the quotes away")
    return with_variable(text, _DOCUMENT), at + len(text)


def with_variable(command: str, within: str = "") -> str:
    """The command with each `{}` as a reference to the variable, quoted to suit its place. Raises UsageError."""
    pieces, open_quotes, escaped, at = [], [within], False, 0
    documents: list[re.Match[str]] = []
    while found := _TOKEN.match(command, at):
        inside, token, at = open_quotes[-1], found[0], found.end()
        is_bare = inside not in _QUOTED
        if escaped:
            escaped = False
        elif token == "{}":
            token = _QUOTED.get(inside, f'"{_REFERENCE}"')
        elif token == "\\" and inside != "'":
            escaped = True
        elif inside in ("'", "$'"):
            if token.endswith("'"):
                open_quotes.pop()
        elif (inside, token) in (('"', '"'), ("`", "`"), ("$(", ")"), ("(", ")")):
            open_quotes.pop()
        elif token in ("$(", "`") or (is_bare and token in ('"', "'", "$'", "(")):
            open_quotes.append(token)
        elif is_bare and (
            whole := _COMMENT.match(command, found.start()) or _DOCUMENT_START.match(command, found.start())
        ):
            documents += [whole] * (token == "<")
            token, at = whole[0], whole.end()
        while is_bare and found[0] == "\n" and documents:
            text, at = _document(command, at, documents.pop(0))
            token += text
        pieces.append(token)
    return "".join(pieces)


async def run_on_change(command: str, output: str, seconds: float) -> None:
    """Run what `with_variable` gave. Raises Failure."""
    try:
        # Read from a file, since the environment takes at most 128 KiB in one variable.
        with tempfile.TemporaryFile() as file:
            file.write(output.replace("\0", "").encode(errors="replace"))
            file.seek(0)
            script = f"IFS= read -r -d '' {_VARIABLE}; {command}"
            process = subprocess.Popen([b"bash", b"-c", script.encode()], stdin=file, start_new_session=True)
    except (OSError, ValueError) as error:
        raise Failure(f"--on-change: cannot run the command: {error}") from None
    try:
        status = await asyncio.to_thread(process.wait, seconds)
    except subprocess.TimeoutExpired:
        raise Failure(f"--on-change: the command took more than {seconds:g} s (DECLARATIVE_COMMAND_TIMEOUT)") from None
    finally:
        if process.returncode is None:
            kill_group(process)
    if status:
        raise Failure(f"--on-change: the command failed with status {status}, so the same news will come again")
