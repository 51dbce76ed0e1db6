"""Real Scrapyd servers on loopback, and a copy of the project to deploy to them."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import requests
from processes import until

ROOT = Path(__file__).parent.parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def documented(start):
    """The line of an example in the manual that starts so, with its continuation lines."""
    pages = [ROOT / "docs/deploying.md", *sorted((ROOT / "docs").rglob("*.md"))]
    manual = "\n".join(page.read_text("utf-8") for page in pages).replace("\\\n", "")
    return re.search(rf"^{re.escape(start)}.*", manual, re.MULTILINE)[0]


class Scrapyd:
    """Started by deploy/start-scrapyd, in a process group of its own so that its jobs end with it."""

    def __init__(self, folder, password=None, env=None):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.auth = ("scraper", password) if password else None
        self.to = self.url.replace("//", f"//scraper:{password}@") if password else self.url
        login = {"SCRAPYD_USERNAME": "scraper", "SCRAPYD_PASSWORD": password} if password else {}
        self._env = os.environ | {"SCRAPYD_HTTP_PORT": str(self.port)} | login | (env or {})
        folder.mkdir(parents=True, exist_ok=True)
        self.start()

    def start(self):
        with (self.folder / "server.log").open("ab") as log:
            command = [ROOT / "deploy/start-scrapyd", self.folder]
            self._process = subprocess.Popen(command, env=self._env, stdout=log, stderr=log, start_new_session=True)

    def wait(self):
        def answers():
            assert self._process.poll() is None, (self.folder / "server.log").read_text()
            with suppress(requests.ConnectionError):
                return self.get("daemonstatus.json").ok

        until(answers)

    def kill(self):
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def get(self, path, **params):
        return requests.get(f"{self.url}/{path}", params, auth=self.auth, timeout=60)

    def post(self, name, **data):
        data = {"project": "declarative", **data}
        return requests.post(f"{self.url}/{name}.json", data, auth=self.auth, timeout=60).json()

    def jobs(self, state):
        return self.get("listjobs.json").json()[state]

    def outcome(self, job):
        """The text of a job's items, or None, and of its log, once it has ended."""
        listed = until(lambda: next((each for each in self.jobs("finished") if each["id"] == job), None))
        path = f"declarative/{listed['spider']}/{job}"
        items = self.get(f"items/{path}.jl")
        return items.content.decode() if items.ok else None, self.get(f"logs/{path}.log").text

    def run(self, **arguments):
        answer = self.post("schedule", **arguments)
        assert answer["status"] == "ok", answer
        return self.outcome(answer["jobid"])


def copy_project(folder, servers):
    """The checkout's project files without its specs. The first server is the default target."""
    (folder / "specs").mkdir(parents=True)
    for name in ("setup.py", "pyproject.toml", "specs/__init__.py", "specs/settings.py"):
        shutil.copy(ROOT / name, folder / name)
    config = (ROOT / "scrapy.cfg").read_text().replace("http://127.0.0.1:6800", servers[0].url)
    for number, server in enumerate(servers[1:], 2):
        login = "username = {}\npassword = {}\n".format(*server.auth) if server.auth else ""
        config += f"\n[deploy:server{number}]\nurl = {server.url}/\n{login}"
    (folder / "scrapy.cfg").write_text(config)
    return folder


def deploy(project, *arguments):
    done = subprocess.run(["scrapyd-deploy", *arguments], cwd=project, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0 and '"status": "ok"' in done.stdout and '"error"' not in done.stdout, done
