"""Decompression in bounded pieces, which fails on a stream that does not end.

libcurl's own has no zstd in its wheels, and refuses a gzip body of several members.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from scrapy.exceptions import DecompressionError
from zlib_ng import zlib_ng as zlib  # a quarter faster than the standard library's

ACCEPTED = b"gzip, deflate, br, zstd"

_PIECE = 1 << 20
_LEAST_SLICE = 64
_MAGIC_SIZE = 4
_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_SKIPPABLE_MAGICS = tuple(bytes([first, 0x2A, 0x4D, 0x18]) for first in range(0x50, 0x60))
_MOST_CODINGS = 3

# Unlike `decompressobj`, it does not copy its output as that grows.
_Inflater = zlib._ZlibDecompressor

Decoder = Callable[[Iterator[bytes]], Iterator[bytes]]


class TooLarge(Exception):
    """A body has passed its limit."""


class _Input:
    """A stream of chunks that can be read in slices, and stepped back within the last."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._data = b""
        self._offset = 0

    def peek(self, size: int) -> bytes:
        while len(self._data) - self._offset < size:
            chunk = next(self._chunks, None)
            if chunk is None:
                break
            self._data, self._offset = self._data[self._offset :] + chunk, 0
        return self._data[self._offset : self._offset + size]

    def read(self, most: int) -> bytes:
        """Raises EOFError, since it is called only when a stream needs more."""
        if not self.peek(1):
            raise EOFError("the stream does not end")
        data = self._data[self._offset : self._offset + most]
        self._offset += len(data)
        return data

    def step_back(self, size: int) -> None:
        self._offset -= size


def _drain(decompressor: Any, data: bytes) -> Iterator[bytes]:
    """All that the data gives. The decompressor keeps the input that it has not used yet."""
    while True:
        piece, data = decompressor.decompress(data, _PIECE), b""
        yield piece
        if decompressor.eof or len(piece) < _PIECE:
            return


def _frames(source: _Input, new_decompressor: Callable[[], Any], magics: tuple[bytes, ...]) -> Iterator[bytes]:
    """Frames for as long as one of the magic numbers follows. What comes after the last is padding."""
    size = _PIECE
    while True:
        decompressor = new_decompressor()
        while not decompressor.eof:
            yield from _drain(decompressor, source.read(size))
            size = min(2 * size, _PIECE)
        source.step_back(len(decompressor.unused_data))
        if not source.peek(_MAGIC_SIZE).startswith(magics):
            return
        # Small slices at first, or a body of many tiny frames would be copied once for each.
        size = _LEAST_SLICE


def _gunzip(chunks: Iterator[bytes]) -> Iterator[bytes]:
    return _frames(_Input(chunks), partial(_Inflater, 16 + zlib.MAX_WBITS), (_GZIP_MAGIC,))


def _inflate(chunks: Iterator[bytes]) -> Iterator[bytes]:
    source = _Input(chunks)
    start = source.peek(2)
    # Some servers leave out the zlib header that the standard asks for.
    has_header = len(start) == 2 and start[0] & 0x0F == 8 and int.from_bytes(start) % 31 == 0
    bits = zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS
    yield from _frames(source, partial(_Inflater, bits), ())


def _unzstd(chunks: Iterator[bytes]) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return _frames(_Input(chunks), zstd.ZstdDecompressor, (_ZSTD_MAGIC, *_SKIPPABLE_MAGICS))


def _unbrotli(chunks: Iterator[bytes]) -> Iterator[bytes]:
    import brotli

    source, decompressor = _Input(chunks), brotli.Decompressor()
    while not decompressor.is_finished():
        piece = decompressor.process(source.read(_PIECE), output_buffer_limit=_PIECE)
        yield piece
        while piece and not decompressor.is_finished():
            piece = decompressor.process(b"", output_buffer_limit=_PIECE)
            yield piece


_DECODERS: dict[bytes, Decoder] = {
    b"gzip": _gunzip,
    b"x-gzip": _gunzip,
    b"deflate": _inflate,
    b"br": _unbrotli,
    b"zstd": _unzstd,
}


def decoders_for(content_encodings: Iterable[bytes]) -> list[Decoder]:
    """In the order of their use. Other names are passed over: sites put "none" or a charset in that header."""
    names = chain.from_iterable(value.lower().split(b",") for value in content_encodings)
    return [_DECODERS[name] for name in map(bytes.strip, names) if name in _DECODERS][::-1]


def _limited(pieces: Iterator[bytes], limit: int) -> Iterator[bytes]:
    size = 0
    for piece in pieces:
        size += len(piece)
        if 0 < limit < size:
            raise TooLarge
        if piece:
            yield piece


def decompress(chunks: Iterator[bytes], decoders: list[Decoder], limit: int) -> Iterator[bytes]:
    """A `limit` of 0 is none. Raises TooLarge or DecompressionError."""
    if len(decoders) > _MOST_CODINGS:
        raise DecompressionError(f"the body is compressed more than {_MOST_CODINGS} times over")
    for decoder in decoders:
        chunks = _limited(decoder(chunks), limit)
    try:
        yield from chunks
    except (TooLarge, OSError):
        raise
    except Exception as error:  # each library has a class of its own
        raise DecompressionError(f"the compressed body is damaged or cut off: {error}") from error
