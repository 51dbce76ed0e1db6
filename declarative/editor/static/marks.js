// Outlining on the page what each line has matched. An outline takes no room, so nothing moves.

import { elementsOf, frameDocument, page } from "./frame.js";
import { colourOf, currentMarks, state } from "./state.js";

const MARK = "data-declarative-mark";
const HOVERED = "data-declarative-hovered";
const HIDDEN = "data-declarative-hidden";
const { setAttribute, removeAttribute } = Element.prototype;

/** @type {Map<Element, string>} */
let marked = new Map();
/** @type {Element[]} */
let hovered = [];
/** @type {HTMLStyleElement | undefined} */
let sheet;

function rules() {
  const lines = currentMarks().map(({ line }, index) => ({ line, index }));
  // Of two rules for one element the later wins: a column over its row, and the current line over all.
  const weight = (/** @type {(typeof lines)[0]} */ { line }) =>
    line.line === state.line ? 2 : +(line.role === "column");
  const outlines = lines
    .sort((a, b) => weight(a) - weight(b))
    .map(({ line, index }) => {
      const [colour, isCurrent, isRow] = [colourOf(line), line.line === state.line, line.role === "rows"];
      const tint = `color-mix(in srgb, ${colour} ${isCurrent ? (isRow ? 10 : 24) : isRow ? 0 : 8}%, transparent)`;
      return `[${MARK}~="${index}"] { outline: ${isCurrent ? 3 : 2}px ${isRow && !isCurrent ? "dashed" : "solid"} ${colour} !important;
      outline-offset: ${isRow ? 1 : 0}px !important; box-shadow: inset 0 0 0 100vmax ${tint} !important; }`;
    });
  return `${outlines.join("\n")}
    [${HOVERED}] { outline: 2px dotted #2563eb !important; outline-offset: -1px !important; }
    [${HIDDEN}][${HIDDEN}][${HIDDEN}] { display: none !important; }
    html { overflow-y: auto !important; scroll-behavior: auto !important; }
    body { overflow-y: visible !important; }
    :where(img) { max-width: 100%; }
    :where(svg:not([width])) { max-width: 3em; }
    * { pointer-events: auto; }`;
}

export function paint() {
  if (page.id !== state.pageId || !page.id) return;
  const wanted = new Map();
  for (const [index, { numbers }] of currentMarks().entries()) {
    for (const element of elementsOf(numbers)) {
      wanted.set(element, `${wanted.get(element) ?? ""} ${index}`);
    }
  }
  for (const element of marked.keys()) if (!wanted.has(element)) removeAttribute.call(element, MARK);
  for (const [element, value] of wanted) if (marked.get(element) !== value) setAttribute.call(element, MARK, value);
  marked = wanted;
  if (!sheet?.isConnected) sheet = frameDocument().documentElement.appendChild(frameDocument().createElement("style"));
  const text = rules();
  if (sheet.textContent !== text) sheet.textContent = text;
}

/** Shows what a click would take. @param {number[]} numbers */
export function markHovered(numbers) {
  for (const element of hovered) removeAttribute.call(element, HOVERED);
  hovered = elementsOf(numbers);
  for (const element of hovered) setAttribute.call(element, HOVERED, "");
}

/** Scrolls to the first match of the current line, or of the rows, unless one is in sight. */
export function reveal() {
  const marks = currentMarks();
  const current = marks.find(({ line }) => line.line === state.line) ?? marks.find(({ line }) => line.role === "rows");
  const boxes = (current?.numbers ?? [])
    .slice(0, 500)
    .flatMap((number) => page.elements[number]?.getClientRects()[0] ?? []);
  const view = frameDocument().defaultView;
  if (page.id !== state.pageId || !view || !boxes.length) return;
  if (!boxes.some((box) => box.bottom > 0 && box.top < view.innerHeight - 40)) view.scrollBy(0, boxes[0].top - 120);
}

/** Takes a banner out of sight, with the layer that holds it over the page. @param {Element[]} outwards */
export function hide(outwards) {
  const floats = (/** @type {Element} */ element) => ["fixed", "sticky"].includes(getComputedStyle(element).position);
  const inner = outwards.filter((element) => !["html", "body"].includes(element.localName));
  const element = inner.findLast(floats) ?? inner[0];
  if (element) setAttribute.call(element, HIDDEN, "");
}
