"""Characters that show nothing."""

import re

# Soft hyphens, zero-width spaces, and the marks that set the direction of writing. The joiners U+200C and U+200D
# and the variation selectors are not among them, as they change how Persian, Indian scripts and emoji look.
_INVISIBLE = re.compile("[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u206f\ufeff]")


def without_invisible(text: str) -> str:
    """Return the text without the characters that show nothing."""
    if text.isascii():
        return text
    return _INVISIBLE.sub("", text)
