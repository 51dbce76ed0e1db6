// The tools, and the bar under them that says what to do next and adjusts the last click.

/** @import { Alternative, Pick, Picked, Tool } from "./types.js" */
import { button, byId, counted, el, fill, wording } from "./dom.js";
import { page } from "./frame.js";
import { adjust, chooseTool } from "./picker.js";
import { currentMarks, currentPage, currentRows, state, update, watch } from "./state.js";

function instruction() {
  const shown = currentPage();
  if (!shown) return ["", ""];
  if (state.tool === "hide")
    return ["Click a banner or anything else that is in the way.", "This changes only what you see here."];
  if (!shown.can_pick)
    return ["What the spec finds is marked.", "For this kind of spec or page, make your changes in the text."];
  const hasRows = currentMarks().some(({ line, numbers }) => line.role === "rows" && numbers.length);
  if (state.tool === "column" && shown.is_linked)
    return [
      "This is a row’s own page. Click a value to add it as a column.",
      "“Page 1”, below, leads back to the list.",
    ];
  return {
    rows: ["Click one of the things that repeat.", "Each product, post or line of a table becomes a row."],
    column: [
      "Click a value to add it as a column.",
      hasRows ? "Click a marked one to adjust it." : "For a list, choose its rows first.",
    ],
    next: ["Click the link or button that leads to the next page.", "A run will follow it to the end."],
    link: ["Click a link in one row.", "Its page opens here, and you can add columns from it."],
  }[state.tool];
}

/** @param {Pick} pick @param {Picked} picked */
function outcome(pick, picked) {
  const chosen = picked.alternatives[picked.choice];
  const line = state.view?.lines.find((each) => each.line === picked.line);
  if (pick.tool === "rows")
    return [`${counted(picked.marks.length, "row")}.`, "Click a row to leave it out, or one that is missing."];
  if (pick.tool === "link") return ["Each row’s link will be opened.", ""];
  if (pick.tool === "next") {
    const pages = state.view?.pages.filter((each) => each.owner === pick.owner).length ?? 0;
    if (pages > 1)
      return ["The next page works.", `The table has ${counted(state.view?.row_count ?? 0, "row")} from two pages.`];
    const isOpen = state.busy || state.view?.is_partial || state.view?.held.length;
    return isOpen
      ? ["The next page is marked.", "It has not been tried yet."]
      : ["This led to no second page.", "Try another link."];
  }
  const name = line ? `“${line.name}”` : "The column";
  if (state.wantsExample) return [`Click another value that belongs in ${name}.`, ""];
  if (chosen?.rows === 1) {
    const isOneItem = picked.marks.length === 1 && page.elements[picked.marks[0]]?.closest("li:not(:only-child)");
    const next = isOneItem ? "For the whole list, use “Add an example”." : "Click other values to add more.";
    return [`${name} is ${pick.line === null ? "added" : "marked"}.`, next];
  }
  const filled = chosen ? `fills ${chosen.filled} of ${counted(chosen.rows ?? 0, "row")} here` : "is marked";
  return [`${name} ${filled}.`, "Click a wrong match to leave it out."];
}

/** @param {Alternative} alternative */
function optionText({ query, filled, rows, sample, caution }) {
  // A value of the whole page has no rows to fill.
  const isUncounted = rows === null || (rows === 1 && filled === 1);
  const count = isUncounted ? "" : filled === null ? counted(rows, "row") : `${filled} of ${rows}`;
  return [count, sample && `“${sample}”`, query, caution].filter(Boolean).join(" · ");
}

/** @param {Pick} pick @param {Picked} picked */
function alternatives(pick, picked) {
  const options = picked.alternatives.map((each, index) =>
    el("option", { value: index, selected: index === picked.choice }, optionText(each)),
  );
  if (picked.choice < 0) options.unshift(el("option", { selected: true, disabled: true }, "As it is written"));
  if (pick.line !== null) options.push(el("option", { value: "new" }, "Keep it, and add another column from here"));
  const select = el("select", { "aria-label": "Other queries that fit", "data-key": "alternatives" }, ...options);
  select.addEventListener("change", () =>
    adjust(() => (select.value === "new" ? { line: null, choice: 0 } : { choice: Number(select.value) })),
  );
  return options.length > 1 && select;
}

/** @param {Pick} pick @param {Picked} picked */
function controls(pick, picked) {
  const isColumn = pick.tool === "column";
  const resize = (/** @type {number} */ step) => () =>
    adjust(({ level }) => ({ level: level + step, choice: isColumn ? 0 : pick.choice }));
  const canResize = isColumn || pick.tool === "rows";
  const pressed = (/** @type {boolean} */ isOn) => ({ "aria-pressed": String(isOn) });
  return [
    canResize && button("Wider", resize(1), { title: "Take the part around it" }),
    canResize && button("Narrower", resize(-1), { title: "Take a part inside it" }),
    isColumn &&
      currentRows() &&
      button(
        "Just this one value",
        () => adjust(() => ({ is_single: !pick.is_single, choice: 0 })),
        pressed(pick.is_single),
      ),
    isColumn &&
      button("Add an example", () => update({ wantsExample: !state.wantsExample }), pressed(state.wantsExample)),
    alternatives(pick, picked),
    button("Done", () => chooseTool(pick.tool === "link" ? "link" : "column"), { class: "primary" }),
  ];
}

function show() {
  const { active, notices } = state;
  for (const tool of byId("tools").querySelectorAll("button")) {
    tool.setAttribute("aria-pressed", String(tool.dataset.tool === state.tool));
    tool.disabled = !currentPage()?.can_pick;
  }
  byId("hide").setAttribute("aria-pressed", String(state.tool === "hide"));
  const [lead, rest] = active ? outcome(active.pick, active.picked) : instruction();
  const said = byId("guide-text");
  said.className = notices[0]?.severity ?? "";
  if (notices.length) fill(said, el("b", {}, wording(notices[0])));
  else fill(said, el("b", {}, lead), " ", rest);
  said.title = said.textContent ?? "";
  fill(byId("guide-controls"), ...(active ? controls(active.pick, active.picked) : []));
  byId("guide").classList.toggle("is-adjusting", Boolean(active));
}

export function startGuide() {
  for (const tool of byId("tools").querySelectorAll("button")) {
    tool.addEventListener("click", () => chooseTool(/** @type {Tool} */ (tool.dataset.tool)));
  }
  watch(["tool", "active", "view", "pageId", "notices", "wantsExample", "busy"], show);
}
