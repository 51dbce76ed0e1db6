"""Matching HTML patterns. Each pair of a pattern element and a page element is tried at most once."""

from collections.abc import Callable, Sequence
from typing import Any

from declarative.extraction.documents import Document
from declarative.extraction.documents.markup import Markup, squeeze
from declarative.extraction.regexes import Timed, from_javascript
from declarative.tree.queries import Name, Pattern, Template

# What a match wants stored, in order. It is applied only when the whole match has succeeded.
Stores = list[tuple[Name, Any]]


def _fitter(template: Template, seconds: float) -> Callable[[str], Stores | None]:
    gaps = [
        (gap.names, [Timed(from_javascript(check.source, check.flags), seconds) for check in gap.checks], gap.until)
        for gap in template.gaps
    ]
    lead = template.lead

    def fit(text: str) -> Stores | None:
        if (start := text.find(lead)) < 0:
            return None
        start += len(lead)
        stores: Stores = []
        for names, checks, until in gaps:
            if (end := text.find(until, start) if until else len(text)) < 0:
                return None
            value, start = text[start:end], end + len(until)
            if checks and not (value and all(check.search(value) for check in checks)):
                return None
            if value:
                for name in names:
                    stores.append((name, value))
        return stores

    return fit


def _stored(stores: Stores) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for name, value in stores:
        target = result
        for key, is_list in name[:-1]:
            if is_list:
                target.setdefault(key, []).append({})
                target = target[key][-1]
            else:
                target = target.setdefault(key, {})
        key, is_list = name[-1]
        if is_list:
            target.setdefault(key, []).append(value)
        else:
            target.setdefault(key, value)
    return result


class Matcher:
    def __init__(self, pattern: Pattern, markup: Markup, seconds: float) -> None:
        self._markup = markup
        self._entity = pattern.entity
        self.repeatable = pattern.repeatable
        self._exact = [(name, value) for name, value in pattern.attributes if isinstance(value, str)]
        self._fitted = [(name, _fitter(v, seconds)) for name, v in pattern.attributes if isinstance(v, Template)]
        self._label = squeeze(pattern.own_text) if isinstance(pattern.own_text, str) else ""
        self._text = _fitter(pattern.own_text, seconds) if isinstance(pattern.own_text, Template) else None
        self._children: dict[str, list[Matcher]] = {}
        self._required: set[Matcher] = set()
        for child in pattern.children:
            matcher = Matcher(child, markup, seconds)
            self._children.setdefault(child.text, []).append(matcher)
            if not child.optional:
                self._required.add(matcher)

    def match(self, element: Any) -> Stores | None:
        """What the element, whose tag is right, gives to store; None if it does not match."""
        markup = self._markup
        for name, value in self._exact:
            if markup.attribute_in_any_case(element, name) != value:
                return None
        stores: Stores = []
        for name, fit in self._fitted:
            if (found := fit(markup.attribute_in_any_case(element, name) or "")) is None:
                return None
            stores += found
        if self._text:
            if (found := self._text(markup.own_text(element).strip())) is None:
                return None
            stores += found
        elif self._label and self._label not in squeeze(markup.own_text(element)):
            return None
        if self._children:
            if (found := self._match_children(element)) is None:
                return None
            stores = found + stores
        if self._entity is None:
            return stores
        return [(self._entity, _stored(stores))] if stores and self._entity else []

    def _match_children(self, element: Any) -> Stores | None:
        stores: Stores = []
        given: set[Matcher] = set()
        for child in self._markup.children(element):
            for matcher in self._children.get(self._markup.name(child).lower(), ()):
                if (matcher.repeatable or matcher not in given) and (found := matcher.match(child)) is not None:
                    stores += found
                    given.add(matcher)
                    break
        return stores if self._required <= given else None


def finder(pattern: Pattern, markup: Markup, seconds: float) -> Callable[[Any, Document], Sequence[Any]]:
    matcher = Matcher(pattern, markup, seconds)

    def find(root: Any, _: Document) -> Sequence[Any]:
        matches = [
            found for element in markup.named(root, pattern.text) if (found := matcher.match(element)) is not None
        ]
        return [_stored([store for stores in matches for store in stores])] if matches else []

    return find
