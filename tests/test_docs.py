"""Every example in the README and the manual is run, on the demo site.

A block with `title=NAME` is a file. A `console` block is commands and what they print, in which … stands for anything.
"""

import re
import shutil
import sys

import pytest
from conftest import ROOT
from loopback import Site

from declarative.base.limits import Limits
from declarative.cli.run import make_parser

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def pages_with_examples():
    for page in PAGES:
        text = page.read_text("utf-8")
        if "```console" in text or page.name == "python.md":
            yield pytest.param(text, id=page.name, marks=[pytest.mark.browser] * ("```console browser" in text))


def trimmed(text):
    return "\n".join(line.rstrip() for line in text.strip("\r\n").split("\n"))


@pytest.mark.parametrize("text", list(pages_with_examples()))
def test_examples(text, cli):
    shutil.copytree(ROOT / "specs", cli.folder / "specs")
    shutil.copy(ROOT / "scrapy.cfg", cli.folder)
    with Site(folder=ROOT / "specs" / "site") as site:
        for spec in (cli.folder / "specs").glob("teas*"):
            spec.write_text(spec.read_text().replace("127.0.0.1:8765", site.address))
        for kind, info, body in BLOCK.findall(text):
            if name := info.partition("title=")[2]:
                for original in (ROOT / name, ROOT / "specs" / name):
                    assert not original.exists() or original.read_text() == body
            body = body.replace("127.0.0.1:8765", site.address)
            if name:
                cli.write(name, body)
            elif kind == "python":
                done = cli("-c", body, program=sys.executable)
                assert done.status == 0, done
            for command, printed in re.findall(
                r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", body * (kind == "console"), re.MULTILINE
            ):
                script = f"{{ {command.removeprefix('uv run --no-dev ')}; }} 2>&1"
                done = cli("-c", script, program="bash", env={"COLUMNS": "80"})
                assert re.fullmatch(re.escape(trimmed(printed)).replace("…", ".*"), trimmed(done.out)), done.out
                assert done.status == ("error: " in printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (page.parent / path) if path else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_every_option_and_limit_is_in_the_manual():
    options = re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", make_parser().format_help())
    manual = (ROOT / "docs/command-line.md").read_text("utf-8")
    assert [option for option in options if f"`{option}" not in manual] == []
    limits = (ROOT / "docs/trust.md").read_text("utf-8")
    assert [name for name in Limits.__struct_fields__ if f"`DECLARATIVE_{name.upper()}`" not in limits] == []


def test_the_crontab_line_sends_a_price_drop(cli, site):
    setting, line = (ROOT / "deploy/crontab").read_text().splitlines()[-2:]
    assert f"{setting}\n{line}\n" in (ROOT / "docs/watching.md").read_text("utf-8")
    command = line.partition("~/.local/bin/")[2]
    assert f"/{command.removesuffix(' >/dev/null')}\n" in (ROOT / "deploy/declarative-watch.service").read_text()
    site.routes = {"/": ["<li><b>A</b><i>2</i>", "<li><b>A</b><i>1</i>"], "/hook": "ok"}
    cli.write("prices.pipet", f"curl {site.url}\nrows: li\n  sku: b\n  price: i | @number\n")
    for _ in range(2):
        assert cli("-c", command, program="sh", env={"NOTIFY_URL": f"json://{site.address}/hook"}).status == 0
    assert ["~ A  price: 2" in request["body"] for request in site.asked("/hook")] == [True]
