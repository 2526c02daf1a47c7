// Runs the engine, a little at a time, so that it hears the page in between.

import { Engine, initSync } from "sprung-engine";

/** @type {Engine | null} */
let engine = null;
let isDue = false;
const { port1, port2 } = new MessageChannel();

Object.assign(globalThis, { deliver: (/** @type {Uint8Array<ArrayBuffer>} */ bytes) => postMessage(bytes, { transfer: [bytes.buffer] }) });

/** A timer would wait for 4 ms. @returns {void} */
function wake() {
  if (!isDue) port2.postMessage(null);
  isDue = true;
}

port1.onmessage = () => {
  isDue = false;
  if (engine?.work()) wake();
};

/** @type {(event: MessageEvent<{ module?: WebAssembly.Module, source?: string, command?: string }>) => void} */
onmessage = ({ data: { module, source = "", command } }) => {
  if (module) {
    initSync({ module });
    engine = new Engine(source);
  } else if (command) engine?.obey(command);
  else {
    engine?.load(source);
    postMessage("heard");
  }
  wake();
};
