// Builds the playground, as a folder of static files: `npm run build [FOLDER]`.

import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { brotliCompressSync, constants, deflateSync } from "node:zlib";
import { buildSync } from "esbuild";
import { marked } from "marked";

const here = import.meta.dirname;
const [root, target] = [resolve(here, ".."), resolve(here, "..", process.env.CARGO_TARGET_DIR ?? "target")];
const folder = process.argv[2] ? resolve(process.env.INIT_CWD ?? ".", process.argv[2]) : join(target, "site");

/** @type {(...parts: string[]) => string} */
const read = (...parts) => readFileSync(resolve(here, ...parts), "utf8");

/** @type {(program: string, args: string[], env?: Record<string, string>) => void} */
const run = (program, args, env) => void execFileSync(program, args, { cwd: root, stdio: "inherit", env: { ...process.env, ...env } });

/** The bindings' generator must be of the crate's own version. It is installed into the target folder if need be. @returns {string} */
function findBindgen() {
  const version = read(root, "Cargo.lock").match(/name = "wasm-bindgen"\r?\nversion = "(.*)"/)?.[1];
  const own = join(target, "tools", "bin", "wasm-bindgen");
  const found = ["wasm-bindgen", own].find((program) => spawnSync(program, ["--version"], { encoding: "utf8" }).stdout?.trim() === `wasm-bindgen ${version}`);
  if (!found) run("cargo", ["install", "wasm-bindgen-cli", `--version==${version}`, "--bin=wasm-bindgen", "--debug", "--force", `--root=${join(target, "tools")}`]);
  return found ?? own;
}

/** Gives the folder of the module and its bindings. @returns {string} */
function buildEngine() {
  const [built, bindgen] = [join(target, "wasm32-unknown-unknown", "playground"), findBindgen()];
  const library = ["--locked", "--lib", "--crate-type=cdylib", "--target=wasm32-unknown-unknown", "--profile=playground", "--no-default-features", "--features=playground"];
  // The stack is for the deepest scripts. Messages of panics would otherwise name the builder's folders.
  const flags = ["-Ctarget-feature=+simd128", `--remap-path-prefix=${process.env.CARGO_HOME ?? join(process.env.HOME ?? process.env.USERPROFILE ?? "", ".cargo")}=cargo`];
  run("cargo", ["rustc", ...library, "--", "-Clink-arg=-zstack-size=16777216"], { CARGO_ENCODED_RUSTFLAGS: flags.join("\x1f") });
  run(bindgen, ["--target=web", "--omit-default-module-path", "--remove-name-section", "--no-typescript", `--out-dir=${join(built, "bound")}`, join(built, "sprung.wasm")]);
  return join(built, "bound");
}

/** @type {(entry: string, alias?: Record<string, string>) => string} */
const bundle = (entry, alias) => buildSync({ entryPoints: [join(here, "playground", entry)], bundle: true, minify: true, write: false, target: "es2023", define: { "import.meta.url": "undefined" }, alias }).outputFiles[0].text;

/** @type {(template: string, slots: Record<string, string>) => string} */
const fill = (template, slots) => template.replace(/@@(\w+)@@/g, (_, slot) => slots[slot] ?? "");

const engine = buildEngine();
const scripts = readdirSync(join(root, "scripts")).filter((name) => name.endsWith(".rhai")).sort();
const built = {
  wasm: brotliCompressSync(readFileSync(join(engine, "sprung_bg.wasm")), { params: { [constants.BROTLI_PARAM_LGWIN]: 24 } }).toString("base64"),
  brotli: readFileSync(join(here, "node_modules", "brotli-dec-wasm", "pkg", "brotli_dec_wasm_bg.wasm"), "base64"),
  worker: bundle("worker.js", { "sprung-engine": join(engine, "sprung.js") }),
  examples: Object.fromEntries(scripts.map((name) => [name.replace(".rhai", ""), read(root, "scripts", name)])),
};
// The manual's other pages are not in the folder.
marked.use({ renderer: { link: ({ tokens }) => marked.Parser.parseInline(tokens) } });
const page = fill(read("page.html"), {
  policy: "script-src 'self' 'wasm-unsafe-eval'; worker-src blob:",
  title: "sprung",
  style: read("style.css") + read("playground", "style.css"),
  editor: fill(read("playground", "editor.html"), { reference: marked.parse(read(root, "docs", "reference.md"), { async: false }) }),
  notice: "Loading the engine…",
  scripts: '<script src="built.js"></script>\n<script src="playground.js"></script>',
});
const files = { "index.html": page, "built.js": `const BUILT = ${JSON.stringify(built)};\n`, "playground.js": bundle("main.js") };
mkdirSync(folder, { recursive: true });
for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
copyFileSync(join(here, "playground", "embed.js"), join(folder, "embed.js"));
const types = ["--allowJs", "--declaration", "--emitDeclarationOnly", "--target", "es2023", "--module", "es2022", "--skipLibCheck", "--moduleResolution", "bundler", "--outDir", folder];
run(process.execPath, [join(here, "node_modules", "typescript", "bin", "tsc"), ...types, join(here, "playground", "embed.js")]);
const size = Object.values(files).reduce((sum, text) => sum + deflateSync(text).length, 0);
console.log(`Built ${join(folder, "index.html")}: ${(size / 1e6).toFixed(2)} MB compressed`);
