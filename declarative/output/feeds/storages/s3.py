"""An object in S3, or in a store that speaks its protocol."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

from declarative.base.errors import UsageError
from declarative.base.switches import truth
from declarative.output.feeds.formats.base import Format
from declarative.output.feeds.storages.base import RemoteStorage, partial_name
from declarative.output.feeds.targets import FeedTarget

try:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
except ImportError:
    raise UsageError("writing to S3 needs boto3; install this package with its extra, [s3]") from None

_ARGUMENTS = {
    "AWS_ACCESS_KEY_ID": "aws_access_key_id",
    "AWS_SECRET_ACCESS_KEY": "aws_secret_access_key",
    "AWS_SESSION_TOKEN": "aws_session_token",
    "AWS_ENDPOINT_URL": "endpoint_url",
}
# The object is there, or another writer is putting it there just now.
_TAKEN = ("PreconditionFailed", "ConditionalRequestConflict")


def _client(settings: Mapping[str, Any], login: str) -> Any:
    arguments: dict[str, Any] = {argument: settings.get(name) or None for name, argument in _ARGUMENTS.items()}
    if login:
        key, _, secret = login.partition(":")
        arguments.update(aws_access_key_id=unquote(key), aws_secret_access_key=unquote(secret))
    # AWS's other tools read AWS_REGION, and boto3 only AWS_DEFAULT_REGION.
    region = settings.get("AWS_REGION_NAME") or settings.get("AWS_REGION") or os.environ.get("AWS_REGION")
    verify = settings.get("AWS_VERIFY")
    if verify is not None and not os.path.exists(str(verify)):
        verify = truth("AWS_VERIFY", verify)
    config = Config(connect_timeout=15, retries={"mode": "standard"})
    try:
        return boto3.Session().client("s3", config=config, region_name=region or None, verify=verify, **arguments)
    except BotoCoreError as error:
        raise UsageError(f"cannot set S3 up: {error}") from None


def _code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


class S3Object(RemoteStorage):
    def __init__(self, target: FeedTarget, format: Format, settings: Mapping[str, Any]) -> None:
        super().__init__(target, format)
        self._bucket, _, self._key = target.uri[len("s3://") :].partition("/")
        if not self._bucket or not self._key:
            raise UsageError(f"{target.uri}: the target is written s3://BUCKET/KEY")
        self._client = _client(settings, target.login)
        self._extra = {}
        if settings.get("FEED_STORAGE_S3_ACL"):
            self._extra["ACL"] = settings["FEED_STORAGE_S3_ACL"]
        if target.options.get("content_type"):  # without it, a browser would download a report and not show it
            self._extra["ContentType"] = target.options["content_type"]
        self._exists = self._look()
        if self._exists and target.mode == "append":
            raise UsageError(f"{target.uri}: an object that exists cannot be appended to; use -O, or another key")
        if self._exists:
            self._found_target()
        self.replaces = target.mode == "overwrite" and self._exists is not False
        self._open_spool(settings)

    def _look(self) -> bool | None:
        """Return whether the object exists, or None if S3 will not say, as to keys without s3:ListBucket."""
        try:
            self._client.get_object(Bucket=self._bucket, Key=self._key)["Body"].close()
        except ClientError as error:
            # An archived object cannot be read, but is there.
            answers = {"NoSuchKey": False, "AccessDenied": None, "InvalidObjectState": True}
            if _code(error) in answers:
                return answers[_code(error)]
            raise UsageError(f"{self._target.uri}: cannot write there: {error}") from None
        except BotoCoreError as error:
            raise UsageError(f"{self._target.uri}: cannot write there: {error}") from None
        return True

    @contextmanager
    def old_file(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="declarative-") as folder:
            path = Path(folder, "old")
            self._client.download_file(self._bucket, self._key, str(path))
            yield path

    def _upload(self, *, may_change: bool, may_create: bool) -> str | None:
        if self._target.mode == "overwrite":
            if may_change:
                self._replace()
                return None
            # Not every store honours the condition, so a failed run does not stake an unseen object on it.
            may_create = may_create and self._exists is False
        if may_create and self._create():
            return None
        key = partial_name(self._key)
        self._put(self._spool, key)
        return f"s3://{self._bucket}/{key}"

    def _put(self, path: Path, key: str) -> None:
        self._client.upload_file(str(path), self._bucket, key, ExtraArgs=self._extra)

    def _replace(self) -> None:
        if not (self._format.shares_target and self._exists):
            self._put(self._spool, self._key)
            return
        with self.old_file() as old:
            self._format.merge(self._spool, old)
            self._put(old, self._key)

    def _create(self) -> bool:
        """Put the object unless there is one, and return whether it was put."""
        try:
            # upload_file takes no condition.
            with self._spool.open("rb") as body:
                self._client.put_object(Bucket=self._bucket, Key=self._key, Body=body, IfNoneMatch="*", **self._extra)
        except ClientError as error:
            if _code(error) in _TAKEN:
                return False
            raise
        return True
