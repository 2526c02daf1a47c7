// The recording, as `src/export/page/package.rs` packs it.

import { UNTURNED, add, clamp, dot, mix, rotate, times, unit } from "./math.js";

/**
 * @typedef {import("./math.js").Vec} Vec
 * @typedef {{ frame: number, share: number }} Moment
 * @typedef {{ first: number, last: number }} Span
 * @typedef {[trajectory: number | null, local: Vec]} Attachment
 * @typedef {{ origin: Vec, step: number, levels: Float32Array }} Track
 * @typedef {{ label: string, first: number, count: number, tracks: Record<string, Track> }} Trajectory
 * @typedef {Span & { attachment: Attachment, geometry: number, scale: Vec, color: Vec, marked: boolean, covered: boolean, body: boolean, trail: boolean, tinted: boolean }} Instance
 * @typedef {Span & { count: number, origin: Vec, step: number, levels: Uint16Array<ArrayBuffer>, colors: Uint8Array<ArrayBuffer>, radii: Float32Array<ArrayBuffer> }} Swarm
 * @typedef {Span & { attachments: Attachment[], geometry: number | null, radius: number, rest: number | null, covered: boolean }} Link
 * @typedef {Span & { trajectories: number[], triangles: Vec[], color: Vec }} Sheet
 * @typedef {Span & { corners: Vec[], normal: Vec, color: Vec | null, real: boolean }} Floor
 * @typedef {{ name: string, lines: [name: string, values: (number | null)[]][] }} Chart
 * @typedef {{ centre: Vec, half: Vec, radius: number, flat: number | null, angles: Vec, light: Vec, grid: number, strain: number, speed: number }} Framing
 * @typedef {[positions: number[], normals: number[], triangles: number[]]} Geometry
 * @typedef {{ times: number[], instances: Instance[], links: Link[], sheets: Sheet[], floors: Floor[], wires: (Span & { points: Vec[] })[],
 *   charts: Chart[], framing: Framing, upright: Vec, trajectories: Trajectory[], geometries: Geometry[],
 *   colorings: { name: string, range: Vec }[], coloring: number | null, periods: Vec[][], swarm: Swarm | null }} Animation
 *   A trajectory that only the swarm needs is null.
 */

/** @type {(packed: Blob) => Promise<Animation>} */
export async function unpack(packed) {
  const buffer = await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  const bytes = new Uint8Array(buffer);
  let at = 4 + new DataView(buffer).getUint32(0, true);
  const [animation, trajectories, geometries, swarm] = JSON.parse(new TextDecoder().decode(bytes.subarray(4, at)));

  /** @returns {number} */
  function readGap() {
    let code = 0;
    for (let shift = 0, more = 128; more; shift += 7) {
      more = bytes[at] & 128;
      code |= (bytes[at++] & 127) << shift;
    }
    return (code >>> 1) ^ -(code & 1);
  }

  /** As `src/export/page/swarm.rs` packs it. @type {(header: Swarm, width: number) => Swarm} */
  function readSwarm({ first, last, count, origin, step }, width) {
    const [colors, radii, levels, numbers] = [new Uint8Array(3 * count), new Float32Array(count), new Uint16Array((last - first + 1) * count * width), new DataView(buffer)];
    for (let member = 0; member < count; member++, at += 7) {
      colors.set(bytes.subarray(at, at + 3), 3 * member);
      radii[member] = numbers.getFloat32(at + 3, true);
    }
    for (let start = 0; start < levels.length; start += count * width) {
      for (let part = 0; part < width; part++) {
        for (let index = start + part; index < start + count * width; index += width) levels[index] = (start && levels[index - count * width]) + readGap();
      }
    }
    return { first, last, count, origin, step, levels, colors, radii };
  }

  /** @type {(grid: number[], count: number) => Track} */
  function readTrack([step, ...origin], count) {
    const levels = new Float32Array(origin.length * count);
    for (let index = 0, last = 0, slope = 0; step > 0 && index < levels.length; index++) {
      if (index % count === 0) last = slope = 0;
      slope += readGap();
      levels[index] = last += slope;
    }
    return { origin, step, levels };
  }

  for (const trajectory of trajectories.filter(Boolean)) {
    const names = ["pos", "vel", "rot", "omega", "shades"].filter((name) => trajectory[name]);
    trajectory.tracks = Object.fromEntries(names.map((name) => [name, readTrack(trajectory[name], trajectory.count)]));
  }
  return { ...animation, trajectories, geometries, swarm: swarm && readSwarm(swarm, 3 + animation.colorings.length) };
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
    const { animation, moment } = this;
    /** @type {(when: Moment) => Vec} */
    const place = (when) => normalised(animation, sample(animation.trajectories[trajectory], "pos", when));
    if (animation.periods.length === 0) return (this.known[trajectory] ??= place(moment));
    const [here, next] = [0, 1].map((share) => place({ ...moment, share }));
    return mix(here, this.image(next, here), moment.share);
  }

  /** Where space repeats, that of `point` which is nearest to `origin`. @param {Vec} point @param {Vec} origin @returns {Vec} */
  image(point, origin) {
    const { periods, framing } = this.animation;
    const all = (periods[this.moment.frame] ?? []).map((period) => times(period, 1 / framing.radius));
    return all.reduce((moved, period) => add(moved, period, Math.round(dot(add(origin, moved, -1), period) / dot(period, period))), point);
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

/** The colours of a coloring, from its low end to its high one. */
export const SCALE = [[48, 96, 204], [44, 186, 168], [250, 212, 60]];

/** @type {(share: number) => Vec} */
export const shadeColor = (share) => (share < 0.5 ? mix(SCALE[0], SCALE[1], 2 * share) : mix(SCALE[1], SCALE[2], 2 * share - 1));
