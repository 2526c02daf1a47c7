// Beads and curves, some made by the set-up and some by hooks.
world.gravity = [0, -9.81, 0];
world.duration = 1;

let slide = linear([[0, 1], [0.5, 0], [2, 0.5]]);
world.bead(world.particle(#{ name: "slider", pos: [0, 1], vel: [0.5, -1] }), slide);

let lift = world.body(#{ name: "lift", shape: cuboid([1, 0.2, 1]) });
world.animate(lift, #{ pos: linear([[5, 0], [5, 0.5], [5, 0]], #{ times: [0, 0.35, 0.504] }) });
world.body(#{ name: "ball", shape: sphere(0.1), pos: [5, 0.2] });

world.after(0.05, |w| {
    let radius = 0.5;
    let hoop = parametric(|a| [radius * sin(a) - 3, -radius * cos(a), 0], [0, TAU]);
    let p = w.particle(#{ name: "hooped", pos: hoop.at(1) });
    w.bead(p, hoop);
    w.spring(p, hoop.by_arc_length(), #{ k: 3 });
    let gusts = catmull_rom([0, 1, -1], #{ closed: true, outside: "loop" });
    w.force(p, |p, t| [gusts.at(9 * t), 0, 0]);
    w.animate(w.body(#{ pos: [9, 9] }), #{ rot: rotation_spline([quat(1, 0, 0, 0), rotation([0, 1, 0], 2)]) });
});
