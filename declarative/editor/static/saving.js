// Saving the spec, and adding a job that watches it to a project file.

import { CallError, call } from "./api.js";
import { ask, checkbox, choice, field } from "./dialog.js";
import { byId, el, sentence } from "./dom.js";
import { state, tell, tellError, update, watch } from "./state.js";

const LIKELY_KEYS = /^(sku|id|url|link|title|name)$|_(id|url)$/;

/** Throws a CallError, unless the user only declines to replace a file. @param {string} name */
async function write(name, overwrite = false) {
  const { text } = state;
  try {
    const { file, path } = await call("save", { text, name, overwrite });
    update({ file, savedText: text, isNewDraft: false });
    tell(`Saved as ${path}`);
  } catch (error) {
    if (!(error instanceof CallError) || error.status !== 409) throw error;
    await settleConflict(name, error.message);
  }
}

/** Enter alone keeps both files. @param {string} name @param {string} reason */
function settleConflict(name, reason) {
  const another = name.replace(/(?:-(\d+))?(\.\w+)?$/, (_, number = 1, end = "") => `-${+number + 1}${end}`);
  const other = field("Save yours as", { name: "name", value: another, required: true, spellcheck: "false" });
  const replaces = el("input", { type: "checkbox", name: "replaces" });
  const confirm = el("button", { class: "primary" });
  replaces.addEventListener("change", () => {
    other.querySelector("input")?.toggleAttribute("disabled", replaces.checked);
    confirm.textContent = replaces.checked ? "Replace it" : "Keep both";
    confirm.classList.toggle("danger", replaces.checked);
  });
  const content = [
    el("p", {}, sentence(reason)),
    other,
    checkbox(replaces, `Replace ${name} instead, and lose what it holds`),
  ];
  const submit = (/** @type {Record<string, string>} */ values) =>
    replaces.checked ? write(name, true) : write(values.name);
  return ask("Keep both files?", content, "Keep both", submit, confirm);
}

/** Says whether the file now has the spec. */
export async function save() {
  if (state.file && !(state.isNewDraft && state.text !== state.savedText)) {
    await write(state.file).catch(tellError);
  } else {
    const stem = state.view?.lines.find((line) => line.role === "rows")?.name || "spec";
    const caution = state.file && ` This is a new draft: the name ${state.file} would replace the old spec.`;
    const note = el("p", {}, `It goes into the folder in which the editor was started.${caution}`);
    const value = `${stem}.pipet` === state.file ? `${stem}-2.pipet` : `${stem}.pipet`;
    const name = field("File name", { name: "name", value, required: true, spellcheck: "false" });
    await ask("Save the spec", [name, note], "Save", (values) => write(values.name));
  }
  return state.savedText === state.text;
}

/** The columns, with those first that tell the rows apart. */
function keys() {
  const { columns, rows } = state.view ?? { columns: [], rows: [] };
  const ranked = columns.map(({ name }, at) => {
    const isDistinct = new Set(rows.map((row) => row[at]).filter(Boolean)).size === rows.length;
    return { name, rank: 2 * +isDistinct + +LIKELY_KEYS.test(name) };
  });
  return ranked.sort((a, b) => b.rank - a.rank).map(({ name }) => name);
}

async function addWatch() {
  if (state.savedText !== state.text && !(await save())) return;
  const job = (state.file.split(/[/\\]/).at(-1) ?? "").replace(/\.\w+$/, "").replace(/[^\w-]+/g, "-");
  const content = [
    el("p", {}, "A watch runs the spec again and again, and tells you what has changed."),
    choice(
      "The column that tells the rows apart",
      "key",
      keys().map((name) => [name, name]),
    ),
    choice("How often", "every", [
      ["1d", "every day"],
      ["1h", "every hour"],
      ["7d", "every week"],
    ]),
    field("Send the news to (optional)", {
      name: "notify",
      placeholder: "mailto://…, slack://… or another Apprise address",
      spellcheck: "false",
    }),
    el("p", { class: "help" }, "Without one, the changes are printed in the terminal."),
    el(
      "div",
      { class: "pair" },
      field("Project file", { name: "project", value: "watch.toml", required: true }),
      field("Job’s name", { name: "job", value: job, required: true }),
    ),
  ];
  let project = "";
  const added = await ask("Watch for changes", content, "Add the job", async (values) => {
    ({ project } = await call("watch", values));
  });
  if (!added) return;
  const command = `declarative ${/^[\w./-]+$/.test(project) ? project : JSON.stringify(project)} --forever`;
  await ask("The job is added", [
    el("p", {}, "To start watching, run this in the folder in which the editor was started, and leave it running:"),
    el("pre", {}, command),
  ]);
}

function show() {
  const isSaved = state.text === state.savedText;
  byId("file").textContent = [state.file, isSaved ? "saved" : "not saved"].filter(Boolean).join(" · ");
  document.title = `${isSaved ? "" : "• "}${state.file || "New spec"} – declarative`;
}

export function startSaving() {
  byId("save").addEventListener("click", save);
  byId("watch").addEventListener("click", addWatch);
  addEventListener("beforeunload", (event) => state.text !== state.savedText && event.preventDefault());
  watch(["text", "savedText", "file"], show);
}
