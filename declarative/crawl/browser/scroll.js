// Scrolls down by less than a window, and names the member of `Scrolled` that says what came of it.
async () => {
  const page = document.scrollingElement ?? document.documentElement;
  const hiddenHeight = (element) => element.scrollHeight - element.clientHeight;

  // A long side menu may scroll too, so width counts as well as length.
  const weight = (element) => hiddenHeight(element) * element.clientWidth ** 2;
  let pane = page;
  for (const element of document.getElementsByTagName("*")) {
    if (weight(element) > weight(pane) && /auto|scroll/.test(getComputedStyle(element).overflowY)) pane = element;
  }
  if (pane !== page && pane.getBoundingClientRect().top >= innerHeight) pane.scrollIntoView({ behavior: "instant" });
  const frame = pane === page ? { left: 0, top: 0, width: innerWidth, height: innerHeight } : pane.getBoundingClientRect();

  const staysInPlace = (element) =>
    element && element !== pane && (/fixed|sticky/.test(getComputedStyle(element).position) || staysInPlace(element.parentElement));
  const showsText = ([across, down]) => {
    const element = document.elementFromPoint(frame.left + frame.width * across, frame.top + frame.height * down);
    return element && element.offsetHeight < frame.height && element.textContent.trim() && !staysInPlace(element);
  };

  let hasChanged = false;
  const observer = new MutationObserver(() => (hasChanged = true));
  observer.observe(pane, { childList: true, characterData: true, subtree: true });
  const before = pane.scrollTop;
  pane.scrollTo({ top: before + 0.8 * Math.min(pane.clientHeight, innerHeight), behavior: "instant" });
  const hasMoved = pane.scrollTop > before;
  // At the bottom the browser tells the page nothing, though a person would go on turning the wheel.
  if (!hasMoved) (pane === page ? document : pane).dispatchEvent(new Event("scroll", { bubbles: pane === page }));
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))));
  observer.disconnect();

  const lowerEdge = [[0.4, 0.9], [0.5, 0.93], [0.6, 0.96]];
  if (!hasMoved) return "AT_BOTTOM";
  return !hasChanged && lowerEdge.some(showsText) ? "INTO_DRAWN" : "INTO_UNKNOWN";
}
