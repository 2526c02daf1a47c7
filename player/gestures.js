// The mouse and fingers, on the view.

import { add, mix } from "./math.js";

/** @typedef {import("./math.js").Vec} Vec */

/**
 * @param {HTMLElement} view
 * @param {import("./camera.js").Camera} camera
 * @param {{ moved: () => void, clicked: (place: Vec) => void }} on
 */
export function listen(view, camera, on) {
  /** @type {Map<number, Vec>} */
  const pointers = new Map();
  let travel = 0;

  /** In half heights from the middle. @type {(event: MouseEvent) => Vec} */
  function placeOf(event) {
    const { left, top, width, height } = view.getBoundingClientRect();
    return [(2 * (event.clientX - left) - width) / height, 1 - (2 * (event.clientY - top)) / height];
  }

  view.addEventListener("pointerdown", (event) => {
    travel = pointers.size > 0 || event.button !== 0 ? Infinity : 0;
    pointers.set(event.pointerId, placeOf(event));
    view.setPointerCapture(event.pointerId);
  });
  view.addEventListener("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), placeOf(event)];
    if (!from) return;
    const [right, up] = add(to, from, -1);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) {
      camera.pan(right / 2, up / 2);
      camera.zoom(Math.hypot(...add(from, other, -1)) / (Math.hypot(...add(to, other, -1)) || 1), mix(to, other, 0.5));
    } else if (event.shiftKey || event.buttons > 1) camera.pan(right, up);
    else camera.orbit(right, up);
    pointers.set(event.pointerId, to);
    travel += Math.hypot(right, up);
    on.moved();
  });
  view.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && travel < 0.02) on.clicked(placeOf(event));
  });
  view.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  view.addEventListener("contextmenu", (event) => event.preventDefault());
  view.addEventListener("wheel", (event) => {
    event.preventDefault();
    camera.zoom(Math.exp(event.deltaY * (event.deltaMode === 0 ? 0.0015 : 0.05)), placeOf(event));
    on.moved();
  }, { passive: false });
}
