// The site's side: which page is shown and how, and what stands in its place while there is none.

import { call } from "./api.js";
import { button, byId, el, fill, inputById, wording } from "./dom.js";
import { build, frame, frameDocument, page } from "./frame.js";
import { detailsButton, heldCard, retryButton } from "./held.js";
import { paint, reveal } from "./marks.js";
import { chooseTool } from "./picker.js";
import { allow } from "./preview.js";
import { currentPage, state, tellError, triedPages, update, watch } from "./state.js";

// In a narrower frame, many sites show their layout for phones.
const LEAST_WIDTH = 820;
let hasStyles = true;
let wantedId = "";

function fit() {
  const { clientWidth, clientHeight } = byId("stage");
  const scale = currentPage()?.is_html && clientWidth ? Math.min(1, clientWidth / LEAST_WIDTH) : 1;
  const size = { width: `${clientWidth / scale}px`, height: `${clientHeight / scale}px` };
  Object.assign(frame.style, size, { transform: `scale(${scale})` });
}

async function showPage({ anew = false } = {}) {
  const wanted = currentPage();
  if (!wanted || (wanted.id === wantedId && !anew)) return paint();
  wantedId = wanted.id;
  try {
    const tree = await call("page", { id: wanted.id });
    if (wantedId !== wanted.id) return;
    await build(wanted.id, tree, { isHtml: wanted.is_html, hasStyles: hasStyles || !wanted.is_html });
  } catch (error) {
    wantedId = "";
    return tellError(error);
  }
  fit();
  paint();
  frame.dataset.page = page.id;
  const loading = [...frameDocument().querySelectorAll("link[rel]")].map(
    (link) => new Promise((resolve) => ["load", "error"].map((name) => link.addEventListener(name, resolve))),
  );
  await Promise.all(loading);
  if (!frame.contentWindow?.scrollY) reveal();
}

/** @param {string} title @param {boolean} isLinked */
function tabs(title, isLinked) {
  const pages = triedPages(isLinked);
  const buttons = pages.map((each) =>
    button(String(each.number), () => update({ pageId: each.id, active: null, notices: [] }), {
      "aria-pressed": String(each.id === state.pageId),
      "aria-label": `${title} ${each.number}`,
      "data-key": `${title} ${each.number}`,
      title: each.url,
    }),
  );
  const label = el("span", { "aria-hidden": "true" }, isLinked ? "Linked" : title);
  return pages.length > 0 && el("div", {}, label, ...buttons);
}

function showTabs() {
  fill(byId("pages"), tabs("Page", false), tabs("Linked page", true));
  const address = inputById("address");
  if (document.activeElement !== address) address.value = state.view?.pages[0]?.url ?? "";
  byId("in-browser").setAttribute("aria-pressed", String(Boolean(state.view?.uses_browser)));
}

function whyNoPage() {
  if (state.busy) return [el("span", { class: "spinner large" }), el("h2", {}, state.busy)];
  const card = state.latest && heldCard(state.latest, { isLarge: true });
  if (card) return card;
  const errors = state.latest?.problems.filter((problem) => problem.severity === "error") ?? [];
  if (!state.latest?.is_readable) {
    return [
      el("h2", {}, "The spec cannot be read yet"),
      el("p", {}, "What is wrong with it is listed under its text."),
    ];
  }
  const reasons = errors.slice(0, 2).map((problem) => el("p", { class: "reason" }, wording(problem)));
  if (errors.some((problem) => problem.code === "login-failed")) {
    const details = detailsButton(state.latest, { class: "primary" });
    return [
      el("h2", {}, "You are not logged in"),
      ...reasons,
      el("p", {}, `Check ${details ? "your details, and " : ""}the lines of the spec’s login.`),
      details || retryButton("Logging in…", { class: "primary" }),
    ];
  }
  return [
    el("h2", {}, "The page could not be loaded"),
    ...reasons,
    el("p", {}, "Check the address in the spec’s first line and your connection, or try again later."),
    retryButton("Loading the page…", { class: "primary" }),
  ];
}

function showNoPage() {
  const hasNoPage = !currentPage();
  byId("no-page").hidden = !hasNoPage;
  byId("overlay").hidden = hasNoPage;
  inputById("hide").disabled = inputById("no-styles").disabled = hasNoPage;
  fill(byId("no-page"), hasNoPage && el("div", { class: "card" }, ...whyNoPage()));
}

export function startSite() {
  new ResizeObserver(fit).observe(byId("stage"));
  watch(["view", "pageId"], () => {
    showTabs();
    showPage();
  });
  watch(["line"], paint);
  watch(["latest", "pageId", "busy"], showNoPage);
  byId("no-styles").addEventListener("click", () => {
    hasStyles = !hasStyles;
    byId("no-styles").setAttribute("aria-pressed", String(!hasStyles));
    showPage({ anew: true });
  });
  byId("hide").addEventListener("click", () => chooseTool(state.tool === "hide" ? "column" : "hide"));
  byId("reload").addEventListener("click", async () => {
    await allow(["open"], "Loading the page again…", { reload: true });
    showPage({ anew: true });
  });
}
