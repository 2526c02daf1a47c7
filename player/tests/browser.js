// Chromium, and ways to look at the player in it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after } from "node:test";
import { chromium } from "playwright-core";

const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] });
after(() => browser.close());

export const NAME = "</script><img src=x onerror=console.error(1)>";
export const falling = (extra = "") => `
  world.gravity = [0, -param("g", 10)]; world.duration = 1; world.fps = 10;
  let ball = world.body(#{ name: "${NAME}", shape: sphere(2), color: "red" });
  world.probe("${NAME}", || ball.pos.y); ${extra}`;
export const PHONE = { viewport: { width: 390, height: 760 }, hasTouch: true, isMobile: true };

/** Runs `check` on the page, which starts paused, and may ask only for what lies beside it. */
export async function visit(address, check, options = {}) {
  const [page, faults] = [await browser.newPage({ viewport: { width: 900, height: 560 }, reducedMotion: "reduce", ...options }), []];
  const allowed = [new URL(".", address).href, "data:", "blob:"];
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("request", (request) => allowed.some((start) => request.url().startsWith(start)) || faults.push(request.url()));
  await page.goto(address);
  try {
    await check(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

export async function says(page, selector, text) {
  try {
    await page.locator(selector).filter({ hasText: text }).first().waitFor();
  } catch {
    assert.fail(`${selector} does not say ${text}, but ${await page.locator(selector).allTextContents()}; ${await page.locator("#error").textContent()}`);
  }
}

const drawn = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

/** The count of pixels in which one channel stands out, red at first, and their mean place in the page. */
export async function spot(page, channel = 0) {
  await drawn(page);
  return page.evaluate((channel) => {
    const view = document.getElementById("view");
    const [pen, { left, top }] = [new OffscreenCanvas(view.width, view.height).getContext("2d"), view.getBoundingClientRect()];
    pen.drawImage(view, 0, 0);
    const { data } = pen.getImageData(0, 0, view.width, view.height);
    let [count, x, y] = [0, 0, 0];
    for (let at = 0; 4 * at < data.length; at++) {
      if (data[4 * at + channel] > data[4 * at + ((channel + 1) % 3)] + 60 && data[4 * at + channel] > data[4 * at + ((channel + 2) % 3)] + 40) [count, x, y] = [count + 1, x + (at % view.width), y + Math.floor(at / view.width)];
    }
    return { count, x: left + x / count, y: top + y / count };
  }, channel);
}

/** The last number in the caption of the chart with this name. */
export async function reading(page, name) {
  const chart = page.locator("figure").filter({ has: page.getByRole("heading", { name, exact: true }) });
  await chart.scrollIntoViewIfNeeded();
  await drawn(page);
  return Number((await chart.locator("figcaption").textContent()).trim().split(" ").at(-1));
}

export const timeOf = async (page) => Number((await page.locator("#time").textContent()).split(" ")[2]);

export async function until(holds) {
  for (const end = Date.now() + 30000; !(await holds()); await new Promise((wake) => setTimeout(wake, 50))) assert(Date.now() < end, `never: ${holds}`);
}
