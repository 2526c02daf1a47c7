// A scene within a link: deflated, and in base64 for URLs. It is after the `#`, so no server sees it.

import { fromBase64, inflate } from "../dom.js";

const MAX_BYTES = 1 << 22;

/** @type {(source: string) => Promise<string>} */
export async function encode(source) {
  const packed = await new Response(new Blob([source]).stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  return btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join("")).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @type {(code: string) => Promise<string>} */
export async function decode(code) {
  let size = 0;
  const bounded = new TransformStream({ transform: (chunk, out) => ((size += chunk.length) > MAX_BYTES ? out.error(new Error("too long")) : out.enqueue(chunk)) });
  return new Response(inflate(fromBase64(code.replaceAll("-", "+").replaceAll("_", "/"))).pipeThrough(bounded)).text();
}
