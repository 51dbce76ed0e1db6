"""Saving the files that `@download` names."""

import asyncio
import shutil
from collections.abc import Mapping
from functools import partial
from hashlib import sha256
from http import HTTPStatus
from pathlib import Path

from msgspec import Struct, structs

from declarative.base import links
from declarative.base.errors import Failure, FetchFailure, reason_of
from declarative.base.escapes import to_bytes
from declarative.base.responses import Headers
from declarative.engine.downloads import checks, names
from declarative.engine.downloads.folder import DownloadFolder, WantedFile, WholeDraft, digest_of
from declarative.engine.downloads.index import Validators
from declarative.engine.fetching.client import Client
from declarative.engine.fetching.requests import Caching, Fetcher, Request
from declarative.extraction.values import Target, Value
from declarative.tree.requests import Text


class _Saved(Struct, frozen=True):
    """Where a file is, and the name that its site has stated, if any."""

    path: Path
    stated_name: str


def _key(url: str, client: Client) -> str:
    return sha256(to_bytes(client.session.without_login_values(links.without_fragment(url)))).hexdigest()


def _name(wanted: WantedFile, stated: str) -> str:
    return wanted.name if wanted.is_named else stated or wanted.name


def _stays_packed(wanted: WantedFile, path: Path, headers: Headers) -> bool:
    return checks.is_own_packing(path, headers, _name(wanted, names.from_headers(headers)))


class Downloads:
    """The files of one run. The fetcher keeps each within `Limits.max_download_size`.

    Unless the run `sees_all_rows`, it cannot know that a URL has gone, so no file takes the place of another URL's.
    """

    def __init__(self, fetcher: Fetcher, *, sees_all_rows: bool = True) -> None:
        self._fetcher = fetcher
        self._sees_all_rows = sees_all_rows
        self._folders: dict[str, DownloadFolder] = {}
        self._saves: dict[tuple[str, WantedFile], asyncio.Task[_Saved]] = {}
        self._first_saves: dict[str, asyncio.Task[_Saved]] = {}
        self._running: set[asyncio.Task[_Saved]] = set()
        self._url_keys: set[str] = set()

    def expect(self, value: Value, client: Client) -> None:
        """Note the URLs of a row whose turn may be far off, so that their files are kept for it."""
        for target in value if isinstance(value, list) else [value]:
            if isinstance(target, Target):
                self._url_keys.add(_key(target.url, client))

    def _is_outdated(self, url_key: str) -> bool:
        return self._sees_all_rows and url_key not in self._url_keys

    async def save(
        self, url: str, client: Client, folder: str, name: Text | None, fields: Mapping[str, str], page: str = ""
    ) -> str:
        """Save a URL that `page` links to, and give the file's path as the user is shown it. Raises Failure."""
        url = links.without_fragment(url)
        file_name = names.from_url(url) if name is None else names.from_template(name, fields)
        wanted = WantedFile(_key(url, client), _key(url.partition("?")[0], client), file_name, name is not None)
        self._url_keys.add(wanted.url_key)
        try:
            home = self._folder(folder)
            if (folder, wanted) not in self._saves:
                request = Request(url, client, referrer=page, stays_packed=partial(_stays_packed, wanted))
                self._saves[folder, wanted] = self._start(request, home, wanted)
            # Other rows may be waiting for the same file.
            saved = await asyncio.shield(self._saves[folder, wanted])
        except OSError as error:
            raise Failure(f"cannot save it in {folder}: {reason_of(error)}") from None
        return (Path(folder) / saved.path.relative_to(home.path)).as_posix()

    async def close(self) -> None:
        """Stop the downloads that are still running."""
        for task in self._saves.values():
            task.cancel()
        await asyncio.gather(*self._saves.values(), return_exceptions=True)
        for folder in self._folders.values():
            folder.index.close()

    def _folder(self, written: str) -> DownloadFolder:
        if written not in self._folders:
            path = Path(written).expanduser().resolve()
            same = (folder for folder in self._folders.values() if folder.path == path)
            self._folders[written] = next(same, None) or DownloadFolder(path, self._is_outdated)
        return self._folders[written]

    def _start(self, request: Request, folder: DownloadFolder, wanted: WantedFile) -> asyncio.Task[_Saved]:
        folder.reserve(wanted.name, wanted.url_key)
        if wanted.url_key in self._first_saves:
            return asyncio.create_task(_copy(self._first_saves[wanted.url_key], folder, wanted))
        task = asyncio.create_task(self._download(request, folder, wanted, set(self._running)))
        self._first_saves[wanted.url_key] = task
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def _download(
        self, request: Request, folder: DownloadFolder, wanted: WantedFile, ahead: set[asyncio.Task[_Saved]]
    ) -> _Saved:
        """`ahead` are the downloads that were running when this one began."""
        earlier = folder.earlier_copy(wanted)
        if earlier is None:
            request = structs.replace(request, caching=Caching.NEVER)
        else:
            request = structs.replace(request, headers=earlier.validators.conditions())
        with folder.draft() as draft:
            try:
                response = await self._fetcher.download(request, draft)
            except FetchFailure as error:
                if earlier is None or error.status != HTTPStatus.NOT_MODIFIED:
                    raise
                folder.index.note_path(earlier, wanted.path_key)
                return _Saved(folder.path / earlier.name, "" if wanted.is_named else earlier.name)
            stated = names.from_headers(response.headers)
            name = _name(wanted, stated)
            checks.check_content(draft, response, name)
            whole = WholeDraft(draft, name, await asyncio.to_thread(digest_of, draft), Validators.of(response))
            if name != wanted.name and earlier is None and ahead:
                await asyncio.wait(ahead)  # of files that state one name, the first row's gets it in every run
            return _Saved(folder.place(whole, wanted), stated)


async def _copy(source: asyncio.Task[_Saved], folder: DownloadFolder, wanted: WantedFile) -> _Saved:
    """A URL that is wanted under a second name is not fetched again."""
    saved = await asyncio.shield(source)
    with folder.draft() as draft:
        await asyncio.to_thread(shutil.copyfile, saved.path, draft)
        whole = WholeDraft(draft, _name(wanted, saved.stated_name), await asyncio.to_thread(digest_of, draft))
        return _Saved(folder.place(whole, wanted), saved.stated_name)
