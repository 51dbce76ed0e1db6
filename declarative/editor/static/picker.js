// What a click on the page means, and the edit that it makes.

/** @import { Pick, Picked, Tool } from "./types.js" */
import { call, problemsOf } from "./api.js";
import { edit } from "./edits.js";
import { elementsOf, page, withAncestors } from "./frame.js";
import { hide } from "./marks.js";
import { currentMarks, currentPage, currentRows, marksOf, state, tell, update } from "./state.js";

const LABELS = { rows: "Use as rows", column: "Add a column", next: "Use as the next page", link: "Open this link" };
/** Each click builds on the one before, so they take turns. @type {Promise<unknown>} */
let turn = Promise.resolve();

/** @param {Tool} tool @param {number} number @param {number | null} line @returns {Pick} */
function firstPick(tool, number, line = null) {
  const where = { text: state.text, page: state.pageId, owner: currentPage()?.owner ?? 0 };
  return { ...where, tool, accepted: [number], rejected: [], choice: 0, level: 0, is_single: false, line };
}

/** Whether an element is like the active column's first example, in a row where that column is empty.
 * @param {number} number @param {Pick} pick @param {Picked} picked */
function fillsAGap(number, pick, picked) {
  const rows = new Set(currentRows());
  const row = withAncestors(number).find((each) => rows.has(each));
  if (row === undefined || pick.is_single) return false;
  const isAlike = page.elements[number].localName === page.elements[pick.accepted[0]].localName;
  return isAlike && !picked.marks.some((mark) => withAncestors(mark).includes(row));
}

/** @param {number} number @param {boolean} isExample @returns {{ label: string, pick: Pick } | null} */
function secondClick(number, isExample) {
  const { active, tool } = state;
  if (active?.pick.page !== state.pageId || active.pick.tool !== tool || tool === "next") return null;
  const { pick, picked } = active;
  const marks = new Set(picked.marks);
  const match = withAncestors(number).find((each) => marks.has(each));
  // A part of a column's match may be wanted as a column of its own.
  const isMatch =
    match !== undefined && (tool === "rows" || page.elements[match].textContent === page.elements[number].textContent);
  if (isMatch && !isExample) {
    const accepted = pick.accepted.filter((each) => !withAncestors(each).includes(match));
    if (!accepted.length) return { label: "Chosen", pick };
    return { label: "Leave this out", pick: { ...pick, choice: 0, accepted, rejected: [...pick.rejected, number] } };
  }
  const wasRejected = pick.rejected.includes(number);
  if (!isExample && !wasRejected && tool !== "rows" && !fillsAGap(number, pick, picked)) return null;
  const rejected = pick.rejected.filter((each) => each !== number);
  return { label: "Take this too", pick: { ...pick, choice: 0, accepted: [...pick.accepted, number], rejected } };
}

/** What a click on an element would do. One that `selects` a column changes nothing yet.
 * @param {number} number @param {boolean} isExample @returns {{ label: string, pick?: Pick, selects?: boolean }} */
export function intentOf(number, isExample) {
  const { tool } = state;
  if (tool === "hide") return { label: "Hide this" };
  if (!currentPage()?.can_pick) return { label: "" };
  const second = secondClick(number, isExample || state.wantsExample);
  if (second) return second;
  // A title's link fills its heading, and a click on it means the title.
  const text = page.elements[number].textContent;
  const same = withAncestors(number).filter(
    (each) => each === number || (text?.trim() && page.elements[each].textContent?.trim() === text.trim()),
  );
  const columns = currentMarks().filter(({ line }) => line.role === "column");
  const column = same.flatMap((each) => columns.find(({ numbers }) => numbers.includes(each)) ?? []).at(-1);
  if (tool === "column" && column) {
    return { label: `Adjust “${column.line.name}”`, pick: firstPick(tool, number, column.line.line), selects: true };
  }
  return { label: LABELS[tool], pick: firstPick(tool, number) };
}

/** @param {Pick} pick */
async function apply(pick) {
  /** @type {Picked} */
  const picked = await call("pick", pick);
  const isLink = pick.tool === "link";
  const shown = edit(picked.text, { active: { pick, picked }, line: picked.line }, { opens: picked.reopens });
  if (picked.note) tell(picked.note);
  if (isLink) shown.then(() => showLinkedPage(picked.line));
}

/** Goes to the first page that a link's line has led to, where its columns are picked. @param {number} line */
export function showLinkedPage(line) {
  const lines = state.view?.lines ?? [];
  const linked = state.view?.pages.find(
    (each) => each.is_linked && each.marks.some(([index]) => lines[index].line > line),
  );
  if (linked && state.active?.picked.line === line)
    update({ pageId: linked.id, tool: "column", active: null, line: 0 });
}

/** @param {Pick} pick */
async function select(pick) {
  /** @type {Picked} */
  const { alternatives } = await call("pick", pick);
  const line = pick.line ?? 0;
  const marks = marksOf(line);
  const written = state.text.split("\n")[line - 1].split(" | ")[0];
  const choice = alternatives.findIndex((each) => written.endsWith(`: ${each.query}`));
  const picked = { text: state.text, line, alternatives, choice, marks, note: "", reopens: false };
  update({ active: { pick, picked }, line, notices: [] });
}

/** @param {() => Promise<void> | undefined} work */
function inTurn(work) {
  turn = turn.then(work).catch((error) => update({ notices: problemsOf(error), wantsExample: false }));
}

/** @param {number} number @param {boolean} isExample */
export function click(number, isExample) {
  if (state.tool === "hide") return hide(elementsOf(withAncestors(number)));
  inTurn(() => {
    const { pick, selects } = intentOf(number, isExample);
    if (pick && pick !== state.active?.pick) return selects ? select(pick) : apply(pick);
  });
}

/** Makes the active edit again, differently. @param {(pick: Pick) => Partial<Pick>} changes */
export function adjust(changes) {
  inTurn(() => (state.active ? apply({ ...state.active.pick, ...changes(state.active.pick) }) : undefined));
}

/** @param {Tool | "hide"} tool */
export function chooseTool(tool) {
  update({ tool, active: null, wantsExample: false, notices: [], line: 0 });
}
