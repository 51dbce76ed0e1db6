// Beginning: with the spec that the command named, or with a draft for an address.

import { call, problemsOf } from "./api.js";
import { byId, el, fill, inputById, onSubmit, wording } from "./dom.js";
import { edit } from "./edits.js";
import { currentPage, state, update, watch } from "./state.js";

let hasShownPage = false;
let awaitsLogin = false;
let isDrafting = false;

/** @param {boolean} isEditing */
function showScreen(isEditing) {
  byId("welcome").hidden = isEditing;
  byId("editor").hidden = !isEditing;
}

/** @param {string} text @param {Partial<typeof state>} changes */
function begin(text, changes = {}) {
  showScreen(true);
  hasShownPage = false;
  return edit(text, { line: 0, pageId: "", ...changes }, { opens: true });
}

/** A spec that has only its stand-in line needs rows. A draft that has only logged in can now be written in full. */
function onFirstPage() {
  const page = currentPage();
  if (hasShownPage || !page || state.busy) return;
  hasShownPage = true;
  const isBare = state.view?.is_bare;
  update({ tool: isBare ? "rows" : "column" });
  if (isBare && awaitsLogin) draft(page.url);
  awaitsLogin = false;
}

/** @param {string} address */
async function draft(address, browser = false) {
  if (isDrafting) return;
  isDrafting = true;
  const status = byId("welcome-status");
  const busy = "Reading the page…";
  fill(status, el("span", { class: "spinner" }), busy);
  status.className = "";
  byId("welcome-stop").hidden = false;
  update({ busy });
  try {
    const { spec, diagnostics } = await call("draft", { address, browser, text: state.text }).finally(() => {
      isDrafting = false;
    });
    awaitsLogin = spec.startsWith("login ") && !state.text.startsWith("login ");
    const isElsewhere = address !== state.view?.pages[0]?.url;
    // The other notes are about init's own options.
    await begin(spec, {
      isNewDraft: state.isNewDraft || (isElsewhere && Boolean(state.savedText)),
      notices: diagnostics.filter((/** @type {{ code: string }} */ each) => each.code === "no-rows"),
    });
  } catch (error) {
    const notices = problemsOf(error).map((each) => ({
      ...each,
      hint: each.hint || "check the address and your connection, and try again",
    }));
    const wasStopped = notices[0].code === "run-stopped";
    fill(status, !wasStopped && wording(notices[0]));
    status.className = "error";
    update({ busy: "", notices: wasStopped ? [] : notices });
  }
  byId("welcome-stop").hidden = true;
}

export async function startOpening() {
  watch(["pageId", "busy"], onFirstPage);
  onSubmit(byId("welcome-form"), () => draft(inputById("welcome-address").value.trim()));
  onSubmit(byId("address-form"), () => draft(inputById("address").value.trim()));
  byId("in-browser").addEventListener("click", () => draft(inputById("address").value, !state.view?.uses_browser));
  const { text, saved, file, address, is_pipet: isPipet } = await call("start");
  update({ file, savedText: saved, isPipet });
  inputById("address").readOnly = inputById("in-browser").disabled = inputById("open").disabled = !isPipet;
  if (text || !isPipet) return begin(text);
  showScreen(false);
  inputById("welcome-address").value = address;
  inputById("welcome-address").focus();
  if (address) await draft(address);
}
