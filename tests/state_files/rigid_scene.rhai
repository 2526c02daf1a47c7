// Every rigid part that a state file holds, some made by the set-up and some by hooks.
world.gravity = [0, -9.81, 0];
world.duration = 1;
world.data.hits = 0;
world.plane(#{ name: "floor", friction: 0.5 });

let cube = cuboid([0.4, 0.4, 0.4]);
let block = world.body(#{ name: "block", shape: cube, pos: [0, 0.2], vel: [4, 0], mass: 2 });
world.body(#{ name: "base", shape: cuboid([0.4, 0.4, 0.4]), pos: [0, 0.2, 2], friction: 0.3 });
world.body(#{ name: "ball", shape: sphere(0.1), pos: [0, 0.8, 2], restitution: 0.5, group: "toys" });
let pair = compound([#{ shape: cube, pos: [-0.3, 0] }, #{ shape: cone(0.2, 0.4), pos: [0.3, 0] }]);
let ghost = world.body(#{ name: "ghost", shape: pair, pos: [0, 3, 4], omega: [1, 2, 3], collide: false });
world.spring(ghost.at([0.3, 0, 0]), [0, 4, 4], #{ k: 20 });
world.force(ghost.at([0, 0.1, 0]), |p| [0.5, 0, 0]);

let wheel = world.body(#{ name: "wheel", pos: [0, 2, 6], inertia: [1, 1, 2] });
let axle = world.hinge(wheel, #{ axis: [0, 0, 1] });
axle.effort = 100;
world.torque(wheel, |b| [0, 0, 28]);
let cart = world.body(#{ name: "cart", pos: [0, 2, 8] });
world.slider(cart, #{ axis: [1, 0, 0], limits: [-1, 5], motor: #{ speed: 2, max_force: INF } });
world.rope(world.particle(#{ pos: [0, 1, 8] }), cart.at([0, -0.1, 0]));
world.weld(world.body(#{ name: "load", pos: [0, 20, 10] }), #{ break_force: 5 });
let vane = world.body(#{ name: "vane", shape: capsule(0.1, 0.5), pos: [0, 2, 12] });
world.animate(vane, #{ rot: |t| rotation([0, 0, 1], t) });

let is_constrained = param("constraint", true);
world.on_collision(|hit| world.data.hits += 1);
world.after(0.2, |w| {
    let late = w.body(#{ name: "late", shape: convex([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]), pos: [0, 3, 14] });
    w.animate(late, #{ pos: |t| [t, 3, 14], rot: |t| rotation([1, 0, 0], 2 * t) });
    w.rod(w.particle(#{ pos: [0, 2, 16] }), |t| [t - 0.2, 3, 16]);
    if is_constrained {
        let bead = w.particle(#{ name: "bead", pos: [0, 2, 18] });
        w.constraint(bead, |p| p.pos.y - 2 + p.pos.x);
    }
});
