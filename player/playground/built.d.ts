// What `build.js` makes for the playground.

declare const BUILT: {
  /** The engine, deflated and in base64, so that it loads from any host, and from a folder. */
  wasm: string;
  worker: string;
  examples: Record<string, string>;
};

/** As wasm-bindgen makes it of `src/live/worker.rs`. */
declare module "sprung-engine" {
  export function initSync(options: { module: WebAssembly.Module }): unknown;
  export class Engine {
    constructor(source: string);
    load(source: string): void;
    obey(command: string): void;
    work(): boolean;
  }
}
