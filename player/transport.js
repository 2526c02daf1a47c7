// The playhead, with its buttons and keys.

import { find, make } from "./dom.js";
import { clamp, format } from "./math.js";
import { momentAt } from "./animation.js";

const SPEEDS = [0.05, 0.1, 0.25, 0.5, 1, 2, 4, 10];

export class Transport {
  time = 0;
  isPlaying = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  /** @type {import("./animation.js").Animation | null} */
  animation = null;
  scrub = /** @type {HTMLInputElement} */ (find("scrub"));
  speed = /** @type {HTMLSelectElement} */ (find("speed"));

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
      ArrowLeft: (event) => this.step(event.shiftKey ? -10 : -1),
      ArrowRight: (event) => this.step(event.shiftKey ? 10 : 1),
      ArrowUp: () => this.hurry(1),
      ArrowDown: () => this.hurry(-1),
      Home: () => this.goTo(0),
      End: () => this.goTo(Infinity),
    };
  }

  /** It keeps its time and its speed. @param {import("./animation.js").Animation} animation */
  load(animation) {
    const chosen = this.animation ? this.speed.selectedIndex : SPEEDS.indexOf(1);
    this.animation = animation;
    this.speed.replaceChildren(...SPEEDS.map((speed) => make("option", {}, `${format(speed * animation.framing.speed, 3)}×`)));
    this.speed.selectedIndex = chosen;
    this.scrub.max = String(animation.times.length - 1);
    this.time = clamp(this.time, animation.times[0], animation.times[animation.times.length - 1]);
  }

  /** @param {number} time */
  seek(time) {
    Object.assign(this, { time, isPlaying: false }).changed();
  }

  /** @param {number} frame */
  goTo(frame) {
    if (this.animation) this.seek(this.animation.times[clamp(frame, 0, this.animation.times.length - 1)]);
  }

  /** @param {number} frames */
  step(frames) {
    if (this.animation) this.goTo(momentAt(this.animation, this.time).frame + frames);
  }

  toggle() {
    if (this.isPlaying) return this.step(0);
    this.isPlaying = true;
    this.changed();
  }

  /** @param {number} notches */
  hurry(notches) {
    this.speed.selectedIndex = clamp(this.speed.selectedIndex + notches, 0, SPEEDS.length - 1);
  }

  /** Plays on for so many real seconds, in a loop. @param {import("./animation.js").Animation} animation @param {number} seconds */
  advance(animation, seconds) {
    const [start, end] = [animation.times[0], animation.times[animation.times.length - 1]];
    if (this.isPlaying) this.time = this.time >= end ? start : Math.min(end, this.time + seconds * animation.framing.speed * SPEEDS[this.speed.selectedIndex]);
    const moment = momentAt(animation, this.time);
    this.scrub.value = String(moment.frame);
    find("time").textContent = `t = ${format(animation.times[moment.frame])} s`;
    find("play").textContent = this.isPlaying && end > start ? "Pause" : "Play";
    return moment;
  }
}
