// A rack of mass 2 and a pinion of inertia 0.5 and radius 0.25 fall as one mass of 10.
let w = new_world(#{ gravity: [0, -10] });
let rack = w.slider(w.body(#{ mass: 2 }), #{ axis: [0, 1] });
let pinion = w.hinge(w.body(#{ pos: [1, 0], inertia: [0.3, 0.3, 0.3] }), #{ armature: 0.2 });
w.gear(rack, pinion, 0.25);
let start = w.energy;
w.run(3);
assert_close([rack.offset, pinion.angle, w.energy], [-9, -36, start], 1e-6);

// Posing one turns the other.
pinion.angle = 2;
assert_close(rack.offset, 0.5, 1e-9);

// A rotor a billion times as heavy as its link loses no digits.
let w = new_world();
let rail = w.slider(w.body(#{ mass: 1e-9 }), #{ armature: 2, effort: 3 });
assert_close(rail.acceleration, 3 / (2 + 1e-9), 1e-9);
w.run(1);
assert_close(rail.offset, 0.75, 1e-8);

// The derivatives of a run by a gain and by a ratio: x = 1 − cos ωt, with ω² = k / (1 + r²).
let angle = |v| {
    let w = new_world();
    let driven = w.hinge(w.body(), #{ servo: #{ target: 1, k: v[0] } });
    w.gear(w.hinge(w.body(#{ pos: [1, 0] })), driven, v[1]);
    w.run(1);
    driven.angle
};
let expected = gradient(|v| 1 - cos(sqrt(v[0] / (1 + v[1] * v[1]))), [20, 2]);
assert_close(gradient(angle, [20, 2], #{ method: "exact" }), expected, 1e-6);
