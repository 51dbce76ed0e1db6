// Changing the spec's text, and undoing that. Clicks and typing share one history.

import { refresh, refreshTyped } from "./preview.js";
import { state, update } from "./state.js";

const TYPING_PAUSE = 800;
/** @type {string[]} */
const past = [];
/** @type {string[]} */
const future = [];
let typedAt = -TYPING_PAUSE;

export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;

/** @param {string} text */
function remember(text) {
  if (text === state.text) return;
  if (state.text) past.push(state.text);
  future.length = 0;
}

/** @param {string} text @param {Partial<typeof state>} changes others that go with it */
export function edit(text, changes = {}, { opens = false } = {}) {
  remember(text);
  typedAt = -TYPING_PAUSE;
  update({ text, active: null, wantsExample: false, notices: [], ...changes });
  return refresh({ opens });
}

/** Keystrokes that follow each other closely are undone together. @param {string} text */
export function type(text) {
  if (performance.now() - typedAt > TYPING_PAUSE) remember(text);
  typedAt = performance.now();
  update({ text, active: null, notices: [] });
  refreshTyped();
}

/** @param {string[]} from @param {string[]} to */
function stepThrough(from, to) {
  const text = from.pop();
  if (text === undefined) return;
  to.push(state.text);
  typedAt = -TYPING_PAUSE;
  update({ text, active: null, notices: [], line: 0 });
  refresh();
}

export const undo = () => stepThrough(past, future);
export const redo = () => stepThrough(future, past);
