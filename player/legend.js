// Says what the sizes, the colours and the arrows of the view stand for.

import { colorBar, make } from "./dom.js";
import { ARROW, FORCE, VELOCITY } from "./draw_list.js";
import { digitsFor, format } from "./math.js";
import { SCALE, strainColor } from "./pose.js";

/** @type {(holder: HTMLElement, pose: import("./pose.js").Pose, camera: import("./camera.js").Camera, choices: import("./draw_list.js").Choices, height: number) => void} */
export function showLegend(holder, { clip: { framing, floors, colorings, units }, scenery }, camera, choices, height) {
  /** @type {(id: string, ...parts: (Node | string)[]) => void} */
  const note = (id, ...parts) => void entries.push(make("span", { id }, ...parts));
  const entries = /** @type {HTMLElement[]} */ ([]);
  const width = `view ${format(2 * camera.reach * camera.aspect * framing.radius, 2)} ${units.length} wide`;
  if (scenery.bodies.length + scenery.wires.length > 0) note("grid", floors.length > 0 && !camera.isFlat ? `grid ${format(framing.grid)} ${units.length}` : width);
  if (choices.coloring !== null) {
    const { name, range: [low, high] } = colorings[choices.coloring];
    const digits = Math.min(2 + digitsFor(high, high - low), 7);
    note("scale", `${name}: ${format(low, digits)}`, colorBar(SCALE), format(high, digits));
  }
  if (scenery.links.some((link) => link.rest !== null && (choices.springs || !link.covered))) {
    const percent = format(100 * framing.strain, 2);
    note("strain", `strain −${percent}%`, colorBar([-1, 0, 1].map(strainColor)), `+${percent}%`);
  }
  /** @type {[boolean, string, number[], number, string][]} */
  const arrows = [[choices.velocities, "velocity", VELOCITY, framing.speed, units.speed], [choices.forces, "force", FORCE, framing.force, units.force]];
  for (const [, name, color, full, unit] of arrows.filter((arrow) => arrow[0] && arrow[3] > 0)) {
    const [bar, pixels] = [colorBar([color]), 50];
    bar.style.cssText += `width: ${pixels}px; height: 2px`;
    note(name, name, bar, `${format((full * camera.reach * 2 * pixels) / (ARROW * height), 2)} ${unit}`);
  }
  if (holder.textContent !== entries.map((entry) => entry.textContent).join("")) holder.replaceChildren(...entries);
}
