// Puts a scene in any page. It runs in a frame, from the folder that this module is in.

/**
 * @typedef {object} Scene
 * @property {HTMLIFrameElement} frame
 * @property {(source: string) => void} load Runs another script.
 * @property {(name: string, value: unknown) => void} set Sets a `param`, as its control does. `null` gives it back to the script.
 * @property {() => void} remove Stops the scene, and takes it out of the page.
 */

/**
 * Adds a player to `holder`, as wide as that, and runs a script in it.
 * @param {Element} holder
 * @param {string} source
 * @param {{ editor?: boolean, height?: string, title?: string }} [options] With `editor`, the viewer can change the script. `height` is in CSS.
 * @returns {Scene}
 */
export function embed(holder, source, { editor = false, height = "480px", title = "A sprung scene" } = {}) {
  const address = new URL(`index.html?embedded${editor ? "&editor" : ""}`, import.meta.url);
  const frame = Object.assign(document.createElement("iframe"), { src: address.href, title });
  Object.assign(frame.style, { width: "100%", height, border: "0" });
  /** What it has been told, for each time that it loads. @type {Map<string, unknown>} */
  const params = new Map();
  let isLoaded = false;
  /** @type {(message: object) => void} */
  const post = (message) => void (isLoaded && frame.contentWindow?.postMessage(message, address.origin));
  frame.onload = () => {
    isLoaded = true;
    post({ source });
    params.forEach((value, name) => post({ name, value }));
  };
  holder.append(frame);
  return {
    frame,
    load(text) {
      params.clear();
      post({ source: (source = text) });
    },
    set(name, value) {
      params.set(name, value);
      post({ name, value });
    },
    remove: () => frame.remove(),
  };
}
