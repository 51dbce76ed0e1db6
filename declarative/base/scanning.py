"""Brackets and quotes, as selectors, paths and pipes all have them."""

_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def _after(text: str, index: int) -> int:
    """The index after a character, or after a backslash and the character that it makes plain."""
    if text[index] == "\\":
        return index + 2
    return index + 1


def quote_end(text: str, start: int) -> int | None:
    """The index after the quote that opens at `start`, if it closes. A backslash makes a character plain."""
    index = start + 1
    while index < len(text):
        if text[index] == text[start]:
            return index + 1
        index = _after(text, index)
    return None


def bracket_end(text: str, start: int, quotes: str = "\"'") -> int | None:
    """The index after the bracket that opens at `start`, if it closes."""
    expected = []
    index = start
    while index < len(text):
        character = text[index]
        if character == "\\":
            index += 1
        elif character in quotes:
            if (end := quote_end(text, index)) is not None:
                index = end - 1
            else:
                quotes = quotes.replace(character, "")  # no later one can close either
        elif character in _CLOSERS:
            expected.append(_CLOSERS[character])
        elif character == expected[-1]:
            expected.pop()
            if not expected:
                return index + 1
        index += 1
    return None


def find_outside(text: str, wanted: str, start: int = 0, quotes: str = "\"'") -> int:
    """The index of the first wanted character outside brackets and quotes, or the text's length."""
    index = start
    while index < len(text):
        character = text[index]
        if character in wanted:
            return index
        if character in quotes:
            index = quote_end(text, index) or len(text)
        elif character in _CLOSERS:
            index = bracket_end(text, index, quotes) or len(text)
        else:
            index = _after(text, index)
    return len(text)


def split_outside(text: str, separator: str, quotes: str = "\"'") -> list[str]:
    """The text split at each separator outside brackets and quotes."""
    parts, start = [], 0
    while start <= len(text):
        end = find_outside(text, separator, start, quotes)
        parts.append(text[start:end])
        start = end + 1
    return parts
