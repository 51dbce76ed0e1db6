// Asking the user something in a modal form.

import { problemsOf } from "./api.js";
import { button, el, onSubmit, wording } from "./dom.js";

/** @param {string} label @param {Parameters<typeof el>[1]} attributes */
export const field = (label, attributes) => el("label", { class: "field" }, label, el("input", attributes));

/** @param {HTMLInputElement} input @param {string} label */
export const checkbox = (input, label) => el("label", { class: "check" }, input, label);

/** The place in a form that says why it was refused, and what shows an error there. */
export function errorLine() {
  const error = el("p", { class: "error", role: "alert" });
  const showError = (/** @type {unknown} */ problem) => {
    error.textContent = problemsOf(problem).map(wording).join(" ");
  };
  return { error, showError };
}

/** @param {string} label @param {string} name @param {[string, string][]} options each value with its text */
export function choice(label, name, options) {
  const select = el("select", { name }, ...options.map(([value, text]) => el("option", { value }, text)));
  return el("label", { class: "field" }, label, select);
}

/**
 * Gives false if it is cancelled. If `submit` fails, the form stays and says why. Without an `action` it only tells.
 * @param {string} title @param {HTMLElement[]} content @param {string} action
 * @param {(values: Record<string, string>) => unknown} submit
 * @param {HTMLButtonElement} confirm for a caller that changes the button as the form is filled in
 * @returns {Promise<boolean>}
 */
export function ask(title, content, action = "", submit = () => {}, confirm = el("button", { class: "primary" })) {
  const { error, showError } = errorLine();
  confirm.textContent = action;
  const cancel = button(action ? "Cancel" : "Close", () => dialog.close());
  const form = el(
    "form",
    {},
    el("h2", {}, title),
    ...content,
    error,
    el("div", { class: "actions" }, cancel, action && confirm),
  );
  const dialog = el("dialog", { "aria-label": title }, form);
  onSubmit(form, async () => {
    confirm.disabled = true;
    const spinner = el("span", { class: "spinner" });
    confirm.prepend(spinner);
    try {
      await submit(/** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form))));
      dialog.close("done");
    } catch (problem) {
      showError(problem);
    } finally {
      confirm.disabled = false;
      spinner.remove();
    }
  });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    });
  });
}
