// The energy and the probes over time, with the playhead.

import { fitPixels, make, themed } from "./dom.js";
import { clamp, format } from "./math.js";

const COLORS = ["#3b82d6", "#f0862a", "#34a86e"];
const MOST_CHARTS = 24;

/**
 * @param {HTMLElement} holder
 * @param {import("./animation.js").Animation} animation
 * @param {(time: number) => void} seek
 * @returns {(frame: number) => void} Draws them.
 */
export function showCharts(holder, { charts, times }, seek) {
  const [start, length] = [times[0], times[times.length - 1] - times[0] || 1];
  holder.replaceChildren();
  const drawers = charts.slice(0, MOST_CHARTS).map(({ name, lines }) => {
    const [canvas, captions] = [make("canvas"), lines.map(() => make("span"))];
    holder.append(make("figure", {}, make("h2", {}, name), canvas, make("figcaption", {}, ...captions)));
    canvas.onpointerdown = canvas.onpointermove = (event) => event.buttons && seek(start + length * clamp(event.offsetX / canvas.clientWidth, 0, 1));
    const values = lines.flatMap((line) => line[1]).filter((value) => value !== null);
    const [low, high] = [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), -Infinity)];
    const isLevel = !(high - low > 1e-9 * Math.abs(high));
    const digits = isLevel ? 4 : clamp(Math.ceil(Math.log10(Math.max(-low, high) / (high - low))) + 3, 3, 12);
    // In a box of 1 by 1.
    const paths = lines.map(([, all]) => {
      const path = new Path2D();
      all.forEach((value, frame) => {
        if (value !== null) path[all[frame - 1] == null ? "moveTo" : "lineTo"]((times[frame] - start) / length, isLevel ? 0.5 : 0.86 - (0.72 * (value - low)) / (high - low));
      });
      return path;
    });

    return (/** @type {number} */ frame) => {
      fitPixels(canvas);
      const [pen, width, height] = [/** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")), canvas.clientWidth, canvas.clientHeight];
      pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
      pen.fillStyle = themed("back");
      pen.fillRect(0, 0, width, height);
      paths.forEach((path, index) => {
        const fitted = new Path2D();
        fitted.addPath(path, new DOMMatrix([width, 0, 0, height, 0, 0]));
        Object.assign(pen, { strokeStyle: COLORS[index], lineWidth: index === 0 ? 2 : 1.2, lineJoin: "round" }).stroke(fitted);
        captions[index].style.color = COLORS[index];
        captions[index].textContent = `${lines[index][0]} ${format(lines[index][1][frame], digits + 1)}`;
      });
      Object.assign(pen, { fillStyle: themed("faint"), font: "10px system-ui, sans-serif" });
      pen.fillRect(((times[frame] - start) / length) * (width - 1), 0, 1, height);
      pen.fillText(format(high, digits), 4, 10);
      if (!isLevel) pen.fillText(format(low, digits), 4, height - 3);
    };
  });
  return (frame) => drawers.forEach((draw) => draw(frame));
}
