// The spec's text: a transparent textarea over coloured lines, each with how much it has found.

/** @import { LineView } from "./types.js" */
import { byId, counted, el, fill } from "./dom.js";
import { type } from "./edits.js";
import { reveal } from "./marks.js";
import { colourOf, state, update, watch } from "./state.js";

const area = /** @type {HTMLTextAreaElement} */ (byId("spec"));

/** @param {LineView} line */
export function matchCount({ role, count, tried }) {
  if (role === "next" || role === "check") return tried ? (count ? "found" : "none") : "";
  if (tried === null) return count ? counted(count, role === "rows" ? "row" : "value") : "";
  return `${count} of ${tried}`;
}

/** A line that has just been typed has no pieces yet, and is shown plain until they come. */
function show() {
  if (area.value !== state.text) area.value = state.text;
  const known = new Map(state.latest?.code.map((pieces) => [pieces.map(([text]) => text).join(""), pieces]));
  const texts = state.text.split("\n");
  const isInStep = state.view?.code.length === texts.length;
  const rows = texts.map((text, index) => {
    const own = state.latest?.code[index];
    const pieces = own?.map(([part]) => part).join("") === text ? own : (known.get(text) ?? [[text, ""]]);
    const line = isInStep ? state.view?.lines.find((each) => each.line === index + 1) : undefined;
    const row = el(
      "div",
      { class: index + 1 === state.line ? "line is-current" : "line" },
      el("span", { class: "number" }, String(index + 1)),
      el("span", { class: "text" }, ...pieces.map(([part, kind]) => el("span", { class: kind }, part))),
      line &&
        el(
          "span",
          { class: line.reasons.length ? "match-count is-miss" : "match-count" },
          matchCount(line) || (line.reasons.length ? "none" : ""),
        ),
    );
    if (line) row.style.setProperty("--mark", colourOf(line));
    return row;
  });
  fill(byId("lines"), ...rows);
}

function followCursor() {
  if (document.activeElement !== area) return;
  const line = area.value.slice(0, area.selectionStart).split("\n").length;
  if (line === state.line) return;
  update({ line });
  reveal();
}

/** @param {number} line */
export function goToLine(line) {
  const end = state.text.split("\n").slice(0, line).join("\n").length;
  area.focus();
  area.setSelectionRange(end, end);
  followCursor();
}

/** A new line starts with the indent of the one above. @param {KeyboardEvent} event */
function keepIndent(event) {
  if (event.key !== "Enter" || event.isComposing || event.ctrlKey || event.metaKey) return;
  const above = area.value.slice(0, area.selectionStart).split("\n").at(-1) ?? "";
  const indent = above.trim() ? above.slice(0, above.length - above.trimStart().length) : "";
  event.preventDefault();
  area.setRangeText(`\n${indent}`, area.selectionStart, area.selectionEnd, "end");
  area.dispatchEvent(new Event("input"));
}

export function startCode() {
  area.addEventListener("input", () => {
    type(area.value);
    followCursor();
  });
  area.addEventListener("keydown", keepIndent);
  for (const name of ["keyup", "click", "focus"]) area.addEventListener(name, followCursor);
  watch(["text", "latest", "line"], show);
  const keepInSight = () => byId("lines").querySelector(".is-current")?.scrollIntoView({ block: "nearest" });
  watch(["text", "line"], keepInSight);
  new ResizeObserver(keepInSight).observe(byId("code-scroll"));
}
