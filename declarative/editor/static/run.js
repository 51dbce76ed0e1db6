// A whole run: starting it, its progress, stopping it, and its files.

/** @import { RunProgress } from "./types.js" */
import { call, problemsOf } from "./api.js";
import { button, byId, counted, el, fill, inputById, rowsFromPages, wording } from "./dom.js";
import { state, watch } from "./state.js";

const POLL_PAUSE = 250;
const FORMATS = /** @type {Record<string, string>} */ ({ xlsx: "Excel", csv: "CSV", json: "JSON" });
const TITLES = {
  running: "Running…",
  stopping: "Stopping…",
  done: "Done",
  failed: "The run failed",
  stopped: "Stopped",
};
const MOST_LISTED = 3;
const panel = byId("run-panel");
/** @type {RunProgress | undefined} */
let shown;
/** The spec that was run, or else the one with which this tab was opened. @type {string | undefined} */
let ranText;

/** @param {RunProgress} progress */
const isGoing = (progress) => progress.state === "running" || progress.state === "stopping";

/** What the user should know about the files of a run that has ended.
 * @param {RunProgress} progress @param {boolean} isOutdated */
function advice({ state: ending, records, formats }, isOutdated) {
  if (isOutdated) return `The spec has changed since. Run it again${formats.length ? " for new files" : ""}.`;
  if (ending === "failed") {
    return `${formats.length ? "These files are incomplete. " : ""}Correct the spec or wait for the site, and run it again.`;
  }
  if (ending === "stopped") return formats.length ? "These files have the rows that were read." : "No file was made.";
  if (!records) return "There are no rows to put in a file.";
  const isSample = records > (state.view?.rows.length ?? 0) || state.view?.lines.some((line) => line.is_linked);
  return isSample ? "The files have it all. The table below is only a sample." : "";
}

/** @param {RunProgress} progress */
function show(progress) {
  const { records, pages, failures, formats } = progress;
  const counts = `${rowsFromPages(records, pages)}${failures ? `, ${counted(failures, "failure")}` : ""}`;
  panel.hidden = false;
  const isOutdated = !isGoing(progress) && ranText !== undefined && ranText !== state.text;
  panel.className = isOutdated ? "is-outdated" : progress.state;
  inputById("run").disabled = isGoing(progress);
  const spinner = isGoing(progress) && el("span", { class: "spinner" });
  fill(byId("run-status"), spinner, el("b", {}, TITLES[progress.state]), pages ? counts : "");
  // A button that is replaced while it is being pressed would lose the click.
  const isUnchanged = shown?.state === progress.state && isGoing(progress);
  shown = progress;
  if (isUnchanged) return;
  const files = formats.map((format) =>
    el(
      "a",
      {
        class: format === "xlsx" && progress.state === "done" && !isOutdated ? "button primary" : "button",
        href: `records/${format}`,
        download: true,
      },
      `↓ ${FORMATS[format]}`,
    ),
  );
  const last = isGoing(progress)
    ? button("Stop", () => call("stop"), { class: "danger", disabled: progress.state === "stopping" })
    : button("✕", () => panel.toggleAttribute("hidden", true), { class: "quiet", "aria-label": "Close" });
  fill(byId("run-control"), last);
  fill(byId("run-files"), ...files);
  const note = !isGoing(progress) && advice(progress, isOutdated);
  const problems = isGoing(progress) || progress.state === "stopped" ? [] : progress.problems;
  const errorsFirst = problems.toSorted((a, b) => +(b.severity === "error") - +(a.severity === "error"));
  fill(
    byId("run-problems"),
    ...errorsFirst
      .slice(0, MOST_LISTED)
      .map((each) => el("p", {}, each.line !== null && el("b", {}, `Line ${each.line}: `), wording(each))),
    note && el("p", {}, note),
  );
}

/** @param {Promise<RunProgress | null>} first */
async function follow(first) {
  try {
    for (let progress = await first; progress; progress = await call("progress")) {
      show(progress);
      if (!isGoing(progress)) return;
      await new Promise((resolve) => setTimeout(resolve, POLL_PAUSE));
    }
  } catch (error) {
    show({ state: "failed", pages: 0, records: 0, failures: 0, formats: [], problems: problemsOf(error) });
  }
}

export function startRun() {
  byId("run").addEventListener("click", () => {
    inputById("run").disabled = true;
    ranText = state.text;
    follow(call("run", { text: state.text }));
  });
  watch(["text"], () => {
    ranText ??= state.text;
    if (shown && !panel.hidden) show(shown);
  });
  follow(call("progress"));
}
