// What a column's header opens: its name, its type, why it is empty, and removing it.

/** @import { LineView } from "./types.js" */
import { call } from "./api.js";
import { checkbox, errorLine, field } from "./dialog.js";
import { button, byId, el, fill, onSubmit, sentence, wording } from "./dom.js";
import { edit } from "./edits.js";
import { page } from "./frame.js";
import { marksOf, state } from "./state.js";

const TYPES = { text: "Text", number: "Number", date: "Date", link: "Link" };
const menu = /** @type {HTMLDialogElement} */ (byId("column-menu"));

/** @param {LineView} line */
function controls(line) {
  const { error, showError } = errorLine();
  const name = field("Name", { value: line.name, required: true, autocomplete: "off", spellcheck: "false" });
  const input = /** @type {HTMLInputElement} */ (name.querySelector("input"));
  const first = marksOf(line.line)[0];
  const isAnchor = page.elements[first ?? -1]?.localName === "a";

  /** A name that has been typed goes with any other change. @param {object} change */
  const send = async (change) => {
    const renamed = input.value === line.name || "remove" in change ? {} : { name: input.value };
    try {
      const { text } = await call("column", { text: state.text, line: line.line, ...renamed, ...change });
      menu.close();
      edit(text, "remove" in change ? { line: 0 } : {});
    } catch (problem) {
      showError(problem);
    }
  };
  const form = el("form", { class: "rename" }, name, el("button", {}, "Rename"));
  onSubmit(form, () => send({}));
  const types = Object.entries(TYPES).map(([type, text]) =>
    button(text, () => send({ type, is_anchor: isAnchor }), { "aria-pressed": String(type === line.type) }),
  );
  const optional = el("input", { type: "checkbox", checked: line.is_optional });
  optional.addEventListener("change", () => send({ is_optional: optional.checked }));
  return [
    form,
    el("div", { class: "segments", role: "group", "aria-label": "Type" }, ...types),
    checkbox(optional, "It may be empty"),
    error,
    el(
      "div",
      { class: "actions" },
      button("Remove all others", () => send({ remove: "others" })),
      button("Remove", () => send({ remove: "this" }), { class: "danger" }),
    ),
  ];
}

/** @param {LineView} line @param {HTMLElement} opener */
export function openColumnMenu(line, opener) {
  const failures = state.view?.problems.filter((each) => each.line === line.line).slice(0, 1) ?? [];
  const reasons = [...line.reasons.map(sentence), line.warning, ...failures.map(wording)].filter(Boolean);
  const fixed = el("p", {}, `To change this column, edit line ${line.line} of the spec.`);
  const content = [
    ...reasons.map((text) => el("p", { class: "why" }, text)),
    ...(line.is_editable ? controls(line) : [fixed]),
  ];
  fill(menu, el("div", {}, ...content));
  menu.showModal();
  menu.querySelector("input")?.select();
  const { left, bottom } = opener.getBoundingClientRect();
  menu.style.left = `${Math.max(8, Math.min(left, innerWidth - menu.offsetWidth - 8))}px`;
  menu.style.top = `${Math.max(8, Math.min(bottom + 4, innerHeight - menu.offsetHeight - 8))}px`;
}

// Its content fills it, so a click on the dialog itself is one on the backdrop.
menu.addEventListener("click", (event) => event.target === menu && menu.close());
