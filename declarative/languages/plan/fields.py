"""The fields of a plan's scrape, and their processing."""

from collections.abc import Mapping
from typing import Any

from declarative.base.errors import unknown
from declarative.extraction.filters import FILTERS
from declarative.languages.context import Context
from declarative.languages.nodes import Node
from declarative.languages.plan.inputs import Inputs
from declarative.tree.selections import Filter
from declarative.tree.steps import Field, FieldKind, filled

_KINDS = {
    "text": FieldKind.TEXT,
    "attribute": FieldKind.ATTRIBUTE,
    **dict.fromkeys(("nested", "nested_field"), FieldKind.NESTED),
    **dict.fromkeys(("generated", "generated_field"), FieldKind.COPY),
}
_MOST_COMPARED = 100


def _function(node: Node, context: Context, samples: Mapping[str, Any]) -> Filter:
    step = Inputs(node, context)
    name, given = step.word("function", "function", FILTERS), step.inner("inputs")
    kind = FILTERS[name]
    inputs = {
        key: given.texts(key) if key == "patterns" else given.text(key)
        for index, key in enumerate(kind.inputs)
        if key in given or index < kind.required
    }
    context.filter(name, filled(inputs, samples), node.where)
    step.warn_of_the_rest()
    given.warn_of_the_rest()
    return Filter(name, inputs, step["function"].where)


def _field(node: Node, earlier: dict[str, None], context: Context, samples: Mapping[str, Any]) -> Field:
    field = Inputs(node, context)
    key = field.text("field_alias")
    is_new = key not in earlier
    earlier[key] = None
    kind = _KINDS[field.word("kind", "field kind", _KINDS)]
    extra: dict[str, Any] = {}
    if kind is FieldKind.ATTRIBUTE:
        extra["names"] = field.texts("name")
    elif kind is FieldKind.COPY:
        extra["names"] = (source := field.text("source_field"),)
        if source not in earlier or (source == key and is_new):
            sources = [name for name in earlier if name != key][-_MOST_COMPARED:]
            raise field["source_field"].error(unknown("earlier field", source, sources))
    elif kind is FieldKind.NESTED:
        inner = field.inner("inputs")
        extra["inner"], extra["ranked"] = inner.texts("selectors", required=False), inner.flag("include_order")
        holder = inner if "data_to_get" in inner and "data_to_get" not in field else field
        extra["fields"] = read_fields(holder["data_to_get"], ["ranking"] * extra["ranked"], context, samples)
        inner.warn_of_the_rest()
    relocate, iframe = field.texts("relocate", required=False), field.text("iframe", "") or None
    if iframe and not relocate:
        raise field["iframe"].error('it needs "relocate", which searches inside the frame')
    filters = []
    for item in field["processing"].items() if "processing" in field else ():
        with context.collecting():
            filters.append(_function(item, context, samples))
    many = field.flag("find_all")
    field.warn_of_the_rest()
    return Field(node.where, key, kind, relocate, iframe, many, filters=tuple(filters), **extra)


def read_fields(node: Node, earlier: list[str], context: Context, samples: Mapping[str, Any]) -> tuple[Field, ...]:
    """`samples` has a value for each variable in reach, so that text with `{name}` in it can be checked."""
    fields, keys = [], dict.fromkeys(earlier)
    for item in node.items():
        with context.collecting():
            fields.append(_field(item, keys, context, samples))
    return tuple(fields)
