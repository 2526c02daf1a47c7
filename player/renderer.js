// Draws a list with WebGL2: first as the light sees it, for the shadows.

import { axesOf, matrixOf } from "./camera.js";
import { fitPixels } from "./dom.js";
import { LINE, Mesh, SOLID, compile, use } from "./gl.js";
import { add, times, unit } from "./math.js";
import { SwarmRenderer } from "./swarm.js";

const SHADOW_SIDE = 2048;
const STRIP = [0, -1, 0, 0, 1, 0, 1, -1, 0, 1, 1, 0];

export class Renderer {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const gl = canvas.getContext("webgl2", { alpha: false, preserveDrawingBuffer: true });
    if (!gl) throw new Error("This browser has no WebGL2, which the player needs.");
    this.canvas = canvas;
    this.gl = gl;
    this.solid = compile(gl, SOLID);
    this.line = compile(gl, LINE);
    this.swarm = new SwarmRenderer(gl);
    /** @type {Mesh[]} One for each geometry of the scenery, and then for the shapes of the moment. */
    this.meshes = [];
    /** Whose geometries those are. @type {import("./messages.js").Scenery | null} */
    this.scenery = null;
    this.strips = [0, 1, 2].map(() => new Mesh(gl, this.line));
    for (const strip of this.strips) strip.shape([STRIP, STRIP, [0, 1, 2, 2, 1, 3]]);
    // The second stands in for the first while that is drawn.
    this.depths = [SHADOW_SIDE, 1].map((side) => {
      const texture = gl.createTexture();
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texStorage2D(gl.TEXTURE_2D, 1, gl.DEPTH_COMPONENT24, side, side);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_COMPARE_MODE, gl.COMPARE_REF_TO_TEXTURE);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
      return texture;
    });
    this.sunTarget = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.sunTarget);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, this.depths[0], 0);
    gl.drawBuffers([gl.NONE]);
    gl.enable(gl.DEPTH_TEST);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
  }

  /** @param {number} index @returns {Mesh} */
  mesh(index) {
    return (this.meshes[index] ??= new Mesh(this.gl, this.solid));
  }

  /**
   * @param {import("./draw_list.js").DrawList} list
   * @param {import("./pose.js").Pose} pose
   * @param {import("./camera.js").Camera} camera
   * @param {number[]} background
   * @param {number | null} coloring
   */
  draw({ copies, sheets, floors, lines, guides, marks }, pose, camera, background, coloring) {
    const [{ gl, canvas }, { framing }] = [this, pose.clip];
    fitPixels(canvas);
    if (this.scenery !== pose.scenery) (this.scenery = pose.scenery).geometries.forEach((geometry, index) => this.mesh(index).shape(geometry));
    copies.forEach((all, index) => this.mesh(index).place(all));
    [...sheets, ...floors].forEach(({ geometry, copy }, index) => {
      this.mesh(copies.length + index).shape(geometry);
      this.mesh(copies.length + index).place(copy);
    });
    [lines, guides, marks].forEach((all, index) => this.strips[index].place(all));
    const casters = copies.length + sheets.length;

    const [right, up, back] = axesOf(Math.atan2(framing.light[0], framing.light[2]), Math.asin(framing.light[1]));
    const sunView = matrixOf([[times(right, 0.6), 0], [times(up, 0.6), 0], [times(back, -0.25), 0], [[0, 0, 0], 1]]);
    if (!camera.isFlat) {
      this.begin(this.sunTarget, [SHADOW_SIDE, SHADOW_SIDE], this.depths[1]);
      this.drawAll({ view: sunView, pixel: [0], pixels: [900, 900], hasShadows: [0] }, casters, 1);
    }

    gl.clearColor(background[0] / 255, background[1] / 255, background[2] / 255, 1);
    this.begin(null, [canvas.width, canvas.height], this.depths[0]);
    const [across, above, behind] = camera.axes;
    const uniforms = {
      view: camera.matrix(),
      pixel: [(2 * camera.reach) / canvas.clientHeight],
      pixels: [canvas.clientWidth, canvas.clientHeight],
      sunView,
      hasShadows: [Number(!camera.isFlat)],
      eye: camera.eye,
      light: camera.isFlat ? unit(add(add(behind, above, 0.6), across, -0.4)) : framing.light,
      grid: [...framing.centre.map((x) => (x / framing.grid) % 1), framing.radius / framing.grid],
    };
    use(gl, this.solid, uniforms);
    for (const floor of this.meshes.slice(casters, casters + floors.length)) floor.draw();
    // A floor that only catches shadows hides nothing that falls through it.
    if (!pose.clip.floors.some((floor) => floor.real)) gl.clear(gl.DEPTH_BUFFER_BIT);
    this.swarm.draw(pose, coloring, camera.matrix(), canvas.height);
    this.drawAll(uniforms, casters, 2);
    gl.disable(gl.DEPTH_TEST);
    this.strips[2].draw();
    gl.enable(gl.DEPTH_TEST);
  }

  /** @param {WebGLFramebuffer | null} target @param {number[]} size @param {WebGLTexture} shadows */
  begin(target, [width, height], shadows) {
    const { gl } = this;
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    gl.bindTexture(gl.TEXTURE_2D, shadows);
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
  }

  /** The first so many of each kind. @param {Record<string, number[]>} uniforms @param {number} meshes @param {number} strips */
  drawAll(uniforms, meshes, strips) {
    use(this.gl, this.solid, uniforms);
    for (const mesh of this.meshes.slice(0, meshes)) mesh.draw();
    use(this.gl, this.line, uniforms);
    for (const strip of this.strips.slice(0, strips)) strip.draw();
  }
}
