// The frames of one run, as a row of clips.

import { locate } from "./math.js";

/**
 * @typedef {import("./messages.js").Clip} Clip
 * @typedef {{ frame: number, share: number }} Moment A frame, and a share of the way to the next.
 */

export class Film {
  /** @type {Clip[]} */
  clips = [];
  /** Each clip's first frame. @type {number[]} */
  offsets = [];
  /** @type {number[]} */
  times = [];
  /** By name and count of lines, with a value or null for each frame. @type {Map<string, import("./messages.js").Chart>} */
  charts = new Map();
  /** @type {import("./messages.js").Exhibits["items"]} */
  exhibits = [];
  /** Counts its changes. */
  version = 0;
  hasForces = false;

  /** @param {number} run */
  constructor(run) {
    this.run = run;
  }

  get start() {
    return this.times[0];
  }

  get end() {
    return this.times[this.times.length - 1];
  }

  get latest() {
    return this.clips[this.clips.length - 1];
  }

  /** Keeps only the first so many frames. @param {number} count */
  cut(count) {
    this.clips.length = this.offsets.length = this.offsets.findLastIndex((offset) => offset < count) + 1;
    for (const values of this.columns()) values.length = Math.min(values.length, count);
    this.version++;
  }

  /** @returns {(number | null)[][]} */
  columns() {
    return [this.times, ...[...this.charts.values()].flatMap((chart) => chart.lines.map((line) => line[1]))];
  }

  /** It takes the place of all frames from its first time on. @param {Clip} clip */
  add(clip) {
    const offset = this.times.findLastIndex((time) => time < clip.times[0]) + 1;
    this.cut(offset);
    if (offset === 0) this.charts.clear();
    this.clips.push(clip);
    this.offsets.push(offset);
    for (const time of clip.times) this.times.push(time);
    for (const { name, lines } of clip.charts) {
      const key = `${lines.length} ${name}`;
      const chart = this.charts.get(key) ?? { name, lines: lines.map(([label]) => [label, []]) };
      this.charts.set(key, chart);
      chart.lines.forEach(([, values], index) => {
        while (values.length < offset) values.push(null);
        for (const value of lines[index][1]) values.push(value);
      });
    }
    this.hasForces ||= clip.forces.some(([points]) => points.length > 0);
    this.dropBefore(clip.since);
  }

  /** @param {number} time */
  dropBefore(time) {
    const kept = locate(this.offsets, locate(this.times, time).frame).frame;
    if (kept === 0) return;
    const frames = this.offsets[kept];
    [this.clips, this.offsets] = [this.clips.slice(kept), this.offsets.slice(kept).map((offset) => offset - frames)];
    for (const values of this.columns()) values.splice(0, frames);
  }

  /** The clip that holds a moment of the film, and that moment within it. @param {Moment} moment @returns {[Clip, Moment]} */
  find({ frame, share }) {
    const index = locate(this.offsets, frame).frame;
    return [this.clips[index], { frame: frame - this.offsets[index], share }];
  }
}
