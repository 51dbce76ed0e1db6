"""Splitting a command line into words, as bash does with no expansion, or as the Windows form needs."""

import re
from typing import NamedTuple

from declarative.base.errors import Span, SpecError

_BLANKS = re.compile(r"(?:[^\S\n]|\\[^\S\n]*\n)*")
_PIECE = re.compile(
    r"""\$'(?P<ansi>(?:[^'\\]|\\.)*+)'|'(?P<single>[^']*+)'|"(?P<double>(?:[^"\\]|\\.)*+)"|\\\n|\\(?P<plain>.)"""
    r"""|(?P<bare>(?:[^\s'"\\$]|\$(?!'))++)""",
    re.DOTALL,
)
_ANSI = re.compile(r"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|u([0-9a-fA-F]{1,4})|U([0-9a-fA-F]{1,8})|(.))", re.DOTALL)
_ANSI_LETTERS = dict(zip("abefnrtv\\'\"?", "\a\b\x1b\f\n\r\t\v\\'\"?", strict=True))
_WINDOWS_PIECE = re.compile(r"""\^[^\S\n]*\n(\n)?|\^(.)|(.)""", re.DOTALL)


class Word(NamedTuple):
    text: str
    where: Span


def _ansi(text: str) -> str:
    def decode(found: re.Match[str]) -> str:
        if found[5]:
            return _ANSI_LETTERS.get(found[5], found[0])
        if found[3] or found[4]:
            return chr(min(int(found[3] or found[4], 16), 0x10FFFF))
        return bytes([int(found[1], 16) if found[1] else int(found[2], 8) & 0xFF]).decode(errors="surrogateescape")

    def join_pairs(found: re.Match[str]) -> str:
        return bytes.fromhex(found[1] + found[2]).decode("utf-16-be")

    # Browsers write a character beyond U+FFFF as two \u escapes.
    text = re.sub(r"(?i)\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})", join_pairs, text)
    return re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", _ANSI.sub(decode, text))


def _unquoted(piece: re.Match[str]) -> str:
    if piece["ansi"] is not None:
        return _ansi(piece["ansi"])
    if piece["double"] is not None:
        return re.sub(r"""\\(?:(["\\$`])|\n)""", r"\1", piece["double"])
    return piece["single"] or piece["plain"] or piece["bare"] or ""


def split(where: Span) -> tuple[list[Word], int]:
    """The words of the command that starts here, and the offset of its end, which may be lines later.

    Nothing past the span is read.
    """
    text, index, limit = where.source.text, where.start, where.start + where.length
    words: list[Word] = []
    while (blanks := _BLANKS.match(text, index, limit)) and (index := blanks.end()) < limit and text[index] != "\n":
        if text[index] == "#":
            end = text.find("\n", index, limit)
            return words, limit if end < 0 else end
        start, pieces = index, []
        while piece := _PIECE.match(text, index, limit):
            pieces.append(_unquoted(piece))
            index = piece.end()
        if index < limit and not text[index].isspace():
            problem = "nothing follows this backslash" if text[index] == "\\" else "this quote is never closed"
            raise SpecError.at(Span(where.source, index), problem)
        words.append(Word("".join(pieces), Span(where.source, start, index - start)))
    return words, index


def is_windows_form(line: str) -> bool:
    return re.search(r'(^|\s)\^"| \^\s*$', re.sub("'[^']*'", "", line)) is not None


def split_windows(where: Span) -> tuple[list[Word], int]:
    """As `split`, for what browsers copy for cmd.exe."""
    characters: list[tuple[str, int]] = []
    end = where.start + where.length
    for found in _WINDOWS_PIECE.finditer(where.source.text, where.start, end):
        if found[3] == "\n":
            end = found.start()
            break
        if character := found[1] or found[2] or found[3]:
            characters.append((character, found.start()))
    line = "".join(character for character, _ in characters)
    words = []
    for found in re.finditer(r'(?:\\["\\]|"(?:\\["\\]|[^"])*+"|[^\s"])++|"', line):
        start, last = characters[found.start()][1], characters[found.end() - 1][1]
        if found[0] == '"':
            raise SpecError.at(Span(where.source, start), "this quote is never closed")
        words.append(Word(re.sub(r'\\(["\\])|"', r"\1", found[0]), Span(where.source, start, last + 1 - start)))
    return words, end
