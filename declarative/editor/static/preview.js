// Keeping the view in step with the text. Stored pages answer at once, and further ones are fetched afterwards.

/** @import { SpecView } from "./types.js" */
import { call } from "./api.js";
import { currentPage, state, tellError, update } from "./state.js";

const PAUSE_BEFORE_FETCHING = 400;
let latest = 0;
let timer = 0;
let isTypedViewOnItsWay = false;
/** What buttons have allowed for one text. A login may have to be renewed in order to follow a link. */
let allowed = { text: "", effects: new Set() };

/** @param {SpecView} view */
function show(view) {
  const before = currentPage();
  const page =
    view.pages.find((each) => each.id === state.pageId && each.owner === before?.owner) ??
    view.pages.find((each) => each.number === before?.number && each.is_linked === before.is_linked) ??
    view.pages[0];
  update(view.is_readable ? { view, latest: view, pageId: page?.id ?? "" } : { latest: view });
}

/** @param {object} options @param {string} busy @returns {Promise<SpecView | null>} null if it is out of date */
async function ask(options, busy = "") {
  const number = ++latest;
  clearTimeout(timer);
  update({ busy });
  try {
    const view = await call("view", { text: state.text, ...options });
    if (number === latest) show(view);
    return number === latest ? view : null;
  } catch (error) {
    if (number === latest) tellError(error);
    return null;
  } finally {
    if (number === latest) update({ busy: "" });
  }
}

const fetchMore = () => ask({ fetch: "links" }, "Trying more pages…");

/** After an edit. With `opens`, a first line that is a plain GET is asked for too. */
export async function refresh({ opens = false } = {}) {
  let view = await ask({});
  if (opens && view?.held.length) view = await ask({ fetch: "pages" }, "Loading the page…");
  if (view?.is_partial) await fetchMore();
}

/** After a keystroke. One view is asked for at a time, and no page until the typing pauses. */
export async function refreshTyped() {
  if (isTypedViewOnItsWay) return;
  isTypedViewOnItsWay = true;
  const text = state.text;
  const view = await ask({});
  isTypedViewOnItsWay = false;
  if (text !== state.text) await refreshTyped();
  else if (view?.is_partial) timer = setTimeout(fetchMore, PAUSE_BEFORE_FETCHING);
}

/** For a button. Pages that failed are tried again, and with `reload` all are.
 * @param {string[]} effects @param {string} busy */
export async function allow(effects, busy, { reload = false } = {}) {
  if (allowed.text !== state.text || reload) allowed = { text: state.text, effects: new Set() };
  for (const effect of effects) allowed.effects.add(effect);
  update({ notices: [] });
  await ask({ granted: [...allowed.effects], fetch: "links", reload }, busy);
}
