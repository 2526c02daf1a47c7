// A home-made blending function: a Catmull-Rom spline that fades into a B-spline, towing a weight.
import "std/blending" as blending;
world.gravity = [0, -9.81, 0];
world.duration = 6;

let smoothing = param("smoothing", 0.5);
let sharp = blending::catmull_rom();
let soft = blending::bspline();
let weights = |u| lerp(sharp.call(u), soft.call(u), smoothing);

let star = [[2, 0], [0.5, 0.8], [-1, 1.7], [-1, 0], [-1, -1.7], [0.5, -0.8]];
let path = blend(star, weights, #{ closed: true, outside: "loop" });
print(`C${path.continuity()}, ${if path.stays_in_hull() { "within" } else { "beyond" }} the hull of its points`);

let weight = world.particle(#{ name: "weight", pos: path.at(0) - [0, 0.5] });
world.spring(weight, path, #{ k: 60, damping: 2, rest: 0.3 });
world.probe("curvature", |w| path.curvature(w.time));
