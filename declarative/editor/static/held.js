// What the spec would do that waits for a button: a login, a new address, a link behind a login or a command.

/** @import { HeldEffect, SpecView } from "./types.js" */
import { call } from "./api.js";
import { ask, field } from "./dialog.js";
import { button, el } from "./dom.js";
import { showLinkedPage } from "./picker.js";
import { allow } from "./preview.js";
import { state } from "./state.js";

const WORDS = {
  login: ["This spec logs in", "Log in", "Logging in…", "It is done once, and only when you ask."],
  open: ["This page is not loaded yet", "Load the page", "Loading the page…", "Nothing is sent until you ask."],
  follow: [
    "These links have not been opened",
    "Open these links",
    "Opening the links…",
    "Make sure that they only show a page, and change nothing.",
  ],
  command: [
    "This spec runs a command",
    "Run the command",
    "Running the command…",
    "It runs on your computer, and only when you ask.",
  ],
};
const MOST_LISTED = 4;

/** @param {SpecView} view */
async function enterVariables(view) {
  const fields = Object.keys(view.variables).map((name) => {
    const type = /login|user|name|mail/i.test(name) && !/pass|secret|token|key/i.test(name) ? "text" : "password";
    return field(name, { name, type, required: true, autocomplete: "off" });
  });
  const note = el("p", {}, "These are kept only until the editor ends. The spec’s file never holds them.");
  const sites = new Set(view.held.flatMap((each) => each.what.match(/https?:\/\/[^/?#\s]+/) ?? []));
  const where = sites.size ? [el("p", {}, "Continuing will open ", el("b", {}, [...sites].join(" and ")), ".")] : [];
  const send = (/** @type {Record<string, string>} */ values) => call("variables", { text: state.text, values });
  if (await ask("Your details for this site", [note, ...fields, ...where], "Continue", send))
    await allow(["open"], WORDS.login[2]);
}

/** @param {SpecView} view */
export const missingVariables = (view) => Object.keys(view.variables).filter((name) => !view.variables[name]);

/** A button to correct a login's variables, if it has any. @param {SpecView} view */
export const detailsButton = (view, attributes = {}) =>
  Object.keys(view.variables).length > 0 && button("Change my details…", () => enterVariables(view), attributes);

/** @param {string} busy */
export const retryButton = (busy, attributes = {}) => button("Try again", () => allow(["open"], busy), attributes);

/** @param {HeldEffect} first @param {string} busy */
async function press(first, busy) {
  await allow([first.effect], busy);
  if (state.active?.pick.tool === "link") showLinkedPage(state.active.picked.line);
}

/** One kind of effect is offered at a time, so that a button does only what is listed above it.
 * @param {SpecView} view @returns {HTMLElement[] | null} */
export function heldCard(view, { isLarge = false } = {}) {
  const heading = (/** @type {string} */ text) => el(isLarge ? "h2" : "b", {}, text);
  const missing = missingVariables(view);
  if (missing.length) {
    return [
      heading("This site needs your details"),
      el("p", {}, `The spec uses ${missing.join(" and ")}.`),
      button("Enter them…", () => enterVariables(view), { class: "primary" }),
    ];
  }
  const first = view.held.find((each) => each.effect === "command") ?? view.held[0];
  if (!first) return null;
  const [title, action, busy, why] = WORDS[first.is_login && first.effect === "open" ? "login" : first.effect];
  const listed = view.held.filter((each) => each.effect === first.effect).map((each) => each.what.replace(/^GET /, ""));
  // A command that is not shown must not run.
  const shown = first.effect === "command" ? listed : listed.slice(0, MOST_LISTED);
  return [
    heading(title),
    el("p", {}, why),
    el(
      "ul",
      { class: "effects" },
      ...shown.map((what) => el("li", {}, what)),
      listed.length > shown.length && el("li", {}, "…"),
    ),
    button(action, () => press(first, busy), { class: "primary", disabled: Boolean(state.busy) }),
  ];
}
