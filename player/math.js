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

/** @type {(q: Vec, v: Vec) => Vec} */
export const unrotate = ([x, y, z, w], v) => rotate([-x, -y, -z, w], v);

/** The digits that tell apart two numbers of this size which are a `gap` apart. @type {(size: number, gap: number) => number} */
export const digitsFor = (size, gap) => clamp(Math.ceil(Math.log10(Math.abs(size / gap))) || 0, 0, 14);

/** The place of the last that is not above `x`, or 0; and the share of the way from there to the next. @type {(sorted: ArrayLike<number>, x: number) => { frame: number, share: number }} */
export function locate(sorted, x) {
  let frame = 0;
  for (let end = sorted.length; end - frame > 1; ) {
    const middle = (frame + end) >> 1;
    if (sorted[middle] <= x) frame = middle;
    else end = middle;
  }
  return { frame, share: clamp((x - sorted[frame]) / (sorted[frame + 1] - sorted[frame]), 0, 1) || 0 };
}

/** The least and the greatest, without gaps. @type {(values: Iterable<number | null>) => Vec} */
export function rangeOf(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) if (value !== null) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return [low, high];
}

/** As in "time (s)". @type {(name: string, unit: string) => string} */
export const labelled = (name, unit) => (unit ? `${name} (${unit})` : name);
