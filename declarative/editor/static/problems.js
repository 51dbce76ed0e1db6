// The list under the spec: what waits for a button, its faults, and the lines that find nothing.

import { goToLine } from "./code.js";
import { button, byId, el, fill, sentence, wording } from "./dom.js";
import { detailsButton, heldCard, missingVariables, retryButton } from "./held.js";
import { offerRepair } from "./repair.js";
import { currentPage, state, watch } from "./state.js";

const MOST_LISTED = 12;

/** @param {string} severity @param {number | null} line @param {string} text @param {HTMLElement | false} action */
function item(severity, line, text, action = false) {
  const place = line !== null && button(`Line ${line}`, () => goToLine(line), { class: "place" });
  return el("div", { class: `problem ${severity}` }, place, el("p", {}, text), action);
}

/** @param {string} code */
function remedy(code) {
  const view = state.latest;
  // Without a page, these buttons stand in its place.
  if (!currentPage()) return false;
  if (code === "login-failed" && view) return detailsButton(view);
  return ["fetch-failed", "site-down"].includes(code) && retryButton("Trying again…");
}

function show() {
  const view = state.latest;
  if (!view) return;
  const lacksDetails = missingVariables(view).length > 0;
  const problems = view.problems.filter((each) => !(lacksDetails && each.code === "spec-variable"));
  const items = problems.map((each) => item(each.severity, each.line, wording(each), remedy(each.code)));
  const broken = view.lines.filter((line) => line.reasons.length && !line.is_optional && line.role !== "next");
  for (const line of broken) {
    const canRepair = line === broken[0] && state.savedText === state.text;
    const text = `Finds nothing. ${line.reasons.map(sentence).join(" ")}`;
    items.push(item("warning", line.line, text, canRepair && button("Repair…", offerRepair)));
  }
  for (const line of view.lines.filter((each) => each.warning && !each.is_optional)) {
    items.push(item("warning", line.line, `${line.name ? `“${line.name}”: ` : ""}${line.warning}`));
  }
  const card = currentPage() && heldCard(view);
  fill(byId("problems"), card && el("div", { class: "held" }, ...card), ...items.slice(0, MOST_LISTED));
}

export function startProblems() {
  watch(["latest", "busy"], show);
}
