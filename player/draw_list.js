// Lists what there is to draw at one moment.

import { STYLE } from "./gl.js";
import { UNTURNED, add, cross, dot, mix, times, turnFromY, unit } from "./math.js";
import { GREY, sample, shadeColor, shown, normalised, strainColor } from "./animation.js";

/**
 * @typedef {import("./math.js").Vec} Vec
 * @typedef {import("./animation.js").Pose} Pose
 * @typedef {import("./animation.js").Geometry} Geometry
 * @typedef {{ trails: boolean, springs: boolean, selected: number | null, coloring: number | null, ground: Vec }} Choices
 * @typedef {{ geometry: Geometry, copy: number[] }} Shape A mesh of this moment alone.
 * @typedef {{ copies: number[][], sheets: Shape[], floors: Shape[], lines: number[], guides: number[] }} DrawList
 *   `copies` are by geometry. Floors and guides cast no shadows.
 */

const [BALL, TUBE] = [0, 2];
const SELECTED = [255, 200, 40];

/** @type {(pose: Pose, camera: import("./camera.js").Camera, choices: Choices) => DrawList} */
export function makeDrawList(pose, camera, choices) {
  const { animation, moment } = pose;
  /** @type {DrawList} */
  const list = { copies: animation.geometries.map(() => []), sheets: [], floors: [], lines: [], guides: [] };
  for (const instance of shown(animation.instances, moment)) {
    const isSelected = instance.body && instance.attachment[0] === choices.selected;
    if (instance.covered && !isSelected) continue;
    const style = instance.geometry === BALL ? (instance.marked ? STYLE.markedBall : STYLE.ball) : instance.marked && instance.geometry === TUBE ? STYLE.markedTube : STYLE.plain;
    const own = instance.tinted && choices.coloring !== null ? shadeColor(sample(animation.trajectories[Number(instance.attachment[0])], "shades", moment)[choices.coloring]) : instance.color;
    const color = isSelected ? mix(own, SELECTED, 0.8) : own;
    list.copies[instance.geometry].push(...pose.position(instance.attachment), ...pose.rotation(instance.attachment), ...times(instance.scale, 1 / animation.framing.radius), ...color, style);
    if (isSelected || (instance.trail && choices.trails)) addTrail(list.guides, pose, Number(instance.attachment[0]), color);
  }
  for (const link of shown(animation.links, moment)) if (choices.springs || !link.covered) addLink(list, pose, link);
  if (!choices.springs) list.sheets = shown(animation.sheets, moment).map((sheet) => shapeOf(sheet.trajectories.map((trajectory) => pose.image(pose.centre(trajectory), pose.centre(sheet.trajectories[0]))), sheet.triangles, sheet.color, STYLE.plain));
  for (const wire of shown(animation.wires, moment)) addPath(list.lines, wire.points.map((point) => normalised(animation, point)), [...GREY, 1], 2);
  for (const floor of shown(animation.floors, moment)) {
    const corners = floor.corners.map((corner) => normalised(animation, corner));
    const fan = corners.slice(2).map((_, index) => [0, index + 1, index + 2]);
    // A wall is left out where it would hide the scene.
    if (dot(floor.normal, add(camera.eye, corners[0], -1)) > 0) list.floors.push(shapeOf(corners, fan, floor.color ?? choices.ground, STYLE.ground));
    if (floor.real) addPath(list.guides, [...corners, corners[0]], [...GREY, camera.isFlat ? 1 : 0.5], camera.isFlat ? 2 : 1);
  }
  return list;
}

/** @type {(lines: number[], points: Vec[], paint: Vec, width: number) => void} */
function addPath(lines, points, paint, width) {
  points.slice(1).forEach((point, index) => lines.push(...points[index], ...point, ...paint, width));
}

/** It fades with age. @type {(lines: number[], pose: Pose, index: number, color: Vec) => void} */
function addTrail(lines, pose, index, color) {
  const { animation, moment } = pose;
  const [trajectory, stride] = [animation.trajectories[index], Math.ceil(animation.times.length / 3000)];
  let later = pose.centre(index);
  for (let frame = moment.frame - (moment.frame % stride); frame >= trajectory.first; frame -= stride) {
    const point = normalised(animation, sample(trajectory, "pos", { frame, share: 0 }));
    lines.push(...later, ...pose.image(point, later), ...color, Math.max(0.25, 0.85 - (2 * (moment.frame - frame)) / animation.times.length), 1.5);
    later = point;
  }
}

/** @type {(list: DrawList, pose: Pose, link: import("./animation.js").Link) => void} */
function addLink(list, pose, { attachments, geometry, radius, rest }) {
  const { framing } = pose.animation;
  const from = pose.position(attachments[0]);
  const to = pose.image(pose.position(attachments[1]), from);
  const [along, thickness] = [add(to, from, -1), radius / framing.radius];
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
