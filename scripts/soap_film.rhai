// A soap film on a bent square wire. Where its slopes are small its height obeys ∇²u = −pressure / tension.
let wire = |x, y| 0.15 * cos(PI * x) * cos(PI * y);
let problem = #{ domain: [[-1, 1], [-1, 1]], boundary: wire, source: -param("pressure", 0.5) };

for method in ["finite_difference", "finite_element", "spectral", "variational", "monte_carlo"] {
    print(`${method}: the middle is at ${solve_poisson(problem + #{ method: method }).at(0, 0)}`);
}

// A surface shows it.
const SIDE = 21;
let film = solve_poisson(problem + #{ n: SIDE - 1 });
let nodes = [];
let triangles = [];
for i in 0..SIDE {
    for j in 0..SIDE {
        nodes.push(world.particle(#{ pos: [film.x[i], film.values[i][j], film.y[j]], fixed: true }));
        let k = i * SIDE + j;
        if i > 0 && j > 0 { triangles.append([[k, k - 1, k - SIDE], [k - 1, k - SIDE - 1, k - SIDE]]); }
    }
}
world.surface(nodes, triangles);
world.duration = 0;
