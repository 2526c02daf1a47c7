// Reads the engine's messages, as `src/export/page/` and `src/live/feed.rs` write them.

import { inflate } from "./dom.js";

/**
 * @typedef {import("./math.js").Vec} Vec
 * @typedef {{ first: number, last: number }} Span
 * @typedef {[trajectory: number | null, local: Vec]} Attachment
 * @typedef {Span & { attachment: Attachment, geometry: number, scale: Vec, color: Vec, marked: boolean, covered: boolean, body: boolean,
 *   trail: boolean, tinted: boolean, free: boolean, sized: boolean }} Instance
 * @typedef {Span & { attachments: Attachment[], geometry: number | null, radius: number, rest: number | null, covered: boolean }} Link
 * @typedef {Span & { trajectories: number[], triangles: Vec[], color: Vec }} Sheet
 * @typedef {Span & { corners: Vec[], normal: Vec, color: Vec | null, real: boolean }} Floor
 * @typedef {[positions: number[], normals: number[], triangles: number[]]} Geometry
 * @typedef {{ radius: number, bodies: ([number: number, name: string] | null)[], indices: Map<number, number>, instances: Instance[], links: Link[],
 *   sheets: Sheet[], wires: (Span & { points: Vec[] })[], geometries: Geometry[] }} Scenery `indices` has the trajectory of each body's number.
 * @typedef {{ width: number, values: Float64Array, starts: Int32Array, steps: Float64Array, knees: Float64Array }} Track
 *   The values of all trajectories; and for each of those, its start or −1, and its grid.
 * @typedef {Span & { count: number, origin: Vec, step: number, levels: Uint16Array<ArrayBuffer>, colors: Uint8Array<ArrayBuffer>, radii: Float32Array<ArrayBuffer> }} Swarm
 * @typedef {{ name: string, lines: [name: string, values: (number | null)[]][] }} Chart
 * @typedef {{ centre: Vec, half: Vec, radius: number, flat: number | null, angles: Vec, target: Vec, lens: Vec | null, light: Vec, grid: number,
 *   strain: number, speed: number, force: number }} Framing
 * @typedef {Record<"length" | "time" | "speed" | "rate" | "force" | "energy", string>} Units
 * @typedef {{ kind: "clip", run: number, speed: number, since: number, continues: boolean, times: number[], scenery: Scenery, floors: Floor[], charts: Chart[], framing: Framing,
 *   upright: Vec, units: Units, colorings: { name: string, range: Vec }[], coloring: number | null, periods: Vec[][], swarm: Swarm | null,
 *   firsts: Int32Array, counts: Int32Array, tracks: Record<string, Track>, forces: Float64Array[][] }} Clip For each frame, `forces` has their points and their vectors.
 * @typedef {{ kind: "figure", name: string, svg: string }} Figure
 * @typedef {{ kind: "series", along: number[], isTimed: boolean, lines: Chart["lines"] }} Series
 * @typedef {{ kind: "field", name: string, axes: number[][], times: number[], frames: Float64Array[] }} Field
 * @typedef {{ kind: "exhibits", run: number, items: (Figure | Series | Field)[] }} Exhibits
 * @typedef {{ name: string, label: string, default: unknown, value: unknown, isChosen: boolean, isInteger: boolean,
 *   min: number | null, max: number | null, step: number | null, choices: unknown[] | null }} Param
 * @typedef {{ text: string, summary: string, place: { file: string, line: number, column: number } | null }} Fault
 * @typedef {{ kind: "status", run: number, phase: "starting" | "running" | "over" | "failed", end: number | null, touchable: number | null,
 *   isTouched: boolean, error: Fault | null, output: string, params: Param[] }} Status
 * @typedef {Clip | Exhibits | Status | { kind: "failure", text: string }} Message
 */

const TRACKS = ["pos", "vel", "rot", "omega", "shades"];

class Reader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.at = 0;
  }

  /** The bytes that follow their length. @returns {Uint8Array} */
  part() {
    const start = this.at + 4;
    this.at = start + this.view.getUint32(this.at, true);
    return this.bytes.subarray(start, this.at);
  }

  /** @returns {number} */
  float() {
    return this.view.getFloat64((this.at += 8) - 8, true);
  }

  /** Without shifts, since it may have more than 32 bits. @returns {number} */
  gap() {
    let byte = this.bytes[this.at++];
    const isNegative = byte & 1;
    let half = (byte & 127) >> 1;
    for (let weight = 64; byte & 128; weight *= 128) half += ((byte = this.bytes[this.at++]) & 127) * weight;
    return isNegative ? -1 - half : half;
  }

  /** Fills `values`, and gives the grid's step and knee. @param {Float64Array} values @param {number} width @returns {number[]} */
  track(values, width) {
    const [step, knee, origin] = [this.float(), this.float(), Array.from({ length: width }, () => this.float())];
    for (let part = 0; part < width; part++) {
      for (let index = part, level = 0, slope = 0; index < values.length; index += width) {
        if (step > 0) level += slope += this.gap();
        values[index] = knee > 0 ? knee * Math.sinh(level * step) : origin[part] + level * step;
      }
    }
    return [step, knee];
  }

  /** @param {number} count @param {number} width @returns {Float64Array} */
  vectors(count, width) {
    const values = new Float64Array(count * width);
    if (count > 0) this.track(values, width);
    return values;
  }

  /** @param {Swarm} header @param {number} width @returns {Swarm} */
  swarm(header, width) {
    const { first, last, count } = header;
    const [colors, radii, levels] = [new Uint8Array(3 * count), new Float32Array(count), new Uint16Array((last - first + 1) * count * width)];
    for (let member = 0; member < count; member++, this.at += 7) {
      colors.set(this.bytes.subarray(this.at, this.at + 3), 3 * member);
      radii[member] = this.view.getFloat32(this.at + 3, true);
    }
    for (let start = 0; start < levels.length; start += count * width) {
      for (let part = 0; part < width; part++) {
        for (let index = start + part; index < start + count * width; index += width) levels[index] = (start && levels[index - count * width]) + this.gap();
      }
    }
    return { ...header, levels, colors, radii };
  }
}

/**
 * @param {{ place: Clip, animation: Clip, scenery: Scenery, swarm: Swarm | null, forces: number[], totals: number[] }} header
 * @param {Reader} reader
 * @returns {Clip}
 */
function readClip({ place, animation, scenery, swarm, forces, totals }, reader) {
  const [count, widths, filled] = [scenery.bodies.length, [3, 3, 4, 3, animation.colorings.length], TRACKS.map(() => 0)];
  const [firsts, counts] = [new Int32Array(count), new Int32Array(count)];
  const tracks = totals.map((total, kind) => {
    const room = total > 0 ? count : 0;
    return { width: widths[kind], values: new Float64Array(total), starts: new Int32Array(room).fill(-1), steps: new Float64Array(room), knees: new Float64Array(room) };
  });
  for (let index = 0; index < count; index++) {
    if ((counts[index] = reader.gap()) === 0) continue;
    firsts[index] = reader.gap();
    const present = reader.gap();
    tracks.forEach(({ width, values, starts, steps, knees }, kind) => {
      if (!((present >> kind) & 1)) return;
      starts[index] = filled[kind];
      [steps[index], knees[index]] = reader.track(values.subarray(filled[kind], (filled[kind] += width * counts[index])), width);
    });
  }
  return {
    ...place, ...animation, kind: "clip", scenery, firsts, counts,
    tracks: Object.fromEntries(TRACKS.map((name, kind) => [name, tracks[kind]])),
    swarm: swarm && reader.swarm(swarm, 3 + animation.colorings.length),
    forces: forces.map((contacts) => [reader.vectors(contacts, 3), reader.vectors(contacts, 3)]),
  };
}

/** Reads the messages of one engine, in order: a clip may leave out scenery that has not changed. */
export class Decoder {
  /** @type {Scenery | null} */
  scenery = null;

  /** Null for a clip whose scenery came before this page did. @param {Uint8Array} bytes @returns {Message | null} */
  read(bytes) {
    const reader = new Reader(bytes);
    const header = JSON.parse(new TextDecoder().decode(reader.part()));
    for (const item of header.kind === "exhibits" ? header.items : []) {
      if (item.kind === "field") item.frames = item.times.map(() => reader.vectors(item.axes[0].length * (item.axes[1]?.length ?? 1), 1));
    }
    if (header.kind !== "clip") return header;
    if (header.scenery) {
      /** @type {Scenery} */
      const scenery = (this.scenery = header.scenery);
      scenery.indices = new Map(scenery.bodies.flatMap((body, index) => (body ? [[body[0], index]] : [])));
      // What lasts to the end of this clip lasts through those that share its scenery.
      for (const span of [scenery.instances, scenery.links, scenery.sheets, scenery.wires].flat()) if (span.last === header.animation.times.length - 1) span.last = Infinity;
    }
    return this.scenery && readClip({ ...header, scenery: this.scenery }, reader);
  }
}

/** The messages that a page holds. @type {(packed: Uint8Array<ArrayBuffer>) => Promise<Uint8Array[]>} */
export async function unpack(packed) {
  const reader = new Reader(new Uint8Array(await new Response(inflate(packed)).arrayBuffer()));
  const messages = [];
  while (reader.at < reader.bytes.length) messages.push(reader.part());
  return messages;
}
