import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import validator from "gltf-validator";
import { AnimationMixer, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { path, sprung } from "./sandbox.js";

async function exported(scene, input) {
  sprung(["run", scene, "--out", "scene.glb", "--quiet"], input);
  const bytes = new Uint8Array(readFileSync(path("scene.glb")));
  const { issues } = await validator.validateBytes(bytes);
  assert.deepEqual(issues.messages.filter((message) => message.severity < 2), [], scene);
  return bytes;
}

test("the Khronos validator accepts every example, and an empty world", async () => {
  const names = [...sprung(["examples"]).matchAll(/^(\w+) {2}/gm)].map((match) => match[1]);
  assert(names.length > 30);
  for (const name of names) await exported(`example:${name}`);
  await exported("-", "");
});

test("three.js plays a fast spin, a falling surface and a short life", async () => {
  const bytes = await exported("-", `
    world.gravity = [0, -10]; world.duration = 1; world.fps = 10;
    world.body(#{ name: "top", shape: sphere(1), pos: [9, 0], omega: [0, 0, 100] });
    world.surface([[0, 0, 0], [1, 0, 0], [0, 0, 1]].map(|pos| world.particle(#{ pos: pos })), [[0, 1, 2]]);
    world.after(0.25, |w| w.particle(#{ name: "spark", lifetime: 0.5 }));`);
  const { scene, animations } = await new GLTFLoader().parseAsync(bytes.buffer, "");
  const mixer = new AnimationMixer(scene);
  mixer.clipAction(animations[0]).play();
  const at = (time, name) => mixer.setTime(time) && scene.getObjectByName(name);
  const x = new Vector3(1, 0, 0).applyQuaternion(at(0.437, "top").quaternion);
  assert(x.distanceTo(new Vector3(Math.cos(43.7), Math.sin(43.7), 0)) < 1e-4);
  assert(at(0.6, "surface").getVertexPosition(1, new Vector3()).distanceTo(new Vector3(1, -1.8, 0)) < 1e-5);
  assert.deepEqual([0.1, 0.5, 0.9].map((time) => at(time, "spark").scale.x > 0), [false, true, false]);
});
