"""One Scrapyd server, through its HTTP API."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import requests

from declarative.base.errors import Failure, UsageError, reason_of

SPIDER = "declarative"
_CHUNK_BYTES = 1 << 16
_DOWNLOAD_TRIES = 3
# The first error in a job's log, up to the next entry.
_LOGGED_ERROR = re.compile(r"^\S+ \S+ \[[\w.]+\] (?:ERROR|CRITICAL): (.*?)(?=^\S+ \S+ \[[\w.]+\] |\Z)", re.M | re.S)
_KEEPS_NO_ITEMS = "it keeps no items; set items_dir in its scrapyd.conf to a folder"


class Unreachable(Failure):
    """The server gave no usable answer, and may yet give one."""


class Refusal(Failure):
    """The server will run no shard of this crawl."""


def _innermost_reason(error: BaseException) -> str:
    """What went wrong, without the layers of the HTTP library."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return reason_of(error)


def _is_server_url(url: str) -> bool:
    if re.search(r"[?#\s]", url):
        return False
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


class Server:
    """`url` holds no password. `last_answer` is a time on the monotonic clock.

    Every method that asks the server raises Unreachable or Refusal.
    """

    def __init__(self, written: str, project: str, timeout: float) -> None:
        # Split by hand, so that a password with a bare "/" or "#" cannot end up in the part that is shown.
        scheme, _, rest = written.partition("://")
        login, _, address = rest.rpartition("@")
        self.url = f"{scheme}://{address.rstrip('/')}"
        if not _is_server_url(self.url):
            raise UsageError("--to is written http://HOST:PORT or https://…, with USER:PASSWORD@ before HOST if needed")
        self.project = project
        self.timeout = timeout
        self.last_answer = time.monotonic()
        self._downloads: Counter[str] = Counter()
        self._session = requests.Session()
        if login:
            user, _, password = login.partition(":")
            # As bytes, since requests would encode text as Latin-1.
            self._session.auth = (unquote(user).encode(), unquote(password).encode())  # type: ignore[assignment]

    def ping(self) -> None:
        self._call("GET", "daemonstatus")

    def check_keeps_items(self) -> None:
        """Raises Refusal if its home page shows that a job's records would go nowhere."""
        # The folder itself is a 404 until the first job has made it.
        home = self._start_of("")
        if b"<h1>Scrapyd</h1>" in home and b'/items/"' not in home:
            raise Refusal(_KEEPS_NO_ITEMS)

    def schedule(self, job: str, arguments: Mapping[str, str], settings: Sequence[str]) -> None:
        form = {**arguments, "project": self.project, "spider": SPIDER, "jobid": job, "setting": settings}
        self._call("POST", "schedule", data=form)

    def state(self, job: str) -> str | None:
        """Returns pending, running or finished, or None if the server does not know the job."""
        return self._call("GET", "status", params={"project": self.project, "job": job}).get("currstate")

    def cancel(self, job: str) -> None:
        self._call("POST", "cancel", data={"project": self.project, "job": job})

    def bytes_written(self, job: str) -> int:
        """How much a running job has written of its items."""
        with self._request("HEAD", self._partial_items(job)) as response:
            length = response.headers.get("Content-Length", "")
            if response.status_code == 200 and length.isdecimal():
                return int(length)
        return 0

    def has_record(self, job: str) -> bool:
        """Whether a running job has written a record, and not just its manifest."""
        start = self._start_of(self._partial_items(job))
        return bool(start) and b'"_manifest"' not in start.partition(b":")[0]

    def download(self, job: str, path: Path) -> bool:
        """Save a finished job's items, and return whether it left any. Raises Failure and OSError too."""
        with self._request("GET", self._job_file("items", f"{job}.jl")) as response:
            if response.status_code != 200:
                return False
            # Each try counts as an answer, so the timeout would never end them.
            self._downloads[job] += 1
            if self._downloads[job] > _DOWNLOAD_TRIES:
                raise Failure("the download of a job's items keeps breaking off")
            with path.open("wb") as file:
                for chunk in response.iter_content(_CHUNK_BYTES):
                    file.write(chunk)
                    self.last_answer = time.monotonic()
        return True

    def check_started(self, job: str) -> None:
        """For a finished job that left no items: raises Refusal if no other job would fare better here."""
        has_begun = self._has(self._partial_items(job))
        log = self._start_of(self._job_file("logs", f"{job}.log")).decode(errors="replace")
        logged = _LOGGED_ERROR.search(log)
        if logged and "Traceback (most recent call last)" in logged[1]:
            raise Refusal(logged[1].strip().rpartition("\n")[2])
        if has_begun:
            return
        if logged:
            raise Refusal(logged[1].strip())
        if not self._has(self._job_file("items", "")):
            raise Refusal(_KEEPS_NO_ITEMS)

    def _job_file(self, folder: str, name: str) -> str:
        return f"{folder}/{quote(self.project, safe='')}/{SPIDER}/{name}"

    def _partial_items(self, job: str) -> str:
        """Where a job's feed is until it is committed."""
        return self._job_file("items", f"{job}.partial.jl")

    def _has(self, path: str) -> bool:
        with self._request("HEAD", path) as response:
            return response.status_code != 404

    def _start_of(self, path: str) -> bytes:
        """The first bytes of a page or file, or none if it is not there."""
        with self._request("GET", path) as response:
            if response.status_code != 200:
                return b""
            start = b""
            for chunk in response.iter_content(_CHUNK_BYTES):
                start += chunk
                if len(start) >= _CHUNK_BYTES:
                    break
            return start

    def _call(self, method: str, name: str, **options: Any) -> dict[str, Any]:
        """The answer of one of the API's endpoints."""
        with self._request(method, f"{name}.json", **options) as response:
            try:
                answer = response.json()
            except requests.JSONDecodeError:
                answer = None
        if not isinstance(answer, dict) or "status" not in answer:
            raise Refusal(f"it does not answer as Scrapyd 1.5 or later does (HTTP status {response.status_code})")
        if answer["status"] == "ok":
            return answer
        # A broken egg is answered with a traceback, whose last line says what is wrong.
        message = str(answer.get("message")).strip().rpartition("\n")[2]
        if message.endswith("' not found"):
            message += "; deploy the project with scrapyd-deploy"
        raise Refusal(message)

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
            raise Unreachable(_innermost_reason(error)) from None
