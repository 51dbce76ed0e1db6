"""Decompression that fails on a stream that does not end. Scrapy's gives half a page as a whole one."""

import zlib
from collections.abc import Callable
from typing import Any

from scrapy import Request
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.http import Response
from scrapy.utils._compression import _check_max_size, brotli, zstd  # type: ignore[attr-defined]

_NO_LIMIT = 1 << 40
_PIECE = 1 << 20


def _frames(data: bytes, new: Callable[[], Any], magic: bytes | None, limit: int) -> bytes:
    """gzip and zstd may come as several frames. What follows the last one is padding."""
    pieces, size, rest = [], 0, memoryview(data)
    while True:
        decompressor, used = new(), 0
        while not decompressor.eof:
            # Small slices at first, or a body of many tiny frames would be copied once for each.
            if not (chunk := rest[used : used + max(64, min(used, _PIECE))]):
                raise EOFError("the stream does not end")
            used += len(chunk)
            pieces.append(decompressor.decompress(chunk, limit + 1 - size))
            _check_max_size(size := size + len(pieces[-1]), limit)
        rest = rest[used - len(decompressor.unused_data) :]
        if magic is None or rest[: len(magic)] != magic:
            return b"".join(pieces)


def _unbrotli(data: bytes, limit: int) -> bytes:
    decompressor, output = brotli.Decompressor(), bytearray()
    while not decompressor.is_finished():
        piece = decompressor.process(data, output_buffer_limit=_PIECE)
        if not piece and not decompressor.is_finished():
            raise EOFError("the stream does not end")
        output += piece
        data = b""
        _check_max_size(len(output), limit)
    return bytes(output)


class WholeBodies(HttpCompressionMiddleware):
    async def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
        # The body of an error or a redirect is never read, so it may be as broken as it likes.
        if b"Content-Encoding" not in response.headers or not 200 <= response.status < 300:
            return response
        return await super().process_response(request, response)

    @staticmethod
    def _decode(body: bytes, encoding: bytes, max_size: int) -> bytes:
        limit = max_size or _NO_LIMIT
        if not body:
            return body
        if encoding == b"br":
            return _unbrotli(body, limit)
        if encoding == b"zstd":
            return _frames(body, zstd.ZstdDecompressor, b"\x28\xb5\x2f\xfd", limit)
        if encoding == b"deflate":
            # Some servers leave out the zlib header that the standard asks for.
            has_header = body[0] & 0x0F == 8 and int.from_bytes(body[:2]) % 31 == 0
            return _frames(body, lambda: zlib.decompressobj(15 if has_header else -15), None, limit)
        return _frames(body, lambda: zlib.decompressobj(31), b"\x1f\x8b", limit)
