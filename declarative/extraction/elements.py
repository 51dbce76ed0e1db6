"""Values that know more than their text, for the filters that need the markup."""

from abc import ABC, abstractmethod
from typing import Any

from declarative.extraction.documents import Document


class Rich(ABC):
    """A filter with `takes_elements` gets this as it is. Any other stage, and the output, get its text."""

    __slots__ = ()

    @property
    @abstractmethod
    def text(self) -> str: ...


class Element(Rich):
    """A matched element. With an `attribute`, its text is that attribute's value."""

    __slots__ = ("_text", "attribute", "document", "node")

    def __init__(self, node: Any, document: Document, text: str, attribute: str = "") -> None:
        self.node = node
        self.document = document
        self.attribute = attribute
        self._text = text

    @property
    def text(self) -> str:
        return self._text
