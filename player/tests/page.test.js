import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { NAME, PHONE, falling, reading, says, spot, timeOf, visit } from "./browser.js";
import { path, sprung } from "./sandbox.js";

let pages = 0;
async function play(script, check, { fails = false, ...options } = {}) {
  const [name, run] = [`${++pages}.html`, () => sprung(["run", "-", "--out", name], script)];
  if (fails) assert.throws(run);
  else run();
  await visit(pathToFileURL(path(name)).href, async (page) => {
    await says(page, "#time", "t = 0");
    await check(page);
  }, options);
}

async function select(page, channel) {
  const { x, y } = await spot(page, channel);
  await page.mouse.click(x, y);
}

test("a page draws, scrubs, steps, plays and reads a body", () => play(falling(), async (page) => {
  const start = await spot(page);
  await page.locator("#scrub").fill("9");
  await page.keyboard.press("ArrowRight");
  await says(page, "#time", "t = 1 s");
  const end = await spot(page);
  assert(start.count > 3000 && end.y > start.y + 100, JSON.stringify([start, end]));
  await select(page);
  await says(page, "#body h2", NAME);
  await says(page, "#body dd", "0, -5, 0");
  await says(page, "#body dd", "0, -10, 0");
  await says(page, "#charts figcaption", "kinetic 50");
  await page.locator("#speed").selectOption("0.5×");
  await page.locator("#speed").focus();
  await page.keyboard.press("D");
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
  await page.keyboard.press(" ");
  await says(page, "#time", /t = 0\.\d/);
}));

test("a crowd is drawn within its periodic box, and coloured by its speed or by a sum", () => play(`
  world.periodic = [16, 16, 16]; world.duration = 1; world.fps = 4;
  for i in 0..4096 { world.particle(#{ pos: vec3(i % 16, div(i, 16) % 16, div(i, 256)) + [0.5, 0.5, 0.5], vel: [32, 0, 0], radius: 0.4, color: "red" }); }
  world.pair_sum(#{ cutoff: 1.1 }, |a, b| a.id);`, async (page) => {
  const start = await spot(page);
  await page.keyboard.press("End");
  await says(page, "#time", "t = 1 s");
  const end = await spot(page);
  assert(start.count > 10000 && Math.abs(end.count / start.count - 1) < 0.02 && Math.abs(end.x - start.x) < 2, JSON.stringify([start, end]));
  for (const name of ["speed", "sum 1"]) {
    await page.keyboard.press("c");
    await says(page, "#scale", name);
    assert((await spot(page)).count < 10);
  }
}));

test("a page of an empty world says so", () => play("", (page) => says(page, "#notice", "empty")));

test("a page of a failed run says why", () => play(falling(`world.after(0.5, || throw "${NAME}");`), (page) => says(page, "#error", NAME), { fails: true }));

for (const rate of [1, -1]) {
  test(`x = exp(${rate} t) is read to its digits, and seen, over 26 orders of size`, () => play(`
    world.duration = 60; world.fps = 2; world.atol = 1e-40; world.units = #{ length: "AU", time: "yr" };
    world.particle(#{ pos: [1, 0], vel: [${rate}, 0], color: "red" }); world.force(|p| ${rate} * p.vel);`, async (page) => {
    await page.keyboard.press("t");
    const start = await spot(page);
    await page.locator("#scrub").fill("2");
    assert(Math.abs((await spot(page)).x - start.x) > 4);
    await select(page);
    await says(page, "#body dt", "vel (AU/yr)");
    await says(page, "#body dd", `${Math.exp(rate).toPrecision(5)}, 0, 0`);
    await page.keyboard.press("End");
    await says(page, "#time", "t = 60 yr");
    await says(page, "#body dd", rate > 0 ? "1.142e26, 0, 0" : "-8.7565e-27, 0, 0");
  }));
}

test("late frames have times of their own, and every probe has a chart", () => play(`
  world.duration = 150.05; world.fps = 100; world.particle();
  for i in 0..30 { world.probe(\`p\${i}\`, || i); }`, async (page) => {
  await page.keyboard.press("End");
  await page.keyboard.press("ArrowLeft");
  await says(page, "#time", "t = 150.04 s");
  assert.equal(await reading(page, "p29"), 29);
}));

test("a click finds the ball that is seen, and not the box around another", () => play(`
  world.duration = 0; world.camera = #{ from: [0, 0, 8], to: [0, 0, 0] };
  world.body(#{ name: "near", shape: sphere(1), pos: [0, 0, 1], color: "blue" });
  world.body(#{ name: "far", shape: sphere(0.1), pos: [1.2, 1.2, -1], color: "red" });`, async (page) => {
  await select(page, 0);
  await says(page, "#body h2", "far");
  await select(page, 2);
  await says(page, "#body h2", "near");
}));

test("the scene's camera has its up, its target and a view of 45 degrees", () => play(`
  world.duration = 0; world.camera = #{ from: [12, 5, 0], to: [0, 5, 0], up: [0, 0, 1] };
  world.particle(#{ pos: [0, 5, 0], radius: 0.2, color: "red" }); world.particle(#{ pos: [0, 7, 2.5], radius: 0.2, color: "blue" });`, async (page) => {
  const [middle, other, box] = [await spot(page, 0), await spot(page, 2), await page.locator("#view").boundingBox()];
  const [x, y, metre] = [box.x + box.width / 2, box.y + box.height / 2, box.height / 10];
  assert(Math.hypot(middle.x - x, middle.y - y) < 2 && Math.hypot(other.x - x - 2 * metre, other.y - y + 2.5 * metre) < 2, JSON.stringify([middle, other, box]));
}));

test("arrows show a velocity and a weight", () => play(`
  world.gravity = [0, -10]; world.duration = 1; world.plane();
  world.body(#{ shape: sphere(0.5), pos: [0, 0.5], vel: [2, 0], color: "black" });`, async (page) => {
  await page.locator("#scrub").fill("30");
  for (const [key, channel] of [["a", 1], ["n", 0]]) {
    const before = await spot(page, channel);
    await page.keyboard.press(key);
    assert((await spot(page, channel)).count > before.count + 20, key);
  }
  await says(page, "#legend", " N");
}));

test("a cloth has trails", () => play(`
  world.gravity = [0, -10]; world.duration = 0.5; import "std/build" as build; build::cloth(world, #{ rows: 5, cols: 5, k: 10 });`, async (page) => {
  await page.keyboard.press("End");
  const plain = await page.locator("#view").screenshot();
  await page.keyboard.press("t");
  assert(!plain.equals(await page.locator("#view").screenshot()));
}));

test("a field plays by itself, and can be read at a point", () => play(`
  show(solve_diffusion(#{ domain: [[0, 2], [0, 2]], n: 32, diffusivity: 2 / PI ** 2, duration: 1, initial: |x, y| sin(PI * x / 2) * sin(PI * y / 2) }));`, async (page) => {
  await page.keyboard.press("End");
  await says(page, "#time", "t = 1 s");
  const box = await page.locator("#gallery canvas").boundingBox();
  await page.mouse.move(box.x + box.width / 2 + 20, box.y + box.height / 2 - 8);
  await says(page, "#gallery figcaption", /0\.36[78]\d* at 1, 1/);
  assert.equal(await page.locator("#notice").textContent(), "");
}));

test("a lost context is drawn again", () => play(falling(), async (page) => {
  const before = await spot(page);
  await page.evaluate(() => document.getElementById("view").getContext("webgl2").getExtension("WEBGL_lose_context").loseContext());
  await page.waitForTimeout(500);
  assert.deepEqual(await spot(page), before);
}));

test("on a phone, buttons suit a finger, a chart scrolls, and landscape has room", () => play(falling(), async (page) => {
  for (const button of await page.locator("button:visible").all()) assert(Math.min(...Object.values(await button.boundingBox()).slice(2)) >= 44);
  const [touch, { x, y }] = [await page.context().newCDPSession(page), await page.locator("#charts canvas").first().boundingBox()];
  for (const [type, up] of [["touchStart", 0], ["touchMove", 8], ["touchMove", 30], ["touchMove", 60], ["touchEnd", 60]]) {
    await touch.send("Input.dispatchTouchEvent", { type, touchPoints: [{ x: x + 200 + up / 10, y: y + 30 - up }] });
  }
  await spot(page);
  assert.equal(await timeOf(page), 0);
  await page.setViewportSize({ width: 700, height: 330 });
  const { width, height } = await page.locator("#view").boundingBox();
  assert(width > 450 && height > 220, `${width} × ${height}`);
}, PHONE));
