"""A feed to S3. It is uploaded once, at the end, and the local copy goes only when that has worked."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from declarative.base.errors import Failure, UsageError
from declarative.output.feeds import SpooledFeed, partial_name
from declarative.output.feeds.targets import Target
from declarative.runs.options import truth

_ARGUMENTS = {
    "AWS_ACCESS_KEY_ID": "aws_access_key_id",
    "AWS_SECRET_ACCESS_KEY": "aws_secret_access_key",
    "AWS_SESSION_TOKEN": "aws_session_token",
    "AWS_ENDPOINT_URL": "endpoint_url",
    "AWS_REGION_NAME": "region_name",
}


def _client(settings: Mapping[str, Any], login: str) -> Any:
    try:
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError
    except ImportError:
        raise UsageError("a feed to S3 needs boto3; install this package with its extra, [s3]") from None
    arguments: dict[str, Any] = {argument: settings.get(name) or None for name, argument in _ARGUMENTS.items()}
    if login:
        arguments["aws_access_key_id"], _, arguments["aws_secret_access_key"] = login.partition(":")
    if (verify := settings.get("AWS_VERIFY")) is not None:
        arguments["verify"] = verify if os.path.exists(str(verify)) else truth("AWS_VERIFY", verify)
    config = Config(connect_timeout=15, retries={"mode": "standard"})
    try:
        return boto3.Session().client("s3", config=config, **arguments)
    except BotoCoreError as error:
        raise UsageError(f"cannot set S3 up: {error}") from None


class S3Feed(SpooledFeed):
    def __init__(self, target: Target, columns: list[str], settings: Mapping[str, Any]) -> None:
        super().__init__(target, columns, settings)
        self._bucket, _, self._key = (uri := target.uri)[len("s3://") :].partition("/")
        if not self._bucket or not self._key:
            raise UsageError(f"{uri}: the target is written s3://BUCKET/KEY")
        self._client = _client(settings, target.login)
        self._extra = {"ACL": acl} if (acl := settings.get("FEED_STORAGE_S3_ACL")) else {}
        self._exists = self._look()
        if self._exists:
            self._found_target()
        if self._exists and target.mode == "append":
            raise UsageError(f"{uri}: an object that may exist cannot be appended to; use -O, or another key")
        handle, name = tempfile.mkstemp(f"-{Path(self._key).name[-100:]}", "declarative-", settings.get("FEED_TEMPDIR"))
        self._spool, self._file = Path(name), os.fdopen(handle, "wb")

    def _look(self) -> bool:
        """Whether the object may exist. Keys that can only write are not told, and that counts as yes."""
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            self._client.get_object(Bucket=self._bucket, Key=self._key)["Body"].close()
        except (BotoCoreError, ClientError) as error:
            code = error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else None
            if code not in ("NoSuchKey", "AccessDenied", "InvalidObjectState"):
                raise UsageError(f"{self.target.uri}: cannot write there: {error}") from None
            return code != "NoSuchKey"
        return True

    def _store(self, may_change: bool) -> str | None:
        key = self._key if may_change or not self._exists else partial_name(self._key)
        try:
            self._client.upload_file(str(self._spool), self._bucket, key, ExtraArgs=self._extra)
        except Exception as error:  # boto3, botocore and s3transfer share no base class
            raise Failure(f"{self.target.uri}: the upload failed; the records are in {self._spool}: {error}") from None
        self._spool.unlink()
        return None if key == self._key else f"s3://{self._bucket}/{key}"
