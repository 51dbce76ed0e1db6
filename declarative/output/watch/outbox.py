"""Getting each message to each `--notify` URL once, though some of them fail for a while."""

import asyncio
from collections.abc import Sequence
from hashlib import sha256
from typing import TYPE_CHECKING

from msgspec import MsgspecError, Struct, json, structs

from declarative.base.diagnostics import Code
from declarative.base.errors import Failure
from declarative.engine.log import RunLog
from declarative.output.watch.messages import Message

if TYPE_CHECKING:
    from declarative.output.watch.notify import Recipient

_MOST_WAITING = 100


class _RecipientQueue(Struct, omit_defaults=True):
    """The messages that a URL is still owed, and a digest of news that it got though the state has not advanced."""

    waiting: list[Message] = []
    told: str = ""


def _digest(message: Message) -> str:
    return sha256(message.text.encode(errors="replace")).hexdigest()


class Outbox:
    """The messages of one round. `mail` is what `stored` gave after the round before. Making one raises Failure."""

    def __init__(self, name: str, recipients: Sequence["Recipient"], mail: bytes | None, log: RunLog) -> None:
        self._name = name
        self._recipients = recipients
        self._log = log
        try:
            self._boxes = json.decode(mail or b"{}", type=dict[str, _RecipientQueue])
        except MsgspecError as error:
            raise Failure(f"--notify: cannot read the waiting messages in the state: {error}") from None
        # A URL that has failed gets no further try in this round, which also keeps its messages in order.
        self._failed: set[str] = set()

    def _box(self, recipient: "Recipient") -> _RecipientQueue:
        return self._boxes.setdefault(recipient.id, _RecipientQueue())

    def _safe(self, message: Message) -> Message:
        parts = map(self._log.secrets.mask, structs.astuple(message))
        return Message(*(part.encode(errors="replace").decode() for part in parts))

    async def _deliver(self, recipient: "Recipient", message: Message) -> bool:
        if recipient.id in self._failed:
            return False
        try:
            await asyncio.to_thread(recipient.send, message.title(self._name), message.text, message.html)
        except Failure as error:
            self._failed.add(recipient.id)
            self._log.fail(Code.NOTIFY_FAILED, f"--notify: {error}; it will be sent again")
            return False
        return True

    async def _catch_up(self, recipient: "Recipient") -> None:
        waiting = self._box(recipient).waiting
        while waiting and await self._deliver(recipient, waiting[0]):
            del waiting[0]

    def _keep(self, recipient: "Recipient", message: Message) -> None:
        waiting = self._box(recipient).waiting
        waiting.append(self._safe(message))
        if len(waiting) > _MOST_WAITING:
            del waiting[0]
            self._log.warn(
                Code.NOTIFY_FAILED,
                f"--notify: {recipient.name} has missed {_MOST_WAITING} messages; the oldest is dropped",
            )

    async def send_waiting(self) -> None:
        """Send what earlier rounds could not."""
        for recipient in self._recipients:
            await self._catch_up(recipient)

    async def send(self, subject: str, text: str) -> None:
        """Send a message to every URL, now or in a later round."""
        for recipient in self._recipients:
            self._keep(recipient, Message(subject, text))
        await self.send_waiting()

    async def offer_news(self, message: Message) -> bool:
        """Send news to the URLs that have not had it, and return whether any has it now, or there are none."""
        message = self._safe(message)
        digest = _digest(message)
        for recipient in self._recipients:
            await self._catch_up(recipient)
            box = self._box(recipient)
            if box.told != digest and await self._deliver(recipient, message):
                box.told = digest
        return not self._recipients or any(self._box(recipient).told == digest for recipient in self._recipients)

    def settle_news(self, message: Message) -> None:
        """Keep news for the URLs that missed it, since the state advances and no later round will find it again."""
        digest = _digest(self._safe(message))
        for recipient in self._recipients:
            if self._box(recipient).told != digest:
                self._keep(recipient, message)
        for box in self._boxes.values():
            box.told = ""

    def stored(self) -> bytes | None:
        """Return what the next round needs to know."""
        boxes = {name: box for name, box in self._boxes.items() if box.waiting or box.told}
        return json.encode(boxes) if boxes else None
