// Shows the state of the body that is selected.

import { make } from "./dom.js";
import { format, labelled, unrotate } from "./math.js";
import { hasTrack, isPresent, sample } from "./pose.js";

/** @typedef {import("./math.js").Vec} Vec */

/** Undoes the turn that has put up along y, for a vector or a quaternion. @type {(upright: Vec, parts: Vec) => Vec} */
function inWorldAxes(upright, parts) {
  if (parts.length === 3) return unrotate(upright, parts);
  const [[x, y, z, w], [a, b, c, d]] = [upright, parts];
  return [w * d + x * a + y * b + z * c, w * a - d * x - y * c + z * b, w * b - d * y - z * a + x * c, w * c - d * z - x * b + y * a];
}

/** At the frame, and not between two. @type {(pose: import("./pose.js").Pose, selected: [number, string] | null) => HTMLElement[]} */
function describe({ clip, scenery, moment: { frame } }, selected) {
  if (selected === null) return scenery.indices.size > 0 ? [make("p", {}, "Click a body to read its state.")] : [];
  const [trajectory, title, { units }] = [scenery.indices.get(selected[0]), make("h2", {}, selected[1]), clip];
  if (trajectory === undefined || !isPresent(clip, trajectory, frame)) return [title, make("p", {}, "It is not in the world at this time.")];
  const rows = Object.entries({ pos: units.length, vel: units.speed, rot: "w x y z", omega: units.rate }).flatMap(([name, unit]) => {
    if (!hasTrack(clip, trajectory, name)) return [];
    const [{ steps, knees }, parts] = [clip.tracks[name], sample(clip, trajectory, name, { frame, share: 0 })];
    // Digits below the track's grid would be noise.
    const grain = 10 ** Math.ceil(Math.log10(steps[trajectory] * (knees[trajectory] > 0 ? Math.max(knees[trajectory], ...parts.map(Math.abs)) : 1)));
    const digits = Math.max(5, Math.min(Math.ceil(Math.log10(Math.max(...parts.map(Math.abs)) / clip.framing.radius)) + 4, name === "pos" ? 15 : 0) || 0);
    const numbers = inWorldAxes(clip.upright, parts).map((part) => format(grain > 0 ? Math.round(part / grain) * grain : part, digits));
    return [make("dt", {}, labelled(name, unit)), make("dd", {}, numbers.join(", "))];
  });
  return [title, make("dl", {}, ...rows)];
}

/** @type {(holder: HTMLElement, pose: import("./pose.js").Pose, selected: [number, string] | null) => void} */
export function showBody(holder, pose, selected) {
  const parts = describe(pose, selected);
  if (holder.textContent !== parts.map((part) => part.textContent).join("")) holder.replaceChildren(...parts);
}
