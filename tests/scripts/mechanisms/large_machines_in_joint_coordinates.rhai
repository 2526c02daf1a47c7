// A model of 10 kg stands on its servos, and the floor bears its weight without creep.
let w = new_world();
let dog = w.load_model("../../models/dog.xml");
w.run(2);
let place = dog.links.trunk.pos;
w.run(1);
let borne = 0;
for body in w.bodies { for contact in body.contacts { borne += contact.normal_force; } }
assert_close([borne / 100, place.z], [1, 0.42], 2e-3);
assert_close(dog.links.trunk.pos, place, 1e-5);
assert(w.stats.together > 250 && w.stats.steps < 400 && w.constraint_error < 1e-4, `${w.stats}`);

// A control beyond its range is clamped to it, and a limit holds against it.
let knee = dog.actuators.fl_knee;
let joint = dog.joints.fl_knee;
joint.limits = [-0.1, 0.1];
knee.control = -5;
w.run(1);
assert_close(joint.angle, -0.1, 1e-3);

// In flight, the error against an accurate run falls as the square of dt.
let flight = |settings| {
    let w = new_world(settings);
    let dog = w.load_model("../../models/dog.xml", #{ pos: [0, 0, 0] });
    w.gravity = [0, 0, 1];
    for (name, i) in dog.joints.keys() {
        let joint = dog.joints[name];
        joint.servo = #{ target: |t| 0.5 * sin(3 * t + i), k: 2 };
        w.remove(dog.actuators[name]);
    }
    w.run(0.5);
    w.joints.map(|it| it.angle)
};
let exact = flight.call(#{ rtol: 1e-9 });
let errors = [0.004, 0.002].map(|dt| max((flight.call(#{ dt: dt }) - exact).map(|it| abs(it))));
assert(errors[0] < 1e-3 && errors[0] > 3 * errors[1], `${errors}`);

// Light links under a heavy load gain no energy: not at their limits, nor from servos at their bounds.
for options in [#{ damping: 0.01, limits: [-0.1, 0.1] }, #{ servo: #{ target: 0, k: 1000, damping: 10, max_force: 0.5 } }] {
    let w = new_world(#{ gravity: [0, -10] });
    w.plane(#{ point: [0, -1] });
    let last = w.body(#{ fixed: true });
    for i in 0..14 {
        let link = w.body(#{ shape: cuboid([0.1, 0.03, 0.03]), pos: [0.05 + 0.1 * i, 0], mass: 0.2, group: "chain" });
        w.hinge(link, last, options + #{ point: [0.1 * i, 0] });
        last = link;
    }
    let least = 0.0;
    for i in 0..150 {
        w.step();
        // A servo may give back what it has stored.
        assert(w.energy < 0.1 + if "servo" in options { 0.0 } else { least }, `${w.energy} at t = ${w.time}`);
        least = min(least, w.energy);
    }
    assert(least < -5);
}
