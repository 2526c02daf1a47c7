// The recording, as `src/export/page/package.rs` packs it.

import { UNTURNED, add, clamp, mix, rotate, times, unit } from "./math.js";

/**
 * @typedef {import("./math.js").Vec} Vec
 * @typedef {{ frame: number, share: number }} Moment
 * @typedef {{ first: number, last: number }} Span
 * @typedef {[actor: number | null, local: Vec]} Pin
 * @typedef {{ origin: Vec, step: number, levels: Float32Array }} Track
 * @typedef {{ label: string, first: number, count: number, tracks: Record<string, Track> }} Actor
 * @typedef {Span & { pin: Pin, skin: number, scale: Vec, color: Vec, marked: boolean, covered: boolean, body: boolean, trail: boolean }} Look
 * @typedef {Span & { pins: Pin[], skin: number | null, radius: number, rest: number | null, covered: boolean }} Tie
 * @typedef {Span & { actors: number[], triangles: Vec[], color: Vec }} Sheet
 * @typedef {Span & { corners: Vec[], normal: Vec, color: Vec | null, real: boolean }} Floor
 * @typedef {{ name: string, lines: [name: string, values: (number | null)[]][] }} Chart
 * @typedef {{ centre: Vec, half: Vec, radius: number, flat: number | null, angles: Vec, light: Vec, grid: number, strain: number, pace: number }} Stage
 * @typedef {[positions: number[], normals: number[], triangles: number[]]} Skin
 * @typedef {{ times: number[], looks: Look[], ties: Tie[], sheets: Sheet[], floors: Floor[], wires: (Span & { points: Vec[] })[],
 *   charts: Chart[], stage: Stage, actors: Actor[], skins: Skin[] }} Reel
 */

/** @type {(packed: Blob) => Promise<Reel>} */
export async function unpack(packed) {
  const buffer = await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  const bytes = new Uint8Array(buffer);
  let at = 4 + new DataView(buffer).getUint32(0, true);
  const [reel, actors, skins] = JSON.parse(new TextDecoder().decode(bytes.subarray(4, at)));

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

  for (const actor of actors) {
    const names = ["pos", "vel", "rot", "omega"].filter((name) => actor[name]);
    actor.tracks = Object.fromEntries(names.map((name) => [name, readTrack(actor[name], actor.count)]));
  }
  return { ...reel, actors, skins };
}

/** @type {(reel: Reel, time: number) => Moment} */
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

/** @type {(actor: Actor, name: string, moment: Moment) => Vec} */
export function sample({ first, count, tracks }, name, { frame, share }) {
  const { origin, step, levels } = tracks[name];
  const [here, next] = [clamp(frame - first, 0, count - 1), clamp(frame + 1 - first, 0, count - 1)];
  return origin.map((start, part) => start + step * ((1 - share) * levels[part * count + here] + share * levels[part * count + next]));
}

/** In the stage's units, in which the scene has a radius of 1 about the origin. @type {(reel: Reel, point: Vec) => Vec} */
export const staged = ({ stage }, point) => point.map((x, axis) => (x - stage.centre[axis]) / stage.radius);

/** Where every pin is at one moment, in the stage's units. */
export class Pose {
  /** @param {Reel} reel @param {Moment} moment */
  constructor(reel, moment) {
    this.reel = reel;
    this.moment = moment;
    /** @type {Vec[]} */
    this.known = new Array(reel.actors.length);
  }

  /** @param {number} actor @returns {Vec} */
  centre(actor) {
    return (this.known[actor] ??= staged(this.reel, sample(this.reel.actors[actor], "pos", this.moment)));
  }

  /** @param {Pin} pin @returns {Vec} */
  rotation([index]) {
    const actor = index === null ? null : this.reel.actors[index];
    return actor?.tracks.rot ? unit(sample(actor, "rot", this.moment)) : UNTURNED;
  }

  /** @param {Pin} pin @returns {Vec} */
  position(pin) {
    const [actor, local] = pin;
    if (actor === null) return staged(this.reel, local);
    return local.some(Boolean) ? add(this.centre(actor), rotate(this.rotation(pin), times(local, 1 / this.reel.stage.radius))) : this.centre(actor);
  }
}

export const GREY = [138, 146, 158];

/** From blue, at −1, through grey to red. @type {(share: number) => Vec} */
export const strainColor = (share) => mix(GREY, share < 0 ? [36, 110, 235] : [232, 58, 48], Math.min(Math.abs(share), 1));
