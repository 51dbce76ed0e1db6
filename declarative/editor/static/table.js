// The records of the pages that have been tried.

/** @import { LineView, SpecView } from "./types.js" */
import { matchCount } from "./code.js";
import { openColumnMenu } from "./column-menu.js";
import { byId, el, fill, rowsFromPages } from "./dom.js";
import { reveal } from "./marks.js";
import { colourOf, state, triedPages, update, watch } from "./state.js";

/** @param {string} name @param {LineView | undefined} line */
function header(name, line) {
  if (!line) return el("th", { scope: "col" }, el("span", { class: "heading" }, name || "value"));
  const isTroubled = line.reasons.length || (line.warning && !line.is_optional);
  const opener = el(
    "button",
    { type: "button", class: "heading", "aria-haspopup": "dialog", "data-key": name },
    el("span", { class: "name" }, name || "value"),
    el(
      "span",
      { class: isTroubled ? "about is-miss" : "about" },
      [line.type, matchCount(line)].filter(Boolean).join(" · "),
    ),
  );
  opener.addEventListener("click", () => {
    update({ line: line.line, active: null });
    reveal();
    openColumnMenu(line, opener);
  });
  const cell = el("th", { scope: "col", "data-line": line.line }, opener);
  cell.style.setProperty("--mark", colourOf(line));
  return cell;
}

/** @param {string | null} value @param {LineView | undefined} line @param {number} index its row's */
function cell(value, line, index) {
  if (value !== null) return el("td", { class: line?.type, title: value.length > 30 && value }, value);
  return el("td", { class: "empty" }, line?.is_linked && index >= triedPages(true).length ? "comes with the run" : "–");
}

/** @param {SpecView} view */
function summary(view) {
  if (!view.row_count) return "";
  const shown = view.rows.length < view.row_count ? `, ${view.rows.length} shown` : "";
  return `${rowsFromPages(view.row_count, triedPages(false).length)}${shown}`;
}

function highlightColumn() {
  for (const each of byId("table").querySelectorAll("th")) {
    const isCurrent = each.dataset.line === String(state.line);
    each.classList.toggle("is-current", isCurrent);
    if (isCurrent) each.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

function show() {
  const { view } = state;
  if (!view) return;
  const lines = view.columns.map(({ line }) => view.lines[line ?? -1]);
  const rows = view.rows.map((row, index) => el("tr", {}, ...row.map((value, at) => cell(value, lines[at], index))));
  const head = el("tr", {}, ...view.columns.map(({ name }, at) => header(name, lines[at])));
  fill(byId("table"), el("thead", {}, head), el("tbody", {}, ...rows));
  byId("table").hidden = !view.columns.length;
  byId("no-rows").hidden = rows.length > 0;
  byId("table-summary").textContent = summary(view);
  highlightColumn();
}

export function startTable() {
  watch(["view"], show);
  watch(["line"], highlightColumn);
  watch(["latest"], () => byId("table").classList.toggle("is-stale", state.latest !== state.view));
}
