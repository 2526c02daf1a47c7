// Lists what there is to draw at one moment.

import { BALL, STYLE, TUBE } from "./gl.js";
import { UNTURNED, add, cross, dot, mix, times, turnFromY, unit } from "./math.js";
import { reachOf } from "./picking.js";
import { GREY, isPresent, normalised, sample, shadeColor, shown, strainColor } from "./pose.js";

/**
 * @typedef {import("./math.js").Vec} Vec
 * @typedef {import("./pose.js").Pose} Pose
 * @typedef {import("./camera.js").Camera} Camera
 * @typedef {import("./messages.js").Instance} Instance
 * @typedef {{ trails: boolean, springs: boolean, velocities: boolean, forces: boolean, selected: [number, string] | null, coloring: number | null }} Choices
 *   `selected` is a body's number and name.
 * @typedef {{ geometry: import("./messages.js").Geometry, copy: number[] }} Shape A mesh of this moment alone.
 * @typedef {{ copies: number[][], sheets: Shape[], floors: Shape[], lines: number[], guides: number[], marks: number[] }} DrawList
 *   `copies` are by geometry. Floors and guides cast no shadows, and nothing hides the marks.
 */

const SELECTED = [255, 190, 20];
export const [VELOCITY, FORCE] = [[20, 150, 85], [215, 40, 150]];
/** The length of an arrow for the framing's speed or force. */
export const ARROW = 0.25;
const [MAX_TRAILS, MAX_TRAIL_POINTS, MAX_ARROWS] = [24, 12000, 500];

/** Up to so many, taken evenly. @type {<T>(all: T[], most: number) => T[]} */
const some = (all, most) => (all.length <= most ? all : Array.from({ length: most }, (_, index) => all[Math.round((index * (all.length - 1)) / (most - 1))]));

/** @type {(pose: Pose, camera: Camera, choices: Choices, theme: { ground: Vec, ink: Vec }) => DrawList} */
export function makeDrawList(pose, camera, choices, { ground, ink }) {
  const { clip, scenery, moment } = pose;
  /** @type {DrawList} */
  const list = { copies: scenery.geometries.map(() => []), sheets: [], floors: [], lines: [], guides: [], marks: [] };
  const [instances, selected] = [shown(scenery.instances, moment), choices.selected && scenery.indices.get(choices.selected[0])];
  const isSelected = (/** @type {Instance} */ instance) => instance.body && instance.attachment[0] === selected;
  for (const instance of instances.filter((it) => !it.covered || isSelected(it))) {
    const style = instance.geometry === BALL ? (instance.marked ? STYLE.markedBall : STYLE.ball) : instance.marked && instance.geometry === TUBE ? STYLE.markedTube : STYLE.plain;
    const own = instance.tinted && choices.coloring !== null ? shadeColor(sample(clip, Number(instance.attachment[0]), "shades", moment)[choices.coloring]) : instance.color;
    list.copies[instance.geometry].push(...pose.position(instance.attachment), ...pose.rotation(instance.attachment), ...pose.scale(instance), ...(isSelected(instance) ? SELECTED : own), style);
  }
  const [free, marked] = [instances.filter((it) => it.free), instances.filter(isSelected)];
  const trailed = !choices.trails ? [] : instances.some((it) => it.trail) ? instances.filter((it) => it.trail) : some(free, MAX_TRAILS);
  for (const instance of trailed) addTrail(list.guides, pose, Number(instance.attachment[0]), instance.color, trailed.length);
  if (marked.length > 0) {
    addTrail(list.guides, pose, Number(selected), SELECTED, 1);
    addRing(list.marks, camera, pose.centre(Number(selected)), Math.max(...marked.map((it) => reachOf(pose, it))), ink);
  }
  for (const { attachment } of choices.velocities ? some(free, MAX_ARROWS) : []) {
    addArrow(list.marks, camera, pose.position(attachment), times(sample(clip, Number(attachment[0]), "vel", moment), ARROW / clip.framing.speed), VELOCITY);
  }
  const [points, forces] = (choices.forces && clip.forces[moment.frame]) || [[], []];
  for (let at = 0; at < points.length; at += 3) {
    addArrow(list.marks, camera, normalised(clip, [...points.slice(at, at + 3)]), times([...forces.slice(at, at + 3)], ARROW / clip.framing.force), FORCE);
  }
  for (const link of shown(scenery.links, moment)) if (choices.springs || !link.covered) addLink(list, pose, link);
  if (!choices.springs) list.sheets = shown(scenery.sheets, moment).map((sheet) => shapeOf(pose.corners(sheet), sheet.triangles, sheet.color, STYLE.plain));
  for (const wire of shown(scenery.wires, moment)) addPath(list.lines, wire.points.map((point) => normalised(clip, point)), [...GREY, 1], wire.points.length > 1000 ? 1 : 2);
  for (const floor of shown(clip.floors, moment)) {
    const corners = floor.corners.map((corner) => normalised(clip, corner));
    const fan = corners.slice(2).map((_, index) => [0, index + 1, index + 2]);
    // A wall is left out where it would hide the scene.
    if (dot(floor.normal, add(camera.eye, corners[0], -1)) > 0) list.floors.push(shapeOf(corners, fan, floor.color ?? ground, STYLE.ground));
    if (floor.real) addPath(list.guides, [...corners, corners[0]], [...GREY, camera.isFlat ? 1 : 0.5], camera.isFlat ? 2 : 1);
  }
  return list;
}

/** @type {(lines: number[], points: Vec[], paint: Vec, width: number) => void} */
function addPath(lines, points, paint, width) {
  points.slice(1).forEach((point, index) => lines.push(...points[index], ...point, ...paint, width));
}

/** It faces the viewer, in two colours so that it shows on any background. @type {(lines: number[], camera: Camera, centre: Vec, reach: number, ink: Vec) => void} */
function addRing(lines, camera, centre, reach, ink) {
  const [[right, up], radius] = [camera.axes, reach + 0.025 * camera.reach];
  const points = Array.from({ length: 49 }, (_, index) => add(add(centre, right, radius * Math.cos((index * Math.PI) / 24)), up, radius * Math.sin((index * Math.PI) / 24)));
  addPath(lines, points, [...ink, 1], 5);
  addPath(lines, points, [...SELECTED, 1], 2.5);
}

/** @type {(lines: number[], camera: Camera, from: Vec, along: Vec, color: Vec) => void} */
function addArrow(lines, camera, from, along, color) {
  const length = Math.hypot(...along);
  if (!(length > 0.004 * camera.reach && length < Infinity)) return;
  const [tip, head] = [add(from, along), Math.min(0.4 * length, 0.04 * camera.reach)];
  const [neck, side] = [add(tip, along, -head / length), unit(cross(along, camera.axes[2]))];
  addPath(lines, [from, tip], [...color, 1], 2);
  addPath(lines, [add(neck, side, 0.4 * head), tip, add(neck, side, -0.4 * head)], [...color, 1], 2);
}

/** It fades with age. All `trails` together have a bounded count of points. @type {(lines: number[], pose: Pose, trajectory: number, color: Vec, trails: number) => void} */
function addTrail(lines, pose, trajectory, color, trails) {
  const { film, filmFrame } = pose;
  const [body, stride] = [pose.scenery.bodies[trajectory], Math.ceil(film.times.length / Math.min(3000, MAX_TRAIL_POINTS / trails))];
  let later = pose.centre(trajectory);
  for (let frame = filmFrame - (filmFrame % stride); frame >= 0; frame -= stride) {
    const [clip, moment] = film.find({ frame, share: 0 });
    const own = clip.scenery === pose.scenery ? trajectory : body && clip.scenery.indices.get(body[0]);
    if (typeof own !== "number" || !isPresent(clip, own, moment.frame)) return;
    const point = normalised(pose.clip, sample(clip, own, "pos", moment));
    lines.push(...later, ...pose.image(point, later), ...color, Math.max(0.25, 0.85 - (2 * (filmFrame - frame)) / film.times.length), 1.5);
    later = point;
  }
}

/** @type {(list: DrawList, pose: Pose, link: import("./messages.js").Link) => void} */
function addLink(list, pose, { attachments, geometry, radius, rest }) {
  const { framing } = pose.clip;
  const from = pose.position(attachments[0]);
  const to = pose.image(pose.position(attachments[1]), from);
  const [along, thickness] = [add(to, from, -1), radius / pose.scenery.radius];
  const length = Math.hypot(...along);
  const color = rest === null ? GREY : strainColor((length * framing.radius - rest) / (rest || framing.radius) / framing.strain);
  if (geometry === null) list.lines.push(...from, ...to, ...color, 1, 1.3);
  else if (length > 1e-6) list.copies[geometry].push(...mix(from, to, 0.5), ...turnFromY(unit(along)), thickness, length, thickness, ...color, STYLE.plain);
}

/** With smooth normals. @type {(corners: Vec[], triangles: Vec[], color: Vec, style: number) => Shape} */
function shapeOf(corners, triangles, color, style) {
  const normals = corners.map(() => [0, 1e-20, 0]);
  for (const triangle of triangles) {
    const [a, b, c] = triangle.map((corner) => corners[corner]);
    const normal = cross(add(b, a, -1), add(c, a, -1));
    for (const corner of triangle) normals[corner] = add(normals[corner], normal);
  }
  return { geometry: [corners.flat(), normals.flatMap(unit), triangles.flat()], copy: [0, 0, 0, ...UNTURNED, 1, 1, 1, ...color, style] };
}
