// The brachistochrone race: of four wires between two points, the cycloid is the fastest.
world.gravity = [0, -9.81, 0];
world.duration = 1.5;

let goal = vec3(PI, -2, 0);
let wires = #{
    line: linear([[0, 0], goal]),
    corner: linear([[0, 0], [0, -2], goal]),
    parabola: bezier([[0, 0], [PI / 2, -2], goal]),
    cycloid: parametric(|a| [a - sin(a), cos(a) - 1], [0, PI]),
};
for name in wires.keys() {
    let name = name;
    let length = wires[name].length();
    let bead = world.bead(world.particle(#{ name: name }), wires[name]);
    world.when(|| bead.offset - (length - 1e-6), #{ once: true }, |w| print(`${name}: ${round(1000 * w.time)} ms`));
}
print(`the least possible is ${round(1000 * PI / sqrt(9.81))} ms`);
