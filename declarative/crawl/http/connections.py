"""Two checks that Twisted's HTTP client lacks: headers must end, and a reset does not end a body well."""

from typing import Any

from scrapy.core.downloader.handlers.http11 import _BoundedHTTP11ClientFactory, _TrackedHTTP11ClientProtocol
from twisted.internet.error import ConnectionDone
from twisted.internet.interfaces import ISSLTransport
from twisted.python.failure import Failure
from twisted.web._newclient import BODY

MOST_HEADER_BYTES = 1 << 20


class EndlessHeaders(Exception):
    pass


class _Connection(_TrackedHTTP11ClientProtocol):
    _parser: Any
    _was_reset = False

    def connectionMade(self) -> None:
        super().connectionMade()
        tls: Any = self.transport
        if hasattr(tls, "wrappedProtocol"):
            # Many servers close TLS without a goodbye. Only the socket below can tell that from a reset.
            pass_on = tls.connectionLost

            def lost(reason: Failure) -> None:
                self._was_reset = not isinstance(reason.value, ConnectionDone)
                pass_on(reason)

            tls.connectionLost = lost

    def dataReceived(self, data: bytes) -> None:
        super().dataReceived(data)  # type: ignore[no-untyped-call]
        if (parser := self._parser) is not None and parser.state != BODY:
            parser.header_bytes = getattr(parser, "header_bytes", 0) + len(data)
            if parser.header_bytes > MOST_HEADER_BYTES:
                self._giveUp(Failure(EndlessHeaders()))  # type: ignore[no-untyped-call]

    def connectionLost(self, reason: Any = None) -> None:
        decoder: Any = self._parser and self._parser.bodyDecoder
        is_unmeasured = getattr(decoder, "contentLength", 0) is None
        is_unclean = is_unmeasured and not isinstance(reason.value, ConnectionDone)
        if is_unclean and (self._was_reset or not ISSLTransport.providedBy(self.transport)):
            decoder.contentLength = 1  # so that it is found short
        super().connectionLost(reason)


class Connections(_BoundedHTTP11ClientFactory):
    def buildProtocol(self, addr: Any) -> _TrackedHTTP11ClientProtocol:
        connection = super().buildProtocol(addr)
        connection.__class__ = _Connection  # Scrapy has no hook for the class
        return connection
