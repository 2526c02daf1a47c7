// `equilibrium` with elements: a stack, a free body under pressure, and a column above Euler's load.
import "std/soft" as soft;

let w = new_world(#{ gravity: [0, -9.81, 0] });
w.plane(#{ friction: 0.5 });
let rubber = #{ counts: [3, 3, 3], density: 1000, young: 1e6, friction: 0.5, thickness: 0.002 };
soft::solid(w, rubber + #{ origin: [0, 0.01, 0], size: [0.2, 0.1, 0.2] });
let top = soft::solid(w, rubber + #{ origin: [0.03, 0.15, 0.04], size: [0.12, 0.1, 0.12] });
w.equilibrium();
assert_close(top.particles[0].pos, [0.03, 0.102, 0.04], 3e-4);

// It swells by p / K.
let w = new_world();
let cube = soft::solid(w, #{ counts: [3, 3, 3], density: 1000, young: 1e5 });
w.pressure(cube.surface, |volume| 100);
w.equilibrium();
assert_close(cube.surface.volume - 1, 100 * 3 * 0.4 / 1e5, 1e-5);

for share in [0.5, 2] {
    let w = new_world();
    let column = soft::strand(w, #{ radius: 0.01, density: 1000, young: 1e9, pin: |pos| pos.x < 0.001 });
    let load = share * PI ** 3 * 1e9 * 0.01 ** 4 / 16;
    w.potential(column.bodies[-1], |b| load * b.pos.x);
    w.equilibrium();
    assert((column.bodies[-1].pos.x < 0.9) == (share > 1), `at ${share} times the load, the tip is at ${column.bodies[-1].pos}`);
}
