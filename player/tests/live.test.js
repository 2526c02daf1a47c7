import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { falling, reading, says, spot, timeOf, until, visit } from "./browser.js";
import { SPRUNG, path } from "./sandbox.js";

/** `check` gets the page, and a way to save the script. */
async function watch(context, script, check) {
  const save = (text) => writeFileSync(path("live.rhai"), text);
  save(script);
  const server = spawn(SPRUNG, ["view", path("live.rhai"), "--no-open"], { stdio: ["ignore", "pipe", "ignore"] });
  context.after(() => server.kill("SIGKILL"));
  const [address] = String(await once(server.stdout, "data")).match(/http:\S+/);
  await visit(address, (page) => check(page, { save, address, server }));
}

async function choose(page, name, value) {
  await page.locator(`input[name=${name}]`).fill(value);
  await page.keyboard.press("Enter");
  await page.locator(`input[name=${name}]:not(:focus)`).waitFor();
}

test("it follows a parameter, an error and an edit, and keeps its camera", (context) => watch(context, falling(), async (page, { save, address, server }) => {
  await says(page, "#status", "live");
  await page.mouse.move(300, 250);
  await page.mouse.wheel(0, 400);
  await page.waitForTimeout(300);
  const zoomed = await spot(page);

  await page.keyboard.press("End");
  await visit(address, async (other) => {
    await choose(page, "g", "4");
    await until(async () => (await other.locator("input[name=g]").inputValue()) === "4");
  });
  await says(page, "#charts figcaption", "kinetic 8");
  await page.keyboard.press("Home");
  const again = await spot(page);
  assert(zoomed.count > 500 && Math.hypot(again.x - zoomed.x, again.y - zoomed.y) < 1 && Math.abs(again.count / zoomed.count - 1) < 0.05, JSON.stringify([zoomed, again]));

  save(falling("misspelt();"));
  await says(page, "#error", "misspelt");
  await says(page, "#status", "earlier run");
  assert.equal((await spot(page)).count, again.count);
  await page.keyboard.press("End");
  save(falling("world.after(0.55, || throw 1);"));
  await says(page, "#time", "t = 0.5 s");
  save(falling("print(`mended`);").replace('"g", 10', '"g", 6'));
  await says(page, "#output", "mended");
  await says(page, "#charts figcaption", "kinetic 18");
  assert(await page.locator("#error").isHidden());

  save(falling("ball.pos = [1e4, 0];"));
  await until(async () => (await page.locator("input[name=g]").inputValue()) === "10" && (await spot(page)).count > 3000);
  server.kill();
  await says(page, "#error", "not live");
}));

test("a save ends an endless loop, also that of a module which the first run has read", (context) => {
  writeFileSync(path("part.rhai"), "export const SPINS = true;");
  return watch(context, `import "part" as part; print("begun"); while part::SPINS {} ${falling()}`, async (page) => {
    await says(page, "#output", "begun");
    writeFileSync(path("part.rhai"), "export const SPINS = false;");
    await says(page, "#time", "t = 0 s");
  });
});

test("controls have the ranges and the choices of their parameters", (context) => watch(context, `
  print([param("count", 1), param("size", 2.0), param("lean", 0.0), param("k", 5, #{ min: 2, max: 8, step: 0.5, label: "<b>" }), param("way", "a", #{ choices: ["a", "b"] })]);`, async (page) => {
  await says(page, "#params label", "<b>");
  const ranges = await page.locator("#params [type=range]").evaluateAll((all) => all.map(({ min, max, step }) => [min, max, step].map(Number)));
  assert.deepEqual(ranges, [[0, 10, 1], [0, 8, 0.01], [-1, 1, 0.01], [2, 8, 0.5]]);
  await choose(page, "size", "3");
  await page.locator("select[name=way]").selectOption("b");
  await says(page, "#output", '[1, 3.0, 0.0, 5, "b"]');
  await page.locator("#reset").click();
  await says(page, "#output", '[1, 2.0, 0.0, 5, "a"]');
}));

test("an endless run plays, and a control changes it without starting it again", (context) => watch(context, `
  world.duration = INF; let push = param("push", 0.0); let steps = 0;
  let ball = world.particle(); world.force(|p| [push, 0]); world.every(0.125, || steps += 1);
  world.probe("speed", || ball.vel.x);`, async (page) => {
  await says(page, "#time", "t = 0 s");
  await page.keyboard.press(" ");
  await until(async () => (await timeOf(page)) > 1);
  const before = await timeOf(page);
  await choose(page, "push", "2");
  const after = await timeOf(page);
  await until(async () => (await timeOf(page)) > after + 4);
  await page.keyboard.press(" ");
  // v = a (t − t₀)
  const start = ((speed, time) => time - speed / 2)(await reading(page, "speed"), await timeOf(page));
  assert(start > before - 0.02 && start < after + 0.05, `${before} ${start} ${after}`);
}));

test("an endless run that blows up says so", (context) => watch(context, `
  world.integrator = "euler"; world.dt = 0.05; world.fps = 20; world.duration = INF;
  world.spring(world.particle(#{ pos: [1, 0] }), [0, 0], #{ k: 1e10, rest: 0 });`, async (page) => {
  await says(page, "#error", "non-finite");
  await says(page, "#status", /^failed$/);
}));

for (const method of ["auto", "velocity_verlet", "backward_euler"]) {
  test(`a drag pulls a body under ${method}, and Reset gives the untouched run`, (context) => watch(context, `
    world.duration = 2; world.planar = true; world.integrator = "${method}"; world.camera = #{ from: [0, 0, 12], to: [0, 0, 0] };
    let ball = world.body(#{ shape: sphere(0.5), color: "red" }); world.probe("x", || ball.pos.x);`, async (page) => {
    await says(page, "#status", "live");
    await page.locator("#scrub").fill("30");
    const [{ x, y }, { height }] = [await spot(page), await page.locator("#view").boundingBox()];
    await page.mouse.move(x, y);
    await page.mouse.down();
    await page.mouse.move(x + (3 * height) / 10, y, { steps: 4 });
    await until(async () => (await timeOf(page)) > 2.5);
    assert(Math.abs((await reading(page, "x")) - 3) < 0.05);
    await page.mouse.up();
    await page.keyboard.press("Home");
    await page.locator("#scrub").fill("29");
    assert.equal(await reading(page, "x"), 0);
    await page.locator("#reset").click();
    await says(page, "#status", /^live$/);
    await page.keyboard.press("End");
    await says(page, "#time", "t = 2 s");
    assert.equal(await reading(page, "x"), 0);
  }));
}
