"""YAML plans: steps that run in one browser tab."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from declarative.base import links
from declarative.base.errors import Fault, Span, SpecError, UsageError, quoted, unknown
from declarative.languages import dialects
from declarative.languages.context import Context
from declarative.languages.nodes import Node
from declarative.languages.plan import yaml_nodes
from declarative.languages.plan.fields import read_fields
from declarative.languages.plan.inputs import Inputs, text
from declarative.tree import steps
from declarative.tree.requests import Axis
from declarative.tree.selections import Layout
from declarative.tree.spec import Block, Spec
from declarative.tree.steps import PLACEHOLDER, Step, filled

_STEP_KEYS = ("do_once", "do_many", "do_until")
_EVENTS = ("load", "domcontentloaded", "networkidle")
_STATES = ("attached", "detached", "visible", "hidden")
_TESTS = ("count", "match_value", "no_more")
_LATER_TESTS = dict(zip(("max_element_count", "element_match_value", "no_more_elements"), _TESTS, strict=True))
_ACTION_TIMEOUT, _WAIT_TIMEOUT = 30_000, 10_000


def _plain(node: Node) -> Any:
    if isinstance(node.value, dict):
        return {key: _plain(member) for key, member in node.value.items()}
    if isinstance(node.value, float) and not math.isfinite(node.value):
        return node.raw
    return [_plain(item) for item in node.value] if isinstance(node.value, list) else node.value


def _texts(node: Node) -> Iterator[Node]:
    if isinstance(node.value, dict | list):
        for member in node.value.values() if isinstance(node.value, dict) else node.value:
            if member.key not in ("description", "interactions", "for_each"):
                yield from _texts(member)
    elif isinstance(node.value, str):
        yield node


class _Reader:
    """Reads the steps of one scope. `variables` has a tuple for a list, and None where a loop gives the value."""

    def __init__(self, context: Context, variables: Mapping[str, Any]) -> None:
        self._context = context
        self._variables = variables
        self._samples = {name: value if isinstance(value, str) else "1" for name, value in variables.items()}

    def _check_defined(self, node: Node) -> bool:
        """Whether the text's variables have values already."""
        names = re.findall(r"\{([\w-]+)\}", text(node))
        for name in names:
            if name not in self._variables and not self._context.inputs.checking:
                raise node.error(f"nothing defines {{{name}}}; give it with --var {name}=VALUE")
        return all(isinstance(self._variables.get(name), str) for name in names)

    def _check_no_lists(self, node: Node) -> None:
        for member in _texts(node):
            for name in PLACEHOLDER.findall(member.value):
                if isinstance(self._variables.get(name), tuple):
                    raise member.error(f"{{{name}}} is a list, which can only stand alone in for_each")

    def _visit(self, where: Span, inputs: Inputs) -> Step:
        url = inputs.text("url").strip()
        known = self._check_defined(inputs["url"])
        if (known or not url.startswith("{")) and not links.is_web(filled(url, self._samples)):
            raise inputs["url"].error(f"{quoted(filled(url, self._samples))} does not start with http:// or https://")
        return steps.Visit(where, url)

    def _click(self, where: Span, inputs: Inputs) -> Step:
        place = inputs.inner("position")
        return steps.Click(
            where,
            inputs.texts("selectors"),
            count=inputs.number("count", 1),
            timeout=inputs.number("timeout", _ACTION_TIMEOUT),
            delay=inputs.number("delay", 0),
            button=inputs.word("button", "button", ("left", "right", "middle"), "left"),
            force=inputs.flag("force"),
            modifiers=inputs.texts("modifiers", required=False),
            position=(place.number("x", signed=True), place.number("y", signed=True)) if "position" in inputs else None,
        )

    def _press(self, where: Span, inputs: Inputs) -> Step:
        keys, selectors = inputs.texts("keys"), inputs.texts("selectors", required=False)
        return steps.Press(
            where, keys, selectors, inputs.number("delay", 200), inputs.number("timeout", _ACTION_TIMEOUT)
        )

    def _type(self, where: Span, inputs: Inputs) -> Step:
        return steps.Type(
            where, inputs.text("text"), inputs.texts("selectors"), inputs.number("timeout", _ACTION_TIMEOUT)
        )

    def _wait(self, where: Span, inputs: Inputs) -> Step:
        timeout = inputs.number("timeout", _WAIT_TIMEOUT)
        if "state" in inputs and ("event" in inputs or "selectors" not in inputs):
            raise inputs["state"].error('it goes with "selectors", and not with "event"')
        if "event" in inputs:
            return steps.WaitForEvent(where, inputs.word("event", "event", _EVENTS), timeout)
        if "duration" in inputs:
            return steps.Sleep(where, inputs.number("duration"))
        if "selectors" not in inputs:
            raise SpecError.at(where, 'wait_for needs "event", "duration" or "selectors"')
        state = inputs.word("state", "state", _STATES, "visible")
        return steps.WaitForElement(where, inputs.texts("selectors"), state, timeout)

    def _wait_for_change(self, where: Span, inputs: Inputs) -> Step:
        repeat, seconds = inputs.number("repeat", 3), inputs.number("wait_time", 0.5)
        return steps.WaitForChange(where, inputs.texts("selectors"), repeat, seconds)

    def _scrape(self, where: Span, inputs: Inputs) -> Step:
        ranked = inputs.flag("include_order")
        fields = read_fields(inputs["data_to_get"], ["ranking"] * ranked, self._context, self._samples)
        return steps.Scrape(where, inputs.texts("selectors"), fields, ranked, inputs.flag("skip_previous"))

    def _action(self, step: Inputs) -> Step:
        actions: dict[str, Callable[[Span, Inputs], Step]] = {
            "visit_page": self._visit,
            "navigate": self._visit,
            "click": self._click,
            "use_keyboard": self._press,
            "type_text": self._type,
            "wait_for": self._wait,
            "wait_for_dom_mutation": self._wait_for_change,
            "block_routes": lambda where, inputs: steps.BlockRoutes(where, inputs.texts("url_patterns")),
            "scroll_down": lambda where, _: steps.ScrollDown(where),
            "scrape_page": self._scrape,
        }
        if step.text("do_once") == "pause":
            raise step["do_once"].error("pause waits for a person, and a run has none")
        inputs = step.inner("inputs")
        action = actions[step.word("do_once", "action", actions)](step["do_once"].where, inputs)
        inputs.warn_of_the_rest()
        return action

    def _each(self, step: Inputs) -> Step:
        where, name = step["do_many"].where, step.text("do_many")
        body = _Reader(self._context, {**self._variables, name: None}).steps(step["interactions"])
        if ("for" in step) == ("for_each" in step):
            raise SpecError.at(where, 'do_many needs exactly one of "for" and "for_each"')
        if "for" in step:
            if self._check_defined(step["for"]) and not re.fullmatch(
                r"\s*\d+(\.0*)?\s*", filled(step.text("for"), self._samples)
            ):
                raise step["for"].wrong("a whole number, 0 or more")
            return steps.Each(where, name, body, times=step.number("for"))
        given = step["for_each"]
        items = given.value if isinstance(given.value, list) else [given]
        for item in items:
            if isinstance(item.value, str) or item is given:
                self._check_defined(item)
        if items[:1] == [given] and (found := PLACEHOLDER.fullmatch(text(given).strip())):
            return steps.Each(where, name, body, variable=found[1])
        self._check_no_lists(Node(items, where))
        for item in (item for item in items if isinstance(item.value, int | float)):
            if (shown := steps.as_text(_plain(item))) != item.raw.lower():
                self._context.warnings.append(
                    Fault(item.where, f"YAML reads this as {shown}; quote it to keep it text")
                )
                break
        return steps.Each(where, name, body, items=tuple(map(_plain, items)))

    def _test(self, kind: str, inputs: Inputs, count_key: str) -> steps.Test:
        selector = inputs.text("elements_selector")
        test: steps.Test = steps.NoMore(selector)
        if kind == "count":
            test = steps.AtLeast(selector, inputs.number(count_key))
        elif kind == "match_value":
            test = steps.HasValue(selector, inputs.text("value"), inputs.text("attribute_name", "") or None)
        inputs.warn_of_the_rest()
        return test

    def _until(self, step: Inputs) -> Step:
        where, body = step["do_until"].where, self.steps(step["interactions"])
        if not isinstance(step["do_until"].value, dict):
            kind = step.word("do_until", "do_until condition", _TESTS)
            return steps.Until(where, (self._test(kind, Inputs(step["condition"], self._context), "value"),), body)
        forms = step.inner("do_until")
        if len(chosen := [form for form in ("single", "and", "or") if form in forms]) != 1:
            raise SpecError.at(where, 'do_until needs exactly one of "single", "and" and "or"')
        tests = []
        for node in [forms["single"]] if chosen == ["single"] else forms[chosen[0]].items():
            inputs = Inputs(node, self._context)
            kind = _LATER_TESTS[inputs.word("condition_type", "condition", _LATER_TESTS)]
            tests.append(self._test(kind, inputs, "count"))
        if not tests:
            raise forms[chosen[0]].error("the list is empty")
        return steps.Until(where, tuple(tests), body, need_all=chosen != ["or"], once_more=True)

    def _step(self, node: Node) -> Step:
        step = Inputs(node, self._context)
        present = [key for key in _STEP_KEYS if key in step]
        if not present and node.value:
            raise node.error(unknown("step", next(iter(node.value)), _STEP_KEYS))
        if len(present) != 1:
            raise node.error("a step has exactly one of do_once, do_many and do_until")
        self._check_no_lists(node)
        result = {"do_once": self._action, "do_many": self._each, "do_until": self._until}[present[0]](step)
        step.warn_of_the_rest()
        return result

    def steps(self, node: Node) -> tuple[Step, ...]:
        found = []
        for item in node.items():
            with self._context.collecting():
                found.append(self._step(item))
        return tuple(found)


def _keys(holder: steps.Scrape | steps.Field, constants: dict[str, str]) -> dict[str, Any]:
    fields = {filled(field.key, constants): _keys(field, constants) for field in holder.fields}
    return ({"ranking": {}} if holder.ranked else {}) | fields


def _columns(body: tuple[Step, ...], constants: dict[str, str], loops: tuple[str, ...] = ()) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for step in body:
        if isinstance(step, steps.Scrape):
            columns |= _keys(step, constants) | {name: {} for name in loops}
        elif isinstance(step, steps.Each | steps.Until):
            columns |= _columns(step.body, constants, (*loops, step.name) if isinstance(step, steps.Each) else loops)
    return columns


def _choose(root: Node, context: Context) -> list[Node]:
    """The plan to run; when checking, all of them."""
    members, wanted = root.mapping(), context.inputs.plan
    named = {
        name: node for name, node in members.items() if isinstance(node.value, dict) and "interactions" in node.value
    }
    if "interactions" in members or not named:
        named = {}
    if wanted is not None and wanted not in named:
        raise UsageError(f"{context.source.name}: {unknown('plan', wanted, named)}")
    if wanted is None and len(named) > 1 and not context.inputs.checking:
        raise root.error(f"the file holds several plans; pick one with --plan: {', '.join(named)}")
    if named and (beside := members.get("concurrency_field")):
        raise beside.error("it belongs inside the plan; indent it")
    return [named[wanted]] if wanted is not None else list(named.values()) or [root]


def _block(node: Node, context: Context) -> Block:
    top = Inputs(node, context)
    variables: dict[str, Any] = dict(context.inputs.variables)
    axes: tuple[Axis, ...] = ()
    if "processing" in top:
        raise top["processing"].error("it belongs to a field, not to the plan")
    if name := top.text("concurrency_field", ""):
        if name not in variables and not context.inputs.checking:
            raise top["concurrency_field"].error(f"give its values with --var {name}=VALUE")
        values = variables.get(name, "1")
        axes, variables[name] = (Axis(name, (values,) if isinstance(values, str) else values, shown=False),), None
    body = _Reader(context, variables).steps(top["interactions"])
    top.warn_of_the_rest()
    constants = {name: value for name, value in variables.items() if isinstance(value, str)}
    plan = steps.Plan(body, context.inputs.variables, _columns(body, constants))
    return Block(node.where, plan, dialect=dialects.PLAN, layout=Layout.RECORDS, axes=axes)


def read(context: Context) -> Spec:
    return Spec(context.source, tuple(_block(node, context) for node in _choose(yaml_nodes.parse(context), context)))
