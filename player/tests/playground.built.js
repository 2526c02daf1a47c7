// It needs `npm run build`, and the command, whose results the playground's are to equal.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join, resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { NAME, PHONE, falling, says, spot, visit } from "./browser.js";
import { SPRUNG, sprung } from "./sandbox.js";

const SITE = resolve(SPRUNG, "../../site");
const PAGE = pathToFileURL(join(SITE, "index.html")).href;
const WIDE = { viewport: { width: 1400, height: 700 } };

async function run(page, script) {
  await page.locator(".cm-content").click();
  await page.keyboard.press("Control+a");
  await page.keyboard.insertText(script);
  await page.keyboard.press("Control+Enter");
}

test("from a folder, it runs a script, marks an error, ends a loop, and keeps the scene in its address", () => visit(`${PAGE}#example=projectile`, async (page) => {
  await says(page, "#status", "live");
  await run(page, "let a = 1;\nmisspelt(a);");
  await says(page, ".cm-lintRange-error", "misspelt");
  await run(page, "print(`spinning`); loop {}");
  await says(page, "#output", "spinning");
  await run(page, "print(`again`); loop {}");
  await says(page, "#output", "again");
  await page.locator("#stop").click();
  await says(page, "#status", "stopped");
  await run(page, "fn deep(n) { deep(n + 1) } deep(0)");
  await says(page, "#error", "deep");
  await run(page, falling("print(`é☉`); plot(`a.png`, [1, 4, 9]);"));
  await says(page, "#charts h2", NAME);
  await page.locator("#stop").click();
  await page.locator("input[name=g]").fill("4");
  await page.keyboard.press("Enter");
  await page.waitForURL(/set=/);
  await visit(page.url(), async (other) => {
    await says(other, "#params .chosen", "g");
    await says(other, "#output", "é☉");
    await says(other, "#exhibits h2", "a.png");
    assert((await spot(other)).count > 1000);
  }, PHONE);
  await visit(page.url().slice(0, -60), (other) => says(other, "#error", "cut short"));
  await page.locator("#open-reference").click();
  await page.locator("#search").fill("show(thing)");
  assert.equal(await page.locator("#reference li:visible").count(), 1);
}, WIDE));

test("its results are the command's, to rounding", () => visit(PAGE, async (page) => {
  for (const name of ["cloth", "double_pendulum", "dominoes", "orbit", "fit_spring"]) {
    const script = `${sprung(["examples", name])}; world.duration = world.duration / 10; world.run(world.duration); print(\`${name} \${world.bodies[-1].pos.norm()}\`);`;
    await run(page, script);
    await says(page, "#output", `${name} `);
    const [here, native] = [await page.locator("#output").textContent(), sprung(["run", "-", "--quiet"], script)].map((text) => Number(text.trim().split(" ").at(-1)));
    assert(Math.abs(here / native - 1) < 1e-9, `${name}: ${here} and ${native}`);
  }
}, WIDE));

test("the manual's page embeds a scene, and sets its parameter", async (context) => {
  const example = readFileSync(resolve(import.meta.dirname, "../../docs/playground.md"), "utf8").split("```html")[1].split("```")[0];
  const host = `<link rel="icon" href="data:,">${example.replace("const scene", "window.scene")}`;
  const server = createServer(({ url }, response) => {
    const name = new URL(url, "http://site").pathname.slice(1);
    response.setHeader("Content-Type", extname(name) === ".js" ? "text/javascript" : "text/html");
    response.end(extname(name) in { ".js": 1, ".html": 1 } ? readFileSync(join(SITE, name)) : host);
  }).listen(0, "127.0.0.1");
  context.after(() => server.close());
  await once(server, "listening");
  await visit(`http://127.0.0.1:${server.address().port}/`, async (page) => {
    await says(page.frameLocator("iframe"), "#params .chosen", "g");
    assert.equal(await page.frameLocator("iframe").locator("input[name=g]").inputValue(), "1.62");
    await page.evaluate(() => window.scene.load("print(`other`);"));
    await says(page.frameLocator("iframe"), "#output", "other");
  });
});
