"""Every example in the README and the manual is run, on the demo site.

- A block with `title=NAME` is a file.
- A `console` block is commands and what they print, in which … stands for anything.
- A `pipet` block without a title must pass `check`. A `jsonl` block after it is its records, less their `_url`.
- A `python` block with `run` after its language is run.
- Each line of an `sh` block is run or checked by a test that takes it with `documented`.
- A table that ends in the columns Page, Line and Gives has a one-line spec in each row.
- A comment `<!-- edit FILE: OLD -> NEW -->` does what the text beside it asks the reader to do.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import pairwise

import pytest
from cluster import documented
from conftest import ROOT
from editing import Person, chromium, serving
from pictures import pick_the_columns

import declarative
from declarative.base.limits import Limits
from declarative.cli import edit, history, init, mcp, project, repair, report, run, submit
from declarative.extraction.filters import FILTERS
from specs import demo

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
DEMO_ADDRESS = "127.0.0.1:8765"
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
BLOCK_OR_EDIT = re.compile(rf"{BLOCK.pattern}|^<!-- edit (\S+): ([^\n]+) -> ([^\n]+) -->", BLOCK.flags)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
EXAMPLE_TABLE = re.compile(r"\| Page \| Line \| Gives \|\n.*\n((?:\|.*\n)+)")


def text_of(page):
    return page.read_text("utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def cells_of(row):
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", row)[1:-1]]


def pages_with_examples():
    for page in PAGES:
        text = text_of(page)
        if re.search(r"^```(console|pipet|python run)", text, re.MULTILINE):
            marks = [pytest.mark.browser] if "```console browser" in text else []
            yield pytest.param(text, id=name_of(page), marks=marks)


def comparable(text):
    """A table's rule is as long as its URLs, and so depends on the port."""
    lines = [line.rstrip() for line in text.strip("\r\n").split("\n")]
    return re.sub("─+", "─", "\n".join(lines))


def fits(printed, output):
    return re.fullmatch(re.escape(comparable(printed)).replace("…", ".*"), comparable(output))


class Reader:
    """Someone who follows a page, in a copy of the clone."""

    def __init__(self, cli, address, browser_options):
        self.cli = cli
        self.address = address
        self.options = ["--set", "DECLARATIVE_RETRY_PAUSE=0.001", *browser_options]
        self.env = {"COLUMNS": "100"}
        self.spec = None

    def follow(self, kind, info, body):
        name = info.partition("title=")[2]
        if name:
            for original in (ROOT / name, ROOT / "specs" / name):
                assert not original.exists() or body in (text_of(original), text_of(original).partition("\n")[2])
        body = body.replace(DEMO_ADDRESS, self.address)
        if name:
            self.cli.write(name, body)
        elif kind == "pipet":
            self.spec = body
            done = self.cli("check", self.cli.write("example.pipet", body))
            assert done.status == 0, done
        elif kind == "jsonl":
            self.compare_records(body)
        elif (kind, info) == ("python", " run"):
            done = self.cli("-c", body, program=sys.executable)
            assert done.status == 0, done
        elif kind == "console":
            for command, printed in COMMAND.findall(body):
                self.type(command.removeprefix("uv run --python 3.11 --no-dev "), printed)

    def compare_records(self, body):
        records = declarative.run(self.spec, jsonl=True)
        for record in records:
            del record["_url"]
        assert records == [json.loads(line) for line in body.splitlines()]

    def type(self, command, printed):
        if command.startswith("export "):
            name, _, value = command.removeprefix("export ").partition("=")
            self.env[name] = value
            return
        done = self.execute(command)
        # A terminal shows the two streams in the order in which they are written.
        assert fits(printed, done.out + done.err) or fits(printed, done.err + done.out), (command, done.out, done.err)
        assert (done.status == 1) == ("error: " in printed), done
        assert done.status in (0, 1) or "^^^" in printed, done

    def execute(self, command):
        """A command of ours is forked from the warm server, which is much quicker than a shell."""
        command, _, target = command.partition(" > ")
        program, *arguments = shlex.split(command)
        if program == "declarative":
            done = self.cli(*arguments, *self.options, env=self.env)
        elif program == "scrapy":
            done = self.cli(*arguments, program=program, env=self.env)
        else:
            done = self.cli("-c", command, program="bash", env=self.env)
        if target:
            self.cli.write(target, done.out)
            done.out = ""
        return done


@pytest.mark.parametrize("text", list(pages_with_examples()))
def test_examples(text, cli, browser_options, monkeypatch):
    shutil.copytree(ROOT / "specs", cli.folder / "specs")
    shutil.copy(ROOT / "scrapy.cfg", cli.folder)
    monkeypatch.setattr(demo, "FILES", cli.folder / "specs" / "site")
    with demo.running() as site:
        for spec in (cli.folder / "specs").glob("*.*"):
            spec.write_text(text_of(spec).replace(DEMO_ADDRESS, site.address), "utf-8")
        reader = Reader(cli, site.address, browser_options)
        for kind, info, body, edited, old, new in BLOCK_OR_EDIT.findall(text):
            if edited:
                assert old in cli.read(edited)
                cli.write(edited, cli.read(edited).replace(old, new))
            else:
                reader.follow(kind, info, body)


@pytest.mark.browser
def test_the_tutorials_clicks_write_its_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with demo.running() as site, serving(f"{site.url}/index.html") as editor, chromium() as browser:
        page = browser.new_page()
        page.goto(editor.url)
        person = Person(page)
        pick_the_columns(person)
        person.press("Save")
        page.get_by_label("File name").fill("my-teas.pipet")
        page.keyboard.press("Enter")
        page.get_by_text("my-teas.pipet · saved").wait_for()
        person.press("Run")
        page.get_by_role("link", name="Excel").wait_for()
        person.press("Watch…")
        page.locator("select[name=key]").select_option("sku")
        person.press("Add the job")
        page.get_by_text("declarative watch.toml --forever").wait_for()
    blocks = BLOCK.findall(text_of(DOCS / "tutorial.md").replace(DEMO_ADDRESS, site.address))
    # The first form of each file, before the reader edits it.
    shown = {info.partition("title=")[2]: body for _, info, body in reversed(blocks) if "title=" in info}
    assert shown == {name: text_of(tmp_path / name) for name in ("my-teas.pipet", "watch.toml")}


def test_the_settings_for_an_agent_are_a_command_of_ours():
    (settings,) = [body for kind, _, body in BLOCK.findall(text_of(DOCS / "how-to/agents.md")) if kind == "json"]
    server = json.loads(settings)["mcpServers"]["declarative"]
    assert (server["command"], server["args"][0]) == ("declarative", "mcp")
    assert mcp.make_parser().parse_args(server["args"][1:]).root == server["args"][-1]


def test_every_shell_example_is_taken_by_a_test():
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").glob("test_*.py"))
    starts = [start for _, start in re.findall(r"""documented\((["'])(.+?)\1""", tests)]
    # These are taken through a parameter, and the benchmarks are run by hand.
    starts += ["pip install ", "uv run python tests/bench/", "uv run --with "]
    blocks = [body for page in PAGES for kind, _, body in BLOCK.findall(text_of(page)) if kind == "sh"]
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    assert [line for line in lines if not line.startswith(tuple(starts))] == []


def test_the_tutorials_first_command_opens_the_editor_on_the_demo_site():
    _, _, *arguments = documented("declarative edit ").split()
    assert edit.make_parser().parse_args(arguments).target == f"http://{DEMO_ADDRESS}/index.html"


def succeeds(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done
    return done


def test_the_docker_commands_fit_the_dockerfile():
    build, start = documented("docker build ").split(), documented("docker run ").split()
    recipe = text_of(ROOT / build[build.index("-f") + 1])
    assert start[-1] == build[build.index("-t") + 1]
    port, volume = (start[start.index(option) + 1].rpartition(":")[2] for option in ("-p", "-v"))
    assert f"\nEXPOSE {port}\n" in recipe and f"\nVOLUME {volume}\n" in recipe
    assert f"http_port = {port}\n" in text_of(ROOT / "deploy/scrapyd.conf")
    variables = {word for option, word in pairwise(start) if option == "-e"}
    assert variables == set(re.findall(r"SCRAPYD_(?:USERNAME|PASSWORD)", text_of(ROOT / "deploy/start-scrapyd")))
    if shutil.which("docker"):  # with --help, the client only parses the options, and needs no engine
        for command in (build, start):
            succeeds(*command[:-1], "--help")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_service_and_its_commands(tmp_path):
    enable = documented("systemctl --user enable --now ").split()
    units = tmp_path / "etc/systemd/user"
    for folder in (units, tmp_path / ".local/bin"):
        folder.mkdir(parents=True)
    unit = shutil.copy(ROOT / f"deploy/{enable[-1]}.service", units)
    (tmp_path / ".local/bin/declarative").symlink_to(shutil.which("declarative"))
    env = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "PATH": os.environ["PATH"]}
    # An unknown key is only a message, which names the file.
    assert enable[-1] not in succeeds("systemd-analyze", "--user", "verify", unit, env=env).stderr
    # Below a --root, it only makes the links, and asks no running systemd.
    succeeds("systemctl", f"--root={tmp_path}", "--global", "enable", enable[-1], env=env)
    assert (units / f"default.target.wants/{enable[-1]}.service").is_symlink()
    program, verb = documented("loginctl ").split()
    assert f" {verb} " in succeeds(program, "--help", env=env).stdout


def table_examples():
    for page in PAGES:
        for table in EXAMPLE_TABLE.findall(text_of(page)):
            for row in table.splitlines():
                markup, line, gives = (cell.strip("`") for cell in cells_of(row)[-3:])
                yield pytest.param(markup, line, gives, id=f"{page.stem}: {line} on {markup}")


@pytest.mark.parametrize(("markup", "line", "gives"), list(table_examples()))
def test_examples_in_tables(markup, line, gives):
    url = "https://shop.example/"
    spec = f"curl {url}\n{line}\n"
    if gives.startswith("fails"):
        with pytest.raises(declarative.RunFailed):
            declarative.extract(spec, markup, url)
    else:
        assert list(declarative.extract(spec, markup, url).values()) == [json.loads(gives)]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", text_of(page)))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (page.parent / path) if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readme_leads_to_every_page():
    readme = text_of(ROOT / "README.md")
    assert [name_of(page) for page in PAGES[1:] if f"({name_of(page)}" not in readme] == []


@pytest.mark.parametrize(
    ("command", "pages"),
    [
        (run, ["command-line.md"]),
        (init, ["init.md", "command-line.md"]),
        (repair, ["init.md", "command-line.md"]),
        (submit, ["deploying.md", "command-line.md"]),
        (project, ["projects.md", "command-line.md"]),
        (history, ["history.md", "command-line.md"]),
        (report, ["history.md", "command-line.md"]),
        (edit, ["editor.md", "command-line.md"]),
        (mcp, ["how-to/agents.md", "command-line.md"]),
    ],
    ids=["run", "init", "repair", "submit", "project", "history", "report", "edit", "mcp"],
)
def test_every_option_is_in_the_manual(command, pages):
    options = re.findall(r"(?<![\w-])--[a-z][\w-]*", command.make_parser().format_help())
    manual = "".join(text_of(DOCS / page) for page in pages)
    assert [option for option in options if f"`{option}" not in manual] == []


def test_every_limit_and_filter_is_in_the_manual():
    limits = text_of(DOCS / "trust.md")
    assert [name for name in Limits.__struct_fields__ if f"`DECLARATIVE_{name.upper()}`" not in limits] == []
    filters = text_of(DOCS / "filters.md") + text_of(DOCS / "plan.md")
    assert [name for name in FILTERS if f"@{name}" not in filters and f"`{name}`" not in filters] == []


def test_the_changelog_starts_with_this_version():
    assert re.findall(r"^## (.*)", text_of(ROOT / "CHANGELOG.md"), re.MULTILINE)[0] == declarative.__version__


def test_the_crontab_line_sends_a_price_drop(cli, site):
    setting, line = (ROOT / "deploy/crontab").read_text().splitlines()[-2:]
    assert f"{setting}\n{line}\n" in text_of(DOCS / "how-to/projects.md")
    command = line.partition("~/.local/bin/")[2]
    service = (ROOT / "deploy/declarative-project.service").read_text()
    assert f"/{command.replace('--due >/dev/null', '--forever')}\n" in service
    site.routes = {"/": ["<li><b>A</b><i>2</i>", "<li><b>A</b><i>1</i>"], "/hook": "ok"}
    cli.write("prices.pipet", f"curl {site.url}\nrows: li\n  sku: b\n  price: i | @number\n")
    cli.write("project.toml", (ROOT / "deploy/project.toml").read_text().replace('"1h"', '"0.001s"'))
    for _ in range(2):
        assert cli("-c", command, program="sh", env={"NOTIFY_URL": f"json://{site.address}/hook"}).status == 0
    assert ["~ A  price: 2" in request["body"] for request in site.asked("/hook")] == [True]
    assert "−50%" in cli.read("report.html")
