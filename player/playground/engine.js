// The engine in its worker, which is replaced when it does not answer.

import loadBrotli, { decompress } from "brotli-dec-wasm/web";
import { find, fromBase64, setText, tell } from "../dom.js";
import { Live } from "../live.js";

/** In milliseconds. A worker that has not taken a new script by then is in a long loop. */
const PATIENCE = 400;

export class Engine {
  module = loadBrotli({ module_or_path: fromBase64(BUILT.brotli) }).then(() => WebAssembly.compile(new Uint8Array(decompress(fromBase64(BUILT.wasm)))));
  address = URL.createObjectURL(new Blob([BUILT.worker], { type: "text/javascript" }));
  /** @type {Worker | null} */
  worker = null;
  source = "";
  timer = 0;
  /** Values for parameters, until a run has read those. Each has the default that it stands in for, if that is known. @type {Map<string, { value: unknown, usual?: unknown }>} */
  wanted = new Map();
  /** @type {import("../messages.js").Param[]} */
  params = [];
  /** @type {(status: import("../messages.js").Status) => void} */
  onStatus = () => {};

  /** @param {import("../player.js").Player} player */
  constructor(player) {
    this.live = new Live(player, (command) => this.send(command));
    this.live.onStatus = (status) => {
      if (status.phase !== "starting") this.params = status.params;
      this.offer();
      this.onStatus(status);
    };
  }

  /** A command that needs a run starts a stopped engine. @param {import("../live.js").Command} command */
  send(command) {
    if (this.worker) return this.worker.postMessage({ command: JSON.stringify(command) });
    if (command.kind === "choose") this.wanted.set(String(command.name), { value: command.value });
    if (command.reset) this.wanted.clear();
    if (command.kind === "restart" || command.kind === "choose") this.run(this.source);
  }

  /** The values that controls have given. @returns {Record<string, unknown>} */
  get chosen() {
    return Object.fromEntries(this.params.filter((it) => it.isChosen).map((it) => [it.name, it.value]));
  }

  /** Sets the wanted values that the run has parameters for. Once that is over, it has no others. */
  offer() {
    const { status } = this.live;
    if (!status || status.phase === "starting") return;
    for (const [name, { value, usual }] of this.wanted) {
      const param = status.params.find((it) => it.name === name);
      if (param && (usual === undefined || JSON.stringify(usual) === JSON.stringify(param.default))) this.send({ kind: "choose", name, value, at: null });
      if (!param && usual === undefined && status.phase === "over") console.warn(`sprung: no \`param\` of the scene reads "${name}"`);
      if (param || status.phase === "over") this.wanted.delete(name);
    }
  }

  /** @param {string} source @returns {Promise<void>} */
  async run(source) {
    this.source = source;
    setText(find("status"), "starting");
    const module = await this.module.catch((error) => tell("error", `This browser cannot run the engine: ${error}`));
    if (!module) return;
    if (this.worker) {
      this.worker.postMessage({ source });
      this.timer ||= setTimeout(() => (this.stop(), this.run(this.source)), PATIENCE);
      return;
    }
    this.worker = new Worker(this.address);
    this.worker.onmessage = ({ data }) => (data === "heard" ? this.stopWaiting() : this.live.receive(data));
    this.worker.onerror = (event) => {
      event.preventDefault();
      this.stop();
      tell("error", `The engine has stopped: ${event.message}\nA browser gives it less memory and stack than the command has. Make the scene smaller, or its calls less deep.`);
    };
    this.worker.postMessage({ module, source });
  }

  stopWaiting() {
    clearTimeout(this.timer);
    this.timer = 0;
  }

  stop() {
    this.stopWaiting();
    if (this.worker) Object.assign(this.worker, { onmessage: null }).terminate();
    for (const { name, value, default: usual } of this.params.filter((it) => it.isChosen && !this.wanted.has(it.name))) this.wanted.set(name, { value, usual });
    [this.worker, this.params] = [null, []];
    this.live.end("stopped");
  }
}
