// Lists what there is to draw at one moment.

import { STYLE } from "./gl.js";
import { UNTURNED, add, cross, dot, mix, times, turnFromY, unit } from "./math.js";
import { GREY, sample, shown, staged, strainColor } from "./reel.js";

/**
 * @typedef {import("./math.js").Vec} Vec
 * @typedef {import("./reel.js").Pose} Pose
 * @typedef {import("./reel.js").Skin} Skin
 * @typedef {{ trails: boolean, springs: boolean, selected: number | null, ground: Vec }} Choices
 * @typedef {{ skin: Skin, copy: number[] }} Shape A mesh of this moment alone.
 * @typedef {{ copies: number[][], sheets: Shape[], floors: Shape[], lines: number[], guides: number[] }} Scenery
 *   `copies` are by skin. Floors and guides cast no shadows.
 */

const [BALL, TUBE] = [0, 2];
const SELECTED = [255, 200, 40];

/** @type {(pose: Pose, camera: import("./camera.js").Camera, choices: Choices) => Scenery} */
export function listScenery(pose, camera, choices) {
  const { reel, moment } = pose;
  /** @type {Scenery} */
  const scenery = { copies: reel.skins.map(() => []), sheets: [], floors: [], lines: [], guides: [] };
  for (const look of shown(reel.looks, moment)) {
    const isSelected = look.body && look.pin[0] === choices.selected;
    if (look.covered && !isSelected) continue;
    const style = look.skin === BALL ? (look.marked ? STYLE.markedBall : STYLE.ball) : look.marked && look.skin === TUBE ? STYLE.markedTube : STYLE.plain;
    const color = isSelected ? mix(look.color, SELECTED, 0.8) : look.color;
    scenery.copies[look.skin].push(...pose.position(look.pin), ...pose.rotation(look.pin), ...times(look.scale, 1 / reel.stage.radius), ...color, style);
    if (isSelected || (look.trail && choices.trails)) addTrail(scenery.guides, pose, Number(look.pin[0]), color);
  }
  for (const tie of shown(reel.ties, moment)) if (choices.springs || !tie.covered) addTie(scenery, pose, tie);
  if (!choices.springs) scenery.sheets = shown(reel.sheets, moment).map((sheet) => shapeOf(sheet.actors.map((actor) => pose.centre(actor)), sheet.triangles, sheet.color, STYLE.plain));
  for (const wire of shown(reel.wires, moment)) addPath(scenery.lines, wire.points.map((point) => staged(reel, point)), [...GREY, 1], 2);
  for (const floor of shown(reel.floors, moment)) {
    const corners = floor.corners.map((corner) => staged(reel, corner));
    const fan = corners.slice(2).map((_, index) => [0, index + 1, index + 2]);
    // A wall is left out where it would hide the scene.
    if (dot(floor.normal, add(camera.eye, corners[0], -1)) > 0) scenery.floors.push(shapeOf(corners, fan, floor.color ?? choices.ground, STYLE.ground));
    if (floor.real) addPath(scenery.guides, [...corners, corners[0]], [...GREY, camera.isFlat ? 1 : 0.5], camera.isFlat ? 2 : 1);
  }
  return scenery;
}

/** @type {(lines: number[], points: Vec[], paint: Vec, width: number) => void} */
function addPath(lines, points, paint, width) {
  points.slice(1).forEach((point, index) => lines.push(...points[index], ...point, ...paint, width));
}

/** It fades with age. @type {(lines: number[], pose: Pose, index: number, color: Vec) => void} */
function addTrail(lines, pose, index, color) {
  const { reel, moment } = pose;
  const [actor, stride] = [reel.actors[index], Math.ceil(reel.times.length / 3000)];
  let later = pose.centre(index);
  for (let frame = moment.frame - (moment.frame % stride); frame >= actor.first; frame -= stride) {
    const point = staged(reel, sample(actor, "pos", { frame, share: 0 }));
    lines.push(...later, ...point, ...color, Math.max(0.25, 0.85 - (2 * (moment.frame - frame)) / reel.times.length), 1.5);
    later = point;
  }
}

/** @type {(scenery: Scenery, pose: Pose, tie: import("./reel.js").Tie) => void} */
function addTie(scenery, pose, { pins, skin, radius, rest }) {
  const { stage } = pose.reel;
  const [from, to] = pins.map((pin) => pose.position(pin));
  const [along, thickness] = [add(to, from, -1), radius / stage.radius];
  const length = Math.hypot(...along);
  const color = rest === null ? GREY : strainColor((length * stage.radius - rest) / (rest || stage.radius) / stage.strain);
  if (skin === null) scenery.lines.push(...from, ...to, ...color, 1, 1.3);
  else if (length > 1e-6) scenery.copies[skin].push(...mix(from, to, 0.5), ...turnFromY(unit(along)), thickness, length, thickness, ...color, STYLE.plain);
}

/** With smooth normals. @type {(corners: Vec[], triangles: Vec[], color: Vec, style: number) => Shape} */
function shapeOf(corners, triangles, color, style) {
  const normals = corners.map(() => [0, 1e-20, 0]);
  for (const triangle of triangles) {
    const [a, b, c] = triangle.map((corner) => corners[corner]);
    const normal = cross(add(b, a, -1), add(c, a, -1));
    for (const corner of triangle) normals[corner] = add(normals[corner], normal);
  }
  return { skin: [corners.flat(), normals.flatMap(unit), triangles.flat()], copy: [0, 0, 0, ...UNTURNED, 1, 1, 1, ...color, style] };
}
