// The playhead, with its buttons and keys.

import { find, make, setText } from "./dom.js";
import { clamp, digitsFor, format, locate } from "./math.js";

/** @typedef {import("./film.js").Film} Film */

const SPEEDS = [0.05, 0.1, 0.25, 0.5, 1, 2, 4, 10];

export class Transport {
  /** It may lie beyond the frames that have come so far. */
  time = 0;
  isPlaying = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  /** More frames will come, so it waits at the last. */
  isOpen = false;
  /** @type {Film | null} */
  film = null;
  /** The film's own speed, as the list of speeds has it. */
  usual = 0;
  scrub = /** @type {HTMLInputElement} */ (find("scrub"));
  speed = /** @type {HTMLSelectElement} */ (find("speed"));
  /** Called when it has played to the end. True if a new film will come instead of this one again. */
  onEnd = () => false;

  /** @param {() => void} changed */
  constructor(changed) {
    this.changed = changed;
    this.scrub.oninput = () => this.goTo(Number(this.scrub.value));
    find("play").onclick = () => this.toggle();
    find("back").onclick = () => this.step(-1);
    find("forward").onclick = () => this.step(1);
    /** @type {Record<string, (event: KeyboardEvent) => void>} */
    this.keys = {
      " ": () => this.toggle(),
      arrowleft: (event) => this.step(event.shiftKey ? -10 : -1),
      arrowright: (event) => this.step(event.shiftKey ? 10 : 1),
      arrowup: () => this.hurry(1),
      arrowdown: () => this.hurry(-1),
      home: () => this.goTo(0),
      end: () => this.goTo(Infinity),
    };
  }

  /** Simulated seconds for each real one. */
  get rate() {
    return this.usual * SPEEDS[this.speed.selectedIndex];
  }

  /** A new film plays from its start. While it is paused, the playhead keeps its time. @param {Film} film */
  load(film) {
    if (this.isPlaying || !this.film) this.time = film.start;
    this.film = film;
  }

  /** @param {number} time */
  seek(time) {
    Object.assign(this, { time, isPlaying: false }).changed();
  }

  /** @param {number} frame */
  goTo(frame) {
    if (this.film) this.seek(this.film.times[clamp(frame, 0, this.film.times.length - 1)]);
  }

  /** @param {number} frames */
  step(frames) {
    if (this.film) this.goTo(locate(this.film.times, this.time).frame + frames);
  }

  toggle() {
    if (this.isPlaying) this.step(0);
    else this.isPlaying = true;
    this.changed();
  }

  /** @param {number} notches */
  hurry(notches) {
    this.speed.selectedIndex = clamp(this.speed.selectedIndex + notches, 0, SPEEDS.length - 1);
  }

  /** Plays on for so many real seconds, in a loop. @param {Film} film @param {number} seconds @returns {import("./film.js").Moment} */
  advance(film, seconds) {
    const { start, end, times, latest } = film;
    if (this.usual !== latest.speed) {
      const chosen = this.usual ? this.speed.selectedIndex : SPEEDS.indexOf(1);
      this.speed.replaceChildren(...SPEEDS.map((speed) => make("option", {}, `${format(speed * latest.speed, 3)}×`)));
      [this.usual, this.speed.selectedIndex] = [latest.speed, chosen];
    }
    if (this.isPlaying) this.time = this.time >= end && !this.isOpen && !this.onEnd() ? start : clamp(this.time + seconds * this.rate, start, end);
    const moment = locate(times, this.time);
    const [time, gap] = [times[moment.frame], Math.min(...[-1, 1].map((side) => Math.abs(times[moment.frame + side] - times[moment.frame]) || Infinity))];
    [this.scrub.max, this.scrub.value] = [String(times.length - 1), String(moment.frame)];
    setText(find("time"), `t = ${format(time, Math.max(4, digitsFor(time, gap) + 1))} ${latest.units.time}`);
    setText(find("play"), this.isPlaying && (end > start || this.isOpen) ? "Pause" : "Play");
    return moment;
  }
}
