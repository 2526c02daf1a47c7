// Follows an engine, that of `sprung view` or of the playground: its frames, its status, and what the viewer does to its run.

import { Controls } from "./controls.js";
import { find, setText, tell } from "./dom.js";
import { Film } from "./film.js";
import { add, locate, times, unrotate } from "./math.js";
import { Decoder } from "./messages.js";

/**
 * @typedef {import("./math.js").Vec} Vec
 * @typedef {import("./messages.js").Status} Status
 * @typedef {{ kind: string } & Record<string, unknown>} Command As `src/live/mod.rs` reads it.
 */

/** A new run waits so many milliseconds for its end, so that a quick one takes the old one's place in one go. */
const PATIENCE = 80;
/** The milliseconds between two reports of the playhead. */
const INTERVAL = 200;

export class Live {
  decoder = new Decoder();
  /** Of the latest run that has had frames. @type {Film | null} */
  film = null;
  /** The first stages of a whole run, until its last has come. @type {import("./messages.js").Clip[]} */
  waiting = [];
  /** Null while there is no engine. @type {Status | null} */
  status = null;
  /** Where the spring's other end is, during a drag. @type {Vec | null} */
  hand = null;
  reported = { time: NaN, when: 0 };
  /** @type {(status: Status) => void} */
  onStatus = () => {};

  /** @param {import("./player.js").Player} player @param {(command: Command) => void} send */
  constructor(player, send) {
    this.player = player;
    this.send = send;
    this.controls = new Controls(find("params"), (name, value) => this.choose(name, value));
    player.live = { drawn: () => this.report(), grab: (pick, pose) => this.grab(pick, pose) };
    player.transport.onEnd = () => this.isCurrent && Boolean(this.status?.isTouched) && this.restart(false);
    find("reset").onclick = () => this.restart(true);
    find("restart").onclick = player.transport.keys.r = () => this.restart(false);
    for (const id of ["reset", "restart"]) find(id).hidden = false;
  }

  /** Whether the player shows the run that the engine has. */
  get isCurrent() {
    return this.status !== null && this.player.transport.film?.run === this.status.run;
  }

  /** @param {Uint8Array} bytes */
  receive(bytes) {
    const [message, { player }] = [this.decoder.read(bytes), this];
    if (message?.kind === "status") {
      this.status = message;
      tell("error", message.error?.text ?? "");
      tell("output", message.output);
      this.controls.show(message.params);
      this.onStatus(message);
      if (message.phase === "over" || message.phase === "failed") this.present();
    } else if (message?.kind === "clip" || message?.kind === "exhibits") {
      if (this.film?.run !== message.run) {
        this.film = new Film(message.run);
        setTimeout(() => this.present(), player.transport.film ? PATIENCE : 0);
      }
      if (message.kind === "exhibits") this.film.exhibits = message.items;
      else this.waiting.push(message);
      if (message.kind === "clip" && message.continues) return;
      for (const clip of this.waiting.splice(0)) this.film.add(clip);
      if (!player.transport.film) this.present();
    }
    this.showStatus();
  }

  present() {
    const { film, player } = this;
    if (!film?.clips.length || film === player.transport.film) return;
    [this.hand, this.reported] = [null, { time: NaN, when: 0 }];
    player.show(film);
    this.showStatus();
  }

  showStatus() {
    const { status, player: { transport }, isCurrent } = this;
    if (!status) return;
    const { film } = transport;
    transport.isOpen = status.phase === "starting" || status.phase === "running";
    const share = film && isCurrent && status.end && !status.isTouched ? `computing, ${Math.floor((100 * film.end) / status.end)}%` : null;
    const words = { starting: "starting", running: isCurrent ? (share ?? "live") : "starting", over: "live", failed: isCurrent || !film ? "failed" : "failed; this is an earlier run" }[status.phase];
    setText(find("status"), words + (status.isTouched && isCurrent ? ", touched" : ""));
    find("pulling").hidden = status.touchable === null || !film?.latest.scenery.instances.some((it) => it.free);
    find("player").classList.toggle("outdated", status.phase === "failed" && !isCurrent);
    this.player.redraw();
  }

  /** The engine is gone. What it has sent stays, marked as over. @param {string} words */
  end(words) {
    [this.status, this.hand, this.decoder, this.film, this.waiting] = [null, null, new Decoder(), null, []];
    const { transport } = this.player;
    // Another engine counts its runs from the start.
    if (transport.film) transport.film.run = -Math.abs(transport.film.run);
    transport.isOpen = false;
    setText(find("status"), words);
    find("player").classList.add("outdated");
    this.player.redraw();
  }

  get playhead() {
    const { time, rate, film } = this.player.transport;
    return { run: film?.run, time: Math.min(time, film?.end ?? 0), rate };
  }

  /** The engine computes a little ahead of this. */
  report() {
    const [at, now, { transport }] = [this.playhead, performance.now(), this.player];
    if (!this.isCurrent || !transport.isOpen) return;
    if (this.hand) return this.send({ kind: "pull", at, to: this.hand });
    if (at.time === this.reported.time || (now < this.reported.when + INTERVAL && transport.isPlaying && at.time !== transport.film?.end)) return;
    this.reported = { time: at.time, when: now };
    this.send({ kind: "play", at });
  }

  /** @param {boolean} reset @returns {true} */
  restart(reset) {
    this.send({ kind: "restart", reset });
    if (this.status) this.status.phase = "starting";
    this.showStatus();
    return true;
  }

  /** Drops the frames after the playhead, which the engine will compute anew. False if it cannot. @returns {boolean} */
  branch() {
    const [{ status, film }, { transport }] = [this, this.player];
    if (!film || !this.isCurrent || status?.touchable == null) return false;
    transport.time = Math.max(Math.min(transport.time, film.end), status.touchable);
    film.cut(locate(film.times, transport.time).frame + 2);
    [status.phase, status.isTouched, this.reported.time] = ["running", true, NaN];
    this.showStatus();
    return true;
  }

  /** While it plays, that changes the run from now on. Otherwise the whole run changes. @param {string} name @param {unknown} value */
  choose(name, value) {
    this.send({ kind: "choose", name, value, at: this.player.transport.isPlaying && this.branch() ? this.playhead : null });
  }

  /** @param {import("./picking.js").Pick} pick @param {import("./pose.js").Pose} pose @returns {import("./gestures.js").Drag | null} */
  grab({ trajectory, point, isFree }, pose) {
    if (!isFree || !this.isCurrent || this.status?.touchable == null) return null;
    const [{ camera, transport }, { centre, radius }] = [this.player, pose.clip.framing];
    const local = times(unrotate(pose.rotation([trajectory, []]), add(point, pose.centre(trajectory), -1)), radius);
    const [body, start] = [pose.scenery.bodies[trajectory]?.[0], add(centre, point, radius)];
    let isHeld = false;
    return {
      // It stays in the plane through the point that faces the viewer.
      move: (place) => {
        const to = unrotate(pose.clip.upright, camera.beside(start, place));
        if (!isHeld && (isHeld = this.branch())) {
          [this.hand, transport.isPlaying, camera.isFramed] = [to, true, false];
          this.send({ kind: "grab", at: this.playhead, body, local, to, size: radius });
        }
        this.hand &&= to;
        find("stage").classList.toggle("pulling", isHeld);
      },
      end: () => {
        if (isHeld) this.send({ kind: "release" });
        [this.hand, this.reported.time] = [null, NaN];
        find("stage").classList.remove("pulling");
      },
    };
  }
}
