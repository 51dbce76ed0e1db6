// The layer over the frame, which takes the mouse and the keyboard and shows what a click would do.

import { call } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { describe, elementsOf, frame, frameDocument, page, withAncestors } from "./frame.js";
import { markHovered } from "./marks.js";
import { chooseTool, click, intentOf } from "./picker.js";
import { state, watch } from "./state.js";

const PAUSE_BEFORE_HOVER_MARKS = 120;
const [overlay, box, label] = ["overlay", "pointer-box", "pointer-label"].map(byId);
let target = -1;
let timer = 0;

const scale = () => frame.getBoundingClientRect().width / frame.offsetWidth;

/** Whether an element shows something itself, and is not only a holder or a layer. @param {Element} element */
function hasContent(element) {
  if (element.localName === "img" || element.hasAttribute("data-value")) return true;
  return [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.textContent?.trim());
}

/** @param {MouseEvent} event */
function numberAt(event) {
  const { left, top } = frame.getBoundingClientRect();
  const stack = frameDocument().elementsFromPoint((event.clientX - left) / scale(), (event.clientY - top) / scale());
  // Many cards lie under an empty link that covers them.
  const isCover = state.tool === "column" && stack[0] && !stack[0].firstElementChild && !hasContent(stack[0]);
  const under = isCover && stack.find((each) => hasContent(each) && !each.contains(stack[0]));
  return page.numbers.get(under || stack[0]) ?? -1;
}

function place() {
  const element = page.elements[target];
  box.hidden = label.hidden = !element || !label.textContent;
  if (box.hidden) return;
  const { left, top, width, height } = Element.prototype.getBoundingClientRect.call(element);
  const [x, y, w, h] = [left, top, width, height].map((each) => each * scale());
  Object.assign(box.style, { left: `${x}px`, top: `${y}px`, width: `${w}px`, height: `${h}px` });
  label.style.left = `${Math.max(4, Math.min(x, overlay.offsetWidth - label.offsetWidth - 4))}px`;
  label.style.top = `${y > 34 ? y - 30 : Math.max(4, Math.min(y + h + 6, overlay.offsetHeight - 30))}px`;
}

/** @param {number} number */
function pointAt(number, isExample = false) {
  target = page.elements[number] && page.id === state.pageId ? number : -1;
  clearTimeout(timer);
  markHovered([]);
  const intent = target < 0 ? { label: "" } : intentOf(target, isExample);
  fill(label, intent.label && el("b", {}, intent.label), intent.label && describe(target));
  place();
  if (!intent.pick || intent.selects || intent.pick === state.active?.pick) return;
  const own = setTimeout(async () => {
    const picked = await call("pick", intent.pick).catch(() => null);
    if (picked && timer === own && target === number) markHovered(picked.marks);
  }, PAUSE_BEFORE_HOVER_MARKS);
  timer = own;
}

/** @param {WheelEvent} event */
function scroll(event) {
  if (event.ctrlKey) return;
  event.preventDefault();
  const unit = event.deltaMode ? 20 : 1;
  const outwards = elementsOf(withAncestors(numberAt(event)));
  const panes = outwards.filter((element) => /auto|scroll/.test(getComputedStyle(element).overflow));
  for (const pane of [...panes, frameDocument().scrollingElement ?? frameDocument().documentElement]) {
    const before = pane.scrollTop + pane.scrollLeft;
    pane.scrollBy({ left: event.deltaX * unit, top: event.deltaY * unit, behavior: "instant" });
    if (pane.scrollTop + pane.scrollLeft !== before) break;
  }
  pointAt(numberAt(event));
}

/** The next element in either direction that can be seen. From nowhere, the first in sight. @param {number} step */
function neighbour(step) {
  for (let number = target + step; number >= 0 && number < page.elements.length; number += step) {
    const element = page.elements[number];
    const seen = element && hasContent(element) && element.getClientRects()[0];
    if (seen && (target >= 0 || seen.top >= 0)) return number;
  }
  return target;
}

/** @param {KeyboardEvent} event */
function press(event) {
  /** @type {Record<string, () => number>} */
  const moves = {
    ArrowDown: () => neighbour(1),
    ArrowUp: () => neighbour(-1),
    ArrowLeft: () => Math.max(page.parents[target] ?? 0, 0),
    ArrowRight: () => (page.parents.includes(target) ? page.parents.indexOf(target) : target),
  };
  if (Object.hasOwn(moves, event.key)) {
    const number = moves[event.key]();
    page.elements[number]?.scrollIntoView({ block: "nearest" });
    pointAt(number);
  } else if (event.key === "PageDown" || event.key === "PageUp") {
    frame.contentWindow?.scrollBy(0, frame.offsetHeight * (event.key === "PageUp" ? -0.9 : 0.9));
    pointAt(-1);
  } else if ((event.key === "Enter" || event.key === " ") && target >= 0) click(target, event.shiftKey);
  else if (event.key === "Escape") chooseTool(state.tool);
  else return;
  event.preventDefault();
}

export function startPointer() {
  overlay.addEventListener("mousemove", (event) => {
    const number = numberAt(event);
    if (number !== target) pointAt(number, event.shiftKey);
  });
  overlay.addEventListener("click", (event) => {
    const number = page.id === state.pageId ? numberAt(event) : -1;
    pointAt(-1);
    if (number >= 0) click(number, event.shiftKey);
  });
  overlay.addEventListener("mouseleave", () => pointAt(-1));
  overlay.addEventListener("blur", () => pointAt(-1));
  overlay.addEventListener("wheel", scroll, { passive: false });
  overlay.addEventListener("keydown", press);
  watch(["pageId", "tool"], () => pointAt(-1));
  watch(["active"], () => pointAt(target));
}
