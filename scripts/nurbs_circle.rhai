// An exact circle from nine weighted points, and a bead that goes round it at a steady speed.
world.duration = TAU;

let square = [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1], [1, 0]];
let w = sqrt(0.5);
let shape = #{ degree: 2, knots: [0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 4] };
let circle = nurbs(square, [1, w, 1, w, 1, w, 1, w, 1], shape);

for curve in [circle, bspline(square, shape)] {
    let worst = curve.sample(1000).reduce(|most, point| max(most, abs(point.norm() - 1)), 0);
    print(`${curve}: length ${curve.length()}, radius off by up to ${worst}`);
}

let bead = world.particle(#{ name: "bead", pos: [1, 0], vel: [0, 1] });
let wire = world.bead(bead, circle);
world.probe("force", || wire.force.norm());    // m v² / r
