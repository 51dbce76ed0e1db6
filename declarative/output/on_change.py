"""The `--on-change` command, to which the output is data and never part of the command's text."""

import asyncio
import re
import subprocess
import tempfile

from declarative.extraction.shell import kill_group
from declarative.tree.errors import Failure

_VARIABLE = "DECLARATIVE_OUTPUT"
_TOKEN = re.compile(r"\{\}|\$[('{]|.", re.DOTALL)


def with_variable(command: str) -> str:
    """The command with each `{}` as a reference to the variable, quoted to suit the quotes that it stands in."""
    pieces, open_quotes, escaped = [], [""], False
    for token in _TOKEN.findall(command):
        inside = open_quotes[-1]
        if escaped:
            escaped = False
        elif token == "{}":
            reference = f"${{{_VARIABLE}}}"
            token = {'"': reference, "'": f"'\"{reference}\"'", "$'": f"'\"{reference}\"$'"}.get(
                inside, f'"{reference}"'
            )
        elif token == "\\" and inside != "'":
            escaped = True
        elif inside in ("'", "$'"):
            if token.endswith("'"):
                open_quotes.pop()
        elif (inside, token) in (('"', '"'), ("`", "`"), ("$(", ")"), ("(", ")")):
            open_quotes.pop()
        elif token in ("$(", "`", '"') or (inside != '"' and token in ("'", "$'", "(")):
            open_quotes.append(token)
        pieces.append(token)
    return "".join(pieces)


async def run_on_change(command: str, output: str, seconds: float) -> None:
    """Raises Failure."""
    try:
        # Read from a file, since the environment takes at most 128 KiB in one variable.
        with tempfile.TemporaryFile() as file:
            file.write(output.replace("\0", "").encode(errors="replace"))
            file.seek(0)
            script = f"IFS= read -r -d '' {_VARIABLE}; {with_variable(command)}"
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
