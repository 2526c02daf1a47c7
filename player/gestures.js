// The mouse, fingers and keys.

import { add, mix } from "./math.js";

/**
 * @typedef {import("./math.js").Vec} Vec
 * @typedef {{ move: (place: Vec) => void, end: () => void }} Drag
 * @typedef {{ click: () => void, drag: Drag | null }} Press What follows if the pointer stays, and if it moves. Without a drag, the camera moves.
 */

/** A pointer that moves by less, in half heights, has clicked. */
const STILL = 0.02;

/**
 * @param {HTMLElement} view
 * @param {import("./camera.js").Camera} camera
 * @param {{ moved: () => void, pressed: (place: Vec) => Press }} on
 */
export function listenToPointers(view, camera, on) {
  /** @type {Map<number, Vec>} */
  const pointers = new Map();
  /** @type {Press | null} */
  let press = null;
  let travel = 0;

  /** In half heights from the middle. @type {(event: MouseEvent) => Vec} */
  function placeOf(event) {
    const { left, top, width, height } = view.getBoundingClientRect();
    return [(2 * (event.clientX - left) - width) / height, 1 - (2 * (event.clientY - top)) / height];
  }

  view.addEventListener("pointerdown", (event) => {
    press?.drag?.end();
    [press, travel] = [pointers.size > 0 || event.button !== 0 || event.shiftKey ? null : on.pressed(placeOf(event)), 0];
    pointers.set(event.pointerId, placeOf(event));
    view.setPointerCapture(event.pointerId);
  });
  view.addEventListener("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), placeOf(event)];
    if (!from) return;
    const [right, up] = add(to, from, -1);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, to);
    if ((travel += Math.hypot(right, up)) < STILL) return;
    if (press?.drag) press.drag.move(to);
    else if (other) {
      camera.pan(right / 2, up / 2);
      camera.zoom(Math.hypot(...add(from, other, -1)) / (Math.hypot(...add(to, other, -1)) || 1), mix(to, other, 0.5));
    } else if (event.shiftKey || event.buttons > 1) camera.pan(right, up);
    else camera.orbit(right, up);
    on.moved();
  });
  for (const kind of /** @type {const} */ (["pointerup", "pointercancel"])) {
    view.addEventListener(kind, (event) => {
      if (pointers.delete(event.pointerId) && travel < STILL && kind === "pointerup") press?.click();
      press?.drag?.end();
      press = null;
    });
  }
  view.addEventListener("contextmenu", (event) => event.preventDefault());
  view.addEventListener("wheel", (event) => {
    event.preventDefault();
    camera.zoom(Math.exp(event.deltaY * (event.deltaMode === 0 ? 0.0015 : 0.05)), placeOf(event));
    on.moved();
  }, { passive: false });
}

/** The keys are named in lower case. @type {(keys: Record<string, (event: KeyboardEvent) => void>) => void} */
export function listenToKeys(keys) {
  const TYPED = "input:not([type=range], [type=checkbox]), [contenteditable], dialog";
  // A control that was reached by the keys keeps those that work it. One that was clicked keeps none.
  let wasTabbedTo = false;
  addEventListener("pointerdown", () => (wasTabbedTo = false), true);
  addEventListener("keydown", (event) => {
    const [key, target] = [event.key.toLowerCase(), event.target instanceof HTMLElement ? event.target : document.body];
    wasTabbedTo ||= key === "tab";
    if (key === "escape" && target.matches("#params input")) target.blur();
    // Once its value has been taken. One that is refused keeps the focus, to show why.
    if (key === "enter" && target.matches("#params input")) setTimeout(() => target.matches(":valid") && target.blur());
    const isOwn = target.closest(TYPED) || (wasTabbedTo && target.matches(key === " " ? "button, select, [type=checkbox]" : key.length > 1 ? "select, #params input" : "select"));
    if (isOwn || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, key)) return;
    event.preventDefault();
    if (!wasTabbedTo) target.blur();
    keys[key](event);
  });
}
