// What the editor shows. Only `text` lasts: the view is made from it, and the rest is where the user is looking.

/** @import { Diagnostic, LineView, Pick, Picked, SpecView, Tool } from "./types.js" */
import { problemsOf } from "./api.js";

export const state = {
  text: "",
  savedText: "",
  file: "",
  /** The text is a draft for another address than the file's spec has. */
  isNewDraft: false,
  isPipet: true,
  /** The last view of a text that could be read. @type {SpecView | null} */
  view: null,
  /** The view of the latest text, if only for its faults. @type {SpecView | null} */
  latest: null,
  pageId: "",
  /** @type {Tool | "hide"} */
  tool: "rows",
  /** The clicks that are still being adjusted. @type {{ pick: Pick, picked: Picked } | null} */
  active: null,
  wantsExample: false,
  /** The line of the spec whose matches are highlighted. */
  line: 0,
  /** What is being waited for. */
  busy: "",
  /** What came of the last thing that the user did. @type {Diagnostic[]} */
  notices: [],
};

/** @type {{ keys: string[], listener: () => void }[]} */
const watchers = [];

/** @param {(keyof state)[]} keys @param {() => void} listener */
export function watch(keys, listener) {
  watchers.push({ keys, listener });
}

/** @param {Partial<typeof state>} changes */
export function update(changes) {
  const changed = Object.keys(changes).filter((key) => Reflect.get(changes, key) !== Reflect.get(state, key));
  Object.assign(state, changes);
  for (const { keys, listener } of watchers) {
    if (keys.some((key) => changed.includes(key))) listener();
  }
}

export const currentPage = () => state.view?.pages.find((page) => page.id === state.pageId);

/** Each line that has run on the current page, with the numbers of its matches. */
export function currentMarks() {
  const lines = state.view?.lines ?? [];
  return (currentPage()?.marks ?? []).map(([index, numbers]) => ({ line: lines[index], numbers }));
}

/** The matches of one line on the current page. @param {number} line */
export const marksOf = (line) => currentMarks().find((each) => each.line.line === line)?.numbers ?? [];

/** The rows on the current page, or undefined if no line makes any. */
export const currentRows = () => currentMarks().find(({ line }) => line.role === "rows")?.numbers;

/** @param {boolean} areLinked */
export const triedPages = (areLinked) => state.view?.pages.filter((page) => page.is_linked === areLinked) ?? [];

const COLUMN_HUES = [25, 250, 150, 335, 70, 200, 305, 120];

/** The colour by which a line is known on the page, in the spec and in the table. @param {LineView} line */
export function colourOf(line) {
  if (line.role === "rows") return "oklch(58% 0.17 285)";
  if (line.role !== "column") return "oklch(58% 0.1 190)";
  const index = state.view?.lines.filter((each) => each.role === "column").indexOf(line) ?? 0;
  return `oklch(62% 0.17 ${COLUMN_HUES[index % COLUMN_HUES.length]})`;
}

/** @param {string} message */
export function tell(message) {
  update({ notices: [{ code: "note", severity: "info", message, hint: "", line: null }] });
}

/** @param {unknown} error */
export const tellError = (error) => update({ notices: problemsOf(error) });
