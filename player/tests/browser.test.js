import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { SPRUNG, path, sprung } from "./sandbox.js";

const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] });
after(() => browser.close());

const NAME = "</script><img src=x onerror=console.error(1)>";
const falling = (extra = "") => `
  world.gravity = [0, -param("g", 10)]; world.duration = 1; world.fps = 10;
  let ball = world.body(#{ name: "${NAME}", shape: sphere(2), color: "red" });
  world.probe("${NAME}", || ball.pos.y); ${extra}`;

/** Runs `check` on the page, which may ask only for what begins with its address. */
async function visit(address, check) {
  const [page, faults] = [await browser.newPage({ viewport: { width: 900, height: 560 }, reducedMotion: "reduce" }), []];
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(address) || request.url().startsWith("data:") || faults.push(request.url()));
  await page.goto(address);
  await check(page);
  await page.close();
  assert.deepEqual(faults, []);
}

const says = (page, selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();

/** The count of red pixels, and their mean place in the page. */
const redSpot = (page) => page.evaluate(async () => {
  await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
  const view = document.getElementById("view");
  const pen = new OffscreenCanvas(view.width, view.height).getContext("2d");
  pen.drawImage(view, 0, 0);
  const { data } = pen.getImageData(0, 0, view.width, view.height);
  const reds = [...Array(data.length / 4).keys()].filter((at) => data[4 * at] > data[4 * at + 1] + 100);
  const mean = (read) => reds.reduce((sum, at) => sum + read(at), 0) / reds.length;
  return { count: reds.length, x: mean((at) => at % view.width), y: mean((at) => Math.floor(at / view.width)) };
});

test("a page draws, scrubs, steps, plays and reads a body", async () => {
  sprung(["run", "-", "--out", "fall.html"], falling());
  await visit(pathToFileURL(path("fall.html")).href, async (page) => {
    await says(page, "#time", "t = 0 s");
    const start = await redSpot(page);
    await page.locator("#scrub").fill("9");
    await page.keyboard.press("ArrowRight");
    await says(page, "#time", "t = 1 s");
    const end = await redSpot(page);
    assert(start.count > 3000 && end.y > start.y + 100, JSON.stringify([start, end]));
    await page.mouse.click(end.x, end.y);
    await says(page, "#body h2", NAME);
    await says(page, "#body dd", "0, -5, 0");
    await says(page, "#body dd", "0, -10, 0");
    await says(page, "#charts figcaption", "kinetic 50");
    await page.keyboard.press("d");
    assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
    await page.keyboard.press(" ");
    await says(page, "#time", /t = 0\.\d/);
  });
});

test("a crowd is drawn within its periodic box, and coloured by its speed or by a sum", async () => {
  sprung(["run", "-", "--out", "crowd.html"], `
    world.periodic = [16, 16, 16]; world.duration = 1; world.fps = 4;
    for i in 0..4096 { world.particle(#{ pos: vec3(i % 16, div(i, 16) % 16, div(i, 256)) + [0.5, 0.5, 0.5], vel: [32, 0, 0], radius: 0.4, color: "red" }); }
    world.pair_sum(#{ cutoff: 1.1 }, |a, b| a.id);`);
  await visit(pathToFileURL(path("crowd.html")).href, async (page) => {
    await says(page, "#time", "t = 0 s");
    const start = await redSpot(page);
    await page.keyboard.press("End");
    await says(page, "#time", "t = 1 s");
    const end = await redSpot(page);
    assert(start.count > 10000 && Math.abs(end.count / start.count - 1) < 0.02 && Math.abs(end.x - start.x) < 2, JSON.stringify([start, end]));
    for (const name of ["speed", "sum 1"]) {
      await page.keyboard.press("c");
      await says(page, "#scale", name);
      assert((await redSpot(page)).count < 10);
    }
  });
});

test("a page of an empty world says so", async () => {
  sprung(["run", "-", "--out", "empty.html"], "");
  await visit(pathToFileURL(path("empty.html")).href, async (page) => {
    await says(page, "#time", "t = 0 s");
    await says(page, "#notice", "empty");
  });
});

test("the live view follows a parameter, an error and an edit, and keeps its camera", async (context) => {
  const scene = path("live.rhai");
  writeFileSync(scene, falling());
  const server = spawn(SPRUNG, ["view", scene, "--no-open"], { stdio: ["ignore", "pipe", "inherit"] });
  context.after(() => server.kill());
  const [address] = String(await once(server.stdout, "data")).match(/http:\S+/);
  await visit(address, async (page) => {
    await says(page, "#time", "t = 0 s");
    await page.mouse.move(300, 250);
    await page.mouse.wheel(0, 400);
    await page.waitForTimeout(300);
    const zoomed = await redSpot(page);

    await page.locator("input[name=g]").fill("4");
    await page.locator("input[name=g]").blur();
    await page.keyboard.press("End");
    await says(page, "#charts figcaption", "kinetic 8");
    await page.keyboard.press("Home");
    const again = await redSpot(page);
    assert(zoomed.count > 500 && Math.hypot(again.x - zoomed.x, again.y - zoomed.y) < 1 && Math.abs(again.count / zoomed.count - 1) < 0.05, JSON.stringify([zoomed, again]));

    writeFileSync(scene, falling("misspelt();"));
    await says(page, "#error", "misspelt");
    assert.equal((await redSpot(page)).count, again.count);
    writeFileSync(scene, falling("print(`mended`);"));
    await says(page, "#output", "mended");
    assert(await page.locator("#error").isHidden());
  });
});
