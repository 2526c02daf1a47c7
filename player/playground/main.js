// The playground: an editor beside the player, with the engine in a worker.

import { find, make, setText, tell } from "../dom.js";
import { Player } from "../player.js";
import { Editor } from "./editor.js";
import { Engine } from "./engine.js";
import { decode, encode } from "./links.js";

const FIRST_EXAMPLE = "cloth";

const player = new Player();
const engine = new Engine(player);
const examples = /** @type {HTMLSelectElement} */ (find("examples"));
const isEmbedded = new URLSearchParams(location.search).has("embedded");
let [saving, marked, chosen] = [0, "", "{}"];

// The address always carries the script, so that a reload loses nothing.
const editor = new Editor(find("editor"), saveSoon);

/** @returns {void} */
function saveSoon() {
  clearTimeout(saving);
  saving = setTimeout(save, 300);
}

/** The part of a link that carries the controls. @type {() => string} */
const settings = () => (Object.keys(engine.chosen).length > 0 ? `&set=${encodeURIComponent(JSON.stringify(engine.chosen))}` : "");

/** @returns {Promise<void>} */
async function save() {
  clearTimeout(saving);
  const { text } = editor;
  examples.value = Object.keys(BUILT.examples).find((name) => BUILT.examples[name] === text) ?? "";
  const hash = examples.value ? `#example=${examples.value}` : `#scene=${await encode(text)}`;
  if (!isEmbedded && text === editor.text) history.replaceState(null, "", hash + settings());
}

/** @returns {void} */
function run() {
  marked = "";
  engine.run(editor.text);
}

/** Another scene starts afresh. @type {(source: string, values?: object) => void} */
function open(source, values = {}) {
  engine.stop();
  engine.wanted = new Map(Object.entries(values).map(([name, value]) => [name, { value }]));
  [editor.text, player.camera.isFramed, player.chosen.selected, player.transport.time] = [source, true, null, 0];
  run();
}

/** @returns {Promise<void>} */
async function openAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const [code, name] = [given.get("scene"), given.get("example") ?? FIRST_EXAMPLE];
  try {
    if (code === null && !Object.hasOwn(BUILT.examples, name)) tell("error", `There is no example “${name}”. Choose one from the list.`);
    else return open(code === null ? BUILT.examples[name] : await decode(code), Object(JSON.parse(given.get("set") ?? "{}")));
  } catch {
    tell("error", "This link is cut short or damaged, or its script is over 4 MB. Ask for it again, and copy all of it.");
  }
  setText(find("notice"), "");
}

/** @type {(status: import("../messages.js").Status) => void} */
engine.onStatus = ({ error }) => {
  if (marked !== JSON.stringify(error)) editor.mark(error);
  if (chosen !== JSON.stringify(engine.chosen)) saveSoon();
  [marked, chosen] = [JSON.stringify(error), JSON.stringify(engine.chosen)];
};

examples.append(make("option", { value: "", disabled: true, selected: true }, "Examples"), ...Object.keys(BUILT.examples).map((name) => make("option", {}, name)));
examples.onchange = async () => {
  const name = examples.value;
  await save();
  if (isEmbedded) open(BUILT.examples[name]);
  else location.hash = `example=${name}`;
};
find("run").onclick = run;
find("stop").onclick = () => engine.stop();
find("fold").onclick = () => setText(find("fold"), find("workshop").classList.toggle("folded") ? "Script" : "Hide");
// A phone on its side has no room for both.
if (innerHeight < 460 && !isEmbedded) find("fold").click();
find("share").onclick = async () => {
  const link = `${location.href.split(/[?#]/)[0]}#scene=${await encode(editor.text)}${settings()}`;
  try {
    await navigator.clipboard.writeText(link);
    setText(find("share"), "Copied");
    setTimeout(() => setText(find("share"), "Share"), 1500);
  } catch {
    prompt("Copy this link:", link);
  }
};
addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || !["enter", "s"].includes(event.key.toLowerCase())) return;
  event.preventDefault();
  event.stopPropagation();
  run();
}, true);

const [reference, search] = [/** @type {HTMLDialogElement} */ (find("reference")), /** @type {HTMLInputElement} */ (find("search"))];
find("open-reference").onclick = () => reference.showModal();
search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
search.oninput = () => {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const entry of reference.querySelectorAll("article :is(li, p, h1, h2)")) entry.toggleAttribute("hidden", !words.every((word) => entry.textContent.toLowerCase().includes(word)));
};

if (isEmbedded) {
  find("workshop").hidden = !new URLSearchParams(location.search).has("editor");
  // As `embed.js` sends them.
  addEventListener("message", ({ source, data }) => {
    if (source !== parent) return;
    if (typeof data?.source === "string") open(data.source);
    if (typeof data?.name !== "string") return;
    if (engine.params.some((param) => param.name === data.name)) return engine.live.choose(data.name, data.value);
    engine.wanted.set(data.name, { value: data.value });
    engine.offer();
  });
} else {
  addEventListener("hashchange", openAddress);
  openAddress();
}
