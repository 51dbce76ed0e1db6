"""One Scrapyd server, through its HTTP API."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import requests

from declarative.base.errors import Failure, UsageError

SPIDER = "declarative"
_CHUNK = 1 << 16
_DOWNLOAD_TRIES = 3
_LOGGED_ERROR = re.compile(r"^\S+ \S+ \[[\w.]+\] (?:ERROR|CRITICAL): (.*?)(?=^\S+ \S+ \[[\w.]+\] |\Z)", re.M | re.S)


class Unreachable(Failure):
    """The server gave no usable answer, and may yet give one."""


class Refusal(Failure):
    """The server will run no shard of this crawl."""


def _reason(error: BaseException) -> str:
    """The innermost cause, without the layers of the HTTP library."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(getattr(error, "strerror", None) or error)


class Server:
    """`url` holds no password. `heard` is when the server last answered, by the monotonic clock.

    Methods raise Unreachable or Refusal.
    """

    def __init__(self, written: str, project: str, timeout: float) -> None:
        # Split by hand, so that a password with a bare "/" or "#" cannot end up in the part that is shown.
        scheme, _, rest = written.partition("://")
        login, _, address = rest.rpartition("@")
        self.url = f"{scheme}://{address.rstrip('/')}"
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"[?#\s]", address):
            raise UsageError("--to is written http://HOST:PORT or https://…, with USER:PASSWORD@ before HOST if needed")
        self.project = project
        self.timeout = timeout
        self.heard = time.monotonic()
        self._downloads: Counter[str] = Counter()
        self._session = requests.Session()
        if login:
            user, _, password = login.partition(":")
            self._session.auth = (unquote(user).encode(), unquote(password).encode())  # type: ignore[assignment]

    @contextmanager
    def _request(self, method: str, path: str, **options: Any) -> Iterator[requests.Response]:
        try:
            with self._session.request(
                method, f"{self.url}/{path}", timeout=self.timeout, allow_redirects=False, stream=True, **options
            ) as response:
                if response.status_code in (401, 403):
                    raise Refusal("it needs the right user and password, in the URL or in ~/.netrc")
                if response.status_code >= 500:
                    raise Unreachable(f"HTTP status {response.status_code}")
                yield response
        except requests.RequestException as error:
            raise Unreachable(_reason(error)) from None

    def _call(self, method: str, name: str, **options: Any) -> dict[str, Any]:
        with self._request(method, f"{name}.json", **options) as response:
            try:
                answer = response.json()
            except requests.JSONDecodeError:
                answer = None
        if not isinstance(answer, dict) or "status" not in answer:
            raise Refusal(f"it does not answer as Scrapyd 1.5 or later does (HTTP status {response.status_code})")
        if answer["status"] != "ok":
            # A broken egg is answered with a traceback, whose last line says what is wrong.
            message = str(answer.get("message")).strip().rpartition("\n")[2]
            raise Refusal(message + "; deploy the project with scrapyd-deploy" * message.endswith("' not found"))
        return answer

    def _file(self, folder: str, name: str) -> str:
        return f"{folder}/{quote(self.project, safe='')}/{SPIDER}/{name}"

    def _has(self, path: str) -> bool:
        with self._request("HEAD", path) as response:
            return response.status_code != 404

    def greet(self) -> None:
        self._call("GET", "daemonstatus")

    def schedule(self, job: str, arguments: Mapping[str, str], settings: Mapping[str, str]) -> None:
        own = {"project": self.project, "spider": SPIDER, "jobid": job}
        pairs = [f"{name}={value}" for name, value in settings.items()]
        self._call("POST", "schedule", data={**arguments, **own, "setting": pairs})

    def state(self, job: str) -> str | None:
        """pending, running or finished, or None if the server does not know the job."""
        return self._call("GET", "status", params={"project": self.project, "job": job}).get("currstate")

    def cancel(self, job: str) -> None:
        self._call("POST", "cancel", data={"project": self.project, "job": job})

    def download(self, job: str, path: Path) -> bool:
        """Whether the job left a file of items. Raises Failure and OSError too."""
        with self._request("GET", self._file("items", f"{job}.jl")) as response:
            if response.status_code != 200:
                return False
            # Each try counts as an answer, so the timeout would never end them.
            self._downloads[job] += 1
            if self._downloads[job] > _DOWNLOAD_TRIES:
                raise Failure("the download of a job's items keeps breaking off")
            with path.open("wb") as file:
                for chunk in response.iter_content(_CHUNK):
                    file.write(chunk)
                    self.heard = time.monotonic()
        return True

    def check_started(self, job: str) -> None:
        """For a finished job that left no items: raises Refusal if no other job would fare better here."""
        began = self._has(self._file("items", f"{job}.partial.jl"))
        with self._request("GET", self._file("logs", f"{job}.log")) as response:
            log = next(response.iter_content(_CHUNK), b"") if response.status_code == 200 else b""
        if logged := _LOGGED_ERROR.search(log.decode(errors="replace")):
            before, traceback, frames = logged[1].strip().partition("Traceback (most recent call last)")
            if traceback or not began:
                raise Refusal(frames.rpartition("\n")[2] if traceback else before)
        if not began and not self._has(self._file("items", "")):
            raise Refusal("it keeps no items; set items_dir in its scrapyd.conf to a folder")
