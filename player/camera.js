// A camera that orbits a target, in normalised units.

import { add, clamp, cross, dot, mix, rangeOf, times } from "./math.js";

/**
 * @typedef {import("./math.js").Vec} Vec
 * @typedef {import("./messages.js").Framing} Framing
 */

/** The usual distance to the target, over half of the height that is seen there. */
const FOCUS = 4;
/** A scene that changes its size by more is framed afresh. */
const MAX_RESIZE = 4;

/** @type {(framing: Framing) => Vec[]} */
const cornersOf = ({ half, radius }) => [0, 1, 2, 3, 4, 5, 6, 7].map((signs) => half.map((side, axis) => (side / radius) * ((signs >> axis) & 1 ? 1 : -1)));

/** Whether a view that suits one framing suits the other, as after a small edit. @type {(before: Framing, after: Framing) => boolean} */
export function isAlike(before, after) {
  /** @type {(framing: Framing) => string} */
  const placed = ({ lens, radius, angles }) => (lens ? [lens[0] * radius, ...angles].map((it) => it.toPrecision(6)).join() : "");
  return Math.abs(Math.log(after.radius / before.radius)) < Math.log(MAX_RESIZE) && placed(before) === placed(after);
}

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
  focus = FOCUS;
  isFlat = false;
  /** It goes where the framing says, until the viewer moves it. */
  isFramed = true;
  /** The one in whose normalised units it stands. @type {Framing | null} */
  framing = null;
  /** The axis along which the scene was last flat. @type {number | null | undefined} */
  flatAxis = undefined;
  /** The view's width over its height. */
  aspect = 1;

  get axes() {
    return axesOf(this.yaw, this.pitch);
  }

  get eye() {
    return add(this.target, this.axes[2], this.isFlat ? 1e3 : this.focus * this.reach);
  }

  /**
   * Keeps its place in the scene when that gets another framing, or moves towards the view of that.
   * @param {Framing} framing
   * @param {{ seconds: number, isFinal: boolean, mayBeLost: boolean }} options The framing `isFinal` if it is of a whole run.
   */
  follow(framing, { seconds, isFinal, mayBeLost }) {
    const from = this.framing ?? framing;
    this.target = this.target.map((x, axis) => (x * from.radius + from.centre[axis] - framing.centre[axis]) / framing.radius);
    [this.reach, this.framing] = [(this.reach * from.radius) / framing.radius, framing];
    // A run that has been flat so far may not stay so.
    if (framing.flat !== this.flatAxis && (isFinal || framing.flat === null || this.flatAxis === undefined)) {
      Object.assign(this, { flatAxis: framing.flat, isFlat: framing.flat !== null, isFramed: true });
    }
    this.isFramed ||= mayBeLost && !this.sees(framing);
    if (this.isFramed) this.frame(framing, seconds);
  }

  /** Whether some of the framed box is in view. @param {Framing} framing @returns {boolean} */
  sees(framing) {
    const seen = cornersOf(framing).map((corner) => this.project(corner)).filter((it) => it[2] > 0);
    return [this.aspect, 1].every((edge, axis) => ((range) => range[0] < edge && range[1] > -edge)(rangeOf(seen.map((it) => it[axis]))));
  }

  /** Over so many real seconds it goes part of the way, or all of it for 0. @param {Framing} framing @param {number} seconds */
  frame(framing, seconds) {
    const { isFlat, aspect } = this;
    [this.yaw, this.pitch] = isFlat ? [0, framing.flat === 1 ? Math.PI / 2 : 0] : framing.angles;
    const reaches = cornersOf(framing).map((corner) => {
      const [x, y, z] = this.axes.map((axis) => dot(axis, add(corner, framing.target, -1)));
      return Math.max(Math.abs(x) / aspect, Math.abs(y)) / 0.8 + (isFlat ? 0 : z / FOCUS);
    });
    // On a narrow screen, the scene's own camera sees as much across as it would up.
    const reach = framing.lens ? framing.lens[1] / Math.min(aspect, 1) : Math.max(...reaches, 0.05);
    const isNear = Math.abs(Math.log(reach / this.reach)) < Math.log(MAX_RESIZE) && Math.hypot(...add(framing.target, this.target, -1)) < 2 * reach;
    const share = seconds > 0 && isNear ? 1 - Math.exp(-8 * seconds) : 1;
    [this.target, this.reach] = share < 1 ? [mix(this.target, framing.target, share), this.reach * (reach / this.reach) ** share] : [framing.target, reach];
    this.focus = framing.lens ? framing.lens[0] / reach : FOCUS;
  }

  /** The start and the direction of the line of sight through a place in the view. @param {Vec} place @returns {Vec[]} */
  ray([x, y]) {
    const [right, up, back] = this.axes;
    const through = add(add(this.target, right, x * this.reach), up, y * this.reach);
    const eye = this.isFlat ? add(through, back, 20) : this.eye;
    return [eye, add(through, eye, -1)];
  }

  /** The point under a place in the view that is as deep as `point`. Both are in the scene's units. @param {Vec} point @param {Vec} place @returns {Vec} */
  beside(point, place) {
    const [{ centre, radius }, [eye, way], back] = [/** @type {Framing} */ (this.framing), this.ray(place), this.axes[2]];
    const depth = dot(add(times(add(point, centre, -1), 1 / radius), eye, -1), back) / dot(way, back);
    return add(centre, add(eye, way, depth), radius);
  }

  /** Moves are in half heights of the view. @param {number} right @param {number} up */
  orbit(right, up) {
    if (this.isFlat) return this.pan(right, up);
    this.isFramed = false;
    this.yaw -= 2 * right;
    this.pitch = clamp(this.pitch - 2 * up, -Math.PI / 2, Math.PI / 2);
  }

  /** @param {number} right @param {number} up */
  pan(right, up) {
    this.isFramed = false;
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
    const [distance, depth] = [this.focus * this.reach, 8 + 4 * this.reach + Math.hypot(...this.target)];
    const [near, far] = [distance / 50, distance + depth];
    const [slope, shift] = [(far + near) / (far - near), (2 * far * near) / (far - near)];
    const rest = this.isFlat ? [row(back, -1 / depth, 0), row(back, 0, 1)] : [row(back, -slope / distance, slope - shift / distance), row(back, -1 / distance, 1)];
    return matrixOf([row(right, 1 / (this.reach * this.aspect), 0), row(up, 1 / this.reach, 0), ...rest]);
  }

  /** Where a point is seen, and how long a unit appears there, in half heights. @param {Vec} point @returns {Vec} */
  project(point) {
    const [x, y, z] = this.axes.map((axis) => dot(axis, add(point, this.target, -1)));
    const scale = 1 / (this.reach - (this.isFlat ? 0 : z / this.focus));
    return [x * scale, y * scale, scale, z];
  }
}
