// Finds the body under the pointer, by the triangles that are drawn.

import { BALL } from "./gl.js";
import { add, cross, dot, unrotate } from "./math.js";
import { shown } from "./pose.js";

/**
 * @typedef {import("./math.js").Vec} Vec
 * @typedef {import("./messages.js").Instance} Instance
 * @typedef {{ trajectory: number, point: Vec, isFree: boolean }} Pick
 */

/** A click within so many half heights of a small body finds it. */
const SLACK = 0.04;

/** @type {WeakMap<import("./messages.js").Geometry, number>} */
const reaches = new WeakMap();

/** The radius of a ball around it. @type {(pose: import("./pose.js").Pose, instance: Instance) => number} */
export function reachOf(pose, instance) {
  const geometry = pose.scenery.geometries[instance.geometry];
  if (!reaches.has(geometry)) reaches.set(geometry, geometry[0].reduce((most, _, at, all) => (at % 3 ? most : Math.max(most, Math.hypot(all[at], all[at + 1], all[at + 2]))), 0));
  return Number(reaches.get(geometry)) * Math.max(...pose.scale(instance));
}

/** Each gives the t at which `from + t way` hits, or infinity. @type {(from: Vec, way: Vec, radius: number) => number} */
function hitBall(from, way, radius) {
  const nearest = -dot(from, way) / dot(way, way);
  const miss = add(from, way, nearest);
  const entry = nearest - Math.sqrt((radius * radius - dot(miss, miss)) / dot(way, way));
  return nearest > 0 && !Number.isNaN(entry) ? entry : Infinity;
}

/** Möller and Trumbore's. @type {(from: Vec, way: Vec, corners: Vec[]) => number} */
function hitTriangle(from, way, [a, b, c]) {
  const [first, second, offset] = [add(b, a, -1), add(c, a, -1), add(from, a, -1)];
  const [p, q] = [cross(way, second), cross(offset, first)];
  const [u, v, t] = [dot(offset, p), dot(way, q), dot(second, q)].map((it) => it / dot(first, p));
  return u >= 0 && v >= 0 && u + v <= 1 && t > 0 ? t : Infinity;
}

/** @type {(pose: import("./pose.js").Pose, instance: Instance, eye: Vec, way: Vec) => number} */
function hitInstance(pose, instance, eye, way) {
  const offset = add(eye, pose.position(instance.attachment), -1);
  const around = hitBall(offset, way, reachOf(pose, instance));
  if (around === Infinity || instance.geometry === BALL) return around;
  const [scale, rot, [positions, , triangles]] = [pose.scale(instance), pose.rotation(instance.attachment), pose.scenery.geometries[instance.geometry]];
  const [from, along] = [offset, way].map((it) => unrotate(rot, it).map((part, axis) => part / scale[axis]));
  let first = Infinity;
  for (let at = 0; at < triangles.length; at += 3) first = Math.min(first, hitTriangle(from, along, triangles.slice(at, at + 3).map((corner) => positions.slice(3 * corner, 3 * corner + 3))));
  return first;
}

/** @type {(pose: import("./pose.js").Pose, camera: import("./camera.js").Camera, place: Vec) => Pick | null} */
export function pick(pose, camera, place) {
  const [[eye, way], { scenery, moment }] = [camera.ray(place), pose];
  const bodies = shown(scenery.instances, moment).filter((it) => it.body);
  let best = { rank: Infinity, trajectory: -1, point: eye };
  /** @type {(rank: number, trajectory: number, point: Vec) => void} */
  const consider = (rank, trajectory, point) => void (rank < best.rank && (best = { rank, trajectory, point }));
  for (const instance of bodies) {
    const [trajectory, centre] = [Number(instance.attachment[0]), pose.position(instance.attachment)];
    const distance = instance.covered ? Infinity : hitInstance(pose, instance, eye, way);
    consider(distance, trajectory, add(eye, way, distance));
    // A hit beats any near miss.
    const [x, y, scale] = camera.project(centre);
    const miss = Math.hypot(x - place[0], y - place[1]);
    if (miss < SLACK && scale > 0) consider(1e9 + miss, trajectory, centre);
  }
  for (const sheet of shown(scenery.sheets, moment)) {
    const corners = pose.corners(sheet);
    for (const triangle of sheet.triangles) {
      const distance = hitTriangle(eye, way, triangle.map((corner) => corners[corner]));
      if (distance >= best.rank) continue;
      const gaps = triangle.map((corner) => Math.hypot(...add(add(eye, way, distance), corners[corner], -1)));
      const nearest = triangle[gaps.indexOf(Math.min(...gaps))];
      consider(distance, sheet.trajectories[nearest], corners[nearest]);
    }
  }
  const { trajectory, point } = best;
  return trajectory < 0 ? null : { trajectory, point, isFree: bodies.some((it) => it.attachment[0] === trajectory && it.free) };
}
