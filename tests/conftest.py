import compileall
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from loopback import Site
from mail import Inbox
from processes import until
from warm import WarmServer

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
# Python and its libraries read these as they start, so a fork would not see them.
READ_AT_START = ("PYTHON", "LC_", "LANG")
START_ENV = dict(os.environ)


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
    return os.environ.get("DECLARATIVE_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


def pytest_configure(config):
    config.addinivalue_line("markers", "browser: needs Chromium")
    # A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not hasattr(config, "workerinput"):
        # Under PYTHONDONTWRITEBYTECODE, each cold run would compile the package again.
        compileall.compile_dir(ROOT / "declarative", quiet=1)
    os.environ.update(
        PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}",
        no_proxy="127.0.0.1,localhost",
        # Each run in a browser starts Playwright's driver.
        NODE_COMPILE_CACHE=str(ROOT / ".pytest_cache" / "node"),
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ACCESS_KEY_ID="dummy",
        AWS_SECRET_ACCESS_KEY="dummy-secret",
        AWS_DEFAULT_REGION="us-east-1",
    )


def pytest_runtest_setup(item):
    if item.get_closest_marker("browser") and not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")


class Done:
    """A finished command. None may end in a traceback."""

    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err
        assert "Traceback (most recent call last)" not in err, err

    def __repr__(self):
        return f"Done(status={self.status}, out={self.out[:500]!r}, err={self.err[-1500:]!r})"

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def records(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


class Cli:
    """Runs the real commands in a scratch folder that has a state folder of its own."""

    def __init__(self, folder, warm_servers):
        self.folder = folder
        self._warm_servers = warm_servers
        self.env = os.environ | {"XDG_STATE_HOME": str(folder / ".state")}
        self._started = []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def read(self, name):
        return (self.folder / name).read_text("utf-8")

    def start(self, *args, program="declarative", env=None, **options):
        """A process that is killed when the test ends."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.folder}
        command = [program, *map(str, args)]
        process = subprocess.Popen(command, env=self.env | (env or {}), **(pipes | options))
        self._started.append(process)
        return process

    def finish(self, process, stdin="", timeout=90):
        out, err = process.communicate(stdin.encode(), timeout)
        return Done(process.returncode, (out or b"").decode(errors="replace"), (err or b"").decode(errors="replace"))

    def __call__(
        self, *args, program="declarative", stdin="", env=None, timeout=90, cold=False, signal_when=None, **options
    ):
        """Run a command to its end. It is forked from a warm server, unless it is `cold` or has options of Popen."""
        whole_env = self.env | (env or {})
        changed = [name for name in {*whole_env, *START_ENV} if whole_env.get(name) != START_ENV.get(name)]
        can_fork = program in ("declarative", "scrapy") and not any(name.startswith(READ_AT_START) for name in changed)
        if cold or options or not can_fork:
            assert not signal_when
            return self.finish(self.start(*args, program=program, env=env, **options), stdin, timeout)

        command = [str(BIN / program), *map(str, args)]
        whole_env = {name: str(value) for name, value in whole_env.items()}
        server = self._warm_servers.pop() if self._warm_servers else WarmServer()
        try:
            status, out, err = server.run(
                command, cwd=self.folder, env=whole_env, stdin=stdin.encode(), timeout=timeout, signal_when=signal_when
            )
        finally:
            self._warm_servers.append(server)
        return Done(status, out.decode(errors="replace"), err.decode(errors="replace"))

    def scrapy(self, *args, env=None, **options):
        """`scrapy crawl declarative`, outside any project."""
        env = {"SCRAPY_SETTINGS_MODULE": "declarative.settings"} | (env or {})
        return self("crawl", "declarative", *args, program="scrapy", env=env, **options)

    def close(self):
        for process in self._started:
            with process:
                process.kill()


@pytest.fixture(scope="session")
def warm_servers():
    """The idle ones. A test that runs commands side by side adds more."""
    idle = []
    yield idle
    for server in idle:
        server.close()


@pytest.fixture
def cli(tmp_path, warm_servers):
    runner = Cli(tmp_path, warm_servers)
    yield runner
    runner.close()


@pytest.fixture(scope="session")
def shared_chromium(tmp_path_factory):
    """The options with which a run uses one Chromium that stays open. Each run has contexts of its own in it."""
    from declarative.crawl.browser.launch import FLAGS

    profile = tmp_path_factory.mktemp("chromium")
    # Chromium's build without windows opens a context in less than half the time.
    program = shutil.which("chromium-headless-shell") or find_chromium()
    command = [program, *FLAGS, "--headless", "--remote-debugging-port=0", f"--user-data-dir={profile}"]
    if os.geteuid() == 0:
        command.append("--no-sandbox")
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, process_group=0, **silent) as chromium:
        try:
            port_file = profile / "DevToolsActivePort"
            port, *_ = until(lambda: port_file.exists() and port_file.read_text().split())
            yield ["--set", f"PLAYWRIGHT_CDP_URL=http://127.0.0.1:{port}"]
        finally:
            # The program may be a script that has started the browser.
            os.killpg(chromium.pid, signal.SIGTERM)


@pytest.fixture
def browser_options(request):
    """Those of the shared Chromium in a test that is marked `browser`, and otherwise none."""
    if request.node.get_closest_marker("browser"):
        return request.getfixturevalue("shared_chromium")
    return []


@pytest.fixture
def sites():
    """Makes further sites, each on a port and so an origin of its own."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(Site(*args, **options))


@pytest.fixture
def site(sites):
    return sites()


@pytest.fixture
def inbox():
    with Inbox() as server:
        yield server


@pytest.fixture
def posts(cli, site):
    """A spec for a listing of posts, whose links `blog.links` writes."""
    site.routes = {f"/p{n}": f"<h1>{n}</h1>" for n in range(60)}
    return cli.write("s.pipet", f"curl {site.url}/\nposts: li\n  >> a\n    title: h1\n")
