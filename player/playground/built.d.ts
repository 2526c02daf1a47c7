// What `build.js` makes for the playground.

declare const BUILT: {
  /** The engine, in Brotli and base64, so that it is small on any host, and loads from a folder. */
  wasm: string;
  /** The decoder of that, which not all browsers have. */
  brotli: string;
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
