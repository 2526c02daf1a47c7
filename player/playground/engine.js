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

  /** @param {import("../player.js").Player} player */
  constructor(player) {
    this.live = new Live(player, (command) => {
      this.worker?.postMessage({ command: JSON.stringify(command) });
      if (!this.worker && (command.kind === "restart" || command.kind === "choose")) this.run(this.source);
    });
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
    this.worker = null;
    this.live.end("stopped");
  }
}
