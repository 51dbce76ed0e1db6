// Runs before a page's own scripts, and keeps count of its short timers, any of which may be about to redraw it.
(() => {
  const LONGEST_MS = 500;
  const pending = new Set();

  const follow = (start, stops, { kind, isOnce }) => {
    const original = window[start];
    window[start] = function (handler, ...rest) {
      if (Number(rest[0]) > LONGEST_MS) return original.call(window, handler, ...rest);
      const run = function (...values) {
        if (isOnce) pending.delete(kind + id);
        return typeof handler === "function" ? handler.apply(this, values) : (0, eval)(String(handler));
      };
      const id = original.call(window, run, ...rest);
      pending.add(kind + id);
      return id;
    };
    for (const name of stops) {
      const stop = window[name];
      window[name] = (id) => {
        pending.delete(kind + id);
        stop.call(window, id);
      };
    }
  };
  // Either function clears either kind of timer.
  follow("setTimeout", ["clearTimeout", "clearInterval"], { kind: "timer", isOnce: true });
  follow("setInterval", [], { kind: "timer", isOnce: false });
  follow("requestAnimationFrame", ["cancelAnimationFrame"], { kind: "frame", isOnce: true });
  follow("requestIdleCallback", ["cancelIdleCallback"], { kind: "idle", isOnce: true });

  Object.defineProperty(window, Symbol.for("declarative.timers"), { value: pending });
})();
