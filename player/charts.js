// Lines over time, with the playhead: the energy and the probes.

import { colorBar, fitPixels, isInSight, make, setText, themed } from "./dom.js";
import { clamp, digitsFor, format, locate, rangeOf } from "./math.js";

/** @typedef {import("./messages.js").Chart["lines"]} Lines */

const COLORS = [[59, 130, 214], [240, 134, 42], [52, 168, 110], [221, 78, 88], [146, 108, 212], [36, 170, 186]];
const MAX_CAPTIONS = 12;

/** @type {(canvas: HTMLCanvasElement) => [CanvasRenderingContext2D, number, number]} */
export function clearCanvas(canvas) {
  fitPixels(canvas);
  const [pen, width, height] = [/** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")), canvas.clientWidth, canvas.clientHeight];
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  Object.assign(pen, { fillStyle: themed("back"), font: "11px system-ui, sans-serif", textAlign: "left" }).fillRect(0, 0, width, height);
  return [pen, width, height];
}

/** Of the points in one column of pixels, it keeps the extremes. @type {(xs: (at: number) => number, ys: ArrayLike<number | null>, toY: (y: number) => number) => Path2D} */
function pathOf(xs, ys, toY) {
  const path = new Path2D();
  for (let at = 0; at < ys.length; ) {
    const [start, x] = [at, xs(at)];
    if (ys[at++] === null) continue;
    let [low, high] = [start, start];
    for (; at < ys.length && ys[at] !== null && xs(at) - x < 0.5; at++) [low, high] = [Number(ys[at]) < Number(ys[low]) ? at : low, Number(ys[at]) > Number(ys[high]) ? at : high];
    if (ys[start - 1] == null) path.moveTo(x, toY(Number(ys[start])));
    for (const index of low < high ? [low, high] : [high, low]) path.lineTo(xs(index), toY(Number(ys[index])));
  }
  return path;
}

export class Chart {
  canvas = make("canvas");
  caption = make("figcaption");
  along = [0, 1];
  /** @type {{ key: string, paths: Path2D[], range: number[] } | null} */
  drawn = null;

  /** @param {string} name @param {((time: number) => void) | null} seek Null unless it is over time. */
  constructor(name, seek) {
    this.element = make("figure", { className: seek ? "timed" : "" }, make("h2", {}, name), this.canvas, this.caption);
    if (!seek) return;
    let [start, isScrubbing] = [[0, 0], false];
    /** @type {(event: MouseEvent) => void} */
    const go = (event) => seek(this.along[0] + (this.along[this.along.length - 1] - this.along[0]) * clamp(event.offsetX / this.canvas.clientWidth, 0, 1));
    this.canvas.onclick = go;
    this.canvas.onpointerdown = (event) => ([start, isScrubbing] = [[event.clientX, event.clientY], event.pointerType === "mouse"]);
    // A finger that goes up or down is scrolling.
    this.canvas.onpointermove = (event) => {
      isScrubbing ||= Math.abs(event.clientX - start[0]) > 12 + Math.abs(event.clientY - start[1]);
      if (event.buttons && isScrubbing) go(event);
    };
  }

  /**
   * @param {number[]} along
   * @param {[string, ArrayLike<number | null> & Iterable<number | null>][]} lines
   * @param {{ version: unknown, at?: number, range?: number[], axis?: string }} options The lines are the same for one `version`. `axis` names what `along` is.
   */
  draw(along, lines, { version, at, range, axis }) {
    this.along = along;
    if (!isInSight(this.element)) return;
    const [[pen, width, height], start, end] = [clearCanvas(this.canvas), along[0], along[along.length - 1]];
    const [toX, key, foot] = [(/** @type {number} */ x) => ((x - start) / (end - start || 1)) * (width - 1), `${version} ${width} ${height}`, axis === undefined ? 0 : 14];
    const fresh = this.drawn?.key === key ? null : (range ?? rangeOf(lines.flatMap((line) => rangeOf(line[1]).filter(Number.isFinite))));
    const [low, high] = fresh ?? this.drawn?.range ?? [];
    const isLevel = !(high - low > 1e-9 * Math.abs(high));
    const toY = (/** @type {number} */ y) => 14 + (height - 28 - foot) * (isLevel ? 0.5 : (high - y) / (high - low));
    if (fresh) this.drawn = { key, range: fresh, paths: lines.map((line) => pathOf((index) => toX(along[index]), line[1], toY)) };
    this.drawn?.paths.forEach((path, index) => Object.assign(pen, { strokeStyle: `rgb(${COLORS[index % COLORS.length]})`, lineWidth: index === 0 ? 2 : 1.2, lineJoin: "round" }).stroke(path));

    const digits = isLevel ? 4 : clamp(digitsFor(Math.max(-low, high), high - low) + 3, 3, 12);
    pen.fillStyle = themed("faint");
    pen.fillText(format(high, digits), 4, 11);
    if (!isLevel) pen.fillText(format(low, digits), 4, height - 3 - foot);
    if (at !== undefined) pen.fillRect(toX(clamp(at, start, end)), 0, 1, height - foot);
    /** @type {[CanvasTextAlign, string, number][]} */
    const labels = axis === undefined ? [] : [["left", format(start), 4], ["center", axis, width / 2], ["right", format(end), width - 4]];
    for (const [textAlign, text, x] of labels) Object.assign(pen, { textAlign }).fillText(text, x, height - 3);
    this.showValues(lines.slice(0, MAX_CAPTIONS).map(([name, values]) => (at === undefined ? name : `${name} ${format(values[locate(along, at).frame] ?? null, digits + 1)}`)));
  }

  /** @param {string[]} texts */
  showValues(texts) {
    const swatch = (/** @type {number} */ index) => Object.assign(colorBar([COLORS[index % COLORS.length]]), { className: "swatch", hidden: texts.length < 2 });
    if (this.caption.children.length !== texts.length) this.caption.replaceChildren(...texts.map((_, index) => make("span", {}, swatch(index), make("span"))));
    texts.forEach((text, index) => setText(this.caption.children[index].children[1], text));
  }
}

/** A chart for each that a film has. */
export class Charts {
  /** @type {Map<string, Chart>} */
  all = new Map();

  /** @param {HTMLElement} holder @param {(time: number) => void} seek */
  constructor(holder, seek) {
    this.holder = holder;
    this.seek = seek;
  }

  /** @param {import("./film.js").Film} film @param {number} at */
  draw({ charts, times, run, version }, at) {
    if (charts.size !== this.all.size || [...charts.keys()].some((key) => !this.all.has(key))) {
      this.all = new Map([...charts].map(([key, { name }]) => [key, this.all.get(key) ?? new Chart(name, this.seek)]));
      this.holder.replaceChildren(...[...this.all.values()].map((chart) => chart.element));
    }
    for (const [key, { lines }] of charts) this.all.get(key)?.draw(times, lines, { version: `${run} ${version}`, at });
  }
}
