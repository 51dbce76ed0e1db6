"""Installed into an empty environment, the project runs away from its checkout."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from urllib.request import urlopen

import pytest
from cluster import ROOT, documented

from declarative import __version__

pytestmark = [
    pytest.mark.xdist_group("install"),
    pytest.mark.skipif(not shutil.which("uv") and not os.environ.get("CI"), reason="uv is not on PATH"),
]


def shell(command, folder, **env):
    done = subprocess.run(command, shell=True, cwd=folder, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the project as it is now, committed or not, with its wheel in dist/."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("declarative", "docs", "specs"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "scrapy.cfg", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    shell("git init -q && git add . && git -c user.name=t -c user.email=t@example.org commit -qm project", folder)
    shell(f"uv build --wheel --python {sys.executable}", folder)
    return folder


def test_the_wheel_holds_the_package_and_nothing_else(source):
    names = zipfile.ZipFile(next(source.glob("dist/*.whl"))).namelist()
    package = {str(path.relative_to(source)) for path in (source / "declarative").rglob("*") if path.is_file()}
    assert {name for name in names if ".dist-info/" not in name} == package | {"declarative/mcp/summary.md"}
    assert {"declarative/py.typed", "declarative/crawl/browser/scrape.js"} <= package


def files_in(package):
    return {path.relative_to(package): path.read_bytes() for path in package.rglob("*.*") if path.suffix != ".pyc"}


@pytest.fixture(scope="module")
def tool(source, tmp_path_factory):
    """The folder into which the manual's first command has installed the project."""
    folder = tmp_path_factory.mktemp("tool")
    command = documented("uv tool install")
    assert "--python 3.11 " in command
    # The tests' own Python, so that none is downloaded.
    command = command.replace("--python 3.11", f"--no-compile-bytecode --python {sys.executable}")
    shell(command, source, UV_TOOL_DIR=str(folder), UV_TOOL_BIN_DIR=str(folder / "bin"))
    return folder


@pytest.mark.parametrize(
    "install",
    ["pip install .", "pip install dist/", 'pip install "scrapy-declarative @'],
    ids=["folder", "wheel", "git"],
)
def test_each_way_of_installing_gives_the_same_package(source, tool, tmp_path, install):
    options = f"--no-deps --no-compile-bytecode --python {sys.executable} --target {tmp_path}"
    shell(f"uv {documented(install)} {options}", source, REPOSITORY=source.as_uri())
    (packages,) = tool.glob("*/lib/*/site-packages")
    assert files_in(tmp_path / "declarative") == files_in(packages / "declarative")
    for name in ("METADATA", "entry_points.txt"):
        (ours,), (tools,) = (folder.glob(f"scrapy_declarative-*/{name}") for folder in (tmp_path, packages))
        assert ours.read_text() == tools.read_text()


def test_the_files_that_the_dockerfile_copies_build_the_same_wheel(source, tmp_path):
    recipe, context = ((ROOT / "deploy" / name).read_text() for name in ("Dockerfile", "Dockerfile.dockerignore"))
    admitted = re.findall(r"^!(.*)", context, re.MULTILINE)
    for line in re.findall(r"^COPY (.*)", recipe, re.MULTILINE):
        *names, target = line.split()
        for name in names:
            assert name in admitted or name.partition("/")[0] in admitted
            place = tmp_path / target.lstrip("/")
            if (ROOT / name).is_dir():
                shutil.copytree(source / name, place)
            else:
                place.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, place)
    shell(f"uv build --wheel --python {sys.executable}", tmp_path / "src")
    ours, usual = (zipfile.ZipFile(next(folder.glob("dist/*.whl"))) for folder in (tmp_path / "src", source))
    assert ours.namelist() == usual.namelist()
    assert os.access(tmp_path / re.search(r'^CMD \["/([^"]+)', recipe, re.MULTILINE)[1], os.X_OK)


def test_the_demo_site_starts_with_nothing_installed(cli, source):
    program, *arguments = documented("uv run --no-project").split()
    env = {"VIRTUAL_ENV": "", "PYTHONPATH": "", "UV_PYTHON": os.path.realpath(sys.executable)}
    demo = cli.start(*arguments, 0, program=program, cwd=source, env=env)
    try:
        with urlopen(demo.stdout.readline().split()[-1].decode()) as reply:
            assert reply.read() == (ROOT / "specs/site/tour.html").read_bytes()
    finally:
        demo.terminate()  # which uv passes on, as it cannot a kill
        demo.wait()


def test_an_installed_copy_runs_in_another_folder(cli, site, tool):
    (venv,) = tool.glob("scrapy*")
    cli.env = {name: value for name, value in cli.env.items() if name not in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")}
    cli.env["PATH"] = f"{tool}/bin:{venv}/bin:{os.defpath}"
    code = "import declarative.cluster.submission as module; print(module.__file__)"
    assert cli("-c", code, program="python").out.startswith(str(venv))
    assert cli("-c", documented("declarative --version"), program="sh").out == f"declarative {__version__}\n"

    site.routes = {"/": '<p><a href="/green">Green</a></p>', "/green": "<i>€ 4,50</i>"}
    cli.write("shop.pipet", f"curl {site.url}/\nteas: p\n  name: a\n  >> a\n    price: i | @number\n")
    direct = cli("shop.pipet", "-O", "direct.csv", cold=True)
    by_scrapy = cli("-c", documented("SCRAPY_SETTINGS_MODULE="), program="sh")
    assert [(done.status, done.err) for done in (direct, by_scrapy)] == [(0, "")] * 2
    assert cli.read("direct.csv") == cli.read("products.csv") == f"name,price,_url\nGreen,4.5,{site.url}/\n"

    editor = cli.start("edit", "--no-open")
    address = editor.stdout.readline().decode().strip()
    for name in ("", "main.js", "layout.css"):
        with urlopen(address + name) as reply:
            assert reply.read() == (ROOT / "declarative/editor/static" / (name or "index.html")).read_bytes()
