// Where everything is at one moment, in normalised units: those in which the clip's framing has a radius of 1 about the origin.

import { UNTURNED, add, clamp, dot, mix, rotate, times, unit } from "./math.js";

/**
 * @typedef {import("./math.js").Vec} Vec
 * @typedef {import("./film.js").Moment} Moment
 * @typedef {import("./messages.js").Clip} Clip
 * @typedef {import("./messages.js").Attachment} Attachment
 */

/** @type {<T extends import("./messages.js").Span>(spans: T[], moment: Moment) => T[]} */
export const shown = (spans, { frame }) => spans.filter((span) => span.first <= frame && frame <= span.last);

/** @type {(clip: Clip, trajectory: number, name: string) => boolean} */
export const hasTrack = (clip, trajectory, name) => clip.tracks[name].starts[trajectory] >= 0;

/** @type {(clip: Clip, trajectory: number, frame: number) => boolean} */
export const isPresent = ({ firsts, counts }, trajectory, frame) => frame >= firsts[trajectory] && frame < firsts[trajectory] + counts[trajectory];

/** @type {(clip: Clip, trajectory: number, name: string, moment: Moment) => Vec} */
export function sample({ firsts, counts, tracks }, trajectory, name, { frame, share }) {
  const [{ width, values, starts }, at, last] = [tracks[name], frame - firsts[trajectory], counts[trajectory] - 1];
  const parts = [];
  const [here, next] = [starts[trajectory] + width * clamp(at, 0, last), starts[trajectory] + width * clamp(at + 1, 0, last)];
  for (let part = 0; part < width; part++) parts.push((1 - share) * values[here + part] + share * values[next + part]);
  return parts;
}

/** @type {(clip: Clip, point: Vec) => Vec} */
export const normalised = ({ framing }, point) => point.map((x, axis) => (x - framing.centre[axis]) / framing.radius);

export class Pose {
  /** @param {import("./film.js").Film} film @param {Moment} moment Of the film. */
  constructor(film, moment) {
    this.film = film;
    this.filmFrame = moment.frame;
    const [clip, within] = film.find(moment);
    this.clip = clip;
    this.moment = within;
    this.scenery = this.clip.scenery;
    /** @type {Vec[]} */
    this.known = new Array(this.clip.counts.length);
  }

  /** @param {number} trajectory @returns {Vec} */
  centre(trajectory) {
    const { clip, moment } = this;
    /** @type {(when: Moment) => Vec} */
    const place = (when) => normalised(clip, sample(clip, trajectory, "pos", when));
    if (clip.periods.length === 0) return (this.known[trajectory] ??= place(moment));
    const [here, next] = [0, 1].map((share) => place({ ...moment, share }));
    return mix(here, this.image(next, here), moment.share);
  }

  /** Where space repeats, that of `point` which is nearest to `origin`. @param {Vec} point @param {Vec} origin @returns {Vec} */
  image(point, origin) {
    const { periods, framing } = this.clip;
    const all = (periods[this.moment.frame] ?? []).map((period) => times(period, 1 / framing.radius));
    return all.reduce((moved, period) => add(moved, period, Math.round(dot(add(origin, moved, -1), period) / dot(period, period))), point);
  }

  /** @param {Attachment} attachment @returns {Vec} */
  rotation([trajectory]) {
    return trajectory !== null && hasTrack(this.clip, trajectory, "rot") ? unit(sample(this.clip, trajectory, "rot", this.moment)) : UNTURNED;
  }

  /** @param {Attachment} attachment @returns {Vec} */
  position(attachment) {
    const [trajectory, local] = attachment;
    if (trajectory === null) return normalised(this.clip, local);
    return local.some(Boolean) ? add(this.centre(trajectory), rotate(this.rotation(attachment), times(local, 1 / this.clip.framing.radius))) : this.centre(trajectory);
  }

  /** What has no size of its own keeps its size in the view. @param {import("./messages.js").Instance} instance @returns {Vec} */
  scale({ scale, sized }) {
    return times(scale, 1 / (sized ? this.scenery.radius : this.clip.framing.radius));
  }

  /** @param {import("./messages.js").Sheet} sheet @returns {Vec[]} */
  corners({ trajectories }) {
    return trajectories.map((trajectory) => this.image(this.centre(trajectory), this.centre(trajectories[0])));
  }
}

export const GREY = [138, 146, 158];

/** From blue, at −1, through grey to red. @type {(share: number) => Vec} */
export const strainColor = (share) => mix(GREY, share < 0 ? [36, 110, 235] : [232, 58, 48], Math.min(Math.abs(share), 1));

/** The colours of a coloring, from its low end to its high one. */
export const SCALE = [[48, 96, 204], [44, 186, 168], [250, 212, 60]];

/** @type {(share: number) => Vec} */
export const shadeColor = (share) => (share < 0.5 ? mix(SCALE[0], SCALE[1], 2 * share) : mix(SCALE[1], SCALE[2], 2 * share - 1));
