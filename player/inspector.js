// Finds the body under a click, and shows its state.

import { make } from "./dom.js";
import { add, format, rotate } from "./math.js";
import { sample, shown } from "./animation.js";

/** @typedef {import("./animation.js").Pose} Pose */
/** @typedef {import("./math.js").Vec} Vec */

/** A click within so many half heights of a small body finds it. */
const SLACK = 0.03;

/** The nearest body whose box is hit. @type {(pose: Pose, camera: import("./camera.js").Camera, place: number[]) => number | null} */
export function pick(pose, camera, [x, y]) {
  const { animation, moment } = pose;
  const [right, up, back] = camera.axes;
  const through = add(add(camera.target, right, x * camera.reach), up, y * camera.reach);
  const eye = camera.isFlat ? add(through, back, 20) : camera.eye;
  const halves = animation.geometries.map(([positions]) => [0, 1, 2].map((axis) => positions.reduce((most, part, at) => (at % 3 === axis ? Math.max(most, Math.abs(part)) : most), 0)));
  let best = { trajectory: /** @type {number | null} */ (null), distance: Infinity };
  for (const instance of shown(animation.instances, moment).filter((it) => it.body)) {
    const [centre, rot] = [pose.position(instance.attachment), pose.rotation(instance.attachment)];
    const [seenX, seenY] = camera.project(centre);
    const [from, way] = [add(eye, centre, -1), add(through, eye, -1)].map((v) => rotate([-rot[0], -rot[1], -rot[2], rot[3]], v));
    const slabs = halves[instance.geometry].map((half, axis) => [-1, 1].map((side) => ((side * half * instance.scale[axis]) / animation.framing.radius - from[axis]) / way[axis]));
    const [entry, exit] = [Math.max(...slabs.map((slab) => Math.min(...slab))), Math.min(...slabs.map((slab) => Math.max(...slab)))];
    const miss = Math.hypot(seenX - x, seenY - y);
    // A hit beats any near miss.
    const distance = entry <= exit && exit > 0 ? entry : miss < SLACK * (instance.covered ? 3 : 1) ? 1e6 + miss : Infinity;
    if (distance < best.distance) best = { trajectory: instance.attachment[0], distance };
  }
  return best.trajectory;
}

const ROWS = [["pos", "pos (m)"], ["vel", "vel (m/s)"], ["rot", "rot (w x y z)"], ["omega", "omega (1/s)"]];

/** Undoes the turn that has put up along y, for a vector or a quaternion. @type {(upright: Vec, parts: Vec) => Vec} */
function inWorldAxes([x, y, z, w], parts) {
  if (parts.length === 3) return rotate([-x, -y, -z, w], parts);
  const [a, b, c, d] = parts;
  return [w * a - d * x - y * c + z * b, w * b - d * y - z * a + x * c, w * c - d * z - x * b + y * a, w * d + x * a + y * b + z * c];
}

/** At the frame, and not between two. @type {(holder: HTMLElement, pose: Pose, selected: number | null) => void} */
export function showBody(holder, { animation, moment: { frame } }, selected) {
  if (selected === null) return holder.replaceChildren(make("p", {}, animation.instances.length > 0 ? "Click a body to read its state." : ""));
  const trajectory = animation.trajectories[selected];
  const rows = ROWS.filter(([name]) => trajectory.tracks[name]).flatMap(([name, label]) => {
    // Digits below the track's grid would be noise.
    const grain = 10 ** Math.ceil(Math.log10(trajectory.tracks[name].step));
    const parts = inWorldAxes(animation.upright, sample(trajectory, name, { frame, share: 0 })).map((part) => format(grain > 0 ? Math.round(part / grain) * grain : part, 5));
    return [make("dt", {}, label), make("dd", {}, (name === "rot" ? [parts[3], ...parts.slice(0, 3)] : parts).join(", "))];
  });
  const isThere = frame >= trajectory.first && frame < trajectory.first + trajectory.count;
  holder.replaceChildren(make("h2", {}, trajectory.label), isThere ? make("dl", {}, ...rows) : make("p", {}, "It is not in the world at this time."));
}
