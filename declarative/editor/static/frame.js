// Building the server's tree in a frame that runs no script. An element is known by its number, never by a selector.

/** @import { TreeNode } from "./types.js" */
import { byId } from "./dom.js";

const NAMESPACES = /** @type {Record<string, string>} */ ({
  "": "http://www.w3.org/1999/xhtml",
  svg: "http://www.w3.org/2000/svg",
  math: "http://www.w3.org/1998/Math/MathML",
});
// A browser has six connections to us, and slow pictures must leave some for clicks.
const PICTURES_AT_ONCE = 3;

export const frame = /** @type {HTMLIFrameElement} */ (byId("frame"));
const ready = new Promise((resolve) => {
  frame.addEventListener("load", resolve, { once: true });
  frame.src = "frame/";
});

export const page = {
  id: "",
  /** @type {Element[]} */
  elements: [],
  /** A form's control can hide `parentNode`, so the parents are kept here. @type {number[]} */
  parents: [],
  /** @type {Map<Element, number>} */
  numbers: new Map(),
};

export const frameDocument = () => /** @type {Document} */ (frame.contentDocument);

/** @param {number[]} numbers */
export const elementsOf = (numbers) => numbers.map((number) => page.elements[number]).filter(Boolean);

/** The number of an element, and those of the elements around it. @param {number} number */
export function withAncestors(number) {
  const found = [];
  for (let each = number; each >= 0; each = page.parents[each] ?? -1) found.push(each);
  return found;
}

/** @param {string} tag @param {string} namespace @param {Record<string, string>} attributes */
function make(tag, namespace, attributes) {
  // A parser accepts names that the DOM refuses.
  const name = /^[a-z][\w.-]*$/i.test(tag) ? tag : "span";
  const element = frameDocument().createElementNS(NAMESPACES[namespace], name);
  for (const [key, value] of Object.entries(attributes)) {
    if (key !== "src" && /^[a-z_][\w.:-]*$/i.test(key)) element.setAttribute(key, value);
  }
  return element;
}

/** @type {IntersectionObserver | undefined} */
let pictureWatcher;

/** Loads each picture when it comes near to being seen. @param {Map<Element, string>} pictures */
function loadPictures(pictures) {
  /** @type {Element[]} */
  const queue = [];
  let loaders = 0;
  const load = async () => {
    loaders++;
    for (let picture = queue.shift(); picture; picture = queue.shift()) {
      if (!picture.isConnected) continue;
      picture.setAttribute("src", pictures.get(picture) ?? "");
      await /** @type {HTMLImageElement} */ (picture).decode().catch(() => {});
    }
    loaders--;
  };
  pictureWatcher?.disconnect();
  pictureWatcher = new IntersectionObserver(
    (entries, watcher) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        watcher.unobserve(target);
        queue.push(target);
        if (loaders < PICTURES_AT_ONCE) load();
      }
    },
    { root: frameDocument(), rootMargin: "600px" },
  );
  for (const picture of pictures.keys()) pictureWatcher.observe(picture);
}

/** @param {string} id @param {TreeNode[]} tree @param {{ isHtml: boolean, hasStyles: boolean }} options */
export async function build(id, tree, { isHtml, hasStyles }) {
  await ready;
  const holder = frameDocument().createElement("html");
  const append = Node.prototype.appendChild;
  const pictures = new Map();
  Object.assign(page, { id, elements: [], parents: [], numbers: new Map() });
  for (const node of tree) {
    const parent = page.elements[node[0]] ?? holder;
    if (node.length === 2) {
      if (hasStyles || parent.localName !== "style") append.call(parent, frameDocument().createTextNode(node[1]));
      continue;
    }
    const [, number, tag, namespace, all] = node;
    const { style, hidden, rel, ...unstyled } = all;
    const element = make(tag, namespace, hasStyles ? all : unstyled);
    if (all.src) pictures.set(element, all.src);
    append.call(parent, element);
    page.elements[number] = element;
    page.parents[number] = node[0];
    page.numbers.set(element, number);
  }
  if (!isHtml) holder.append(make("link", "", { rel: "stylesheet", href: "../data-tree.css" }));
  frameDocument().documentElement.replaceWith(isHtml ? page.elements[0] : holder);
  frame.contentWindow?.scrollTo(0, 0);
  loadPictures(pictures);
}

/** What an element says, in a few words. @param {number} number */
export function describe(number) {
  const element = page.elements[number];
  const text = element.getAttribute("data-value") ?? String(element.textContent).replace(/\s+/g, " ").trim();
  if (!text) return element.localName === "img" ? "picture" : "";
  return text.length > 48 ? `${text.slice(0, 48)}…` : text;
}
