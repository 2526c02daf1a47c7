// Runs the command in a folder of its own.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after } from "node:test";

export const SPRUNG = resolve(import.meta.dirname, "../..", process.env.CARGO_TARGET_DIR ?? "target", "debug/sprung");
const folder = mkdtempSync(join(tmpdir(), "sprung-"));
after(() => rmSync(folder, { recursive: true }));

export const path = (name) => join(folder, name);
export const sprung = (args, input) => execFileSync(SPRUNG, args, { cwd: folder, input, encoding: "utf8", stdio: "pipe" });
