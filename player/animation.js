// The recording, as `src/export/page/package.rs` packs it.

import { UNTURNED, add, clamp, mix, rotate, times, unit } from "./math.js";

/**
 * @typedef {import("./math.js").Vec} Vec
 * @typedef {{ frame: number, share: number }} Moment
 * @typedef {{ first: number, last: number }} Span
 * @typedef {[trajectory: number | null, local: Vec]} Attachment
 * @typedef {{ origin: Vec, step: number, levels: Float32Array }} Track
 * @typedef {{ label: string, first: number, count: number, tracks: Record<string, Track> }} Trajectory
 * @typedef {Span & { attachment: Attachment, geometry: number, scale: Vec, color: Vec, marked: boolean, covered: boolean, body: boolean, trail: boolean }} Instance
 * @typedef {Span & { attachments: Attachment[], geometry: number | null, radius: number, rest: number | null, covered: boolean }} Link
 * @typedef {Span & { trajectories: number[], triangles: Vec[], color: Vec }} Sheet
 * @typedef {Span & { corners: Vec[], normal: Vec, color: Vec | null, real: boolean }} Floor
 * @typedef {{ name: string, lines: [name: string, values: (number | null)[]][] }} Chart
 * @typedef {{ centre: Vec, half: Vec, radius: number, flat: number | null, angles: Vec, light: Vec, grid: number, strain: number, speed: number }} Framing
 * @typedef {[positions: number[], normals: number[], triangles: number[]]} Geometry
 * @typedef {{ times: number[], instances: Instance[], links: Link[], sheets: Sheet[], floors: Floor[], wires: (Span & { points: Vec[] })[],
 *   charts: Chart[], framing: Framing, upright: Vec, trajectories: Trajectory[], geometries: Geometry[] }} Animation
 */

/** @type {(packed: Blob) => Promise<Animation>} */
export async function unpack(packed) {
  const buffer = await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  const bytes = new Uint8Array(buffer);
  let at = 4 + new DataView(buffer).getUint32(0, true);
  const [animation, trajectories, geometries] = JSON.parse(new TextDecoder().decode(bytes.subarray(4, at)));

  /** @type {(grid: number[], count: number) => Track} */
  function readTrack([step, ...origin], count) {
    const levels = new Float32Array(origin.length * count);
    for (let index = 0, last = 0, slope = 0; step > 0 && index < levels.length; index++) {
      if (index % count === 0) last = slope = 0;
      let code = 0;
      for (let shift = 0, more = 128; more; shift += 7) {
        more = bytes[at] & 128;
        code |= (bytes[at++] & 127) << shift;
      }
      slope += (code >>> 1) ^ -(code & 1);
      levels[index] = last += slope;
    }
    return { origin, step, levels };
  }

  for (const trajectory of trajectories) {
    const names = ["pos", "vel", "rot", "omega"].filter((name) => trajectory[name]);
    trajectory.tracks = Object.fromEntries(names.map((name) => [name, readTrack(trajectory[name], trajectory.count)]));
  }
  return { ...animation, trajectories, geometries };
}

/** @type {(animation: Animation, time: number) => Moment} */
export function momentAt({ times: all }, time) {
  let frame = 0;
  for (let end = all.length; end - frame > 1; ) {
    const middle = (frame + end) >> 1;
    if (all[middle] <= time) frame = middle;
    else end = middle;
  }
  return { frame, share: frame + 1 < all.length ? clamp((time - all[frame]) / (all[frame + 1] - all[frame]), 0, 1) : 0 };
}

/** @type {<T extends Span>(spans: T[], moment: Moment) => T[]} */
export const shown = (spans, { frame }) => spans.filter((span) => span.first <= frame && frame <= span.last);

/** @type {(trajectory: Trajectory, name: string, moment: Moment) => Vec} */
export function sample({ first, count, tracks }, name, { frame, share }) {
  const { origin, step, levels } = tracks[name];
  const [here, next] = [clamp(frame - first, 0, count - 1), clamp(frame + 1 - first, 0, count - 1)];
  return origin.map((start, part) => start + step * ((1 - share) * levels[part * count + here] + share * levels[part * count + next]));
}

/** In normalised units, in which the scene has a radius of 1 about the origin. @type {(animation: Animation, point: Vec) => Vec} */
export const normalised = ({ framing }, point) => point.map((x, axis) => (x - framing.centre[axis]) / framing.radius);

/** Where every attachment is at one moment, in normalised units. */
export class Pose {
  /** @param {Animation} animation @param {Moment} moment */
  constructor(animation, moment) {
    this.animation = animation;
    this.moment = moment;
    /** @type {Vec[]} */
    this.known = new Array(animation.trajectories.length);
  }

  /** @param {number} trajectory @returns {Vec} */
  centre(trajectory) {
    return (this.known[trajectory] ??= normalised(this.animation, sample(this.animation.trajectories[trajectory], "pos", this.moment)));
  }

  /** @param {Attachment} attachment @returns {Vec} */
  rotation([index]) {
    const trajectory = index === null ? null : this.animation.trajectories[index];
    return trajectory?.tracks.rot ? unit(sample(trajectory, "rot", this.moment)) : UNTURNED;
  }

  /** @param {Attachment} attachment @returns {Vec} */
  position(attachment) {
    const [trajectory, local] = attachment;
    if (trajectory === null) return normalised(this.animation, local);
    return local.some(Boolean) ? add(this.centre(trajectory), rotate(this.rotation(attachment), times(local, 1 / this.animation.framing.radius))) : this.centre(trajectory);
  }
}

export const GREY = [138, 146, 158];

/** From blue, at −1, through grey to red. @type {(share: number) => Vec} */
export const strainColor = (share) => mix(GREY, share < 0 ? [36, 110, 235] : [232, 58, 48], Math.min(Math.abs(share), 1));
