// Making elements. A text is only ever a text node, so nothing from a page can become markup here.

/** @import { Diagnostic } from "./types.js" */
/** @typedef {Node | string | false | null | undefined} Child */

/** @param {Child[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined>} attributes
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...present(children));
  return element;
}

/** @param {string} text @param {() => unknown} action @param {Parameters<typeof el>[1]} attributes */
export function button(text, action, attributes = {}) {
  const element = el("button", { type: "button", "data-key": text, ...attributes }, text);
  element.addEventListener("click", action);
  return element;
}

/** Replaces an element's children. The focus passes to the new child with the same `data-key`.
 * @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  parent.replaceChildren(...present(children));
  if (key) /** @type {HTMLElement | null} */ (parent.querySelector(`[data-key="${CSS.escape(key)}"]`))?.focus();
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {HTMLElement} form @param {() => unknown} action */
export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} rows @param {number} pages */
export const rowsFromPages = (rows, pages) => `${counted(rows, "row")} from ${counted(pages, "page")}`;

/** A message as a sentence. One that starts with a name or an address keeps its case. @param {string} text */
export function sentence(text) {
  const started = /^[a-z]+ /.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
  return !text || /[.?!…]["”]?$/.test(text) ? started : `${started}.`;
}

/** @param {Diagnostic} problem */
export const wording = (problem) => `${sentence(problem.message)} ${sentence(problem.hint)}`.trim();
