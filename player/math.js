// Vectors, and quaternions as x, y, z, w.

/** @typedef {number[]} Vec */

/** @type {(a: Vec, b: Vec, factor?: number) => Vec} */
export const add = (a, b, factor = 1) => a.map((x, i) => x + factor * b[i]);

/** @type {(a: Vec, factor: number) => Vec} */
export const times = (a, factor) => a.map((x) => x * factor);

/** @type {(a: Vec, b: Vec) => number} */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** @type {(a: Vec, b: Vec) => Vec} */
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];

/** @type {(a: Vec) => Vec} */
export const unit = (a) => times(a, 1 / (Math.hypot(...a) || 1));

/** @type {(a: Vec, b: Vec, share: number) => Vec} */
export const mix = (a, b, share) => a.map((x, i) => x + share * (b[i] - x));

/** @type {(x: number, low: number, high: number) => number} */
export const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

export const UNTURNED = [0, 0, 0, 1];

/** @type {(q: Vec, v: Vec) => Vec} */
export function rotate(q, v) {
  const twice = times(cross(q, v), 2);
  return add(add(v, twice, q[3]), cross(q, twice));
}

/** The shortest turn from y to a unit vector. @type {(way: Vec) => Vec} */
export const turnFromY = (way) => (way[1] < -0.999999 ? [1, 0, 0, 0] : unit([way[2], 0, -way[0], 1 + way[1]]));

/** To so many digits, without trailing zeros. @type {(x: number | null, digits?: number) => string} */
export function format(x, digits = 4) {
  if (x === null || !Number.isFinite(x)) return "–";
  const rounded = Number(x.toPrecision(digits));
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e6);
  return isPlain ? String(rounded) : rounded.toExponential().replace("e+", "e");
}
