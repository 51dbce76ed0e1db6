// Runs before a page's own scripts, and notes whether they take any interest in how its pictures, fonts or media load.
(() => {
  let isWatched = false;
  const isPicture = (target) => target instanceof HTMLImageElement || target instanceof HTMLMediaElement;

  const descriptorOf = (object, name) =>
    object && (Object.getOwnPropertyDescriptor(object, name) ?? descriptorOf(Object.getPrototypeOf(object), name));

  const noticeUse = (prototype, names) => {
    for (const name of names.split(" ")) {
      const descriptor = descriptorOf(prototype, name);
      if (!descriptor) continue;
      // Setting a handler is an interest, and setting a size is not.
      const part = name.startsWith("on") ? "set" : descriptor.get ? "get" : "value";
      const original = descriptor[part];
      descriptor[part] = function (...values) {
        isWatched = true;
        return original.apply(this, values);
      };
      Object.defineProperty(prototype, name, descriptor);
    }
  };
  const sizes = "offsetWidth offsetHeight clientWidth clientHeight getBoundingClientRect";
  noticeUse(HTMLImageElement.prototype, `onload onerror complete decode naturalWidth naturalHeight width height ${sizes}`);
  noticeUse(HTMLMediaElement.prototype, "onloadedmetadata onloadeddata oncanplay oncanplaythrough onerror duration readyState");
  noticeUse(Document.prototype, "fonts");
  noticeUse(FontFace.prototype, "load loaded status");

  const listen = EventTarget.prototype.addEventListener;
  EventTarget.prototype.addEventListener = function (type, listener, options) {
    if (/^(load|error|canplay|durationchange)/.test(type)) {
      // These events do not bubble, so above a picture only a capturing listener hears them.
      if (isPicture(this) || options === true || options?.capture) isWatched = true;
    }
    return listen.apply(this, arguments);
  };

  const inline = "[onload], [onerror], [onloadedmetadata], [onloadeddata], [oncanplay], [oncanplaythrough]";
  const watches = () => isWatched || document.querySelector(`:is(img, image, video, audio, source):is(${inline})`);
  Object.defineProperty(window, Symbol.for("declarative.watches"), { value: watches });
})();
