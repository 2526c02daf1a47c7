// What a scene has given to `show` and `plot`: fields, solutions and figures.

import { Chart, clearCanvas } from "./charts.js";
import { colorBar, isInSight, make, setText, themed } from "./dom.js";
import { clamp, digitsFor, format, labelled, locate, rangeOf } from "./math.js";
import { SCALE, shadeColor } from "./pose.js";

/**
 * @typedef {import("./messages.js").Field} Field
 * @typedef {{ element: HTMLElement, draw: (time: number, units: import("./messages.js").Units) => void }} Panel
 */

const SHADES = Array.from({ length: 256 }, (_, level) => [...shadeColor(level / 255), 255]);

/** @type {(field: Field, time: number) => Float64Array} */
function valuesAt({ times, frames }, time) {
  const { frame, share } = locate(times, time);
  return share === 0 ? frames[frame] : frames[frame].map((value, node) => value + share * (frames[frame + 1][node] - value));
}

/** Each frame's scale is that of the frames up to it or of those from it on, whichever is tighter. So it follows decay and growth, but no oscillation. @type {(field: Field) => number[][]} */
function scalesOf({ frames }) {
  const ranges = frames.map(rangeOf);
  return ranges.map((_, frame) => [ranges.slice(0, frame + 1), ranges.slice(frame)].map((part) => rangeOf(part.flat())).sort((a, b) => a[1] - a[0] - (b[1] - b[0]))[0]);
}

/** @type {(field: Field, redraw: () => void) => Panel} */
function heatMap(field, redraw) {
  const [[xs, ys], scales] = [field.axes, scalesOf(field)];
  const [canvas, cells, lowest, highest, reading] = [make("canvas"), make("canvas", { width: xs.length, height: ys.length }), make("span"), make("span"), make("span")];
  const [image, sides] = [new ImageData(xs.length, ys.length), field.axes.map((axis) => axis[axis.length - 1] - axis[0])];
  const element = make("figure", {}, make("h2", {}, field.name), canvas, make("figcaption", {}, make("span", {}, lowest, colorBar(SCALE), highest), reading));
  let pointer = [-1, -1];
  canvas.onpointerdown = canvas.onpointermove = (event) => {
    pointer = [event.offsetX, event.offsetY];
    redraw();
  };
  return {
    element,
    draw(time, units) {
      if (!isInSight(element)) return;
      const [values, { frame, share }, [pen, width, height]] = [valuesAt(field, time), locate(field.times, time), clearCanvas(canvas)];
      const [low, high] = scales[frame].map((end, side) => end + share * ((scales[frame + 1]?.[side] ?? end) - end));
      values.forEach((value, node) => {
        const pixel = (ys.length - 1 - (node % ys.length)) * xs.length + Math.floor(node / ys.length);
        image.data.set(SHADES[Math.round(255 * clamp((value - low) / (high - low), 0, 1)) || 0], 4 * pixel);
      });
      cells.getContext("2d")?.putImageData(image, 0, 0);
      // A unit is as long on both axes, unless that leaves a sliver.
      const aspect = clamp(sides[0] / sides[1], 0.2, 5);
      const across = Math.min(width - 48, (height - 20) * aspect);
      const [left, top, up] = [44 + (width - 48 - across) / 2, 2 + (height - 20 - across / aspect) / 2, across / aspect];
      // The first and the last nodes lie on the edges.
      pen.drawImage(cells, 0.5, 0.5, xs.length - 1, ys.length - 1, left, top, across, up);
      /** @type {[CanvasTextAlign, string, number, number][]} */
      const labels = [
        ["left", format(xs[0]), left, top + up + 13], ["center", labelled("x", units.length), left + across / 2, top + up + 13], ["right", format(xs[0] + sides[0]), left + across, top + up + 13],
        ["right", format(ys[0], 3), left - 4, top + up], ["right", labelled("y", units.length), left - 4, top + up / 2 + 4], ["right", format(ys[0] + sides[1], 3), left - 4, top + 9],
      ];
      for (const [textAlign, text, x, y] of labels) Object.assign(pen, { textAlign, fillStyle: themed("faint") }).fillText(text, x, y);
      const digits = Math.min(3 + digitsFor(Math.max(-low, high), high - low), 8);
      [lowest, highest].forEach((label, side) => setText(label, format([low, high][side], digits)));
      const [i, j] = [((pointer[0] - left) / across) * (xs.length - 1), (1 - (pointer[1] - top) / up) * (ys.length - 1)].map(Math.round);
      setText(reading, i in xs && j in ys ? `${format(values[i * ys.length + j], digits)} at ${format(xs[i])}, ${format(ys[j])}` : "");
    },
  };
}

/** @type {(item: import("./messages.js").Exhibits["items"][0], seek: (time: number) => void, redraw: () => void) => Panel} */
export function makePanel(item, seek, redraw) {
  if (item.kind === "figure") {
    // As an image, so that nothing in it runs.
    return { element: make("figure", {}, make("h2", {}, item.name), make("img", { alt: item.name, src: `data:image/svg+xml,${encodeURIComponent(item.svg)}` })), draw() {} };
  }
  if (item.kind === "series") {
    const chart = new Chart(item.isTimed ? "solution" : "curve", item.isTimed ? seek : null);
    return { element: chart.element, draw: (time, units) => chart.draw(item.along, item.lines, item.isTimed ? { version: 0, at: time, axis: labelled("t", units.time) } : { version: 0, axis: "u" }) };
  }
  if (item.axes.length === 2) return heatMap(item, redraw);
  const [chart, range] = [new Chart(item.name, null), rangeOf(item.frames.flatMap(rangeOf))];
  return { element: chart.element, draw: (time, units) => chart.draw(item.axes[0], [["", valuesAt(item, time)]], { version: time, range, axis: labelled("x", units.length) }) };
}
