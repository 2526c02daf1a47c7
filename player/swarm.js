// Very many particles, drawn as points that look like balls. The graphics card moves them between two frames.

import { SCALE } from "./pose.js";
import { compile, use } from "./gl.js";
import { times } from "./math.js";

const POINTS = {
  copy: [],
  vertex: `
    layout(location = 0) in vec3 here; layout(location = 1) in float shade;
    layout(location = 2) in vec3 next; layout(location = 3) in float nextShade;
    layout(location = 4) in vec3 own; layout(location = 5) in float radius;
    uniform mat4 view; uniform vec4 grid; uniform float share, isTinted, height; uniform vec3 period0, period1, period2, low, middle, high;
    flat out vec3 base;
    vec3 nearest(vec3 way, vec3 period) { return way - period * round(dot(way, period) / max(dot(period, period), 1e-30)); }
    void main() {
      vec3 way = nearest(nearest(nearest((next - here) * grid.w, period0), period1), period2);
      gl_Position = view * vec4(grid.xyz + here * grid.w + share * way, 1);
      gl_PointSize = max(radius * height * length(vec3(view[0].y, view[1].y, view[2].y)) / gl_Position.w, 2.0);
      float tint = mix(shade, nextShade, share) * (2.0 / 63.0);
      base = (isTinted == 0.0 ? own : tint < 1.0 ? mix(low, middle, tint) : mix(middle, high, tint - 1.0)) / 255.0;
    }`,
  fragment: `
    flat in vec3 base; out vec4 result;
    void main() {
      vec2 across = 2.0 * gl_PointCoord - 1.0;
      if (dot(across, across) > 1.0) discard;
      vec3 n = vec3(across.x, -across.y, sqrt(1.0 - dot(across, across)));
      result = vec4(base * (0.5 + 0.25 * n.z + 0.35 * max(dot(n, vec3(-0.35, 0.6, 0.72)), 0.0)), 1);
    }`,
};

export class SwarmRenderer {
  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    this.gl = gl;
    this.shader = compile(gl, POINTS);
    this.array = gl.createVertexArray();
    /** All frames, the colours and the radii. */
    this.buffers = [0, 1, 2].map(() => gl.createBuffer());
    /** @type {import("./messages.js").Swarm | null} */
    this.loaded = null;
  }

  /** @param {import("./messages.js").Swarm} swarm */
  load({ levels, colors, radii }) {
    [levels, colors, radii].forEach((numbers, index) => {
      this.gl.bindBuffer(this.gl.ARRAY_BUFFER, this.buffers[index]);
      this.gl.bufferData(this.gl.ARRAY_BUFFER, numbers, this.gl.STATIC_DRAW);
    });
  }

  /** @param {import("./pose.js").Pose} pose @param {number | null} coloring @param {number[]} view @param {number} height In pixels. */
  draw({ clip: { swarm, periods, colorings, framing }, moment: { frame, share } }, coloring, view, height) {
    if (!swarm || frame < swarm.first || frame > swarm.last) return;
    if (this.loaded !== swarm) this.load((this.loaded = swarm));
    const { gl } = this;
    const stride = 2 * (3 + colorings.length);
    const [here, next] = [frame, Math.min(frame + 1, swarm.last)].map((it) => (it - swarm.first) * swarm.count * stride);
    const shade = 6 + 2 * (coloring ?? 0);
    /** The buffer, the size, the type, the stride and the offset of each. */
    const attributes = [[here, 3], [here + shade, 1], [next, 3], [next + shade, 1]].map(([offset, size]) => [0, size, gl.UNSIGNED_SHORT, stride, offset]);
    gl.bindVertexArray(this.array);
    [...attributes, [1, 3, gl.UNSIGNED_BYTE, 0, 0], [2, 1, gl.FLOAT, 0, 0]].forEach(([buffer, size, type, bytes, offset], location) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, this.buffers[buffer]);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, size, type, false, bytes, offset);
    });
    const [period0, period1, period2] = [0, 1, 2].map((index) => times(periods[frame]?.[index] ?? [0, 0, 0], 1 / framing.radius));
    const [low, middle, high] = SCALE;
    use(gl, this.shader, { view, grid: [...swarm.origin, swarm.step], share: [share], isTinted: [Number(coloring !== null)], height: [height], period0, period1, period2, low, middle, high });
    gl.drawArrays(gl.POINTS, 0, swarm.count);
  }
}
