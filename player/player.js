// Puts the player together, and draws whenever something has changed.

import { Camera, isAlike } from "./camera.js";
import { Charts } from "./charts.js";
import { find, make, setText, themed } from "./dom.js";
import { makeDrawList } from "./draw_list.js";
import { makePanel } from "./exhibits.js";
import { listenToKeys, listenToPointers } from "./gestures.js";
import { showBody } from "./inspector.js";
import { showLegend } from "./legend.js";
import { pick } from "./picking.js";
import { Pose } from "./pose.js";
import { Renderer } from "./renderer.js";
import { Transport } from "./transport.js";

/** @typedef {import("./film.js").Film} Film */

/** In milliseconds. */
const SLOW = 30;

/** @type {(name: string) => number[]} */
const rgb = (name) => [1, 3, 5].map((at) => parseInt(themed(name).slice(at, at + 2), 16));

export class Player {
  camera = new Camera();
  transport = new Transport(() => this.redraw());
  charts = new Charts(find("charts"), (time) => this.transport.seek(time));
  /** What the viewer has chosen. Where it is undefined, the scene chooses. @type {Partial<import("./draw_list.js").Choices>} */
  chosen = {};
  /** @type {Pose | null} */
  pose = null;
  /** @type {Renderer | null} */
  renderer = null;
  /** @type {{ items: Film["exhibits"], panels: import("./exhibits.js").Panel[] }} */
  exhibits = { items: [], panels: [] };
  /** The framing of the film before, until the camera has been checked against this one. @type {import("./messages.js").Framing | null} */
  earlier = null;
  isDue = false;
  rested = Promise.resolve();
  lastDrawn = 0;
  /** All that the picture of the scene depends on. @type {unknown[]} */
  pictured = [];
  /** Set by a live view. @type {{ drawn: () => void, grab: (pick: import("./picking.js").Pick, pose: Pose) => import("./gestures.js").Drag | null } | null} */
  live = null;

  constructor() {
    const [{ camera, transport, chosen }, { dataset }, colorings] = [this, document.documentElement, /** @type {HTMLSelectElement} */ (find("colorings"))];
    /** @type {(name: "trails" | "springs" | "velocities" | "forces") => () => void} */
    const toggle = (name) => () => void (chosen[name] = find(name).ariaPressed !== "true" && !find(name).hidden);
    /** Each button, with its key. @type {[string, string, () => void][]} */
    const actions = [
      ["flat", "v", () => ([camera.isFlat, camera.isFramed] = [!camera.isFlat, true])],
      ["trails", "t", toggle("trails")],
      ["velocities", "a", toggle("velocities")],
      ["forces", "n", toggle("forces")],
      ["springs", "s", toggle("springs")],
      ["frame", "f", () => (camera.isFramed = true)],
      ["theme", "d", () => (dataset.theme = dataset.theme === "dark" ? "light" : "dark")],
    ];
    for (const [id, key, act] of actions) {
      find(id).onclick = transport.keys[key] = () => {
        act();
        this.redraw();
      };
    }
    colorings.onchange = () => {
      chosen.coloring = colorings.selectedIndex === 0 ? null : colorings.selectedIndex - 1;
      this.redraw();
    };
    transport.keys.c = () => {
      colorings.selectedIndex = (colorings.selectedIndex + 1) % colorings.length;
      colorings.dispatchEvent(new Event("change"));
    };
    listenToKeys(transport.keys);
    listenToPointers(find("stage"), camera, {
      moved: () => this.redraw(),
      pressed: (place) => {
        const { pose } = this;
        const found = pose && pick(pose, camera, place);
        const click = () => {
          chosen.selected = found && pose.scenery.bodies[found.trajectory];
          this.redraw();
        };
        return { click, drag: (found && this.live?.grab(found, pose)) ?? null };
      },
    });
    new ResizeObserver(() => this.redraw()).observe(find("stage"));
    addEventListener("scroll", () => this.redraw(), true);
    dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  }

  /** A later film takes over the camera and the selection. @param {Film} film */
  show(film) {
    this.earlier ??= this.transport.film?.latest.framing ?? null;
    const { selected } = this.chosen;
    this.chosen.selected = selected && film.clips.flatMap((clip) => clip.scenery.bodies).find((body) => body?.[1] === selected[1]);
    this.transport.load(film);
    this.redraw();
  }

  redraw() {
    if (!this.isDue) this.rested.then(() => requestAnimationFrame((now) => this.draw(now)));
    this.isDue = true;
  }

  /** After a slow picture, the engine's messages get a third as long, or they would pile up. @returns {Promise<void>} */
  async rest() {
    const start = performance.now();
    await new Promise((painted) => setTimeout(painted));
    const took = performance.now() - start;
    if (took > SLOW) await new Promise((wake) => setTimeout(wake, took / 3));
  }

  /** @param {number} now In milliseconds. */
  draw(now) {
    const [{ camera, transport }, { film }, stage] = [this, this.transport, find("stage")];
    this.isDue = false;
    if (!film) return;
    if (transport.isOpen) this.rested = this.rest();
    const seconds = this.lastDrawn && Math.min(now - this.lastDrawn, 250) / 1000;
    const pose = (this.pose = new Pose(film, transport.advance(film, seconds)));
    camera.aspect = stage.clientWidth / Math.max(stage.clientHeight, 1) || 1;
    camera.isFramed ||= this.earlier !== null && !transport.isOpen && !isAlike(this.earlier, film.latest.framing);
    camera.follow(pose.clip.framing, { seconds, isFinal: !transport.isOpen, mayBeLost: this.earlier !== null });
    if (!transport.isOpen) this.earlier = null;
    const choices = this.showChoices(pose);
    this.drawScene(pose, choices);
    this.drawExhibits(pose);
    this.charts.draw(film, film.times[pose.filmFrame]);
    showBody(find("body"), pose, choices.selected);
    showLegend(find("legend"), pose, camera, choices, stage.clientHeight);
    this.live?.drawn();
    this.lastDrawn = transport.isPlaying && (film.times.length > 1 || transport.isOpen) ? now : 0;
    if (this.lastDrawn) this.redraw();
  }

  /** @param {Pose} pose @returns {import("./draw_list.js").Choices} */
  showChoices({ clip, scenery, film }) {
    const { trails = scenery.instances.some((it) => it.trail), springs = false, velocities = false, forces = false, selected = null, coloring: wanted = clip.coloring } = this.chosen;
    const [coloring, list] = [wanted !== null && wanted < clip.colorings.length ? wanted : null, /** @type {HTMLSelectElement} */ (find("colorings"))];
    const labels = ["Own colours", ...clip.colorings.map(({ name }) => `By ${name}`)];
    if (list.length !== labels.length) list.replaceChildren(...labels.map((label) => make("option", {}, label)));
    [list.selectedIndex, list.hidden] = [(coloring ?? -1) + 1, labels.length === 1];
    [find("springs").hidden, find("forces").hidden] = [!scenery.links.some((link) => link.covered), !film.hasForces];
    const choices = { trails, springs: springs && !find("springs").hidden, velocities, forces };
    for (const [id, isOn] of Object.entries({ flat: this.camera.isFlat, ...choices })) find(id).ariaPressed = String(isOn);
    return { ...choices, selected, coloring };
  }

  /** @param {Pose} pose @param {import("./draw_list.js").Choices} choices */
  drawScene(pose, choices) {
    try {
      // A lost context may never come back, so a new canvas takes its place.
      if (this.renderer?.gl.isContextLost()) find("view").replaceWith(find("view").cloneNode());
      const view = /** @type {HTMLCanvasElement} */ (find("view"));
      if (this.renderer?.canvas !== view) {
        this.renderer = new Renderer(view);
        view.addEventListener("webglcontextlost", () => setTimeout(() => this.redraw(), 200));
      }
    } catch (error) {
      return setText(find("notice"), error instanceof Error ? error.message : String(error));
    }
    const { canvas } = this.renderer;
    const inputs = [canvas, pose.clip, JSON.stringify([pose.moment, this.camera.matrix(), choices, canvas.clientWidth, canvas.clientHeight, devicePixelRatio, themed("back")])];
    if (inputs.every((input, index) => input === this.pictured[index])) return;
    this.pictured = inputs;
    this.renderer.draw(makeDrawList(pose, this.camera, choices, { ground: rgb("ground"), ink: rgb("ink") }), pose, this.camera, rgb("back"), choices.coloring);
  }

  /** Where there is nothing else to see, they take the place of the scene. @param {Pose} pose */
  drawExhibits({ film, clip }) {
    const { exhibits, transport } = this;
    if (exhibits.items !== film.exhibits) {
      exhibits.panels.forEach((panel) => panel.element.remove());
      [exhibits.items, exhibits.panels] = [film.exhibits, film.exhibits.map((item) => makePanel(item, (time) => transport.seek(time), () => this.redraw()))];
    }
    const isEmpty = film.clips.every(({ scenery }) => scenery.bodies.length + scenery.wires.length === 0);
    const holder = find(isEmpty ? "gallery" : "exhibits");
    find("gallery").hidden = !isEmpty || exhibits.panels.length === 0;
    for (const { element } of exhibits.panels) if (element.parentElement !== holder) holder.append(element);
    for (const panel of exhibits.panels) panel.draw(Math.min(transport.time, film.end), clip.units);
    if (this.renderer) setText(find("notice"), isEmpty && exhibits.panels.length === 0 && !transport.isOpen ? "This world is empty: it has no bodies to show." : "");
  }
}
