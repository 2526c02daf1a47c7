// Puts the player together, and draws whenever something has changed.

import { Camera } from "./camera.js";
import { showCharts } from "./charts.js";
import { find, make, themed } from "./dom.js";
import { listen } from "./gestures.js";
import { pick, showBody } from "./inspector.js";
import { follow } from "./live.js";
import { format } from "./math.js";
import { Pose, unpack } from "./animation.js";
import { Renderer } from "./renderer.js";
import { makeDrawList } from "./draw_list.js";
import { Transport } from "./transport.js";

const view = /** @type {HTMLCanvasElement} */ (find("view"));
const [camera, transport] = [new Camera(), new Transport(redraw)];
const choices = { trails: true, springs: false, selected: /** @type {number | null} */ (null), coloring: /** @type {number | null} */ (null) };
const colorings = /** @type {HTMLSelectElement} */ (find("colorings"));
const { dataset } = document.documentElement;
/** @type {{ pose: Pose, renderer: Renderer, drawCharts: (frame: number) => void } | null} */
let showing = null;
let [isDue, lastDrawn, isFramed] = [false, 0, true];

/** @type {(name: string) => number[]} */
const rgb = (name) => [1, 3, 5].map((at) => parseInt(themed(name).slice(at, at + 2), 16));

/** @returns {void} */
function redraw() {
  if (!isDue) requestAnimationFrame(draw);
  isDue = true;
}

/** @param {number} now In milliseconds. */
function draw(now) {
  isDue = false;
  if (!showing) return;
  const { animation } = showing.pose;
  const pose = (showing.pose = new Pose(animation, transport.advance(animation, lastDrawn && Math.min(now - lastDrawn, 250) / 1000)));
  camera.aspect = view.clientWidth / Math.max(view.clientHeight, 1);
  if (isFramed) camera.frame(animation.framing, camera.isFlat);
  showing.renderer.draw(makeDrawList(pose, camera, { ...choices, ground: rgb("ground") }), pose, camera, rgb("back"), choices.coloring);
  showing.drawCharts(pose.moment.frame);
  showBody(find("body"), pose, choices.selected);
  showKeys(animation);
  lastDrawn = transport.isPlaying && animation.times.length > 1 ? now : 0;
  if (lastDrawn) redraw();
}

/** @param {import("./animation.js").Animation} animation */
function showKeys({ framing, links, floors, trajectories, colorings: all }) {
  for (const [id, isOn] of Object.entries({ flat: camera.isFlat, trails: choices.trails, springs: choices.springs })) find(id).ariaPressed = String(isOn);
  const width = `view ${format(2 * camera.reach * camera.aspect * framing.radius, 2)} m wide`;
  find("grid").textContent = trajectories.length === 0 ? "" : floors.length > 0 && !camera.isFlat ? `grid ${format(framing.grid)} m` : width;
  find("strain").hidden = !links.some((link) => link.rest !== null && (choices.springs || !link.covered));
  find("scale").hidden = choices.coloring === null;
  if (choices.coloring !== null) {
    const [{ name, range }, [low, , high]] = [all[choices.coloring], find("scale").children];
    const digits = Math.min(2 + Math.max(Math.ceil(Math.log10(Math.abs(range[1]) / (range[1] - range[0]))) || 0, 0), 7);
    [low.textContent, high.textContent] = [`${name}: ${format(range[0], digits)}`, format(range[1], digits)];
  }
  const [squeezed, , stretched] = find("strain").children;
  [squeezed.textContent, stretched.textContent] = [`strain −${format(100 * framing.strain, 2)}%`, `+${format(100 * framing.strain, 2)}%`];
}

/** A later run takes over the camera, the playhead and the selection. @param {Blob} packed */
async function show(packed) {
  const [animation, earlier] = [await unpack(packed), showing?.pose.animation];
  if (earlier?.trajectories.length) {
    camera.reframe(earlier.framing, animation.framing);
    isFramed = false;
    const index = animation.trajectories.findIndex((trajectory) => choices.selected !== null && trajectory?.label === earlier.trajectories[choices.selected].label);
    choices.selected = index < 0 ? null : index;
  } else [camera.isFlat, isFramed] = [animation.framing.flat !== null, true];
  const drawCharts = showCharts(find("charts"), animation, (time) => transport.seek(time));
  showing = { pose: new Pose(animation, { frame: 0, share: 0 }), renderer: showing?.renderer ?? new Renderer(view), drawCharts };
  showing.renderer.load(animation);
  const isKept = earlier?.colorings.length && (choices.coloring ?? 0) < animation.colorings.length;
  choices.coloring = isKept ? choices.coloring : animation.coloring;
  colorings.replaceChildren(...["Own colours", ...animation.colorings.map(({ name }) => `By ${name}`)].map((label) => make("option", {}, label)));
  [colorings.selectedIndex, colorings.hidden] = [(choices.coloring ?? -1) + 1, animation.colorings.length === 0];
  transport.load(animation);
  find("notice").textContent = animation.trajectories.length === 0 ? "This world is empty: it has no bodies to show." : "";
  find("springs").hidden = !animation.links.some((link) => link.covered);
  redraw();
}

/** Each button, with its key. @type {[string, string, () => void][]} */
const ACTIONS = [
  ["flat", "v", () => ([camera.isFlat, isFramed] = [!camera.isFlat, true])],
  ["trails", "t", () => (choices.trails = !choices.trails)],
  ["springs", "s", () => (choices.springs = !choices.springs && !find("springs").hidden)],
  ["frame", "f", () => (isFramed = true)],
  ["theme", "d", () => (dataset.theme = dataset.theme === "dark" ? "light" : "dark")],
];
for (const [id, key, act] of ACTIONS) {
  find(id).onclick = transport.keys[key] = () => {
    act();
    redraw();
  };
}
colorings.onchange = () => {
  choices.coloring = colorings.selectedIndex === 0 ? null : colorings.selectedIndex - 1;
  colorings.blur();
  redraw();
};
transport.keys.c = () => {
  colorings.selectedIndex = (colorings.selectedIndex + 1) % colorings.length;
  colorings.dispatchEvent(new Event("change"));
};
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.closest("#params, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(transport.keys, event.key)) return;
  event.preventDefault();
  transport.keys[event.key](event);
});
listen(view, camera, {
  moved() {
    isFramed = false;
    redraw();
  },
  clicked(place) {
    choices.selected = showing && pick(showing.pose, camera, place);
    redraw();
  },
});
new ResizeObserver(redraw).observe(view);
dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";

try {
  const packed = atob(find("animation").textContent ?? "");
  const bytes = new Uint8Array(packed.length).map((_, index) => packed.charCodeAt(index));
  await (packed ? show(new Blob([bytes])) : follow(show));
} catch (error) {
  find("notice").textContent = error instanceof Error ? error.message : String(error);
}
