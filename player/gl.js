// Shaders, and the plumbing to draw many copies of a mesh with them.

/** @typedef {{ program: WebGLProgram, copy: number[] }} Shader `copy` has the sizes of a copy's attributes. */

const HEAD = "#version 300 es\nprecision highp float;\n";

/** Among the geometries that every clip begins with. */
export const [BALL, TUBE] = [0, 2];

/** A copy's `style`. */
export const STYLE = { plain: 0, ball: 1, markedBall: 2, markedTube: 3, ground: 4 };

export const SOLID = {
  copy: [3, 4, 3, 4],
  vertex: `
    layout(location = 0) in vec3 corner; layout(location = 1) in vec3 outward;
    layout(location = 2) in vec3 pos; layout(location = 3) in vec4 rot; layout(location = 4) in vec3 scale; layout(location = 5) in vec4 paint;
    uniform mat4 view; uniform float pixel;
    out vec3 point, normal, local; flat out vec4 color;
    vec3 turn(vec3 v) { return v + 2.0 * cross(rot.xyz, cross(rot.xyz, v) + rot.w * v); }
    void main() {
      // No ball is too small to see.
      vec3 size = paint.w == 1.0 || paint.w == 2.0 ? max(scale, 2.0 * pixel * (view * vec4(pos, 1)).w) : scale;
      point = pos + turn(corner * size);
      normal = turn(normalize(outward * (max(size.x, size.y) / max(size, 1e-30))));
      local = corner;
      color = vec4(paint.rgb / 255.0, paint.w);
      gl_Position = view * vec4(point, 1);
    }`,
  fragment: `
    uniform mat4 sunView; uniform highp sampler2DShadow shadows; uniform float hasShadows; uniform vec3 eye, light; uniform vec4 grid;
    in vec3 point, normal, local; flat in vec4 color;
    out vec4 result;
    void main() {
      vec3 toEye = normalize(eye - point), n = normalize(normal), base = color.rgb;
      n = faceforward(n, -toEye, cross(dFdx(point), dFdy(point)) * dot(n, cross(dFdx(point), dFdy(point))) * 1e24);
      vec3 seen = (sunView * vec4(point + 0.008 * n, 1)).xyz * 0.5 + 0.5;
      float sun = 0.0;
      for (int i = 0; i < 4; i++) sun += textureLod(shadows, seen + vec3(vec2(i & 1, i >> 1) * 0.001 - 0.0005, -0.0005), 0.0) / 4.0;
      if (hasShadows == 0.0 || any(greaterThan(abs(seen - 0.5), vec3(0.5)))) sun = 1.0;
      vec3 cells = point * grid.w + grid.xyz, gaps = abs(cells - round(cells)) / (fwidth(cells) + 1e-9) + 9.0 * step(0.7, abs(n));
      if (color.w == 4.0) {
        float line = 1.0 - min(min(gaps.x, gaps.y), min(gaps.z, 1.0));
        result = vec4(mix(base, vec3(0.55), 0.16 * line) * (0.76 + 0.2 * sun + 0.04 * abs(n.y)), 1);
        return;
      }
      if (color.w >= 2.0 && local.x * local.z * (color.w == 2.0 ? local.y : 1.0) > 0.0) base = mix(base, vec3(1), 0.35);
      float gleam = 0.18 * sun * pow(max(dot(n, normalize(light + toEye)), 0.0), 40.0);
      result = vec4(base * (0.52 + 0.08 * n.y + 0.22 * abs(dot(n, toEye)) + 0.34 * sun * max(dot(n, light), 0.0)) + gleam, 1);
    }`,
};

/** Each copy is a strip between two points, so many pixels wide. */
export const LINE = {
  copy: [3, 3, 4, 1],
  vertex: `
    layout(location = 0) in vec3 corner;
    layout(location = 2) in vec3 from; layout(location = 3) in vec3 to; layout(location = 4) in vec4 paint; layout(location = 5) in float width;
    uniform mat4 view; uniform vec2 pixels;
    flat out vec4 color;
    void main() {
      vec4 a = view * vec4(from, 1), b = view * vec4(to, 1), here = mix(a, b, corner.x);
      vec2 along = normalize((b.xy * a.w - a.xy * b.w) * pixels + vec2(1e-12, 0));
      gl_Position = here + vec4(vec2(-along.y, along.x) * corner.y * width * here.w / pixels, 0, 0);
      color = vec4(paint.rgb / 255.0, paint.a);
    }`,
  fragment: "flat in vec4 color; out vec4 result; void main() { result = color; }",
};

/** @type {(gl: WebGL2RenderingContext, source: { copy: number[], vertex: string, fragment: string }) => Shader} */
export function compile(gl, { copy, vertex, fragment }) {
  const program = gl.createProgram();
  for (const [kind, source] of /** @type {[number, string][]} */ ([[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, fragment]])) {
    const shader = /** @type {WebGLShader} */ (gl.createShader(kind));
    gl.shaderSource(shader, HEAD + source);
    gl.compileShader(shader);
    if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS)) throw new Error(String(gl.getShaderInfoLog(shader)));
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  return { program, copy };
}

/** Each value's length tells its type. @type {(gl: WebGL2RenderingContext, shader: Shader, uniforms: Record<string, number[]>) => void} */
export function use(gl, { program }, uniforms) {
  gl.useProgram(program);
  for (const [name, value] of Object.entries(uniforms)) {
    const place = gl.getUniformLocation(program, name);
    if (value.length === 16) gl.uniformMatrix4fv(place, false, value);
    else [gl.uniform1fv, gl.uniform2fv, gl.uniform3fv, gl.uniform4fv][value.length - 1].call(gl, place, value);
  }
}

export class Mesh {
  /** @param {WebGL2RenderingContext} gl @param {Shader} shader */
  constructor(gl, { copy }) {
    this.gl = gl;
    this.array = gl.createVertexArray();
    /** Positions, normals, triangles and copies. */
    this.buffers = [0, 1, 2, 3].map(() => gl.createBuffer());
    this.stride = copy.reduce((sum, size) => sum + size);
    this.corners = this.copies = 0;
    gl.bindVertexArray(this.array);
    let offset = 0;
    [3, 3, ...copy].forEach((size, location) => {
      const isCopy = location > 1;
      gl.bindBuffer(gl.ARRAY_BUFFER, this.buffers[isCopy ? 3 : location]);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, size, gl.FLOAT, false, isCopy ? 4 * this.stride : 0, 4 * offset);
      gl.vertexAttribDivisor(location, Number(isCopy));
      if (isCopy) offset += size;
    });
  }

  /** @param {number} buffer @param {number[]} numbers */
  fill(buffer, numbers) {
    const { gl } = this;
    const target = buffer === 2 ? gl.ELEMENT_ARRAY_BUFFER : gl.ARRAY_BUFFER;
    gl.bindVertexArray(this.array);
    gl.bindBuffer(target, this.buffers[buffer]);
    gl.bufferData(target, buffer === 2 ? new Uint32Array(numbers) : new Float32Array(numbers), gl.DYNAMIC_DRAW);
  }

  /** @param {import("./messages.js").Geometry} geometry */
  shape(geometry) {
    geometry.forEach((numbers, buffer) => this.fill(buffer, numbers));
    this.corners = geometry[2].length;
  }

  /** @param {number[]} copies */
  place(copies) {
    this.fill(3, copies);
    this.copies = copies.length / this.stride;
  }

  draw() {
    this.gl.bindVertexArray(this.array);
    if (this.copies > 0) this.gl.drawElementsInstanced(this.gl.TRIANGLES, this.corners, this.gl.UNSIGNED_INT, 0, this.copies);
  }
}
