// The page's elements. Text from a scene is only ever set as text.

/** @type {(id: string) => HTMLElement} */
export const find = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** A colour of the theme, as #rrggbb. @type {(name: string) => string} */
export const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** Gives a canvas one pixel for each of the screen's. @type {(canvas: HTMLCanvasElement) => void} */
export function fitPixels(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.max(1, Math.round(side * devicePixelRatio)));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}

/** It leaves text that is the same alone, so that it can be selected. @type {(element: Element, text: string) => void} */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Hides the element when there is no text. @type {(id: string, text: string) => void} */
export function tell(id, text) {
  setText(find(id), text);
  find(id).hidden = text === "";
}

/** @type {(element: Element) => boolean} */
export function isInSight(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/** A bar of one colour, or one that goes through several. @type {(colors: number[][]) => HTMLElement} */
export function colorBar(colors) {
  const bar = make("i");
  bar.style.background = `linear-gradient(to right, ${[...colors, ...(colors.length > 1 ? [] : colors)].map((color) => `rgb(${color})`)})`;
  return bar;
}

/** @type {(text: string) => Uint8Array<ArrayBuffer>} */
export function fromBase64(text) {
  const letters = atob(text);
  return new Uint8Array(letters.length).map((_, index) => letters.charCodeAt(index));
}

/** @type {(bytes: Uint8Array<ArrayBuffer>) => ReadableStream<Uint8Array<ArrayBuffer>>} */
export const inflate = (bytes) => new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
