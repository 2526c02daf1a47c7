// Something of everything that a state file holds. The samples beside it were saved at t = 0.5.
import "std/forces" as forces;
world.gravity = [0, -1, 0];
world.duration = 1;
world.track_work = true;

let gain = 0.5;
let a = world.particle(#{ name: "a", pos: [1, 0], radius: 0.1, color: "red", data: #{ charge: 1, home: vec3(1, 0, 0) } });
let b = world.particle(#{ pos: [0, 1], fixed: true });
let c = world.particle();
world.spring(a, b, #{ k: 5, damping: 0.1 });
world.spring(a, |t| [2, t], #{ law: |length, rate| length ** 2 });
world.animate(c, #{ pos: |t| [0, 0, 1 + t] });
world.wind(world.surface([a, b, c], [[0, 1, 2]]), |pos, t| [t, 0, 0]);
world.gravitation(#{ G: 0.01, softening: 0.1 });
world.pair_potential([a, c], #{ cutoff: 3 }, forces::lennard_jones(0.1, 0.5));
world.force(a, |p| world.data.kick);
world.probe("x", || a.pos.x);

world.data = #{ kick: [0, 0], last: (), turn: rotation([0, 0, 1], 1), grid: identity(2), note: "text" };
world.every(0.07, |w| {
    w.data.kick = [random_normal(), random()];
    let drop = w.particle(#{ pos: [random(3, 4), 0], lifetime: 0.3 });
    if w.data.last != () { w.spring(drop, w.data.last, #{ k: 1 }); }
    w.data.last = drop;
});
world.after(0.2, |w| {
    let c = random();
    w.force(|p| -c * gain * p.vel);
    w.force(a, forces::drag(c));
    w.after(0.55, || a.vel += [gain, 0]);
    w.gravity = [0, -2, 0];
});
world.on_step(|| assert(world.recorded("x").t.len() > 0));
