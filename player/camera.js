// A camera that orbits a target, in normalised units.

import { add, clamp, cross, dot, times } from "./math.js";

/** @typedef {import("./math.js").Vec} Vec */

/** The distance to the target, over half of the height that is seen there. */
const FOCUS = 4;

/** Right, up, and back at the viewer. @type {(yaw: number, pitch: number) => Vec[]} */
export function axesOf(yaw, pitch) {
  const right = [Math.cos(yaw), 0, -Math.sin(yaw)];
  const back = [Math.sin(yaw) * Math.cos(pitch), Math.sin(pitch), Math.cos(yaw) * Math.cos(pitch)];
  return [right, cross(back, right), back];
}

/** A matrix by columns, from rows that are each a direction and an offset. @type {(rows: [Vec, number][]) => number[]} */
export const matrixOf = (rows) => [0, 1, 2, 3].flatMap((column) => rows.map(([way, offset]) => way[column] ?? offset));

export class Camera {
  target = [0, 0, 0];
  yaw = 0;
  pitch = 0;
  /** Half of the height that is seen at the target. */
  reach = 1;
  isFlat = false;
  /** The view's width over its height. */
  aspect = 1;

  get axes() {
    return axesOf(this.yaw, this.pitch);
  }

  get eye() {
    return add(this.target, this.axes[2], this.isFlat ? 1e3 : FOCUS * this.reach);
  }

  /** Looks at the whole scene. @param {import("./animation.js").Framing} framing @param {boolean} isFlat */
  frame(framing, isFlat) {
    [this.yaw, this.pitch] = isFlat ? [0, framing.flat === 1 ? Math.PI / 2 : 0] : framing.angles;
    const corners = [0, 1, 2, 3, 4, 5, 6, 7].map((signs) => framing.half.map((half, axis) => (half / framing.radius) * ((signs >> axis) & 1 ? 1 : -1)));
    const reaches = corners.map((corner) => {
      const [x, y, z] = this.axes.map((axis) => dot(axis, corner));
      return Math.max(Math.abs(x) / this.aspect, Math.abs(y)) / 0.78 + (isFlat ? 0 : z / FOCUS);
    });
    Object.assign(this, { isFlat, target: [0, 0, 0], reach: Math.max(...reaches, 0.05) });
  }

  /** Keeps its place in the scene, when that gets another framing. @param {import("./animation.js").Framing} from @param {import("./animation.js").Framing} to */
  reframe(from, to) {
    this.target = this.target.map((x, axis) => (x * from.radius + from.centre[axis] - to.centre[axis]) / to.radius);
    this.reach *= from.radius / to.radius;
  }

  /** Moves are in half heights of the view. @param {number} right @param {number} up */
  orbit(right, up) {
    if (this.isFlat) return this.pan(right, up);
    this.yaw -= 2 * right;
    this.pitch = clamp(this.pitch - 2 * up, -Math.PI / 2, Math.PI / 2);
  }

  /** @param {number} right @param {number} up */
  pan(right, up) {
    this.target = add(add(this.target, this.axes[0], -right * this.reach), this.axes[1], -up * this.reach);
  }

  /** What is at `about` stays there. @param {number} factor @param {Vec} about */
  zoom(factor, [right, up]) {
    this.pan(-right, -up);
    this.reach = clamp(this.reach * factor, 1e-6, 1e4);
    this.pan(right, up);
  }

  /** To clip space, in which w is 1 at the target. @returns {number[]} */
  matrix() {
    const [right, up, back] = this.axes;
    /** @type {(way: Vec, factor: number, offset: number) => [Vec, number]} */
    const row = (way, factor, offset) => [times(way, factor), offset - factor * dot(way, this.target)];
    const [distance, depth] = [FOCUS * this.reach, 8 + 4 * this.reach];
    const [near, far] = [distance / 50, distance + depth];
    const [slope, shift] = [(far + near) / (far - near), (2 * far * near) / (far - near)];
    const rest = this.isFlat ? [row(back, -1 / depth, 0), row(back, 0, 1)] : [row(back, -slope / distance, slope - shift / distance), row(back, -1 / distance, 1)];
    return matrixOf([row(right, 1 / (this.reach * this.aspect), 0), row(up, 1 / this.reach, 0), ...rest]);
  }

  /** Where a point is seen, and how long a unit appears there, in half heights. @param {Vec} point @returns {Vec} */
  project(point) {
    const [x, y, z] = this.axes.map((axis) => dot(axis, add(point, this.target, -1)));
    const scale = 1 / (this.reach - (this.isFlat ? 0 : z / FOCUS));
    return [x * scale, y * scale, scale, z];
  }
}
